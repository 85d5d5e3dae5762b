/* Goes by the events, since the recorder knows only roughly how large the heap is. */
#include "config.h"

#include "analysis/graph/nearest_peak.h"

#include "analysis/heap/process_heap.h"
#include "read/roles.h"
#include "read/snapshot.h"

/* One taken on growth has a block that is not filled or stored yet, so another wins if it is
 * within this part of it. */
#define GROWTH_HANDICAP 100

/* A process that was killed may have the mark of a snapshot, but not the rest. */
static bool consider(struct process *process, uint64_t number, uint64_t bytes, uint64_t *best,
                     struct nearest_peak *nearest)
{
    struct snapshot snapshot;
    bool is_there = snapshot_open(&snapshot, process, number);
    bool has_memory = is_there || !snapshot.facts[SNAPSHOT_NUMBER];
    uint64_t worth =
        bytes - (snapshot.facts[SNAPSHOT_CAUSE] == CAUSE_GROWTH ? bytes / GROWTH_HANDICAP : 0);

    snapshot_free(&snapshot);
    if (is_there && worth >= *best) {
        *best = worth;
        *nearest = (struct nearest_peak){.number = number, .bytes = bytes};
    }
    return has_memory;
}

bool nearest_peak_find(const struct heap_scope *scope, struct process *process,
                       struct nearest_peak *nearest)
{
    struct filter filter = {.threads = scope->filter->threads};
    struct report silent = {0}; /* the graph's replay tells of damage */
    struct cursor cursor = {.report = &silent};
    struct selection selection;
    struct process_heap heap;
    uint64_t best = 0;
    bool has_memory = true;

    *nearest = (struct nearest_peak){0};
    selection_init(&selection, scope->filter, scope->input, false);
    process_heap_open(&heap, process, scope->heap, &filter, selection.from);
    VEC_FOR_EACH (thread, &process->threads)
        has_memory = has_memory && cursor_add(&cursor, thread, INT64_MIN, false);
    for (const litl_event_t *event;
         has_memory && !heap.has_failed && (event = cursor_next(&cursor));) {
        process_heap_enter(&heap, event);
        if (event->kind == LITL_KIND_EVENT && heap.live.bytes >= best &&
            role_of(event->name) == ROLE_SNAPSHOT)
            has_memory = consider(process, event->values->u, heap.live.bytes, &best, nearest);
    }
    nearest->peak = heap.job.peak;
    has_memory = has_memory && !heap.has_failed && !silent.lacked_memory;
    process_heap_close(&heap);
    cursor_free(&cursor);
    return has_memory;
}
