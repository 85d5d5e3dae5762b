/* Keeps waits until all of their time are known, and hands them out in slices. */
#include "config.h"

#include "analysis/waits/root_causes.h"

#include "analysis/common/arrays.h"
#include "analysis/waits/call_replay.h"

/* So that a slice is sorted within the cache. A long wait is in many slices, so a job of many
 * threads gets larger ones. */
#define SLICE_WAITS 1024
#define THREADS_PER_WAIT 8

bool root_causes_open(struct search *search)
{
    struct root_causes *causes = search->causes = calloc(1, sizeof *causes);

    if (!causes || !(causes->nodes = array_alloc(search->waiter_count, sizeof *causes->nodes)))
        return false;
    causes->swept_until = INT64_MIN;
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

void root_causes_add(struct search *search, const struct waiter *waiter, const struct waiter *cause,
                     int64_t start, int64_t end)
{
    struct root_causes *causes = search->causes;

    if (search->wants_path)
        return;
    if (unlikely(start < causes->swept_until) && waiter->is_wanted) {
        struct stretch late = search_clip(search, cause, start, MIN(end, causes->swept_until));

        search->totals.unfollowed_ns += late.ns;
        root_causes_charge(search, cause, late);
    }
    search->totals.waits++;
    if ((start = MAX(start, causes->swept_until)) < end)
        search_check(
            search, vec_push(&causes->unswept, ((struct wait_link){RECORD_OF_WAIT, 0, waiter->index,
                                                                   cause->index, start, end})));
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

/* While there are other workers, those that replay do not sweep too. */
static bool choose_sweepers(struct search *search, struct packet **packets)
{
    struct root_causes *causes = search->causes;
    unsigned count = search->rounds.workers->count, sweepers = count;

    while (sweepers && call_replay_has_worker(search, sweepers - 1))
        sweepers--;
    sweepers = sweepers ? sweepers : MAX(count, 1);
    for (size_t i = 0; packets && i < causes->slice_count; i++)
        packets[i] = &search->later[(search->round * causes->slice_count + i) % sweepers];
    return packets;
}

void root_causes_hand_out(struct search *search, int64_t until)
{
    struct root_causes *causes = search->causes;
    const struct search_totals *all = &search->agreed;
    size_t kept = 0;

    causes->from = MAX(causes->swept_until, all->unswept_from);
    causes->until = until = MIN(until, all->unswept_until);
    if (causes->from >= until)
        return;
    causes->swept_until = until;
    causes->slice_count =
        (size_t)(all->unswept / MAX(SLICE_WAITS, search->waiter_count / THREADS_PER_WAIT)) + 1;
    causes->width = (ns_between(causes->from, until) - 1) / causes->slice_count + 1;
    struct packet **packets = malloc(causes->slice_count * sizeof(struct packet *));
    if (!search_check(search, choose_sweepers(search, packets)))
        return;
    for (size_t i = 0; i < causes->unswept.count; i++) {
        struct wait_link link = causes->unswept.items[i];
        uint64_t end = ns_between(causes->from, MIN(link.end, until));

        if (link.end > until)
            causes->unswept.items[kept++] = link;
        if (link.start >= until)
            continue;
        link.slice = (uint32_t)(ns_between(causes->from, link.start) / causes->width);
        do
            PUT_RECORD(packets[link.slice], link);
        while (++link.slice < causes->slice_count && link.slice * causes->width < end);
    }
    causes->unswept.count = kept;
    free(packets);
}

void root_causes_take(struct search *search, struct packet *packet)
{
    while (record_type(packet) == RECORD_OF_WAIT) {
        TAKE_RECORD(packet, struct wait_link, link);
        search_check(search, vec_push(&search->causes->received, link));
    }
}

void root_causes_free(struct search *search)
{
    struct root_causes *causes = search->causes;

    if (!causes)
        return;
    free(causes->unswept.items);
    free(causes->received.items);
    free(causes->sorted.items);
    free(causes->tied.items);
    free(causes->order.items);
    free(causes->sample.items);
    free(causes->nodes);
    free(causes);
}
