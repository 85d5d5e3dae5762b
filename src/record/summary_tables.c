/* Turns rows into columns, and leaves out their zeros. */
#include "config.h"

#include "record/summary_tables.h"

#include "format/layout.h"
#include "format/meta.h"
#include "record/sys.h"

#define FIRST_CAPACITY ((size_t)64 << 10)
#define CHUNK_BYTES ((size_t)4 << 20)
#define LIST_BOUND(count) (11 * (count) + 512)

/* `rising` has a bit for each column whose neighbours are near each other. */
static const struct {
    uint8_t columns, rising;
} layouts[TOTALS_TABLES] = {
    [TOTALS_PROCESS] = {RUN_COLUMNS, 0},
    [TOTALS_MEMORY] = {MEMORY_COLUMNS, 1 << MEMORY_RESIDENT | 1 << MEMORY_MAPPED},
    [TOTALS_HEAP] = {HEAP_ROW_COLUMNS, 0},
    [TOTALS_LEVELS] = {1, 1},
    [TOTALS_SIZES] = {SIZES_COLUMNS, 0},
    [TOTALS_STACKS] = {STACKS_COLUMNS, 1 << STACKS_STACK},
    [TOTALS_FAILURES] = {FAILURES_COLUMNS, 0},
    [TOTALS_THREAD] = {THREAD_ROW_COLUMNS, 0},
    [TOTALS_EVENTS] = {EVENTS_COLUMNS, 1 << EVENTS_CODE},
    [TOTALS_REGIONS] = {REGIONS_COLUMNS, 1 << REGIONS_DEFINITION},
    [TOTALS_PATHS] = {PATHS_COLUMNS, 1 << PATHS_PARENT | 1 << PATHS_REGION},
    [TOTALS_DURATIONS] = {DURATIONS_COLUMNS, 1 << DURATIONS_PATH | 1 << DURATIONS_BUCKET},
    [TOTALS_OPEN_SPANS] = {OPEN_SPANS_COLUMNS, 1 << OPEN_SPANS_PATH},
    [TOTALS_SAMPLES] = {SAMPLES_COLUMNS, 1 << SAMPLES_STACK}};

/* Gives the end of the chunks, with this much room after it; or null. */
static uint8_t *reserve(struct table_writer *writer, size_t size)
{
    struct chunk_buffer *chunks = &writer->chunks;

    if (!writer->has_failed && size > chunks->capacity - chunks->size) {
        size_t capacity = MAX(2 * (chunks->size + size), FIRST_CAPACITY);
        uint8_t *bytes = sys_alloc(capacity);

        if ((writer->has_failed = !bytes))
            return NULL;
        if (chunks->size)
            memcpy(bytes, chunks->bytes, chunks->size);
        sys_free(chunks->bytes);
        *chunks = (struct chunk_buffer){bytes, chunks->size, capacity};
    }
    return writer->has_failed ? NULL : chunks->bytes + chunks->size;
}

void tables_put_bytes(struct table_writer *writer, const void *data, size_t size)
{
    uint8_t *to = reserve(writer, size);

    if (to) {
        memcpy(to, data, size);
        writer->chunks.size += size;
    }
}

/* A chunk is wrapped at the end. Until then its head holds only its size. */
static void close_chunk(struct table_writer *writer)
{
    if (!writer->has_failed)
        store32(writer->chunks.bytes + writer->open + 8,
                (uint32_t)(writer->chunks.size - writer->open - CHUNK_HEAD_SIZE));
}

static void open_chunk(struct table_writer *writer, size_t head_size)
{
    static const uint8_t zeros[CHUNK_HEAD_SIZE + TOTALS_HEAD_SIZE];

    writer->open = writer->chunks.size;
    tables_put_bytes(writer, zeros, head_size);
}

void tables_begin(struct table_writer *writer)
{
    writer->chunks.size = writer->rows = 0;
    writer->has_failed = false;
    open_chunk(writer, CHUNK_HEAD_SIZE);
}

static uint8_t *put_column(struct table_writer *writer, uint8_t *to, size_t column)
{
    size_t columns = layouts[writer->table].columns, rows = writer->rows, count = 0;
    bool is_rising = layouts[writer->table].rising >> column & 1;
    const uint64_t *cell = writer->cells + column;
    uint64_t *values = writer->values, previous = 0;

    for (size_t row = 0; row < rows; row++, cell += columns) {
        count += (values[row] = is_rising ? zigzag(*cell - previous) : *cell) != 0;
        previous = *cell;
    }
    count = count > rows / 4 ? rows : count;
    to = varint_put(to, 2 * count + is_rising);
    if (count < rows) {
        for (size_t row = 0, next = 0, kept = 0; kept < count; row++)
            if (values[row]) {
                writer->gaps[kept] = row - next;
                values[kept++] = values[row];
                next = row + 1;
            }
        to = huffman_put_list(to, &writer->encoder, writer->symbols, writer->gaps, count);
    }
    return huffman_put_list(to, &writer->encoder, writer->symbols, values, count);
}

static void flush_table(struct table_writer *writer)
{
    size_t columns = layouts[writer->table].columns, rows = writer->rows;

    if (!writer->open || writer->chunks.size - writer->open > CHUNK_BYTES) {
        close_chunk(writer);
        open_chunk(writer, CHUNK_HEAD_SIZE + TOTALS_HEAD_SIZE);
    }
    uint8_t *start = reserve(writer, 2 * META_OVERHEAD + columns * 2 * LIST_BOUND(rows));
    if (start) {
        uint8_t *body = start + META_OVERHEAD, *to = varint_put(varint_put(body, rows), columns);

        for (size_t column = 0; column < columns; column++)
            to = put_column(writer, to, column);
        while (TOTALS_ROWS_PER_BYTE * (size_t)(to - body) < rows)
            *to++ = 0;
        size_t size = (size_t)(to - body);
        to = varint_put(varint_put(start, writer->table), size);
        memmove(to, body, size);
        writer->chunks.size += (size_t)(to - start) + size;
    }
    writer->rows = 0;
}

void tables_put_row(struct table_writer *writer, enum totals_table table, const uint64_t *row)
{
    size_t columns = layouts[table].columns;

    if (writer->rows && (table != writer->table || writer->rows == TOTALS_ROWS_MAX))
        flush_table(writer);
    writer->table = table;
    memcpy(writer->cells + writer->rows++ * columns, row, columns * sizeof *row);
}

bool tables_end(struct table_writer *writer, uint32_t copy)
{
    flush_table(writer);
    close_chunk(writer);
    if (writer->has_failed)
        return false;
    uint8_t *threads = writer->chunks.bytes, *end = threads + writer->chunks.size;
    uint8_t *first = threads + chunk_total_size(threads);
    uint16_t count = 0, place = 0;

    chunk_wrap(threads, CHUNK_THREAD, load32(threads + 8));
    for (uint8_t *chunk = first; chunk < end; chunk += chunk_total_size(chunk))
        count++;
    for (uint8_t *chunk = first; chunk < end; chunk += chunk_total_size(chunk)) {
        store32(chunk + CHUNK_HEAD_SIZE, copy);
        store16(chunk + CHUNK_HEAD_SIZE + 4, place++);
        store16(chunk + CHUNK_HEAD_SIZE + 6, count);
        chunk_wrap(chunk, CHUNK_TOTALS, load32(chunk + 8));
    }
    return true;
}
