/* Packs rows of numbers into the chunks of one copy of a summary's totals. For a guard. */
#ifndef RECORD_SUMMARY_TABLES_H
#define RECORD_SUMMARY_TABLES_H

#include "format/huffman.h"
#include "format/totals.h"

/* Wrapped chunks, end to end. A zeroed one is empty; sys_free takes its `bytes`. */
struct chunk_buffer {
    uint8_t *bytes;
    size_t size, capacity;
};

/* It is large but used sparsely: give it zero pages. */
struct table_writer {
    struct chunk_buffer chunks;
    size_t open;     /* where the last chunk starts */
    bool has_failed; /* for lack of memory */
    enum totals_table table;
    size_t rows;
    struct huffman_encoder encoder;
    uint8_t symbols[TOTALS_ROWS_MAX];
    uint64_t values[TOTALS_ROWS_MAX], gaps[TOTALS_ROWS_MAX];
    uint64_t cells[TOTALS_ROWS_MAX * TOTALS_COLUMNS_MAX];
};

/* A copy is a thread chunk, whose payload comes through tables_put_bytes, and then the rows. */
void tables_begin(struct table_writer *writer);
void tables_put_bytes(struct table_writer *writer, const void *data, size_t size);
void tables_put_row(struct table_writer *writer, enum totals_table table, const uint64_t *row);

/* Leaves it in `chunks`. False when out of memory. */
bool tables_end(struct table_writer *writer, uint32_t copy);

#endif
