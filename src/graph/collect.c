/* Replays every heap of a process up to a snapshot, and makes nodes of the blocks that are live. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>

#include "graph/graph.h"
#include "heap/ledgers.h"
#include "read/describe.h"
#include "read/roles.h"

#define PROGRESS_STEPS (1 << 20)

struct collector {
    struct graph *graph;
    struct input *input;
    struct filter filter;
    struct ledgers ledgers;
    struct table renamed; /* of account numbers, by the old one and the name */
};

/* Where a pool's first block has the address of the pool, the smaller is meant. */
static void rename_block(struct collector *collector, const litl_event_t *event)
{
    struct ledger *ledger = NULL;
    struct block *block = NULL;

    for (size_t i = 0; i < collector->ledgers.list.count; i++) {
        struct ledger *each = collector->ledgers.list.items[i];
        struct block *found = blocks_find(&ledger_space(each, event)->blocks, event->values[0].u);

        if (found && !each->is_mappings && (!block || found->size < block->size)) {
            block = found;
            ledger = each;
        }
    }
    if (!block || !block->account)
        return;
    const char *name = event->values[1].s;
    uint64_t key = hash_bytes(role_of(ledger->heap), ledger->heap, strlen(ledger->heap) + 1);
    key = hash_bytes(key, &block->account, sizeof block->account);
    key = hash_bytes(key, &event->values[2].u, sizeof event->values[2].u);
    key = hash_bytes(key, name, strlen(name));
    uintptr_t number = (uintptr_t)table_get(&collector->renamed, key);
    if (!number) {
        struct account account = ledger->accounts.items[block->account];

        account.origin.flags = event->values[2].u & LITL_POINTER_FREE;
        if (*name)
            must((account.origin.type = input_copy_text(collector->input, name, strlen(name))));
        must(table_put(&collector->renamed, key, (void *)(number = ledger->accounts.count)));
        must_push(&ledger->accounts, account);
    }
    block->account = (uint32_t)number;
}

/* Until `last`, or for the snapshot's own process until its mark. False if that never comes. */
static bool replay_process(struct collector *collector, struct process *process, int64_t last)
{
    struct graph *graph = collector->graph;
    int64_t origin = input_origin(collector->input);
    struct merge merge = {0};
    bool is_found = false;
    uint64_t steps = 0;

    for (size_t i = 0; i < process->threads.count; i++)
        must(merge_add(&merge, process->threads.items[i], INT64_MIN, false));
    for (const litl_event_t *event;
         !is_found && (event = merge_next(&merge)) && event->time <= last;) {
        enum role role = role_of(event->name);
        struct ledger *ledger =
            event_is_heap(event) ? ledgers_find(&collector->ledgers, event->name) : NULL;

        if (ledger) {
            ledger_enter(ledger, event);
            if (!(++steps % PROGRESS_STEPS))
                report_progress(&collector->input->report, "replaying",
                                (uint64_t)time_between(origin, event->time),
                                (uint64_t)time_between(origin, ledger_space(ledger, event)->end));
        } else if (role == ROLE_NAMING) {
            rename_block(collector, event);
        } else if (role == ROLE_PAUSED || role == ROLE_RESUMED) {
            graph->was_paused = true;
        } else if (process == graph->snapshot.process && role == ROLE_SNAPSHOT) {
            is_found = event->values->u == graph->snapshot.facts[SNAPSHOT_NUMBER];
            graph->time = event->time;
        }
    }
    merge_free(&merge);
    return is_found;
}

static void bequeath(struct collector *collector, const struct process *parent,
                     const struct process *child)
{
    for (size_t i = 0; i < collector->ledgers.list.count; i++) {
        struct space *from = &collector->ledgers.list.items[i]->spaces[parent->index];
        struct space *to = &collector->ledgers.list.items[i]->spaces[child->index], empty = *to;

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
static struct node *make_nodes(struct blocks *blocks, uint32_t first_lot)
{
    char *memory = (char *)blocks->slots.items;
    size_t count = blocks->slots.count;

    for (size_t i = 0; i < count; i++) {
        struct block block;

        memcpy(&block, memory + i * sizeof block, sizeof block);
        memcpy(memory + i * sizeof(struct node),
               &(struct node){block.address, block.size, first_lot + block.account, NO_NODE},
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

static void take_heap(struct graph *graph, struct ledger *ledger)
{
    struct space *space = &ledger->spaces[graph->snapshot.process->index];
    const struct range_set *ranges = ledger->is_mappings ? &space->mappings : &space->regions;
    uint32_t first_lot = (uint32_t)graph->lots.count;

    FOR_EACH_RANGE (range, ranges)
        ranges_add(ledger->is_mappings ? &graph->mappings : &graph->pools, *range);
    if (ledger->is_mappings)
        return;
    for (size_t i = 0; i < ledger->accounts.count; i++)
        must_push(&graph->lots,
                  (struct lot){ledger->accounts.items[i].origin, ledger->heap, NO_NODE, false});
    blocks_sort(&space->blocks);
    size_t count = space->blocks.slots.count;
    if (ledger->is_malloc && !graph->slack) {
        graph->slack = must_alloc(count + 1, sizeof *graph->slack);
        for (size_t i = 0; i < count; i++)
            graph->slack[i] = space->blocks.slots.items[i].slack;
    }
    merge_nodes(graph, make_nodes(&space->blocks, first_lot), count);
}

/* Gives the blocks of other heaps, which have come between those of malloc, no slack. */
static void spread_slack(struct graph *graph)
{
    uint32_t *slack = must_alloc(graph->block_count + 1, sizeof *slack);

    for (uint32_t i = 0, next = 0; i < graph->block_count; i++)
        if (role_of(graph->lots.items[graph->nodes.items[i].lot].heap) == ROLE_MALLOC_HEAP)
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

    collector.ledgers = (struct ledgers){collector.input, .filter = &collector.filter};
    ledgers_find(&collector.ledgers, roles_name(collector.input, ROLE_MALLOC_HEAP));
    bool is_found = replay_lineage(&collector);
    for (size_t i = 0; i < collector.ledgers.list.count; i++)
        take_heap(graph, collector.ledgers.list.items[i]);
    ledgers_close(&collector.ledgers);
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
