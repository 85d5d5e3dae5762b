/* A column costs nothing in a batch that has no cell of it, as is usual for events' fields. */
#include "config.h"

#include "output/arrow/rows.h"

#include "analysis/common/arrays.h"

#define BATCH_ROWS_MOST ((size_t)32768)
#define BATCH_CELLS_MOST ((size_t)4 << 20)
#define CACHE_WAY 4096
#define BATCH_TEXT_MOST ((size_t)4 << 20)

static size_t width_of(enum column_type type)
{
    return type == COLUMN_INT64 || type == COLUMN_UINT64 || type == COLUMN_DOUBLE ? 8 : 4;
}

bool rows_open(struct rows *rows, const struct column_spec *columns, size_t count)
{
    size_t capacity = MAX(MIN(BATCH_ROWS_MOST, BATCH_CELLS_MOST / count) / 64, 1) * 64;

    *rows = (struct rows){array_alloc(count, sizeof *rows->writers), .limit = capacity,
                          .columns = columns, .pool = batch_pool_new(count, capacity)};
    return rows->writers && rows->pool;
}

void rows_close(struct rows *rows)
{
    for (size_t i = 0; rows->writers && rows->pool && i < rows->pool->column_count; i++)
        free(rows->writers[i].set);
    free(rows->writers);
    for (struct batch *batch; (batch = rows->first_full); batch_give_back(batch))
        rows->first_full = batch->next;
    if (rows->batch)
        batch_give_back(rows->batch);
    if (rows->pool)
        batch_pool_close(rows->pool);
}

static bool have_batch(struct rows *rows)
{
    if (!rows->batch && !rows->has_failed && (rows->batch = batch_take(rows->pool)))
        for (size_t i = 0; i < rows->pool->column_count; i++)
            rows->batch->columns[i].bytes.count = 0;
    return !(rows->has_failed |= !rows->batch);
}

/* Large blocks all start alike within a page, so a row's cells would fight over one set of the
 * cache. */
static void *stagger(char *memory, size_t column)
{
    return memory + (column * 5 * 64 - (uintptr_t)memory) % CACHE_WAY;
}

/* The cells under nulls keep older values, which are still valid in the column. */
bool rows_use(struct rows *rows, size_t column)
{
    struct column_writer *writer = &rows->writers[column];
    size_t capacity = rows->pool->capacity;

    if (!have_batch(rows))
        return false;
    struct batch_column *buffers = &rows->batch->columns[column];
    if (!buffers->values &&
        (buffers->memory =
             calloc((capacity + 1) * width_of(rows->columns[column].type) + CACHE_WAY, 1)))
        buffers->values = stagger(buffers->memory, column);
    if (!buffers->bits)
        buffers->bits = calloc(capacity / 8, 1);
    if (!writer->set)
        writer->set = calloc(capacity, 1);
    if ((rows->has_failed |= !buffers->values || !buffers->bits || !writer->set))
        return false;
    writer->values = buffers->values;
    return true;
}

bool rows_use_dense(struct rows *rows)
{
    for (size_t i = 0; i < rows->pool->column_count; i++)
        if (rows->writers[i].is_dense && !rows_use(rows, i))
            return false;
    return rows->has_dense_cells = true;
}

static int32_t offset_of_end(const struct rows *rows, size_t column)
{
    size_t size = rows->batch->columns[column].bytes.count;

    return (int32_t)(rows->columns[column].type == COLUMN_WORDS ? size / sizeof(uint64_t) : size);
}

/* Up to that of the present row. */
static void fill_offsets(struct rows *rows, size_t column)
{
    struct column_writer *writer = &rows->writers[column];
    int32_t *offsets = writer->values, end = offset_of_end(rows, column);

    for (size_t row = writer->done; row <= rows->count; row++)
        offsets[row] = end;
    writer->done = rows->count + 1;
}

void rows_put_bytes(struct rows *rows, size_t column, const void *data, size_t size)
{
    enum column_type type = rows->columns[column].type;
    const int32_t *offset = rows_cell(rows, column, sizeof *offset);

    if (!offset)
        return;
    text_bytes_t *bytes = &rows->batch->columns[column].bytes;
    fill_offsets(rows, column);
    bytes->count = (size_t)*offset * (type == COLUMN_WORDS ? sizeof(uint64_t) : 1);
    rows->has_failed |= !(type == COLUMN_TEXT ? texts_add_valid(bytes, data, size)
                                              : texts_add_bytes(bytes, data, size));
    if ((rows->text_size += size) > BATCH_TEXT_MOST)
        rows->limit = 0;
}

