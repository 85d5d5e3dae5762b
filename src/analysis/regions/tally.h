/* What the threads of a process, or some of them, add up to, before that is combined with the
 * others. Reading one changes nothing outside it but its selection. */
#ifndef ANALYSIS_REGIONS_TALLY_H
#define ANALYSIS_REGIONS_TALLY_H

#include "analysis/cpu/cpu_profile.h"
#include "analysis/parts/per_process.h"
#include "analysis/regions/counted_time.h"
#include "analysis/regions/regions.h"

struct region_tally {
    uint64_t open; /* spans in the thread that is being read */

    struct region_totals totals;
    struct durations durations;
    uint64_t unended;
    const char *name;
    uint32_t number;
    enum tracer_id tracer;
    enum activity activity;
    struct region *combined;
};

/* Only its outermost span adds to the inclusive figures, so recursion counts once. */
ALWAYS_INLINE void region_tally_open(struct region_tally *region, uint64_t now, uint64_t allocated)
{
    if (!region->open++) {
        region->totals.inclusive -= now;
        region->totals.allocated -= allocated;
    }
}

ALWAYS_INLINE void region_tally_close(struct region_tally *region, uint64_t now, uint64_t allocated)
{
    if (!--region->open) {
        region->totals.inclusive += now;
        region->totals.allocated += allocated;
    }
}

/* A region, as called from one stack. */
struct region_call {
    struct region_tally *region;
    struct origin origin;
    uint32_t number;
    const struct location *site; /* once it is named; null without a stack */
};

struct path_tally {
    const struct region_call *call; /* null in the root */
    uint32_t parent;
    uint64_t calls, exclusive, allocated, lead_in;
    struct durations durations;
};

/* What nested_spans.h may do with the events of a definition. */
enum quick_step { STEP_GENERAL, STEP_BEGIN, STEP_END, STEP_SKIP };

/* What the begins or the ends of one definition mean. */
struct span_type {
    struct region_tally *region; /* null if the filter leaves it out */
    uint8_t step;                /* an enum quick_step */
    int8_t count_field, inside_field, thread_field, level_field; /* as in struct span_fields */
    int8_t joined_field;
    bool is_resumed, is_join, is_special;
};

#define TYPE_CACHE_BITS 10

/* Set the first three members of a zeroed one. */
struct tally {
    enum profile_detail detail;
    const struct region_watcher *watcher;
    void *listener; /* the watcher's, which it closes */
    VEC(struct region_tally *) regions;
    VEC(struct path_tally) paths;
    uint64_t outside, idle; /* time in no span; the second is that of OpenMP's workers */
    struct profile_counts counts;
    int64_t first_time, last_time; /* of the threads that have been read */
    struct cpu_profile cpu;
    /* Once it is named: the stack of each of those totals, the innermost first, and a null. */
    VEC(const struct location *) frames;
    bool has_failed; /* memory has run out */

    struct table types, by_name, children;
    struct table calls, cpu_places; /* by stack */
    VEC(struct region_call *) all_calls;
    struct cached_type {
        const litl_field_t *fields;
        struct span_type type;
    } cache[1 << TYPE_CACHE_BITS];
};

/* Fills it with threads of a process that lasts until `end`. `range` has the filter, and lends its
 * cursor. Allocations count if they are from `heap`. */
void tally_read(struct tally *tally, const struct process_task *task, int64_t end,
                struct selection *range, const char *heap);

/* The same for all of a process that is a summary. It tells no watcher. */
void tally_read_summary(struct tally *tally, struct process *process, struct selection *range);

/* Names its stacks. False when out of memory. */
bool tally_name(struct tally *tally, struct calls *calls);

void tally_free(struct tally *tally);

/* The rest is for the reading of threads. Those that give a pointer give null when out of
 * memory. The first also fills the event's slot of the cache. */
const struct span_type *tally_find_type(struct tally *tally, struct filter *filter,
                                        const litl_event_t *event);

/* The address of an event's fields tells its definition, or its line in the table of names. */
ALWAYS_INLINE struct cached_type *tally_cache_slot(struct tally *tally, const litl_event_t *event)
{
    return &tally
                ->cache[(uint32_t)(uintptr_t)event->fields * 0x9e3779b1u >> (32 - TYPE_CACHE_BITS)];
}

/* Lets nested_spans.h pass over the events that are like this one, which mean nothing here. */
void tally_skip_type(struct tally *tally, const litl_event_t *event);

struct region_tally *tally_region(struct tally *tally, const char *name, enum tracer_id tracer,
                                  enum activity activity);

struct region_tally *tally_region_of(struct tally *tally, const struct definition *definition);

/* The first makes a new one, and the second only if need be. */
struct region_call *tally_add_call(struct tally *tally, struct region_tally *region);
const struct region_call *tally_call(struct tally *tally, struct region_tally *region,
                                     struct process *process, uint32_t stack);

/* Made if need be; the root when out of memory. */
uint32_t tally_path(struct tally *tally, uint32_t parent, const struct region_call *call);

/* Counts calls of a path, `timed` of which took `each`. */
ALWAYS_INLINE void tally_count_path(struct tally *tally, uint32_t number, uint64_t calls,
                                    uint64_t timed, uint64_t each)
{
    struct path_tally *path = &tally->paths.items[number];

    path->calls += calls;
    if (tally->detail == DETAIL_PATH_DURATIONS && likely(timed) &&
        unlikely(!durations_add(&path->durations, each, timed)))
        tally->has_failed = true;
}

#endif
