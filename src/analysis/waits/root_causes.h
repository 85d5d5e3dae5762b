/* Charges each moment of a wait to the thread at the end of its chain: the first, from the waiting
 * thread on, that is not waiting itself at that moment.
 *
 * A chain may cross any number of workers, but not of moments. So once all waits of a time are
 * known, it is cut in slices, and each slice goes to one worker. */
#ifndef ANALYSIS_WAITS_ROOT_CAUSES_H
#define ANALYSIS_WAITS_ROOT_CAUSES_H

#include "analysis/waits/search.h"

struct wait_link {
    uint32_t waiter;
    uint32_t cause : 31, is_spin : 1; /* a spin passes on a load, and adds none */
    int64_t start, end;
};

struct slice_links {
    VEC(struct wait_link) links;
};

/* A thread, at the time that the sweep has reached. */
struct chain_node {
    struct chain_node *awaited;
    uint64_t load; /* how many wanted threads wait for it, directly or not */
    int64_t loaded_since;
    uint64_t ns, stretches; /* that this worker has charged to it */
    bool is_wanted;
};

struct charged_stretch {
    uint64_t thread;
    int64_t start, end;
    uint64_t ns;
};

struct root_causes {
    VEC(struct wait_link) unswept;
    VEC(struct slice_links) slices; /* its own, of which `own_count` are in use */
    size_t slice_waits;
    uint64_t *busy_ns; /* by worker, as in its totals */
    int64_t swept_until;
    int64_t from, until; /* of the slices of this round */
    uint64_t width;
    VEC(unsigned) sweepers; /* by slice */
    size_t first_own, own_count;
    struct chain_node *nodes;
    VEC(uint64_t) order;
    VEC(const struct wait_link *) tied;

    /* A stretch is kept with a chance of its `ns` in `threshold`, by a hash of its own. */
    VEC(struct charged_stretch) sample;
    uint64_t threshold, thinned_at;
};

/* False when out of memory. */
bool root_causes_open(struct search *search);

/* These follow no chain. The second takes the part of a wait whose time has been swept already. */
void root_causes_charge(struct search *search, const struct waiter *root, struct stretch stretch);
void root_causes_charge_late(struct search *search, const struct waiter *cause, int64_t start,
                             int64_t end);

/* Follows the chain of a wait, which must be clipped. */
static inline void root_causes_add(struct search *search, const struct waiter *waiter,
                                   const struct waiter *cause, int64_t start, int64_t end,
                                   bool is_spin)
{
    struct root_causes *causes = search->causes;

    if (search->wants_path)
        return;
    if (unlikely(start < causes->swept_until) && waiter->is_wanted && !is_spin)
        root_causes_charge_late(search, cause, start, end);
    search->totals.waits++;
    if ((start = MAX(start, causes->swept_until)) < end)
        search_check(search,
                     vec_push(&causes->unswept, ((struct wait_link){waiter->index, cause->index,
                                                                    is_spin, start, end})));
}

/* Between rounds, in this order. The first sets its part of the totals. The second hands out the
 * waits before `until`. The third takes the packet's next records of them. */
void root_causes_review(struct search *search);
void root_causes_hand_out(struct search *search, int64_t until);
void root_causes_take(struct search *search, struct packet *packet);
void root_causes_sweep(struct search *search);

void root_causes_free(struct search *search);

/* sweep_shares.c. The first takes how long this worker has replayed, swept and read in a round, and
 * how much of that it has swept. The second follows the agreed totals; false when out of memory. */
void sweep_shares_measure(struct search *search, uint64_t busy_ns, uint64_t sweep_ns);
bool sweep_shares_choose(struct search *search, size_t slice_count);

/* cause_sample.c. The first follows the agreed totals. */
void cause_sample_thin(struct search *search);
void cause_sample_put(const struct search *search, uint32_t thread, struct packet *packet);
void cause_sample_take(struct search *search, struct wait_cause *cause, uint64_t stretches);

static inline bool is_in_sample(const struct charged_stretch *stretch, uint64_t threshold)
{
    uint64_t hash = key_with(key_with(stretch->thread, (uint64_t)stretch->start), stretch->ns);

    return (double)stretch->ns > (double)(int64_t)(hash >> 11) * 0x1p-53 * (double)threshold;
}

static inline void chain_node_charge(struct search *search, struct chain_node *root, int64_t start,
                                     int64_t end, uint64_t ns)
{
    struct root_causes *causes = search->causes;
    const struct charged_stretch stretch = {(uint64_t)(root - causes->nodes), start, end, ns};

    if (!ns)
        return;
    root->ns += ns;
    root->stretches++;
    search->totals.stretch_ns += ns;
    search->totals.stretches++;
    if (is_in_sample(&stretch, causes->threshold))
        search_check(search, vec_push(&causes->sample, stretch));
}

#endif
