/* Sums a snapshot's blocks by their types. */
#include "config.h"

#include "analysis/graph/queries.h"

/* What a block retains counts once for its type, even if another of that type retains it. */
static void count_types(const struct graph *graph, struct type_table *table)
{
    size_t *covered_until =
        graph_alloc(graph, graph->calls->locations.count, sizeof *covered_until);
    struct type_row *row = NULL;

    for (size_t place = 0; covered_until && place < graph->nodes.count; place++) {
        uint32_t node = graph->by_dominator[place];
        uint32_t ahead = graph->by_dominator[MIN(place + GRAPH_AHEAD, graph->nodes.count - 1)];
        const struct type *type = graph_type(graph, node);

        __builtin_prefetch(&graph->nodes.items[ahead].group);
        __builtin_prefetch(&graph->depth[ahead]);
        if (!graph_counts(graph, node))
            continue;
        if (!row || row->first != type->name)
            row = type_table_row(table, type->name, NULL, 0);
        if (!row->values[TYPE_BLOCKS] || type->source == NAMED_BY_PROGRAM)
            row->source = type->source;
        row->values[TYPE_BYTES] += graph->nodes.items[node].size;
        row->values[TYPE_BLOCKS]++;
        row->values[TYPE_DEPTH] = MAX(row->values[TYPE_DEPTH], graph->depth[node]);
        if (place >= covered_until[type->name->id]) {
            row->values[TYPE_RETAINED] += graph->retained[node];
            covered_until[type->name->id] = place + graph->dominated[node];
        }
    }
    free(covered_until);
}

int snapshot_types(struct graph_scan *scan, struct type_table *table)
{
    for (struct graph *graph; (graph = scan_next(scan, true));)
        count_types(graph, table);
    return type_table_sort(table, scan_result(scan));
}

static void count_parents(const struct graph *graph, struct type_table *table)
{
    for (uint32_t node = 0; node + 1 < graph->nodes.count; node++) {
        uint64_t pointers = 0;

        FOR_EACH_EDGE (edge, graph, node)
            pointers += !edge->is_denied && graph_counts(graph, edge->target) &&
                        graph_type(graph, edge->target)->is_chosen;
        if (!pointers)
            continue;
        struct type_row *row = type_table_row(table, graph_type(graph, node)->name, NULL, 0);
        row->values[PARENT_POINTERS] += pointers;
        row->values[PARENT_HOLDERS]++;
        row->source = graph_type(graph, node)->source;
    }
    for (uint32_t node = 0; node < graph->block_count; node++)
        if (graph_counts(graph, node) && graph_type(graph, node)->is_chosen &&
            graph->reach[node] != REACH_LOST)
            type_table_row(table, graph_type(graph, graph->owner[node])->name, NULL, 0)
                ->values[PARENT_OWNED]++;
}

int snapshot_parents(struct graph_scan *scan, struct type_table *table)
{
    for (struct graph *graph; (graph = scan_next(scan, false));)
        count_parents(graph, table);
    return type_table_sort(table, scan_result(scan));
}

int snapshot_untyped(struct graph_scan *scan, struct type_table *table)
{
    for (struct graph *graph; (graph = scan_next(scan, false));) {
        uint32_t *above = graph_find_above(graph, true);

        for (uint32_t node = 0; above && node < graph->block_count; node++)
            if (graph_counts(graph, node) && graph_type(graph, node)->source == NAMED_BY_SITE) {
                struct type_row *row = type_table_row(table, graph_type(graph, above[node])->name,
                                                      graph_type(graph, node)->name, 0);

                row->values[UNTYPED_BYTES] += graph->nodes.items[node].size;
                row->values[UNTYPED_BLOCKS]++;
            }
        free(above);
    }
    return type_table_sort(table, scan_result(scan));
}
