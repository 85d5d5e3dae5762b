/* Finds the words that probably only look like pointers. */
#include "config.h"

#include "analysis/graph/queries.h"

/* The values of a row for one type and size, up to FIELDS_END. */
enum { BLOCKS, FURTHER_WORDS };

static uint64_t field_number(uint64_t offset, bool is_denied)
{
    return 2 * MIN(offset, FIELDS_END) + is_denied;
}

/* A block that `node` alone holds counts for the first of its words that point at it. */
static void count_pointers(struct type_table *fields, const struct graph *graph, uint32_t node,
                           bool *is_counted)
{
    FOR_EACH_EDGE (edge, graph, node) {
        struct type_row *row = type_table_row(fields, graph_type(graph, node)->name, NULL,
                                              field_number(edge->offset, edge->is_denied));

        row->values[FIELD_POINTERS]++;
        row->values[FIELD_INTERIOR] += edge->is_inner;
        if (graph->dominator[edge->target] == node && !edge->is_denied &&
            !is_counted[edge->target]) {
            row->values[FIELD_RETAINED] += graph->retained[edge->target];
            is_counted[edge->target] = true;
        }
    }
}

static void count_blocks(const struct graph_scan *scan, const struct graph *graph,
                         struct type_table *fields, struct type_table *sizes)
{
    uint64_t word = graph->snapshot.facts[SNAPSHOT_WORD_SIZE];
    bool *is_counted = graph_alloc(graph, graph->nodes.count, sizeof *is_counted);

    for (uint32_t node = 0; is_counted && node < graph->block_count; node++) {
        uint64_t size = graph->nodes.items[node].size & ~(word - 1), start = MIN(size, FIELDS_END);

        if (!graph_counts(graph, node) || (scan->type && !graph_type(graph, node)->is_chosen))
            continue;
        struct type_row *row = type_table_row(sizes, graph_type(graph, node)->name, NULL, start);
        row->values[BLOCKS]++;
        row->values[FURTHER_WORDS] += (size - start) / word;
        count_pointers(fields, graph, node, is_counted);
    }
    free(is_counted);
}

/* Only now are all processes in: one in which a field never has a pointer makes it rarer too. */
static void count_words(struct type_table *fields, const struct type_table *sizes)
{
    VEC_FOR_EACH (size, &sizes->rows)
        for (uint64_t offset = 0; offset < size.number || offset == FIELDS_END;
             offset += sizeof(uint32_t))
            for (int is_denied = 0; is_denied < 2; is_denied++) {
                struct type_row *field =
                    type_table_find(fields, size.first, NULL, field_number(offset, is_denied));

                if (field)
                    field->values[FIELD_WORDS] +=
                        size.values[offset == FIELDS_END ? FURTHER_WORDS : BLOCKS];
            }
}

int snapshot_false_pointers(struct graph_scan *scan, struct type_table *table)
{
    struct type_table sizes = {0};

    for (struct graph *graph; (graph = scan_next(scan, true));)
        count_blocks(scan, graph, table, &sizes);
    count_words(table, &sizes);
    table->has_failed |= sizes.has_failed;
    type_table_free(&sizes);
    for (size_t i = 0; i < table->rows.count; i++) {
        struct type_row *row = &table->rows.items[i];

        row->values[FIELD_OFFSET] = row->number / 2;
        if (row->number % 2 == 0 &&
            row->values[FIELD_POINTERS] > row->values[FIELD_WORDS] / FIELD_RARITY)
            memset(row->values, 0, sizeof row->values);
    }
    return type_table_sort(table, scan_result(scan));
}
