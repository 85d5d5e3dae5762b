/* Replays a process outside any job. */
#include "config.h"

#include "analysis/heap/lone_heap.h"

bool lone_heap_replay(struct lone_heap *lone, const struct replay *replay,
                      const struct process_heap *figures)
{
    struct report silent = {0}; /* the first reading has told of all trouble */
    struct read_context context = {.report = &silent};
    struct process_heap *heap = &lone->heap;
    struct process_replay again = {heap,

                                   .last = replay->last, .last_step = figures->step,
                                   .until = INT64_MAX, .until_step = UINT64_MAX};

    lone_heap_close(lone);
    if (trace_set_load(figures->process))
        return false;
    process_heap_open(heap, figures->process, figures->name, figures->filter, figures->from);
    heap->end = figures->end;
    process_replay_run(&again, &context);
    process_replay_close(&again);
    read_context_free(&context);
    lone->job =
        (struct live_heap){.is_malloc = heap->is_malloc,
                           .is_mappings = heap->is_mappings,
                           .stack_totals = {heap->stack_totals.items, heap->stack_totals.count}};
    return !heap->has_failed && !silent.lacked_memory;
}

void lone_heap_close(struct lone_heap *lone)
{
    if (lone->heap.process)
        process_heap_close(&lone->heap);
    memset(lone, 0, sizeof *lone);
}
