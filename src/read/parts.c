/* Cuts the input into parts, opens them on threads, and adopts them. */
#include "config.h"

#include "read/parts.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/parallel.h"
#include "read/gaps.h"
#include "read/member.h"
#include "read/paths.h"

#define PART_MEMBERS 32
#define THREADS_MAX 16 /* adopting is for one at a time, and more would only wait for it */

struct opening {
    struct trace_set *set;
    struct part *parts;
    size_t count;
    int (*take)(struct trace_set *set, struct part *part);
    struct trace_set *openers; /* one for each thread */
};

/* The opener keeps only its memory, and what it has interned. */
static int open_part(void *context, size_t task, unsigned thread, struct report *report)
{
    struct opening *opening = context;
    struct trace_set *opener = &opening->openers[thread];
    struct part *part = &opening->parts[task];

    report_log_attach(&part->log, &opener->report, report);
    part->result = trace_set_add_family(opener, part->path, part->from, part->to);
    report_log_end(&part->log, &opener->report, part->result);
    VEC_FOR_EACH (source, &opener->sources)
        source_move(source, &opening->set->pool);
    VEC_FOR_EACH (process, &opener->processes)
        process->input = opening->set;
    memcpy(&part->processes, &opener->processes, sizeof part->processes);
    memcpy(&part->sources, &opener->sources, sizeof part->sources);
    memset(&opener->processes, 0, sizeof opener->processes);
    memset(&opener->sources, 0, sizeof opener->sources);
    part->topologies = opener->topologies;
    part->stream_count = opener->stream_count;
    opener->topologies = (struct table){0};
    opener->stream_count = opener->threads.count = 0;
    table_free(&opener->identities, NULL);
    table_free(&opener->orphans, NULL);
    return 0;
}

static int take_part(void *context, size_t task, struct report *report)
{
    struct opening *opening = context;

    if (opening->count > 1)
        report_progress(report, "opening", task, opening->count);
    return opening->take(opening->set, &opening->parts[task]);
}

/* Each opener may hold as many descriptors as a set does. */
static unsigned count_threads(const struct trace_set *set)
{
    struct rlimit limit;
    rlim_t room = getrlimit(RLIMIT_NOFILE, &limit) ? 1 : limit.rlim_cur / 2 / SOURCE_OPEN_MAX;

    return (unsigned)MAX(MIN(MIN(set->jobs, THREADS_MAX), room), 1);
}

int parts_open(struct trace_set *set, struct part *parts, size_t count,
               int (*take)(struct trace_set *set, struct part *part))
{
    unsigned threads = (unsigned)MIN(count_threads(set), MAX(count, 1));
    struct opening opening = {set, parts, count, take, calloc(threads, sizeof *opening.openers)};

    if (!opening.openers)
        return report_no_memory(&set->report);
    for (unsigned i = 0; i < threads; i++) {
        opening.openers[i].whole = set;
        opening.openers[i].budget = set->budget;
    }
    int result = parallel_run(
        &(struct parallel){threads, count, &opening, open_part, take_part, .window = 0},
        &set->report);
    for (unsigned i = 0; i < threads; i++)
        trace_set_end_opener(&opening.openers[i]);
    free(opening.openers);
    return result;
}

void part_free(struct part *part)
{
    VEC_FOR_EACH (process, &part->processes)
        if (process)
            trace_set_free_process(process);
    VEC_FOR_EACH (source, &part->sources)
        if (source)
            source_free(source);
    free(part->processes.items);
    free(part->sources.items);
    free(part->log.bytes.items);
    table_free(&part->topologies, NULL);
    *part = (struct part){part->path,         part->from,  part->to,
                          part->is_continued, part->first, .count = part->count};
}

/* The parts of an archive share the source of the first, and so one descriptor. */
static bool adopt_sources(struct trace_set *set, struct part *part)
{
    const struct process *last = part->from ? set->processes.items[set->processes.count - 1] : NULL;

    if (last && !last->part && !part->processes.items[0]->part) {
        VEC_FOR_EACH (process, &part->processes)
            process->source = last->source;
        return true;
    }
    for (size_t i = 0; i < part->sources.count; i++) {
        if (!vec_push(&set->sources, part->sources.items[i]))
            return false;
        part->sources.items[i] = NULL;
    }
    return true;
}

