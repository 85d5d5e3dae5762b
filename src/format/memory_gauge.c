/* Reads the memory controller of both versions of cgroups, and the node's own figures. */
#include "config.h"

#include "format/memory_gauge.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CONTROLLER "memory"

static const struct version {
    const char *limit, *usage, *peak, *events, *stat_keys[3];
} versions[] = {{"memory.limit_in_bytes",
                 "memory.usage_in_bytes",
                 "memory.max_usage_in_bytes",
                 "memory.oom_control",
                 {"total_active_file", "total_inactive_file", "total_shmem"}},
                {"memory.max",
                 "memory.current",
                 "memory.peak",
                 "memory.events",
                 {"active_file", "inactive_file", "shmem"}}};

static uint64_t read_key(struct cgroup *group, size_t length, const char *file, const char *key,
                         uint64_t otherwise)
{
    cgroup_read_keys(group, length, file, &key, &otherwise, 1);
    return otherwise;
}

/* 0 if the group lacks the controller. */
static uint64_t read_limit(struct cgroup *group, size_t length)
{
    const char *text = cgroup_read(group, length, versions[group->is_v2].limit);

    if (*text < '0' || *text > '9')
        return *text ? UINT64_MAX : 0;
    uint64_t limit = strtoull(text, NULL, 10);
    return MAX(limit, 1);
}

/* Version 1 tells the limit that is in force. It may be that of a group out of sight, and a group
 * above need not pass its own on. */
static uint64_t read_limit_in_force(struct cgroup *group, size_t leaf)
{
    return group->is_v2 ? 0 : read_key(group, leaf, "memory.stat", "hierarchical_memory_limit", 0);
}

void gauge_identify(struct memory_gauge *gauge)
{
    if (!cgroup_identify(&gauge->group, CONTROLLER))
        gauge->group.name[0] = '\0';
    gauge->key = hash_string(gauge->boot, gauge->group.name);
}

/* Of equal limits, the highest group's is reached first. */
static uint64_t find_least_limit(struct memory_gauge *gauge)
{
    struct cgroup *group = &gauge->group;
    size_t length = strlen(group->folder);
    uint64_t least = UINT64_MAX, in_force = read_limit_in_force(group, length);

    for (; length; length = cgroup_parent(group, length)) {
        uint64_t limit = read_limit(group, length);

        if (limit && !gauge->leaf)
            gauge->leaf = length;
        if (limit && limit <= least && limit >= in_force) {
            least = limit;
            gauge->limited = length;
        }
    }
    if (in_force && in_force < least) {
        gauge->limited = group->top;
        return in_force;
    }
    return least;
}

static void name_group(struct memory_gauge *gauge)
{
    const char *start = gauge->group.folder + gauge->group.top;
    const char *end = gauge->group.folder + gauge->limited;

    if (end - start >= GAUGE_NAME_MAX) {
        const char *slash = memchr(end - GAUGE_NAME_MAX, '/', GAUGE_NAME_MAX);

        start = (slash ? slash : end - GAUGE_NAME_MAX) + 1;
    }
    snprintf(gauge->name, sizeof gauge->name, "%.*s", (int)MAX(end - start, 1),
             start < end ? start : "/");
}

void gauge_find(struct memory_gauge *gauge)
{
    struct cgroup *group = &gauge->group;
    struct memory_limits *limits = &gauge->limits;

    *limits = (struct memory_limits){.node = read_key(group, 0, "meminfo", "MemTotal", 0) << 10};
    gauge->leaf = gauge->limited = 0;
    gauge->name[0] = '\0';
    if (!group->name[0] || !cgroup_locate(group, CONTROLLER))
        return;
    uint64_t least = find_least_limit(gauge);
    limits->leaf_id = gauge->leaf ? cgroup_id(group, gauge->leaf) : 0;
    /* A container may show its own limit as the node's memory. */
    if (least > (limits->node ? limits->node : (uint64_t)1 << 60)) {
        gauge->limited = 0;
        return;
    }
    limits->cgroup = least;
    limits->cgroup_id = cgroup_id(group, gauge->limited);
    name_group(gauge);
}

/* Gives what follows the numbers, each of which has a space after it; null if some are missing. */
static const char *take_numbers(const char *text, uint64_t *numbers, size_t count)
{
    for (char *end; count--; text = end + 1) {
        *numbers++ = strtoull(text, &end, 16);
        if (end == text || *end != ' ')
            return NULL;
    }
    return text;
}

void gauge_describe(const struct memory_gauge *gauge, char text[GAUGE_TEXT_MAX])
{
    const struct memory_limits *limits = &gauge->limits;

    snprintf(text, GAUGE_TEXT_MAX, "%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %s",
             gauge->key, limits->node, limits->cgroup, limits->cgroup_id, limits->leaf_id,
             gauge->name);
}

