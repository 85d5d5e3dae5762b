/* Finds the ranks and the programs that a selection should have had. */
#include "config.h"

#include "analysis/filter/missing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/range_list.h"

static void list_wanted(struct range_list *listing, const struct filter_set *wanted, uint64_t first,
                        uint64_t end)
{
    if (first >= end)
        return;
    if (!wanted->numbers.count)
        range_list_add(listing, first, end - 1);
    VEC_FOR_EACH (range, &wanted->numbers)
        range_list_add(listing, MAX(first, range.first), MIN(end - 1, range.last));
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

struct missing_ranks missing_ranks(const struct trace_set *input, const struct filter *filter,
                                   bool needs_allocations)
{
    struct missing_ranks missing = {.text = ""};
    struct range_list listing = {.limit = 8};
    uint64_t world = 0, next = 0;
    size_t count = 0;

    VEC_FOR_EACH (process, &input->processes)
        if (process->info.rank >= 0)
            world = MAX(world, process->world_size);
    if (!world || filter->pids.numbers.count)
        return missing;
    uint32_t *ranks = calloc(input->processes.count, sizeof *ranks);
    if (!ranks)
        return (struct missing_ranks){.has_failed = true};
    VEC_FOR_EACH (process, &input->processes)
        if (process->info.rank >= 0 &&
            (!needs_allocations || !process->has_roles || process->roles >> ROLE_MALLOC_HEAP & 1))
            ranks[count++] = (uint32_t)process->info.rank;
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    for (size_t i = 0; i < count; i++) {
        list_wanted(&listing, &filter->ranks, next, MIN(ranks[i], world));
        next = (uint64_t)ranks[i] + 1;
    }
    list_wanted(&listing, &filter->ranks, next, world);
    free(ranks);
    if (listing.ranges)
        snprintf(missing.text, sizeof missing.text, "%s %.200s of %" PRIu64 " %s missing",
                 listing.numbers > 1 ? "ranks" : "rank", listing.text, world,
                 listing.numbers > 1 ? "are" : "is");
    return missing;
}

/* A run's first process keeps the list of all that had no trace, whichever pids they had. */
bool missing_is_wanted(const struct filter *filter, const struct process *process, size_t number)
{
    uint64_t cause = process->outcome.unseen.items[number].cause;

    if (cause == UNSEEN_ALLOCATOR || cause == UNSEEN_MAPPINGS || cause == UNSEEN_CALLS ||
        cause == UNSEEN_RING)
        return filter_wants_process(filter, process);
    return process->info.rank < 0 ||
           filter_wants_process(&(struct filter){.ranks = filter->ranks}, process);
}
