/* Figures summed for a name, or for a pair of names and maybe a number. */
#ifndef ANALYSIS_GRAPH_TYPE_TABLE_H
#define ANALYSIS_GRAPH_TYPE_TABLE_H

#include "analysis/graph/graph.h"

#define TYPE_VALUES 5

struct type_row {
    uint64_t values[TYPE_VALUES];          /* in the order in which they rank it */
    const struct location *first, *second; /* the last may be null */
    uint64_t number;
    enum source_of_name source;
};

/* A zeroed one is empty. */
struct type_table {
    VEC(struct type_row) rows;
    uint64_t totals[TYPE_VALUES];
    struct table index;
    struct type_row spare; /* takes the sums when there is no memory for a row */
    bool has_failed;
};

/* The first makes it if need be, and the second gives null. It is valid until the next is made. */
struct type_row *type_table_row(struct type_table *table, const struct location *first,
                                const struct location *second, uint64_t number);
struct type_row *type_table_find(const struct type_table *table, const struct location *first,
                                 const struct location *second, uint64_t number);

/* Also sums the rows, and drops those of zeros. Gives `result`, unless memory has run out. */
int type_table_sort(struct type_table *table, int result);
void type_table_free(struct type_table *table);

#endif
