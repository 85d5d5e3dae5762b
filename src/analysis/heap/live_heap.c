/* Groups a job's processes by rank, and finds when each of them ends. */
#include "config.h"

#include "analysis/heap/live_heap.h"

#include "analysis/common/arrays.h"
#include "analysis/common/process_ends.h"
#include "read/totals_reader.h"

#define MOST_RANKS_WITH_FREES 64 /* ranks run at once, and each one's recent frees take 64 KiB */

static int compare_ends(const void *a, const void *b)
{
    const struct process_heap *first = *(struct process_heap *const *)a;
    const struct process_heap *second = *(struct process_heap *const *)b;

    return first->end != second->end ? COMPARE(first->end, second->end) : COMPARE(first, second);
}

static int compare_ranks(const void *a, const void *b)
{
    const struct process_heap *first = *(struct process_heap *const *)a;
    const struct process_heap *second = *(struct process_heap *const *)b;
    int order = COMPARE(first->rank_total, second->rank_total);

    return order ? order : COMPARE(first, second);
}

/* A rank goes whole to the worker whose share has its first process. */
static bool replays(const struct live_heap *job, const struct process *first)
{
    const struct workers *workers = job->input->workers;

    return !workers || workers_owner(workers, first->index, job->process_count) == workers->index;
}

bool live_heap_owns(const struct live_heap *job, const struct process_heap *heap)
{
    return replays(job, heap->rank_total->process);
}

/* `first` is the first process of its rank. */
static bool add_member(struct live_heap *job, struct process *process, const struct process *first,
                       int64_t from, struct process_end end)
{
    struct process_heap *heap = &job->process_heaps[process->index];
    bool is_own = replays(job, first);

    job->last_end = MAX(job->last_end, end.time);
    if (!is_own && job->input->workers->index)
        return true;
    if (is_own && (job->failure = trace_set_load(process)))
        return false;
    process_heap_open(heap, process, job->heap, job->filter, from);
    heap->logs_changes = true;
    heap->end = end.time;
    heap->is_replaced = end.is_replaced;
    if (process == first)
        job->rank_totals.items[job->rank_totals.count++] = (struct rank_total){.process = process};
    heap->rank_total = process == first ? &job->rank_totals.items[job->rank_totals.count - 1]
                                        : job->process_heaps[first->index].rank_total;
    return !heap->has_failed && vec_push(&job->by_end, heap) &&
           (!is_own || vec_push(&job->own, heap));
}

static bool find_members(struct live_heap *job, struct filter *filter, int64_t from)
{
    struct process_end *ends = process_ends_find(job->input);
    struct table ranks = {0};
    bool has_memory = ends && vec_reserve(&job->rank_totals, job->process_count + 1),
         has_any = false;

    for (size_t i = 0; has_memory && i < job->process_count; i++) {
        struct process *process = job->input->processes.items[i];
        int64_t rank = process->info.rank;
        const struct process *first = table_get(&ranks, (uint64_t)rank);

        if (!filter_wants_process(filter, process))
            continue;
        has_any = true;
        has_memory = (first || rank < 0 || table_put(&ranks, (uint64_t)rank, process)) &&
                     add_member(job, process, first ? first : process, from, ends[i]);
    }
    if (!has_any)
        job->last_end = INT64_MAX;
    VEC_FOR_EACH (heap, &job->by_end)
        heap->defers_frees = ranks.count > MOST_RANKS_WITH_FREES;
    table_free(&ranks, NULL);
    free(ends);
    vec_sort(&job->by_end, compare_ends);
    vec_sort(&job->own, compare_ranks);
    return has_memory;
}

void live_heap_open(struct live_heap *job, struct trace_set *input, struct filter *filter,
                    const char *name, uint64_t short_life)
{
    struct selection selection;

    selection_init(&selection, filter, input, false);
    *job = (struct live_heap){.input = input,
                              .filter = filter,
                              .heap = name,
                              .is_malloc = role_of(name) == ROLE_MALLOC_HEAP,
                              .is_mappings = role_of(name) == ROLE_MAPPING_HEAP,
                              .is_summary = totals_find(input, 0),
                              .last_end = INT64_MIN,
                              .process_heaps =
                                  array_alloc(input->processes.count, sizeof(struct process_heap))};
    job->process_count = job->process_heaps ? input->processes.count : 0;
    job->has_failed = !job->process_heaps || !find_members(job, filter, selection.from);
    for (size_t i = 0; i < job->process_count; i++) {
        struct process_heap *heap = &job->process_heaps[i];

        if (!heap->process && live_heap_is_whole(job))
            process_heap_open(heap, input->processes.items[i], name, filter, selection.from);
        if (heap->process)
            job->short_life = heap->short_life = short_life ? short_life : heap->short_life;
        job->has_failed |= heap->has_failed;
    }
}

bool live_heap_exchange(struct live_heap *job)
{
    if (!job->has_failed)
        job->has_failed = (job->failure = workers_exchange(job->input->workers, 0));
    return !job->has_failed;
}

bool live_heap_tell_all(struct live_heap *job, const void *data, size_t size)
{
    struct workers *workers = job->input->workers;

    for (unsigned i = 0; i < workers->count && !job->has_failed; i++)
        packet_put(&workers->to[i], data, size);
    return live_heap_exchange(job);
}

void live_heap_drop_blocks(struct live_heap *job)
{
    for (size_t i = 0; i < job->process_count; i++)
        if (job->process_heaps[i].process)
            process_heap_drop_blocks(&job->process_heaps[i]);
}

void live_heap_close(struct live_heap *job)
{
    for (size_t i = 0; i < job->process_count; i++)
        if (job->process_heaps[i].process)
            process_heap_close(&job->process_heaps[i]);
    free(job->process_heaps);
    free(job->by_end.items);
    free(job->own.items);
    free(job->leaked);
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
    if (total->origin.flags & ORIGIN_IS_SUM)
        return at_peak->live;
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
    amount_add(&sum->older, part->older);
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
