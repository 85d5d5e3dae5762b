/* The open spans of the thread that is being read, and what their beginnings and ends add to a
 * tally. Times here are readings of a counted clock. */
#ifndef ANALYSIS_REGIONS_OPEN_REGIONS_H
#define ANALYSIS_REGIONS_OPEN_REGIONS_H

#include "analysis/regions/tally.h"
#include "analysis/spans/spans.h"

struct open_region {
    uint64_t start;
    int64_t time;                   /* of its begin, as recorded */
    uint64_t calls;                 /* that it stands for */
    bool began_in_range;            /* so it counts even if it takes no time */
    const struct region_call *call; /* these two only with paths */
    uint32_t path;
};

/* Set the first three members of a zeroed one, and point `exclusive` at `outside`. */
struct open_regions {
    struct tally *tally;
    struct process *process;
    uint64_t now;

    uint64_t *exclusive; /* where time goes now */
    uint64_t outside, allocated;
    struct spans spans;
    VEC(struct open_region) slots;

    uint64_t path_time, path_allocated; /* up to which the current path has been charged */
    bool has_lead_ins;                  /* only a main thread is known to work between its spans */
    uint32_t path;
    uint32_t outermost; /* its slot plus 1 */
    size_t depth;
    uint32_t paths[PATH_DEPTH_MAX]; /* by depth, from the root */
};

ALWAYS_INLINE void open_regions_advance(struct open_regions *open, uint64_t now)
{
    *open->exclusive += now - open->now;
    open->now = now;
}

/* For the next two. */
void open_regions_enter_path(struct open_regions *open, const struct open_span *span,
                             uint32_t stack);
void open_regions_leave_path(struct open_regions *open, const struct open_span *ended);

/* Only gives a span its place. Null when out of memory. */
ALWAYS_INLINE struct open_region *open_regions_push(struct open_regions *open,
                                                    const struct region_tally *region)
{
    struct open_span *span = spans_begin(&open->spans, region);

    return likely(span && vec_reserve(&open->slots, open->spans.pool.count))
               ? &open->slots.items[spans_slot(&open->spans, span)]
               : NULL;
}

/* Null when out of memory. The caller fills in the members from `time` to `began_in_range`. */
ALWAYS_INLINE struct open_region *open_regions_begin(struct open_regions *open,
                                                     struct region_tally *region, uint32_t stack)
{
    struct open_region *slot = open_regions_push(open, region);

    if (unlikely(!slot))
        return NULL;
    slot->start = open->now;
    region_tally_open(region, open->now, open->allocated);
    open->exclusive = &region->totals.exclusive;
    if (open->tally->detail)
        open_regions_enter_path(open, spans_innermost(&open->spans), stack);
    return slot;
}

/* Takes a span of the region that has just left `spans`, and gives it for open_regions_count. */
ALWAYS_INLINE struct open_region *open_regions_close(struct open_regions *open,
                                                     struct region_tally *region,
                                                     const struct open_span *ended)
{
    region_tally_close(region, open->now, open->allocated);
    const struct open_span *top = spans_innermost(&open->spans);
    open->exclusive = top ? &((struct region_tally *)top->name)->totals.exclusive : &open->outside;
    if (open->tally->detail)
        open_regions_leave_path(open, ended);
    return &open->slots.items[spans_slot(&open->spans, ended)];
}

/* Ends the latest span of a region that has one open, likewise. Null when out of memory. */
ALWAYS_INLINE struct open_region *open_regions_end(struct open_regions *open,
                                                   struct region_tally *region)
{
    const struct open_span *ended;

    return likely(spans_end(&open->spans, region, &ended)) ? open_regions_close(open, region, ended)
                                                           : NULL;
}

/* Has each open span count under the path that it is on now, and not that of its begin. */
void open_regions_renew_paths(struct open_regions *open);

/* Counts the calls of a span that has just ended, `timed` of which took `each`. */
ALWAYS_INLINE void open_regions_count(struct open_regions *open, struct region_tally *region,
                                      const struct open_region *ended, uint64_t timed,
                                      uint64_t each)
{
    region->totals.calls += ended->calls;
    if (likely(timed) && unlikely(!durations_add(&region->durations, each, timed)))
        open->tally->has_failed = true;
    if (open->tally->detail)
        tally_count_path(open->tally, ended->path, ended->calls, timed, each);
}

/* Gives some of the time of a span that has just ended to what was around it. It may be negative.
 */
void open_regions_give_back(struct open_regions *open, struct region_tally *region,
                            const struct open_region *ended, uint64_t time);

void open_regions_free(struct open_regions *open);

#endif