/* A child that has been given before its parent is left out, as trace_set_add does. */
static int adopt_processes(struct trace_set *set, struct part *part)
{
    const struct source *named = part->processes.items[0]->source;
    char message[sizeof set->report.message];

    for (size_t i = 0; i < part->processes.count; i++) {
        struct process *process = part->processes.items[i];
        int result = trace_set_adopt(set, process, part->first);

        if (!result)
            part->processes.items[i] = NULL;
        else if (result != -EINVAL || process->source == named)
            return result;
        else
            report_damage(&set->report, "%s",
                          (char *)memcpy(message, set->report.message, sizeof message));
    }
    return 0;
}

int part_adopt(struct trace_set *set, struct part *part)
{
    int result = report_log_replay(&part->log, &set->report, part->result);

    part->first = set->processes.count;
    if (!result && part->from && !(part->first && part->processes.count))
        result = report_failure(&set->report, EIO, "%s: changed while it was read", part->path);
    if (!result && !adopt_sources(set, part))
        result = report_no_memory(&set->report);
    if (!result && part->processes.count)
        result = adopt_processes(set, part);
    part->count = set->processes.count - part->first;
    set->stream_count += part->stream_count;
    for (size_t i = 0; !result && i < part->topologies.capacity; i++) {
        struct table_slot slot = part->topologies.slots[i];

        if (slot.value && !table_get(&set->topologies, slot.key) &&
            !table_put(&set->topologies, slot.key, slot.value))
            result = report_no_memory(&set->report);
    }
    part_free(part);
    if (result || part->is_continued)
        return result;
    while (part->from)
        part--;
    return trace_set_describe(set, part->first);
}

static bool list_members(parts_t *parts, struct source *source, const char *path)
{
    member_starts_t starts = {0};
    bool has_memory = member_list(source, &starts);

    for (size_t i = 0; has_memory && starts.count > (size_t)2 * PART_MEMBERS && i < starts.count;
         i += PART_MEMBERS) {
        bool is_continued = i + PART_MEMBERS < starts.count;

        has_memory = vec_push(
            parts, (struct part){path, i ? starts.items[i] : 0,
                                 is_continued ? starts.items[i + PART_MEMBERS] : source->size,
                                 .is_continued = is_continued});
    }
    free(starts.items);
    return has_memory;
}

/* Whatever is wrong with a file, opening it as a whole says so. A pipe can be read only once. */
static bool list_file(parts_t *parts, const char *path, bool may_split)
{
    size_t count = parts->count;
    struct source_pool pool = {0};
    struct report unheard = {0};
    struct source *source;
    struct stat status;
    bool has_memory = true;

    if (may_split && !stat(path, &status) && S_ISREG(status.st_mode) &&
        !source_open(&source, &pool, path, &unheard)) {
        has_memory = list_members(parts, source, path);
        source_free(source);
    }
    return has_memory && (parts->count > count || vec_push(parts, (struct part){.path = path}));
}

int parts_add(struct trace_set *set, struct paths *paths, int result)
{
    size_t count = paths->names.count,
           few = MAX(SOURCE_OPEN_MAX, set->workers ? set->workers->count : 0);
    bool is_shared = set->workers || count_threads(set) > 1;
    parts_t parts = {0};

    for (size_t i = 0; !result && i < count; i++)
        if (!paths_may_be_companion(paths->names.items[i]) &&
            !list_file(&parts, paths->names.items[i], is_shared && count <= few))
            result = report_no_memory(&set->report);
    if (set->workers)
        result = parts_share(set, &parts, paths, result);
    else if (!result && (parts.count > count || (is_shared && count > few)))
        result = parts_open(set, parts.items, parts.count, part_adopt);
    else
        for (size_t i = 0; !result && i < parts.count; i++) {
            if (count > 1)
                report_progress(&set->report, "opening", i, count);
            result = parts.items[i].from ? 0 : trace_set_add(set, parts.items[i].path);
        }
    for (size_t i = 0; i < parts.count; i++)
        part_free(&parts.items[i]);
    free(parts.items);
    return result;
}
