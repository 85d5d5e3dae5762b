/* Starts a job's figures over. */
#include "config.h"

#include "analysis/heap/kept_start.h"

#include "analysis/heap/combine.h"

static void start_level(struct level *level, int64_t time)
{
    *level = (struct level){.bytes = level->bytes, .peak = level->bytes, .peak_time = time};
}

void process_heap_start_over(struct process_heap *heap)
{
    heap->counts.older = heap->live;
    heap->counts.allocated = (struct amount){0};
    heap->counts.frees = 0;
    heap->highest_resident = heap->resident;
    memset(heap->sizes, 0, sizeof heap->sizes);
    memset(heap->lifetimes, 0, sizeof heap->lifetimes);
    for (size_t i = 1; i < heap->stack_totals.count; i++) {
        struct stack_total *total = &heap->stack_totals.items[i];

        *total = (struct stack_total){.live = total->live,
                                      .at_peak = {heap->job.peak, total->live},
                                      .at_own_peak = {heap->rank.peak, total->live},
                                      .process_heap = total->process_heap,
                                      .origin = total->origin};
    }
}

void live_heap_start_over(struct live_heap *job, int64_t time)
{
    start_level(&job->level, time);
    job->highest = job->level.bytes;
    job->peak_resident = job->resident;
    job->peak_mapped = job->mapped;
    for (size_t i = 0; i < job->rank_totals.count; i++)
        start_level(&job->rank_totals.items[i].level, time);
    VEC_FOR_EACH (heap, &job->own) {
        combine_share_levels(job, heap);
        process_heap_start_over(heap);
    }
}
