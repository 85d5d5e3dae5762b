/* Sets up a live heap's processes and ranks, and sums it up. */
#include "config.h"

#include "analysis/heap/live_heap.h"

#include <math.h>

#define DEFAULT_SHORT_LIFE 1000000
#define ROOMY_BUCKETS (2 << 20) /* for all processes together */

/* The count is rounded by a hash of the block: without bias, and the same way when it is freed. */
struct amount live_heap_estimate(const struct process_heap *process_heap, const struct block *block)
{
    double weight = -1 / expm1(-(double)block->size / (double)process_heap->sample_interval);
    double dither = (double)((block->address ^ (uint64_t)block->time) * 0x9e3779b97f4a7c15u >> 40);

    return (struct amount){(uint64_t)MIN(weight + dither / (1 << 24), 1e18),
                           (uint64_t)MIN(weight * (double)block->size + 0.5, 1e18)};
}

void live_heap_forget_mismatches(struct process_heap *process_heap)
{
    table_free(&process_heap->mismatches, free);
    process_heap->open_mismatches = 0;
}

static bool has_several_streams(const struct process *process)
{
    size_t count = 0;

    for (size_t i = 0; i < process->threads.count; i++)
        for (const struct stream *at = process->threads.items[i]->streams; at; at = at->sibling)
            count++;
    return count > 1;
}

static int compare_ends(const void *a, const void *b)
{
    int64_t first = (*(struct process_heap *const *)a)->end,
            second = (*(struct process_heap *const *)b)->end;

    return (first > second) - (first < second);
}

static struct member *member_for(struct live_heap *live_heap, struct table *ranks,
                                 const struct process *process)
{
    int64_t rank = process->info.rank;
    struct member *member = rank < 0 ? NULL : table_get(ranks, (uint64_t)rank);

    if (member)
        return member;
    member = &live_heap->members.items[live_heap->members.count++];
    *member = (struct member){.process = process};
    must(table_put(ranks, (uint64_t)rank, member));
    return member;
}

/* The images of one process share an owner, and exec leaves all but the last unfinished. */
static void find_replaced(struct live_heap *live_heap)
{
    struct table last_images = {0};

    for (size_t i = live_heap->by_end.count; i-- > 0;) {
        struct process_heap *process_heap = live_heap->by_end.items[i];
        uint64_t owner = process_heap->process->header.owner;

        process_heap->is_replaced = owner && table_get(&last_images, owner) &&
                                    process_heap->process->info.ending == LITL_ENDING_UNFINISHED;
        must(table_put(&last_images, owner, process_heap));
    }
    table_free(&last_images, NULL);
}

/* Null for a process that belongs with no others. */
static const char *job_of(const struct process *process)
{
    return process->job ? process->job : process->run;
}

/* When a whole job is killed, nobody notes when. Its processes hold their blocks to its end. */
static void extend_killed(struct live_heap *live_heap)
{
    struct table lasts = {0};

    for (size_t i = live_heap->by_end.count; i-- > 0;) {
        struct process_heap *heap = live_heap->by_end.items[i];
        const struct process *process = heap->process;
        uintptr_t job = (uintptr_t)job_of(process); /* equal texts are stored once */
        const struct process_heap *last = table_get(&lasts, job);

        if (!last)
            must(table_put(&lasts, job, heap));
        else if (job && process->has_roles && process->info.ending == LITL_ENDING_UNFINISHED &&
                 !heap->is_replaced && !process->outcome.end_time)
            heap->end = last->end;
    }
    table_free(&lasts, NULL);
    vec_sort(&live_heap->by_end, compare_ends);
}

