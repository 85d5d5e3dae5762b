/* Keeps waits until all of their time are known, and hands them out in slices. */
#include "config.h"

#include "analysis/waits/root_causes.h"

#include "analysis/common/arrays.h"

/* So that a slice is sorted within the cache. A long wait is in many slices, so a job of many
 * threads gets larger ones; but a huge job must still have enough for its workers. */
#define SLICE_WAITS_LEAST 1024
#define SLICE_WAITS_CACHED 8192
#define WAITS_PER_THREAD 8
#define THREADS_PER_WAIT 8

struct wait_link_record {
    uint32_t type, slice;
    struct wait_link link;
};

bool root_causes_open(struct search *search)
{
    struct root_causes *causes = search->causes = calloc(1, sizeof *causes);

    if (!causes || !(causes->nodes = array_alloc(search->waiter_count, sizeof *causes->nodes)) ||
        !(causes->busy_ns = array_alloc(search->worker_count, sizeof *causes->busy_ns)))
        return false;
    causes->swept_until = INT64_MIN;
    causes->slice_waits = MIN(WAITS_PER_THREAD * search->waiter_count, SLICE_WAITS_CACHED);
    causes->slice_waits = MAX(causes->slice_waits, SLICE_WAITS_LEAST);
    causes->slice_waits = MAX(causes->slice_waits, search->waiter_count / THREADS_PER_WAIT);
    for (size_t i = 0; i < search->waiter_count; i++)
        causes->nodes[i].is_wanted = search->waiters[i].is_wanted;
    return true;
}

void root_causes_charge(struct search *search, const struct waiter *root, struct stretch stretch)
{
    if (!search->wants_path)
        chain_node_charge(search, &search->causes->nodes[root->index], stretch.start, stretch.end,
                          stretch.ns);
}

void root_causes_charge_late(struct search *search, const struct waiter *cause, int64_t start,
                             int64_t end)
{
    struct stretch late = search_clip(search, cause, start, MIN(end, search->causes->swept_until));

    search->totals.unfollowed_ns += late.ns;
    root_causes_charge(search, cause, late);
}

void root_causes_review(struct search *search)
{
    int64_t from = INT64_MAX, until = INT64_MIN;

    VEC_FOR_EACH (link, &search->causes->unswept) {
        from = MIN(from, link.start);
        until = MAX(until, link.end);
    }
    search->totals.unswept = search->causes->unswept.count;
    search->totals.unswept_from = from;
    search->totals.unswept_until = until;
}

static bool cut_slices(struct search *search)
{
    struct root_causes *causes = search->causes;
    size_t count = (size_t)(search->agreed.unswept / causes->slice_waits) + 1;

    if (!sweep_shares_choose(search, count) || !vec_reserve(&causes->slices, causes->own_count)) {
        causes->own_count = 0;
        return false;
    }
    while (causes->slices.count < causes->own_count)
        causes->slices.items[causes->slices.count++] = (struct slice_links){0};
    causes->width = (ns_between(causes->from, causes->until) - 1) / count + 1;
    return true;
}

/* Where the waits of a slice go. */
struct slice_place {
    uint32_t number;
    unsigned sweeper;
    uint64_t start; /* from that of the first slice */
};

static inline struct slice_place place_of(const struct root_causes *causes, uint32_t slice)
{
    return (struct slice_place){slice, causes->sweepers.items[slice], slice * causes->width};
}

static inline void keep_link(struct search *search, const struct wait_link *link, uint32_t slice)
{
    struct slice_links *own = &search->causes->slices.items[slice - search->causes->first_own];

    search_check(search, vec_push(&own->links, *link));
}

ALWAYS_INLINE void hand_out(struct search *search, const struct wait_link *link,
                            struct slice_place place)
{
    if (place.sweeper == search->rounds.workers->index)
        keep_link(search, link, place.number);
    else
        PUT_RECORD(&search->later[place.sweeper],
                   (struct wait_link_record){RECORD_OF_WAIT, place.number, *link});
}

void root_causes_hand_out(struct search *search, int64_t until)
{
    struct root_causes *causes = search->causes;
    const int64_t from = causes->from = MAX(causes->swept_until, search->agreed.unswept_from);
    struct wait_link *links = causes->unswept.items;
    size_t kept = 0;

    causes->until = until = MIN(until, search->agreed.unswept_until);
    causes->own_count = 0;
    if (from >= until || !search_check(search, cut_slices(search)))
        return;
    causes->swept_until = until;
    if (!links)
        return;
    const uint64_t width = MAX(causes->width, 1);
    struct slice_place place = place_of(causes, 0);
    for (const struct wait_link *link = links, *last = links + causes->unswept.count; link < last;
         link++) {
        if (link->start < until) {
            uint64_t start = ns_between(from, link->start),
                     end = ns_between(from, MIN(link->end, until));

            /* A thread's waits come in a row, so most are in the slice of the one before. */
            if (start < place.start || start - place.start >= width)
                place = place_of(causes, (uint32_t)(start / width));
            hand_out(search, link, place);
            for (uint32_t slice = place.number + 1;
                 slice * width < end && slice < causes->sweepers.count; slice++)
                hand_out(search, link, place_of(causes, slice));
        }
        if (link->end > until)
            links[kept++] = *link;
    }
    causes->unswept.count = kept;
}

void root_causes_take(struct search *search, struct packet *packet)
{
    while (record_type(packet) == RECORD_OF_WAIT) {
        TAKE_RECORD(packet, struct wait_link_record, record);
        keep_link(search, &record.link, record.slice);
    }
}

void root_causes_free(struct search *search)
{
    struct root_causes *causes = search->causes;

    if (!causes)
        return;
    free(causes->unswept.items);
    VEC_FOR_EACH (slice, &causes->slices)
        free(slice.links.items);
    free(causes->slices.items);
    free(causes->sweepers.items);
    free(causes->busy_ns);
    free(causes->tied.items);
    free(causes->order.items);
    free(causes->sample.items);
    free(causes->nodes);
    free(causes);
}
