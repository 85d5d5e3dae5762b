/* The limits on a process's memory, and how things stood with them when it ended. Each struct is
 * stored as one item: its members as varints. Sizes are bytes, times are on CLOCK_MONOTONIC_RAW,
 * and 0 means none or not known. */
#ifndef FORMAT_MEMORY_LIMITS_H
#define FORMAT_MEMORY_LIMITS_H

#include "format/meta.h"

/* PROCESS_MEMORY_LIMITS. An id tells a cgroup from the others of its node. */
struct memory_limits {
    uint64_t node;                       /* its physical memory */
    uint64_t cgroup, cgroup_id;          /* the least limit over the process, and who has it */
    uint64_t leaf_id;                    /* the cgroup that counts the process's OOM kill */
    uint64_t address_space, data, stack; /* the soft limits of setrlimit */
    uint64_t slurm, slurm_job;           /* what the job has asked for on this node */
};

/* OUTCOME_MEMORY_BEFORE and _AFTER: the kernel's figures for the cgroup that has the limit, or with
 * no `cgroup_id` for the node. */
struct memory_reading {
    uint64_t time;
    uint64_t interval; /* the next reading was due this much later */
    uint64_t boot;     /* see counter_boot */
    uint64_t cgroup_id, leaf_id, limit;
    uint64_t used;      /* without `cache` */
    uint64_t cache;     /* of files, which the kernel drops before it kills */
    uint64_t shared;    /* the part of `used` in tmpfs and shared memory */
    uint64_t peak;      /* with the cache, since the cgroup was made */
    uint64_t oom_kills; /* in the leaf, plus 1 */
    uint64_t rate;      /* by which `used` has grown since the last reading, in a second */
    uint64_t pid;       /* the process whose cgroup it is known to be. The rest is its own */
    uint64_t resident, address_space, data;
    uint64_t level_since; /* when `resident` was first seen to be about what it is */
};

/* OUTCOME_OOM_KILLS: the leaf's count, plus 1, before the process can have died and after. */
struct oom_kills {
    uint64_t leaf_id, before, after;
};

/* OUTCOME_REFUSAL: an allocation or a mapping has failed. */
struct memory_refusal {
    uint64_t time, size;
    uint64_t address_space, address_space_limit, data, data_limit;
};

/* Whether a limit explains a refusal. An allocator asks the kernel for some more than it needs. */
static inline bool refusal_passes(uint64_t size, uint64_t used, uint64_t limit)
{
    uint64_t room = limit - MIN(used, limit), slack = (uint64_t)4 << 20;

    return size && limit && size >= room - MIN(slack, room);
}

#define MEMORY_WORDS_MAX (sizeof(struct memory_reading) / sizeof(uint64_t))
#define MEMORY_ITEM_MAX (META_OVERHEAD + MEMORY_WORDS_MAX * VARINT_MAX)

static inline uint8_t *memory_put_item(uint8_t *to, unsigned tag, const void *from, size_t size)
{
    uint8_t bytes[(MEMORY_WORDS_MAX + 1) * VARINT_MAX], *end = bytes;

    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word;

        memcpy(&word, (const char *)from + at, sizeof word);
        end = varint_put(end, word);
    }
    return meta_put_bytes(to, tag, bytes, (size_t)(end - bytes));
}

/* Members that the item lacks are 0, and further ones are ignored. */
static inline void memory_take_item(const struct meta_item *item, void *to, size_t size)
{
    const uint8_t *from = item->data, *end = from + item->size;

    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;

        if (from < end && (from = varint_get(from, &word)) > end)
            word = 0;
        memcpy((char *)to + at, &word, sizeof word);
    }
}

#endif
