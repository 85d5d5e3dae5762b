/* Replays every heap of a process up to a snapshot, and makes nodes of the blocks that are live. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>

#include "analysis/common/arrays.h"
#include "analysis/graph/steps.h"
#include "analysis/heap/heap_names.h"
#include "analysis/heap/process_heap.h"
#include "read/event_text.h"
#include "read/roles.h"

#define PROGRESS_STEPS (1 << 20)

struct collector {
    struct graph *graph;
    struct trace_set *input;
    struct filter filter;
    int64_t from;
    struct process *process; /* that is being replayed */
    struct heap_names names;
    struct process_heap *heaps[HEAPS_MAX]; /* by the numbers of their names */
    size_t heap_count;
    struct table renamed; /* of stack total numbers, by the old one and the name */
    bool has_failed;      /* for lack of memory */
};

/* Null for a heap that is left out. */
static struct process_heap *find_heap(struct collector *collector, const char *name)
{
    size_t number = heap_names_find(&collector->names, name, &collector->input->report);

    if (number < collector->heap_count)
        return collector->heaps[number];
    if (number == HEAPS_MAX)
        return NULL;
    struct process_heap *heap = malloc(sizeof *heap);
    collector->has_failed |= !heap;
    if (!heap)
        return NULL;
    process_heap_open(heap, collector->process, name, &collector->filter, collector->from);
    return collector->heaps[collector->heap_count++] = heap;
}

/* Where a pool's first block has the address of the pool, the smaller is meant. */
static void rename_block(struct collector *collector, const litl_event_t *event)
{
    struct process_heap *heap = NULL;
    struct block *block = NULL;

    for (size_t i = 0; i < collector->heap_count; i++) {
        struct process_heap *each = collector->heaps[i];
        struct block *found = blocks_find(&each->blocks, event->values[0].u);

        if (found && !each->is_mappings && (!block || found->size < block->size)) {
            block = found;
            heap = each;
        }
    }
    if (!block || !block->stack_total)
        return;
    const char *name = event->values[1].s;
    uint64_t key = hash_bytes(role_of(heap->name), heap->name, strlen(heap->name) + 1);
    key = hash_bytes(key, &block->stack_total, sizeof block->stack_total);
    key = hash_bytes(key, &event->values[2].u, sizeof event->values[2].u);
    key = hash_bytes(key, name, strlen(name));
    uintptr_t number = (uintptr_t)table_get(&collector->renamed, key);
    if (!number) {
        struct stack_total total = heap->stack_totals.items[block->stack_total];

        number = heap->stack_totals.count;
        total.origin.flags = event->values[2].u & LITL_POINTER_FREE;
        if (*name)
            total.origin.type = trace_set_copy_text(collector->input, name, strlen(name));
        if ((collector->has_failed |= (*name && !total.origin.type) ||
                                      !vec_push(&heap->stack_totals, total) ||
                                      !table_put(&collector->renamed, key, (void *)number)))
            return;
    }
    block->stack_total = (uint32_t)number;
}

/* Until `last`, or for the snapshot's own process until its mark. False if that never comes. */
static bool replay_process(struct collector *collector, struct process *process, int64_t last)
{
    struct graph *graph = collector->graph;
    int64_t origin = trace_set_origin(collector->input);
    struct cursor cursor = {0};
    bool is_found = false;
    uint64_t steps = 0;

    collector->process = process;
    for (size_t i = 0; i < collector->heap_count; i++)
        process_heap_hand_to(collector->heaps[i], process);
    VEC_FOR_EACH (thread, &process->threads)
        collector->has_failed |= !cursor_add(&cursor, thread, INT64_MIN, false);
    for (const litl_event_t *event; !is_found && !collector->has_failed &&
                                    (event = cursor_next(&cursor)) && event->time <= last;) {
        enum role role = role_of(event->name);
        struct process_heap *heap = event_is_heap(event) ? find_heap(collector, event->name) : NULL;

        if (heap) {
            process_heap_enter(heap, event);
            if (!(++steps % PROGRESS_STEPS))
                report_progress(&collector->input->report, "replaying",
                                (uint64_t)time_between(origin, event->time),
                                (uint64_t)time_between(origin, trace_set_end_time(process)));
        } else if (role == ROLE_NAMING) {
            rename_block(collector, event);
        } else if (role == ROLE_PAUSED || role == ROLE_RESUMED) {
            graph->was_paused = true;
        } else if (process == graph->snapshot.process && role == ROLE_SNAPSHOT) {
            is_found = event->values->u == graph->snapshot.facts[SNAPSHOT_NUMBER];
            graph->time = event->time;
        }
    }
    cursor_free(&cursor);
    return is_found;
}