bool gauge_inherit(struct memory_gauge *gauge, const char *text)
{
    uint64_t numbers[5];

    if (!text || !(text = take_numbers(text, numbers, COUNT_OF(numbers))) ||
        numbers[0] != gauge->key)
        return false;
    gauge->limits =
        (struct memory_limits){numbers[1], numbers[2], numbers[3], .leaf_id = numbers[4]};
    snprintf(gauge->name, sizeof gauge->name, "%s", text);
    return true;
}

static bool read_node(struct cgroup *group, struct memory_reading *reading)
{
    enum { TOTAL, AVAILABLE, ACTIVE, INACTIVE, SHARED, KEYS };
    static const char *const keys[] = {"MemTotal", "MemAvailable", "Active(file)", "Inactive(file)",
                                       "Shmem"};
    uint64_t values[KEYS] = {[AVAILABLE] = UINT64_MAX};

    cgroup_read_keys(group, 0, "meminfo", keys, values, KEYS);
    reading->limit = values[TOTAL] << 10;
    reading->used = (values[TOTAL] - MIN(values[AVAILABLE], values[TOTAL])) << 10;
    reading->cache = (values[ACTIVE] + values[INACTIVE]) << 10;
    reading->shared = values[SHARED] << 10;
    return reading->limit;
}

static bool read_group(struct memory_gauge *gauge, struct memory_reading *reading)
{
    struct cgroup *group = &gauge->group;
    const struct version *version = &versions[group->is_v2];
    uint64_t values[3] = {0}, limit = read_limit(group, gauge->limited);

    cgroup_read_keys(group, gauge->limited, "memory.stat", version->stat_keys, values, 3);
    uint64_t usage = strtoull(cgroup_read(group, gauge->limited, version->usage), NULL, 10);
    reading->limit = limit <= gauge->limits.node ? limit : gauge->limits.cgroup;
    reading->cache = MIN(values[0] + values[1], usage);
    reading->used = usage - reading->cache;
    reading->shared = values[2];
    reading->peak = strtoull(cgroup_read(group, gauge->limited, version->peak), NULL, 10);
    return limit;
}

static void read_process(struct cgroup *group, struct memory_reading *reading)
{
    enum { ALL_PAGES, RESIDENT_PAGES, DATA_PAGES = 5, FIELDS };
    uint64_t sizes[FIELDS], page = (uint64_t)sysconf(_SC_PAGESIZE);
    char file[32];

    snprintf(file, sizeof file, "%ld/statm", group->pid);
    char *at = (char *)cgroup_read(group, 0, file);
    for (size_t i = 0; i < FIELDS; i++)
        sizes[i] = strtoull(at, &at, 10) * page;
    reading->pid = (uint64_t)group->pid;
    reading->resident = sizes[RESIDENT_PAGES];
    reading->address_space = sizes[ALL_PAGES];
    reading->data = sizes[DATA_PAGES];
}

/* Version 1 counts a kill only in the victim's own group, and the root of version 2 has no count.
 * The process is read last: if it has memory then, it was alive for all the rest. */
bool gauge_read(struct memory_gauge *gauge, struct memory_reading *reading)
{
    struct cgroup *group = &gauge->group;
    const char *events = gauge->leaf ? versions[group->is_v2].events : "vmstat";

    *reading = (struct memory_reading){
        .boot = gauge->boot,
        .cgroup_id = gauge->limits.cgroup_id,
        .leaf_id = gauge->limits.leaf_id,
        .oom_kills = read_key(group, gauge->leaf, events, "oom_kill", UINT64_MAX) + 1};
    bool is_read = gauge->limited ? read_group(gauge, reading) : read_node(group, reading);
    if (group->pid)
        read_process(group, reading);
    return is_read;
}

void reading_to_text(const struct memory_reading *reading, char text[JOURNAL_TEXT_MAX + 1])
{
    size_t size = 0;

    for (size_t at = 0; at < sizeof *reading && size < JOURNAL_TEXT_MAX; at += sizeof(uint64_t)) {
        uint64_t word;

        memcpy(&word, (const char *)reading + at, sizeof word);
        size += (size_t)snprintf(text + size, JOURNAL_TEXT_MAX + 1 - size, "%" PRIx64 " ", word);
    }
}

bool reading_from_text(struct memory_reading *reading, const char *text, size_t size)
{
    char copy[JOURNAL_TEXT_MAX + 1];
    uint64_t words[MEMORY_WORDS_MAX];

    snprintf(copy, sizeof copy, "%.*s", (int)size, text);
    if (!take_numbers(copy, words, MEMORY_WORDS_MAX))
        return false;
    memcpy(reading, words, sizeof *reading);
    return true;
}