void live_heap_open(struct live_heap *live_heap, struct trace_set *input, struct filter *filter,
                    const char *heap)
{
    struct selection selection;
    struct table ranks = {0};
    int64_t last = INT64_MIN;

    selection_init(&selection, filter, input, false);
    *live_heap = (struct live_heap){
        .filter = filter,
        .heap = heap,
        .is_malloc = role_of(heap) == ROLE_MALLOC_HEAP,
        .is_mappings = role_of(heap) == ROLE_MAPPING_HEAP,
        .picks_threads = filter->threads.patterns.count || filter->threads.numbers.count,
        .wants_thread = true,
        .freed_lately = must_alloc(FREED_LATELY, sizeof(uint64_t)),
        .from = selection.from,
        .short_life = DEFAULT_SHORT_LIFE,
        .process_heaps = must_alloc(input->processes.count, sizeof(struct process_heap)),
        .process_count = input->processes.count,
        .next_end = INT64_MIN};
    live_heap->latest = live_heap->process_heaps;
    must(vec_reserve(&live_heap->members, live_heap->process_count + 1));
    must_push(&live_heap->stack_totals, (struct stack_total){0});
    for (size_t i = 0; i < live_heap->process_count; i++) {
        struct process *process = input->processes.items[i];
        struct process_heap *process_heap = &live_heap->process_heaps[i];

        process_heap->process = process;
        process_heap->salt = i * 0x9e3779b97f4a7c15u;
        process_heap->end = trace_set_end_time(process);
        last = MAX(last, process_heap->end);
        process_heap->clock_order = gaps_clock_order(process);
        process_heap->has_threads = has_several_streams(process);
        process_heap->lowest = UINT64_MAX;
        process_heap->blocks.roomy = ROOMY_BUCKETS / live_heap->process_count;
        process_heap->sample_interval = live_heap->is_malloc ? process->info.sample_interval : 0;
        if (!filter_wants_process(filter, process))
            continue;
        process_heap->member = member_for(live_heap, &ranks, process);
        must_push(&live_heap->by_end, process_heap);
    }
    table_free(&ranks, NULL);
    /* One that is still running holds its blocks, however long ago its last event was. */
    for (size_t i = 0; i < live_heap->process_count; i++)
        if (live_heap->process_heaps[i].process->info.ending == LITL_ENDING_RUNNING)
            live_heap->process_heaps[i].end = last;
    vec_sort(&live_heap->by_end, compare_ends);
    find_replaced(live_heap);
    extend_killed(live_heap);
}

static void drop_blocks(struct process_heap *process_heap)
{
    blocks_free(&process_heap->blocks);
    live_heap_forget_mismatches(process_heap);
    table_free(&process_heap->stack_totals, NULL);
    free(process_heap->by_stack.items);
    memset(&process_heap->by_stack, 0, sizeof process_heap->by_stack);
    table_free(&process_heap->touched.spans, free);
    process_heap->touched = (struct touched){0};
}

void live_heap_drop_blocks(struct live_heap *live_heap)
{
    for (size_t i = 0; i < live_heap->process_count; i++)
        drop_blocks(&live_heap->process_heaps[i]);
}

void live_heap_empty_space(struct process_heap *process_heap)
{
    drop_blocks(process_heap);
    range_set_free(&process_heap->regions);
    range_set_free(&process_heap->mappings);
    process_heap->regions = process_heap->mappings = (struct range_set){0};
    process_heap->live = (struct amount){0};
    process_heap->stack_total_count = 0;
}

void live_heap_close(struct live_heap *live_heap)
{
    for (size_t i = 0; i < live_heap->process_count; i++)
        live_heap_empty_space(&live_heap->process_heaps[i]);
    free(live_heap->process_heaps);
    free(live_heap->members.items);
    free(live_heap->stack_totals.items);
    free(live_heap->failures.items);
    table_free(&live_heap->failure_numbers, NULL);
    free(live_heap->by_end.items);
    free(live_heap->freed_lately);
    memset(live_heap, 0, sizeof *live_heap);
}

static struct amount recall(const struct process_heap *process_heap,
                            const struct stack_total *stack_total,
                            const struct remembered *remembered, const struct level *level)
{
    if (process_heap->is_gone && process_heap->gone_step < level->peak_step)
        return (struct amount){0};
    return remembered->step == level->peak_step ? remembered->live : stack_total->live;
}

struct amount live_heap_at_peak(const struct live_heap *live_heap,
                                const struct stack_total *stack_total)
{
    return recall(&live_heap->process_heaps[stack_total->process_heap], stack_total,
                  &stack_total->at_peak, &live_heap->level);
}

struct amount live_heap_at_own_peak(const struct live_heap *live_heap,
                                    const struct stack_total *stack_total)
{
    const struct process_heap *process_heap = &live_heap->process_heaps[stack_total->process_heap];

    return recall(process_heap, stack_total, &stack_total->at_own_peak,
                  &process_heap->member->level);
}

uint64_t live_heap_sum_of_peaks(const struct live_heap *live_heap)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < live_heap->members.count; i++)
        sum += live_heap->members.items[i].level.peak;
    return sum;
}

uint64_t space_peak_resident(const struct process_heap *process_heap, int64_t last)
{
    return MAX(process_heap->highest_resident,
               process_heap->end <= last ? process_heap->process->info.peak_resident : 0);
}

struct counts live_heap_counts(const struct live_heap *live_heap)
{
    struct counts sum = {0};

    for (size_t i = 0; i < live_heap->members.count; i++) {
        const struct counts *part = &live_heap->members.items[i].counts;

        amount_add(&sum.allocated, part->allocated);
        sum.frees += part->frees;
        sum.failed += part->failed;
        sum.unmatched += part->unmatched;
        sum.repeated += part->repeated;
        sum.inherited += part->inherited;
        sum.missed += part->missed;
    }
    return sum;
}
