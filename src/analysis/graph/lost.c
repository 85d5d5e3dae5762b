/* Counts the blocks of a snapshot: all of them, and those that are lost. */
#include "config.h"

#include "analysis/graph/queries.h"

int snapshot_stats(struct graph_scan *scan, struct snapshot_stats *stats)
{
    struct table names = {0};

    for (struct graph *graph; (graph = scan_next(scan, false));) {
        bool *is_used = graph_alloc(graph, graph->types.count, sizeof *is_used);

        stats->roots += graph->nodes.count - graph->block_count - 1;
        stats->stacks += graph->snapshot.threads.count;
        stats->pointers += graph->first_edge[graph->nodes.count - 1];
        stats->pause = MAX(stats->pause, graph->snapshot.facts[SNAPSHOT_PAUSE]);
        for (uint32_t node = 0; is_used && node < graph->block_count; node++) {
            struct amount amount = {1, graph->nodes.items[node].size};

            if (!graph_counts(graph, node))
                continue;
            is_used[graph->nodes.items[node].type] = true;
            amount_add(&stats->blocks, amount);
            if (graph->reach[node] < REACH_POSSIBLY_LOST)
                amount_add(&stats->unreferenced, amount);
        }
        for (size_t i = 0; is_used && i < graph->types.count; i++)
            if (is_used[i])
                calls_check(scan->calls, table_put(&names, graph->types.items[i].name->id, stats));
        free(is_used);
    }
    stats->types = names.count;
    table_free(&names, NULL);
    return scan_result(scan);
}

static uint64_t key_of(const struct origin *origin)
{
    return hash_bytes(origin->stack, &origin->process->index, sizeof origin->process->index);
}

struct held_blocks {
    struct amount amount;
    struct suppression *suppression;
};

struct amount *lost_blocks_held(void *lost, const struct origin *origin, struct suppression **rule)
{
    struct held_blocks *held = table_get(&((struct lost_blocks *)lost)->held, key_of(origin));

    *rule = held ? held->suppression : NULL;
    return held ? &held->amount : NULL;
}

static void note_held(struct lost_blocks *lost, const struct graph *graph, uint32_t node,
                      struct suppression *suppression)
{
    const struct origin *origin = &graph->groups.items[graph->nodes.items[node].group].origin;

    /* After an earlier snapshot, the block may have been freed and another one leaked. */
    if (!graph_counts(graph, node) || graph->snapshot.facts[SNAPSHOT_CAUSE] != CAUSE_EXIT)
        return;
    struct held_blocks *held = table_get(&lost->held, key_of(origin));
    if (!held) {
        held = table_add(&lost->held, key_of(origin), sizeof *held);
        if (!calls_check(graph->calls, held))
            return;
        held->suppression = suppression;
    }
    amount_add(&held->amount, (struct amount){1, graph->nodes.items[node].size});
}

/* For each block, the rule that matches it or a block that leads to it, as in LeakSanitizer. */
static struct suppression **find_suppressed(struct lost_blocks *lost, const struct graph *graph,
                                            struct suppressions *suppressions)
{
    typedef struct suppression *rule;
    rule *by_group = graph_alloc(graph, graph->groups.count, sizeof(rule)),
         *by_block = graph_alloc(graph, graph->block_count, sizeof(rule));
    uint32_t *pending = graph_alloc(graph, graph->block_count, sizeof *pending), count = 0;

    for (size_t i = 0; by_group && i < graph->groups.count; i++)
        if (graph->groups.items[i].counts)
            by_group[i] = suppress_match(suppressions, &graph->groups.items[i].origin);
    for (uint32_t node = 0; by_group && by_block && pending && node < graph->block_count; node++)
        if ((by_block[node] = by_group[graph->nodes.items[node].group]))
            pending[count++] = node;
    while (count) {
        uint32_t node = pending[--count];

        FOR_EACH_EDGE (edge, graph, node)
            if (!edge->is_denied && edge->target < graph->block_count && !by_block[edge->target]) {
                note_held(lost, graph, edge->target, by_block[edge->target] = by_block[node]);
                pending[count++] = edge->target;
            }
    }
    free(pending);
    free(by_group);
    return by_block;
}

static void count_lost(const struct graph *graph, struct suppressions *suppressions,
                       struct lost_blocks *lost)
{
    struct suppression **suppressed =
        suppressions->list.count ? find_suppressed(lost, graph, suppressions) : NULL;
    struct amount(*amounts)[REACH_KINDS] = graph_alloc(graph, graph->groups.count, sizeof *amounts);

    for (uint32_t node = 0; amounts && node < graph->block_count; node++)
        if (graph_counts(graph, node) && !(suppressed && suppressed[node]))
            amount_add(&amounts[graph->nodes.items[node].group][graph->reach[node]],
                       (struct amount){1, graph->nodes.items[node].size});
    free(suppressed);
    for (size_t i = 0; amounts && i < graph->groups.count; i++) {
        const struct origin *origin = &graph->groups.items[i].origin;
        const struct amount *group = amounts[i];
        uint64_t values[SHARE_VALUES] = {0};

        if (!graph->groups.items[i].counts)
            continue;
        for (size_t reach = 0; reach < REACH_KINDS; reach++)
            amount_add(&lost->totals[reach], group[reach]);
        for (size_t reach = 0; reach < REACH_REACHABLE; reach++) {
            values[0] += values[reach + 2] = group[reach].bytes;
            values[1] += group[reach].blocks;
        }
        shares_add(&lost->stacks, origin, values);
    }
    free(amounts);
}

int snapshot_lost(struct graph_scan *scan, struct suppressions *suppressions,
                  struct lost_blocks *lost)
{
    lost->stacks = (struct shares){scan->calls, .by_stack = true};
    for (struct graph *graph; (graph = scan_next(scan, false));)
        count_lost(graph, suppressions, lost);
    shares_sort(&lost->stacks);
    return suppressions->has_failed ? -ENOMEM : scan_result(scan);
}

void lost_blocks_free(struct lost_blocks *lost)
{
    shares_free(&lost->stacks);
    table_free(&lost->held, free);
}