/* A forked child starts with its parent's blocks, and they may hold its own. */
static bool replay_lineage(struct collector *collector)
{
    struct process *own = collector->graph->snapshot.process;
    VEC(struct process *) lineage = {0};

    for (const litl_process_info_t *at = &own->info; at->parent; at = at->parent)
        collector->has_failed |= !vec_push(&lineage, (struct process *)at);
    for (size_t i = lineage.count; i-- > 0;)
        replay_process(collector, (struct process *)lineage.items[i]->info.parent,
                       lineage.items[i]->info.fork_time);
    free(lineage.items);
    return replay_process(collector, own, INT64_MAX);
}

/* The nodes take over the memory of the blocks, which are larger. Null when out of memory. */
static struct node *make_nodes(struct blocks *blocks, uint32_t first_group)
{
    char *memory = (char *)blocks->slots.items;
    size_t count = blocks->slots.count;

    for (size_t i = 0; i < count; i++) {
        struct block block;

        memcpy(&block, memory + i * sizeof block, sizeof block);
        memcpy(memory + i * sizeof(struct node),
               &(struct node){block.address, block.size, first_group + block.stack_total, NO_NODE},
               sizeof(struct node));
    }
    memset(blocks, 0, sizeof *blocks);
    struct node *nodes = realloc(memory, (count + 1) * sizeof *nodes);
    if (!nodes)
        free(memory);
    return nodes;
}

/* Takes over `more`, unless that is null. False when out of memory. */
static bool merge_nodes(struct graph *graph, struct node *more, size_t count)
{
    size_t kept = graph->nodes.count;

    if (more && !kept) {
        free(graph->nodes.items);
        graph->nodes.items = more;
        graph->nodes.count = graph->nodes.capacity = count;
        return true;
    }
    if (!more || !vec_reserve(&graph->nodes, kept + count)) {
        free(more);
        return false;
    }
    graph->nodes.count += count;
    for (struct node *nodes = graph->nodes.items; count;) {
        const struct node *new = &more[count - 1], *old = &nodes[kept ? kept - 1 : 0];
        size_t to = kept + count - 1;

        if (kept &&
            (old->address != new->address ? old->address > new->address : old->size < new->size))
            nodes[to] = nodes[--kept];
        else
            nodes[to] = more[--count];
    }
    free(more);
    return true;
}

static bool take_heap(struct graph *graph, struct process_heap *heap)
{
    uint32_t first_group = (uint32_t)graph->groups.count;

    FOR_EACH_RANGE (range, heap->is_mappings ? &heap->mappings : &heap->regions)
        if (!ranges_add(heap->is_mappings ? &graph->mappings : &graph->pools, *range))
            return false;
    if (heap->is_mappings)
        return true;
    VEC_FOR_EACH (total, &heap->stack_totals)
        if (!vec_push(&graph->groups,
                      (struct block_group){total.origin, heap->name, NO_NODE, false}))
            return false;
    blocks_sort(&heap->blocks);
    size_t count = heap->blocks.slots.count;
    if (heap->is_malloc && !graph->slack) {
        if (!(graph->slack = array_alloc(count + 1, sizeof *graph->slack)))
            return false;
        for (size_t i = 0; i < count; i++)
            graph->slack[i] = heap->blocks.slots.items[i].slack;
    }
    return merge_nodes(graph, make_nodes(&heap->blocks, first_group), count);
}

/* Gives the blocks of other heaps, which have come between those of malloc, no slack. */
static bool spread_slack(struct graph *graph)
{
    uint32_t *slack = array_alloc(graph->block_count + 1, sizeof *slack);

    for (uint32_t i = 0, next = 0; slack && i < graph->block_count; i++)
        if (role_of(graph->groups.items[graph->nodes.items[i].group].heap) == ROLE_MALLOC_HEAP)
            slack[i] = graph->slack[next++];
    free(graph->slack);
    return (graph->slack = slack);
}

int graph_collect_blocks(struct graph *graph, const struct heap_scope *scope)
{
    struct process *process = graph->snapshot.process;
    struct collector collector = {graph, scope->input, .filter.threads = scope->filter->threads,
                                  .process = process};
    struct selection selection;

    selection_init(&selection, scope->filter, scope->input, false);
    collector.from = selection.from;
    find_heap(&collector, roles_name(collector.input, ROLE_MALLOC_HEAP));
    bool is_found = replay_lineage(&collector), has_memory = !collector.has_failed;
    for (size_t i = 0; i < collector.heap_count; i++) {
        struct process_heap *heap = collector.heaps[i];

        has_memory = has_memory && !heap->has_failed && take_heap(graph, heap);
        process_heap_close(heap);
        free(heap);
    }
    table_free(&collector.names.by_address, NULL);
    table_free(&collector.renamed, NULL);
    graph->block_count = (uint32_t)graph->nodes.count;
    if (!has_memory || graph->nodes.count >= INT32_MAX || !spread_slack(graph))
        return report_no_memory(&process->input->report);
    return is_found ? 0
                    : report_failure(&process->input->report, ENOENT,
                                     "%s: the event that marks snapshot %" PRIu64
                                     " of process %" PRId64 " is lost",
                                     process->source->path, graph->snapshot.facts[SNAPSHOT_NUMBER],
                                     process->info.pid);
}
