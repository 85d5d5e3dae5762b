/* Groups a job's processes by rank, and finds when each of them ends. */
#include "config.h"

#include "analysis/heap/live_heap.h"

#include "analysis/common/arrays.h"
#include "analysis/common/process_ends.h"

#define MOST_RANKS_WITH_FREES 64 /* ranks run at once, and each one's recent frees take 64 KiB */

static int compare_ends(const void *a, const void *b)
{
    return COMPARE((*(struct process_heap *const *)a)->end,
                   (*(struct process_heap *const *)b)->end);
}

static bool find_members(struct live_heap *job)
{
    struct table ranks = {0};
    bool has_memory = vec_reserve(&job->rank_totals, job->process_count + 1);

    for (size_t i = 0; has_memory && i < job->by_end.count; i++) {
        struct process_heap *heap = job->by_end.items[i];
        int64_t rank = heap->process->info.rank;

        if ((heap->rank_total = table_get(&ranks, (uint64_t)rank)))
            continue;
        heap->rank_total = &job->rank_totals.items[job->rank_totals.count++];
        *heap->rank_total = (struct rank_total){.process = heap->process};
        has_memory = rank < 0 || table_put(&ranks, (uint64_t)rank, heap->rank_total);
    }
    VEC_FOR_EACH (heap, &job->by_end)
        heap->defers_frees = ranks.count > MOST_RANKS_WITH_FREES;
    table_free(&ranks, NULL);
    return has_memory;
}

static bool find_ends(struct live_heap *job, const struct trace_set *input)
{
    struct process_end *ends = process_ends_find(input);

    if (!ends)
        return false;
    VEC_FOR_EACH (heap, &job->by_end) {
        heap->end = ends[heap->process->index].time;
        heap->is_replaced = ends[heap->process->index].is_replaced;
    }
    free(ends);
    vec_sort(&job->by_end, compare_ends);
    return true;
}

void live_heap_open(struct live_heap *job, struct trace_set *input, struct filter *filter,
                    const char *name, uint64_t short_life)
{
    struct selection selection;

    selection_init(&selection, filter, input, false);
    *job = (struct live_heap){.filter = filter,
                              .heap = name,
                              .is_malloc = role_of(name) == ROLE_MALLOC_HEAP,
                              .is_mappings = role_of(name) == ROLE_MAPPING_HEAP,
                              .process_heaps =
                                  array_alloc(input->processes.count, sizeof(struct process_heap))};
    job->process_count = job->process_heaps ? input->processes.count : 0;
    for (size_t i = 0; i < job->process_count; i++) {
        struct process_heap *heap = &job->process_heaps[i];

        process_heap_open(heap, input->processes.items[i], name, filter, selection.from);
        job->short_life = heap->short_life = short_life ? short_life : heap->short_life;
        heap->logs_changes = true;
        job->has_failed |= heap->has_failed || (filter_wants_process(filter, heap->process) &&
                                                !vec_push(&job->by_end, heap));
    }
    job->has_failed |= !job->process_heaps || !find_members(job) || !find_ends(job, input);
}

void live_heap_drop_blocks(struct live_heap *job)
{
    for (size_t i = 0; i < job->process_count; i++)
        process_heap_drop_blocks(&job->process_heaps[i]);
}

void live_heap_close(struct live_heap *job)
{
    for (size_t i = 0; i < job->process_count; i++)
        process_heap_close(&job->process_heaps[i]);
    free(job->process_heaps);
    free(job->by_end.items);
    free(job->rank_totals.items);
    free(job->stack_order.items);
    free(job->stack_totals.items);
    free(job->failures.items);
    table_free(&job->failure_numbers, NULL);
    memset(job, 0, sizeof *job);
}

static struct amount held_at(const struct process_heap *heap, const struct stack_total *total,
                             const struct at_peak *at_peak, const struct level *level)
{
    if (heap->is_gone && heap->end < level->peak_time)
        return (struct amount){0};
    return at_peak->peak == level->peak ? at_peak->live : total->live;
}

struct amount live_heap_at_peak(const struct live_heap *job, const struct stack_total *total)
{
    return held_at(&job->process_heaps[total->process_heap], total, &total->at_peak, &job->level);
}

struct amount live_heap_at_own_peak(const struct live_heap *job, const struct stack_total *total)
{
    const struct process_heap *heap = &job->process_heaps[total->process_heap];

    return held_at(heap, total, &total->at_own_peak, &heap->rank_total->level);
}

uint64_t live_heap_sum_of_peaks(const struct live_heap *job)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < job->rank_totals.count; i++)
        sum += job->rank_totals.items[i].level.peak;
    return sum;
}

void counts_add(struct counts *sum, const struct counts *part)
{
    amount_add(&sum->allocated, part->allocated);
    sum->frees += part->frees;
    sum->failed += part->failed;
    sum->unmatched += part->unmatched;
    sum->repeated += part->repeated;
    sum->inherited += part->inherited;
    sum->missed += part->missed;
}

struct counts live_heap_counts(const struct live_heap *job)
{
    struct counts sum = {0};

    for (size_t i = 0; i < job->rank_totals.count; i++)
        counts_add(&sum, &job->rank_totals.items[i].counts);
    return sum;
}
