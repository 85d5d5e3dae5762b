/* The columns of a table, and their form as an Arrow schema. */
#ifndef OUTPUT_ARROW_COLUMNS_H
#define OUTPUT_ARROW_COLUMNS_H

#include <stdbool.h>
#include <stddef.h>

#include "output/arrow/interface.h"

enum column_type {
    COLUMN_INT32,
    COLUMN_INT64,
    COLUMN_UINT64,
    COLUMN_DOUBLE,
    COLUMN_FLAG, /* true or false, never null */
    COLUMN_NAME, /* an index in the column's dictionary */
    COLUMN_TEXT, /* this and the rest vary in size */
    COLUMN_BYTES,
    COLUMN_WORDS /* a list of uint64 */
};

struct column_spec {
    const char *name;
    enum column_type type;
    bool is_never_null;
};

/* Copies all that it needs. False when out of memory. */
bool columns_describe(struct arrow_schema *schema, const struct column_spec *columns, size_t count);

#endif
