/* Compares two snapshots by type and owner. */
#include "config.h"

#include "analysis/graph/queries.h"

/* Thread ids differ from run to run, so threads' roots are compared by their kind. */
static struct location *name_of_owner(const struct graph *graph, uint32_t node)
{
    const struct type *type = graph_type(graph, node);

    if (type->source == ROOT_TLS)
        return calls_label(graph->calls, "a thread's TLS");
    if (type->source == ROOT_STACK || type->source == ROOT_REGISTERS)
        return calls_label(graph->calls, "a thread's stack or registers");
    return type->name;
}

int snapshot_diff_add(struct graph_scan *scan, enum side side, struct snapshot_diff *diff)
{
    struct type_table *table = side == AFTER ? &diff->table : &diff->older;

    for (struct graph *graph; (graph = scan_next(scan, false));) {
        uint32_t *above = graph_find_above(graph, false);

        for (uint32_t node = 0; above && node < graph->block_count; node++)
            if (graph_counts(graph, node)) {
                struct location *type = graph_type(graph, node)->name,
                                *owner = name_of_owner(graph, above[node]);
                if (diff->has_two_runs) {
                    type = type->whole_line;
                    owner = owner->whole_line;
                }
                struct type_row *row = type_table_row(table, type, owner, 0);
                uint64_t size = graph->nodes.items[node].size;

                row->values[BYTES_BEFORE + side] += size;
                row->values[CHANGE_BLOCKS]++;
                site_match_add(&diff->match, side, type, (struct amount){1, size});
            }
        free(above);
    }
    return scan_result(scan);
}

int snapshot_diff_finish(const struct graph_scan *before, const struct graph_scan *after,
                         struct snapshot_diff *diff)
{
    struct type_table *table = &diff->table;

    site_match_pair(&diff->match, before->analysis->scope.input, after->analysis->scope.input);
    VEC_FOR_EACH (old, &diff->older.rows) {
        const struct location *type = site_match_partner(&diff->match, BEFORE, old.first);
        const struct location *owner = site_match_partner(&diff->match, BEFORE, old.second);
        /* A site that is gone stays apart from one that has moved to its line. */
        bool is_displaced = !type && site_match_partner(&diff->match, AFTER, old.first);
        struct type_row *row = type_table_row(table, type ? type : old.first,
                                              owner ? owner : old.second, is_displaced);

        row->values[BYTES_BEFORE] += old.values[BYTES_BEFORE];
        row->values[CHANGE_BLOCKS] -= old.values[CHANGE_BLOCKS];
    }
    table->has_failed |= diff->older.has_failed || diff->match.has_failed;
    type_table_free(&diff->older);
    site_match_free(&diff->match);
    for (size_t i = 0; i < table->rows.count; i++) {
        uint64_t *values = table->rows.items[i].values;
        uint64_t change = values[CHANGE_BYTES] = values[BYTES_AFTER] - values[BYTES_BEFORE];

        values[CHANGE_MAGNITUDE] =
            ((int64_t)change < 0 ? 0 - change : change) + (values[CHANGE_BLOCKS] != 0);
        if (values[CHANGE_MAGNITUDE])
            continue;
        /* What has not changed counts only in the totals. */
        for (size_t n = BYTES_BEFORE; n <= BYTES_AFTER; values[n++] = 0)
            table->totals[n] += values[n];
    }
    return type_table_sort(table, scan_result(after));
}
