/* Replays every heap of a process up to a snapshot, and makes nodes of the blocks that are live. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>

#include "analysis/graph/steps.h"
#include "analysis/heap/enter.h"
#include "analysis/heap/live_heaps.h"
#include "read/event_text.h"
#include "read/roles.h"

#define PROGRESS_STEPS (1 << 20)

struct collector {
    struct graph *graph;
    struct trace_set *input;
    struct filter filter;
    struct live_heaps live_heaps;
    struct table renamed; /* of stack total numbers, by the old one and the name */
};

/* Where a pool's first block has the address of the pool, the smaller is meant. */
static void rename_block(struct collector *collector, const litl_event_t *event)
{
    struct live_heap *live_heap = NULL;
    struct block *block = NULL;

    for (size_t i = 0; i < collector->live_heaps.list.count; i++) {
        struct live_heap *each = collector->live_heaps.list.items[i];
        struct block *found =
            blocks_find(&live_heap_of_process(each, event)->blocks, event->values[0].u);

        if (found && !each->is_mappings && (!block || found->size < block->size)) {
            block = found;
            live_heap = each;
        }
    }
    if (!block || !block->stack_total)
        return;
    const char *name = event->values[1].s;
    uint64_t key =
        hash_bytes(role_of(live_heap->heap), live_heap->heap, strlen(live_heap->heap) + 1);
    key = hash_bytes(key, &block->stack_total, sizeof block->stack_total);
    key = hash_bytes(key, &event->values[2].u, sizeof event->values[2].u);
    key = hash_bytes(key, name, strlen(name));
    uintptr_t number = (uintptr_t)table_get(&collector->renamed, key);
    if (!number) {
        struct stack_total stack_total = live_heap->stack_totals.items[block->stack_total];

        stack_total.origin.flags = event->values[2].u & LITL_POINTER_FREE;
        if (*name)
            must((stack_total.origin.type =
                      trace_set_copy_text(collector->input, name, strlen(name))));
        must(table_put(&collector->renamed, key, (void *)(number = live_heap->stack_totals.count)));
        must_push(&live_heap->stack_totals, stack_total);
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

    for (size_t i = 0; i < process->threads.count; i++)
        must(cursor_add(&cursor, process->threads.items[i], INT64_MIN, false));
    for (const litl_event_t *event;
         !is_found && (event = cursor_next(&cursor)) && event->time <= last;) {
        enum role role = role_of(event->name);
        struct live_heap *live_heap =
            event_is_heap(event) ? live_heaps_find(&collector->live_heaps, event->name) : NULL;

        if (live_heap) {
            live_heap_enter(live_heap, event);
            if (!(++steps % PROGRESS_STEPS))
                report_progress(
                    &collector->input->report, "replaying",
                    (uint64_t)time_between(origin, event->time),
                    (uint64_t)time_between(origin, live_heap_of_process(live_heap, event)->end));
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

static void bequeath(struct collector *collector, const struct process *parent,
                     const struct process *child)
{
    for (size_t i = 0; i < collector->live_heaps.list.count; i++) {
        struct process_heap *from =
            &collector->live_heaps.list.items[i]->process_heaps[parent->index];
        struct process_heap *to = &collector->live_heaps.list.items[i]->process_heaps[child->index],
                            empty = *to;

        to->blocks = from->blocks;
        to->regions = from->regions;
        to->mappings = from->mappings;
        from->blocks = empty.blocks;
        from->regions = empty.regions;
        from->mappings = empty.mappings;
    }
}

/* A forked child starts with its parent's blocks, and they may hold its own. */
static bool replay_lineage(struct collector *collector)
{
    struct process *own = collector->graph->snapshot.process;
    VEC(struct process *) lineage = {0};

    for (const litl_process_info_t *at = &own->info; at->parent; at = at->parent)
        must_push(&lineage, (struct process *)at);
    for (size_t i = lineage.count; i-- > 0;) {
        struct process *child = lineage.items[i], *parent = (struct process *)child->info.parent;

        replay_process(collector, parent, child->info.fork_time);
        bequeath(collector, parent, child);
    }
    free(lineage.items);
    return replay_process(collector, own, INT64_MAX);
}

/* The nodes take over the memory of the blocks, which are larger. */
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
    must(nodes);
    return nodes;
}

static void merge_nodes(struct graph *graph, struct node *more, size_t count)
{
    size_t kept = graph->nodes.count;

    if (!kept) {
        free(graph->nodes.items);
        graph->nodes.items = more;
        graph->nodes.count = graph->nodes.capacity = count;
        return;
    }
    must(vec_reserve(&graph->nodes, kept + count));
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
}

static void take_heap(struct graph *graph, struct live_heap *live_heap)
{
    struct process_heap *process_heap = &live_heap->process_heaps[graph->snapshot.process->index];
    const struct range_set *ranges =
        live_heap->is_mappings ? &process_heap->mappings : &process_heap->regions;
    uint32_t first_group = (uint32_t)graph->groups.count;

    FOR_EACH_RANGE (range, ranges)
        ranges_add(live_heap->is_mappings ? &graph->mappings : &graph->pools, *range);
    if (live_heap->is_mappings)
        return;
    for (size_t i = 0; i < live_heap->stack_totals.count; i++)
        must_push(&graph->groups, (struct block_group){live_heap->stack_totals.items[i].origin,
                                                       live_heap->heap, NO_NODE, false});
    blocks_sort(&process_heap->blocks);
    size_t count = process_heap->blocks.slots.count;
    if (live_heap->is_malloc && !graph->slack) {
        graph->slack = must_alloc(count + 1, sizeof *graph->slack);
        for (size_t i = 0; i < count; i++)
            graph->slack[i] = process_heap->blocks.slots.items[i].slack;
    }
    merge_nodes(graph, make_nodes(&process_heap->blocks, first_group), count);
}

/* Gives the blocks of other heaps, which have come between those of malloc, no slack. */
static void spread_slack(struct graph *graph)
{
    uint32_t *slack = must_alloc(graph->block_count + 1, sizeof *slack);

    for (uint32_t i = 0, next = 0; i < graph->block_count; i++)
        if (role_of(graph->groups.items[graph->nodes.items[i].group].heap) == ROLE_MALLOC_HEAP)
            slack[i] = graph->slack[next++];
    free(graph->slack);
    graph->slack = slack;
}

int graph_collect_blocks(struct graph *graph, const struct subject *subject)
{
    struct process *process = graph->snapshot.process;
    struct collector collector = {
        graph, subject->input,
        .filter = {.threads = subject->filter->threads, .from = subject->filter->from}};

    collector.live_heaps = (struct live_heaps){collector.input, .filter = &collector.filter};
    live_heaps_find(&collector.live_heaps, roles_name(collector.input, ROLE_MALLOC_HEAP));
    bool is_found = replay_lineage(&collector);
    for (size_t i = 0; i < collector.live_heaps.list.count; i++)
        take_heap(graph, collector.live_heaps.list.items[i]);
    live_heaps_close(&collector.live_heaps);
    table_free(&collector.renamed, NULL);
    must(graph->nodes.count < INT32_MAX);
    graph->block_count = (uint32_t)graph->nodes.count;
    spread_slack(graph);
    return is_found ? 0
                    : report_failure(&process->input->report, ENOENT,
                                     "%s: the event that marks snapshot %" PRIu64
                                     " of process %" PRId64 " is lost",
                                     process->source->path, graph->snapshot.facts[SNAPSHOT_NUMBER],
                                     process->info.pid);
}
