/* Counts the users of batches: every array that a consumer may hold on to is one. */
#include "config.h"

#include "output/arrow/batches.h"

#include "analysis/common/arrays.h"

#define SPARE_MOST 8
#define FIRST_ALLOWED 16
#define WAIT_NANOSECONDS 20000000
#define VAIN_WAITS_MOST 12

static void free_batch(struct batch *batch, size_t column_count)
{
    for (size_t i = 0; i < column_count; i++) {
        free(batch->columns[i].memory);
        free(batch->columns[i].bits);
        free(batch->columns[i].bytes.items);
    }
    free(batch);
}

static void free_pool(struct batch_pool *pool)
{
    for (size_t i = 0; pool->dictionaries && i < pool->column_count; i++)
        dictionary_free(&pool->dictionaries[i]);
    pthread_mutex_destroy(&pool->lock);
    pthread_cond_destroy(&pool->has_returned);
    free(pool->dictionaries);
    free(pool->zeros);
    free(pool);
}

struct batch_pool *batch_pool_new(size_t column_count, size_t capacity)
{
    struct batch_pool *pool = malloc(sizeof *pool);

    if (!pool)
        return NULL;
    *pool = (struct batch_pool){column_count,
                                capacity,
                                array_alloc(column_count, sizeof *pool->dictionaries),
                                array_alloc(capacity, sizeof(uint64_t)),
                                PTHREAD_MUTEX_INITIALIZER,
                                .users = 1,
                                .has_returned = PTHREAD_COND_INITIALIZER,
                                .allowed = FIRST_ALLOWED};
    if (pool->dictionaries && pool->zeros)
        return pool;
    free_pool(pool);
    return NULL;
}

/* Unlocks it. */
static void leave(struct batch_pool *pool)
{
    bool is_last = !--pool->users;

    pthread_mutex_unlock(&pool->lock);
    if (is_last)
        free_pool(pool);
}

void batch_pool_close(struct batch_pool *pool)
{
    for (size_t i = 0; i < pool->column_count; i++)
        dictionary_forget(&pool->dictionaries[i]);
    pthread_mutex_lock(&pool->lock);
    pool->is_closed = true;
    for (struct batch *batch; (batch = pool->spare); free_batch(batch, pool->column_count))
        pool->spare = batch->next;
    leave(pool);
}

bool batch_pool_wait(struct batch_pool *pool)
{
    struct timespec until;

    pthread_mutex_lock(&pool->lock);
    bool is_ahead = pool->is_consumed_elsewhere && pool->users > pool->allowed;
    if (is_ahead) {
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += WAIT_NANOSECONDS;
        until.tv_sec += until.tv_nsec / 1000000000;
        until.tv_nsec %= 1000000000;
        if (pthread_cond_timedwait(&pool->has_returned, &pool->lock, &until) &&
            ++pool->vain_waits == VAIN_WAITS_MOST) {
            pool->allowed = 2 * pool->users;
            pool->vain_waits = 0;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return is_ahead;
}

static struct batch *new_batch(struct batch_pool *pool)
{
    size_t count = pool->column_count;
    struct batch *batch =
        calloc(1, sizeof *batch + count * (sizeof *batch->columns + sizeof(void *)));

    if (!batch)
        return NULL;
    batch->pool = pool;
    batch->children = (struct arrow_array **)(batch->columns + count);
    return batch;
}

struct batch *batch_take(struct batch_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct batch *batch = pool->spare;
    if (batch) {
        pool->spare = batch->next;
        pool->spare_count--;
    } else {
        batch = new_batch(pool);
    }
    pool->users += batch != NULL;
    pool->taker = pthread_self();
    pthread_mutex_unlock(&pool->lock);
    return batch;
}

void batch_give_back(struct batch *batch)
{
    struct batch_pool *pool = batch->pool;

    pthread_mutex_lock(&pool->lock);
    pool->is_consumed_elsewhere |= !pthread_equal(pool->taker, pthread_self());
    pool->vain_waits = 0;
    pthread_cond_signal(&pool->has_returned);
    if (pool->is_closed || pool->spare_count == SPARE_MOST) {
        free_batch(batch, pool->column_count);
    } else {
        batch->next = pool->spare;
        pool->spare = batch;
        pool->spare_count++;
    }
    leave(pool);
}

static void release(struct arrow_array *array)
{
    struct batch *batch = array->owner;

    for (int64_t i = 0; i < array->child_count; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    if (array->dictionary && array->dictionary->release)
        array->dictionary->release(array->dictionary);
    array->release = NULL;
    if (atomic_fetch_sub(&batch->users, 1) == 1)
        batch_give_back(batch);
}

static struct arrow_array new_array(struct batch *batch, size_t length, const void **buffers,
                                    int64_t buffer_count)
{
    atomic_fetch_add_explicit(&batch->users, 1, memory_order_relaxed);
    return (struct arrow_array){(int64_t)length, .buffer_count = buffer_count, .buffers = buffers,
                                .release = release, .owner = batch};
}

static const void *or_zeros(const struct batch *batch, const void *buffer)
{
    return buffer ? buffer : batch->pool->zeros;
}

static void export_column(struct batch *batch, size_t index, const struct column_spec *spec)
{
    struct batch_column *column = &batch->columns[index];
    const struct dictionary *dictionary = &batch->pool->dictionaries[index];
    const void *bits = or_zeros(batch, column->set_count ? column->bits : NULL);
    bool is_flag = spec->type == COLUMN_FLAG;

    column->array = new_array(batch, batch->length, column->buffers,
                              spec->type == COLUMN_TEXT || spec->type == COLUMN_BYTES ? 3 : 2);
    if (!is_flag && !spec->is_never_null)
        column->array.null_count = (int64_t)(batch->length - column->set_count);
    column->buffers[0] = column->array.null_count ? bits : NULL;
    column->buffers[1] = is_flag ? bits : or_zeros(batch, column->values);
    column->buffers[2] = or_zeros(batch, column->bytes.items);
    if (spec->type == COLUMN_NAME) {
        column->inner =
            new_array(batch, MAX(dictionary->offsets.count, 1) - 1, column->inner_buffers, 3);
        column->inner_buffers[1] = or_zeros(batch, dictionary->offsets.items);
        column->inner_buffers[2] = or_zeros(batch, dictionary->bytes.items);
        column->array.dictionary = &column->inner;
    } else if (spec->type == COLUMN_WORDS) {
        column->inner =
            new_array(batch, column->bytes.count / sizeof(uint64_t), column->inner_buffers, 2);
        column->inner_buffers[1] = column->buffers[2];
        column->inner_address = &column->inner;
        column->array.children = &column->inner_address;
        column->array.child_count = 1;
    }
    batch->children[index] = &column->array;
}

void batch_export(struct batch *batch, const struct column_spec *columns, struct arrow_array *array)
{
    *array = new_array(batch, batch->length, &batch->no_buffer, 1);
    array->child_count = (int64_t)batch->pool->column_count;
    array->children = batch->children;
    for (size_t i = 0; i < batch->pool->column_count; i++)
        export_column(batch, i, &columns[i]);
}
