/* Gives the slices of a round to the workers that have had the least else to do. That goes by the
 * clock, but no result depends on who sweeps a slice. */
#include "config.h"

#include "analysis/waits/root_causes.h"

/* So that workers with no times yet get equal shares. */
#define SPARE_LEAST_NS 1024

static uint64_t smooth(uint64_t old, uint64_t latest)
{
    /* One round in which a worker had no processor must not count for long. */
    return old ? (3 * old + MIN(latest, 2 * old + SPARE_LEAST_NS)) / 4 : latest;
}

void sweep_shares_measure(struct search *search, uint64_t busy_ns, uint64_t sweep_ns)
{
    struct search_totals *own = &search->totals;

    own->busy_ns = smooth(own->busy_ns, busy_ns - MIN(busy_ns, sweep_ns));
    own->sweep_ns = (3 * own->sweep_ns + sweep_ns) / 4;
}

static uint64_t spare_time(const struct root_causes *causes, unsigned worker, uint64_t level)
{
    return level - MIN(level, causes->busy_ns[worker]) + SPARE_LEAST_NS;
}

bool sweep_shares_choose(struct search *search, size_t slice_count)
{
    struct root_causes *causes = search->causes;
    unsigned count = search->worker_count;
    uint64_t level = (search->agreed.busy_ns + search->agreed.sweep_ns) / count, spare = 0;

    if (!vec_reserve(&causes->sweepers, slice_count))
        return false;
    for (unsigned i = 0; i < count; i++)
        spare += spare_time(causes, i, level);
    uint64_t slice_ns = spare / slice_count + 1, reached = slice_ns / 2;
    causes->sweepers.count = 0;
    for (unsigned i = 0; i < count; i++) {
        reached += spare_time(causes, i, level);
        size_t first = causes->sweepers.count;
        size_t end = i + 1 < count ? (size_t)MIN(reached / slice_ns, slice_count) : slice_count;

        while (causes->sweepers.count < end)
            causes->sweepers.items[causes->sweepers.count++] = i;
        if (i == search->rounds.workers->index) {
            causes->first_own = first;
            causes->own_count = end - first;
        }
    }
    return true;
}