static void fill_values(const struct rows *rows, size_t column, size_t first)
{
    const struct column_writer *writer = &rows->writers[column];
    size_t end = rows->count;
    int64_t value = writer->held;

    if (width_of(rows->columns[column].type) == 8)
        for (int64_t *cells = writer->values; first < end; first++)
            cells[first] = value;
    else
        for (int32_t *cells = writer->values; first < end; first++)
            cells[first] = (int32_t)value;
}

static void fill_held(struct rows *rows, size_t column)
{
    struct column_writer *writer = &rows->writers[column];
    size_t first = writer->done;

    if (!writer->is_held)
        return;
    writer->done = rows->count;
    if (writer->held < 0 || first == rows->count || (!writer->values && !rows_use(rows, column)))
        return;
    memset(writer->set + first, 1, rows->count - first);
    fill_values(rows, column, first);
    rows->batch->columns[column].same_count = 0;
}

/* For a value that is held throughout the batch. One that is used again mostly has it already. */
static bool fill_whole(struct rows *rows, size_t column)
{
    struct column_writer *writer = &rows->writers[column];
    struct batch_column *buffers = &rows->batch->columns[column];

    if (writer->done || writer->held < 0 || !rows_use(rows, column))
        return false;
    fill_values(rows, column, buffers->same_value == writer->held ? buffers->same_count : 0);
    buffers->same_value = writer->held;
    buffers->same_count = buffers->set_count = rows->count;
    return true;
}

void rows_hold(struct rows *rows, size_t column, int64_t value)
{
    struct column_writer *writer = &rows->writers[column];

    if (writer->is_held && writer->held == value)
        return;
    fill_held(rows, column);
    writer->done = rows->count;
    writer->held = value;
    writer->is_held = true;
}

/* Clears the bytes, and gives how many of the bits are set. */
static size_t pack_bits(uint8_t *bits, uint8_t *bytes, size_t count, bool is_inverted)
{
    size_t marked = 0;

    if (!memchr(bytes, is_inverted, count)) {
        memset(bits, 0xff, (count + 7) / 8);
        memset(bytes, 0, is_inverted ? 0 : count);
        return count;
    }
    for (size_t i = 0; i < (count + 7) / 8; i++) {
        uint64_t eight = load64(bytes + 8 * i);

        bits[i] = (uint8_t)(eight * 0x0102040810204080u >> 56 ^ (is_inverted ? 0xff : 0));
        marked += eight * 0x0101010101010101u >> 56;
    }
    memset(bytes, 0, count);
    return is_inverted ? count - marked : marked;
}

static void finish_column(struct rows *rows, size_t column)
{
    struct column_writer *writer = &rows->writers[column];
    struct batch_column *buffers = &rows->batch->columns[column];

    if (!writer->is_held || !fill_whole(rows, column)) {
        fill_held(rows, column);
        if (rows->columns[column].type >= COLUMN_TEXT && (writer->values = buffers->values))
            fill_offsets(rows, column);
        buffers->set_count =
            writer->values && buffers->bits && writer->set
                ? pack_bits(buffers->bits, writer->set, rows->count, writer->is_dense)
                : 0;
    }
    writer->values = NULL;
    writer->done = 0;
    rows_dictionary(rows, column)->is_closed = true;
    rows->has_failed |= rows_dictionary(rows, column)->has_failed;
}

void rows_flush(struct rows *rows)
{
    if (have_batch(rows)) {
        for (size_t i = 0; i < rows->pool->column_count; i++)
            finish_column(rows, i);
        rows->batch->length = rows->count;
        rows->batch->next = NULL;
        *(rows->first_full ? &rows->last_full->next : &rows->first_full) = rows->batch;
        rows->last_full = rows->batch;
        rows->batch = NULL;
    }
    rows->count = rows->text_size = 0;
    rows->has_dense_cells = false;
    rows->limit = rows->pool->capacity;
}

void rows_finish(struct rows *rows)
{
    if (rows->count)
        rows_flush(rows);
    for (size_t i = 0; i < rows->pool->column_count; i++)
        rows->has_failed |= rows_dictionary(rows, i)->has_failed;
}

bool rows_take(struct rows *rows, struct arrow_array *array)
{
    struct batch *batch = rows->first_full;

    if (!batch)
        return false;
    rows->first_full = batch->next;
    batch_export(batch, rows->columns, array);
    return true;
}
