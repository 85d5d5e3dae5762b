/* Writes rows into batches. A cell that is not put is null, or false. Full batches wait in a queue,
 * so a table may write any number of rows at once. */
#ifndef OUTPUT_ARROW_ROWS_H
#define OUTPUT_ARROW_ROWS_H

#include "base/bytes.h"
#include "output/arrow/batches.h"

struct column_writer {
    void *values; /* the batch's; null until it has a cell of this column */
    uint8_t *set; /* a byte for each row, which is quicker to write than a bit */
    size_t done;  /* rows that have their offset, or the held value */
    int64_t held;
    bool is_held;
    bool is_dense; /* `set` marks its nulls instead */
};

/* It must stay where it is. */
struct rows {
    struct column_writer *writers;
    size_t count, limit; /* of the rows in `batch` */
    const struct column_spec *columns;
    struct batch_pool *pool;
    struct batch *batch, *first_full, *last_full;
    size_t text_size;
    bool has_dense_cells; /* in `batch` */
    bool has_failed;      /* for lack of memory; cells are thrown away from then on */
};

/* The columns must outlive it. False when out of memory. Close it in either case. */
bool rows_open(struct rows *rows, const struct column_spec *columns, size_t count);
void rows_close(struct rows *rows);

/* Queues the rows so far. It closes the dictionaries. */
void rows_flush(struct rows *rows);

/* Queues the last rows, if there are any. Only after this does `has_failed` cover the dictionaries.
 */
void rows_finish(struct rows *rows);

/* False if no batch is waiting. */
bool rows_take(struct rows *rows, struct arrow_array *array);

static inline struct dictionary *rows_dictionary(const struct rows *rows, size_t column)
{
    return &rows->pool->dictionaries[column];
}

/* Gives the column its buffers in this batch. False on failure. */
bool rows_use(struct rows *rows, size_t column);

/* Null on failure. */
ALWAYS_INLINE void *rows_cell(struct rows *rows, size_t column, size_t size)
{
    struct column_writer *writer = &rows->writers[column];

    if (unlikely(!writer->values) && !rows_use(rows, column))
        return NULL;
    char *cell = (char *)writer->values + rows->count * size;
    writer->set[rows->count] = 1;
    return cell;
}

/* For any type of 8 bytes. */
ALWAYS_INLINE void rows_put(struct rows *rows, size_t column, int64_t value)
{
    int64_t *cell = rows_cell(rows, column, sizeof *cell);

    if (likely(cell))
        *cell = value;
}

static inline void rows_put_double(struct rows *rows, size_t column, double value)
{
    int64_t bits;

    memcpy(&bits, &value, sizeof bits);
    rows_put(rows, column, bits);
}

/* For a count that is 0 when it is not known. */
ALWAYS_INLINE void rows_put_positive(struct rows *rows, size_t column, int64_t value)
{
    if (value > 0)
        rows_put(rows, column, value);
}

/* For a name or an int32. A negative one is null. */
ALWAYS_INLINE void rows_put_index(struct rows *rows, size_t column, int32_t index)
{
    int32_t *cell = index < 0 ? NULL : rows_cell(rows, column, sizeof *cell);

    if (cell)
        *cell = index;
}

/* The text must be in the column's dictionary, or null or empty. */
static inline void rows_put_name(struct rows *rows, size_t column, const char *text)
{
    rows_put_index(rows, column, dictionary_known(rows_dictionary(rows, column), text));
}

ALWAYS_INLINE void rows_put_flag(struct rows *rows, size_t column, bool value)
{
    if (value)
        rows_cell(rows, column, 0);
}

/* For the types that vary in size. It replaces what the row has there. */
void rows_put_bytes(struct rows *rows, size_t column, const void *data, size_t size);

/* For a text that is null or empty when it is not known. */
static inline void rows_put_known(struct rows *rows, size_t column, const char *text)
{
    if (text && *text)
        rows_put_bytes(rows, column, text, strlen(text));
}

/* A dense column is quicker to write, but each row must set it or make it null, and only after
 * rows_begin_row has given true. */
static inline void rows_make_dense(struct rows *rows, size_t column)
{
    rows->writers[column].is_dense = true;
}

bool rows_use_dense(struct rows *rows);

ALWAYS_INLINE bool rows_begin_row(struct rows *rows)
{
    return likely(rows->has_dense_cells) || rows_use_dense(rows);
}

/* The caller keeps the row's number, which any store might otherwise have changed. */
ALWAYS_INLINE void rows_set(const struct column_writer *writer, size_t row, int64_t value)
{
    ((int64_t *)writer->values)[row] = value;
}

ALWAYS_INLINE void rows_set_index(const struct column_writer *writer, size_t row, int32_t index)
{
    ((int32_t *)writer->values)[row] = index;
}

ALWAYS_INLINE void rows_set_null(const struct column_writer *writer, size_t row)
{
    writer->set[row] = 1;
}

/* Gives this row and all later ones an integer or a name, until the next call; a negative one is
 * null. Such a column takes no other cells. */
void rows_hold(struct rows *rows, size_t column, int64_t value);

ALWAYS_INLINE void rows_end_row(struct rows *rows)
{
    if (unlikely(++rows->count >= rows->limit))
        rows_flush(rows);
}

#endif
