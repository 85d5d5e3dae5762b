/* The memory of a stream's batches. Any thread may release one, also after the stream has gone. It
 * is then used again, since faulting in fresh pages would cost more than filling them. */
#ifndef OUTPUT_ARROW_BATCHES_H
#define OUTPUT_ARROW_BATCHES_H

#include <pthread.h>
#include <stdatomic.h>

#include "output/arrow/columns.h"
#include "output/arrow/texts.h"

/* Each buffer is null until the column is first used. */
struct batch_column {
    void *values;  /* offsets, if their sizes vary */
    void *memory;  /* that holds those */
    uint8_t *bits; /* which rows are not null, or are true */
    text_bytes_t bytes;
    size_t set_count;  /* of those bits */
    size_t same_count; /* rows from the first that are known to have one held value */
    int64_t same_value;

    struct arrow_array array, inner; /* the second is its dictionary, or its lists' items */
    struct arrow_array *inner_address;
    const void *buffers[3], *inner_buffers[3];
};

struct batch {
    struct batch_pool *pool;
    struct batch *next;
    atomic_size_t users;
    size_t length;
    const void *no_buffer;
    struct arrow_array **children;
    struct batch_column columns[];
};

struct batch_pool {
    size_t column_count, capacity;   /* the second in rows, a multiple of 64 */
    struct dictionary *dictionaries; /* by column */
    void *zeros;                     /* stands in for any buffer that is all zeros */

    pthread_mutex_t lock;
    size_t users, spare_count;
    struct batch *spare;
    bool is_closed;

    pthread_cond_t has_returned;
    pthread_t taker;            /* of the latest batch */
    bool is_consumed_elsewhere; /* another thread has given one back */
    size_t allowed;             /* batches that may be out at once */
    unsigned vain_waits;
};

/* Null when out of memory. It lasts until it is closed and all its batches are released. */
struct batch_pool *batch_pool_new(size_t column_count, size_t capacity);
void batch_pool_close(struct batch_pool *pool);

/* Waits up to 20 ms while too many batches are out, and gives whether to wait again. pyarrow reads
 * ahead for DuckDB on a thread of its own, and would pile up a gigabyte before a slow query. A
 * consumer that keeps its batches is soon allowed twice as many. */
bool batch_pool_wait(struct batch_pool *pool);

/* Its buffers keep what they last held. Null when out of memory. */
struct batch *batch_take(struct batch_pool *pool);
void batch_give_back(struct batch *batch);

/* Hands it over, for the array's release to give back. */
void batch_export(struct batch *batch, const struct column_spec *columns,
                  struct arrow_array *array);

#endif
