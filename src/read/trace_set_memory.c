/* The memory that a trace set owns: blocks, shared texts and the spill. Threads that open parts of
 * it use them at once. */
#include "config.h"

#include "read/trace_set.h"

union block_link {
    union block_link *next;
    max_align_t alignment;
};

struct interned {
    uint64_t size;
    uint8_t bytes[];
};

/* The set that has the texts and the spill. */
static struct trace_set *lock_whole(struct trace_set *set)
{
    struct trace_set *whole = set->whole ? set->whole : set;

    pthread_mutex_lock(&whole->shared_lock);
    return whole;
}

static void *alloc_unlocked(struct trace_set *set, size_t size)
{
    union block_link *block = size < SIZE_MAX / 2 ? calloc(1, sizeof *block + size) : NULL;

    if (!block)
        return NULL;
    block->next = set->owned;
    set->owned = block;
    return block + 1;
}

void *trace_set_alloc(struct trace_set *set, size_t size)
{
    pthread_mutex_lock(&set->shared_lock);
    void *block = alloc_unlocked(set, size);
    pthread_mutex_unlock(&set->shared_lock);
    return block;
}

char *trace_set_copy_text(struct trace_set *set, const void *text, size_t size)
{
    char *copy = trace_set_alloc(set, size + 1);

    return copy ? memcpy(copy, text, size) : NULL;
}

static struct interned *find_interned(const struct trace_set *set, uint64_t hash, const void *data,
                                      size_t size)
{
    struct interned *copy = table_get(&set->interned, hash);

    return copy && copy->size == size && !memcmp(copy->bytes, data, size) ? copy : NULL;
}

/* An opener remembers what it has asked for, so that it seldom takes the lock. */
const void *trace_set_intern(struct trace_set *set, const void *data, size_t size)
{
    uint64_t hash = hash_bytes(0, data, size);
    struct interned *copy = set->whole ? find_interned(set, hash, data, size) : NULL;

    if (copy)
        return copy->bytes;
    struct trace_set *whole = lock_whole(set);
    if (!(copy = find_interned(whole, hash, data, size)) &&
        (copy = alloc_unlocked(whole, sizeof *copy + size + 1))) {
        copy->size = size;
        memcpy(copy->bytes, data, size);
        copy = table_put(&whole->interned, hash, copy) ? copy : NULL;
    }
    pthread_mutex_unlock(&whole->shared_lock);
    return copy && (!set->whole || table_put(&set->interned, hash, copy)) ? copy->bytes : NULL;
}

bool trace_set_take_text(struct trace_set *set, const struct meta_item *item, const char **text)
{
    size_t size = MIN(item->size, MAX_NAME_BYTES);

    if (*text && strlen(*text) == size && !memcmp(*text, item->data, size))
        return true;
    const char *copy = trace_set_intern(set, item->data, size);
    if (copy)
        *text = copy;
    return copy;
}

bool trace_set_add_chunk(struct process *process, enum chunk_type type, const uint8_t *payload,
                         size_t size)
{
    uint8_t *chunk = trace_set_alloc(process->input, CHUNK_HEAD_SIZE + size);

    if (!chunk)
        return false;
    memcpy(chunk + CHUNK_HEAD_SIZE, payload, size);
    chunk_wrap(chunk, type, size);
    return vec_push(&process->additions, chunk);
}

uint64_t trace_set_spill(struct trace_set *set, const void *data, size_t size)
{
    struct trace_set *whole = lock_whole(set);
    uint64_t position = spill_add(&whole->spill, data, size, trace_set_budget(whole) / 384);

    pthread_mutex_unlock(&whole->shared_lock);
    return position;
}

bool trace_set_read_spill(struct trace_set *set, uint64_t position, void *to, size_t size)
{
    struct trace_set *whole = lock_whole(set);
    bool is_read = spill_read(&whole->spill, position, to, size);

    pthread_mutex_unlock(&whole->shared_lock);
    return is_read;
}

bool trace_set_overwrite_spill(struct trace_set *set, uint64_t position, const void *data,
                               size_t size)
{
    struct trace_set *whole = lock_whole(set);
    bool is_written = spill_overwrite(&whole->spill, position, data, size);

    pthread_mutex_unlock(&whole->shared_lock);
    return is_written;
}

void trace_set_end_opener(struct trace_set *opener)
{
    for (union block_link *block; (block = opener->owned);) {
        opener->owned = block->next;
        block->next = opener->whole->owned;
        opener->whole->owned = block;
    }
    trace_set_free(opener);
}

void trace_set_free_memory(struct trace_set *set)
{
    for (union block_link *block; (block = set->owned); free(block))
        set->owned = block->next;
    table_free(&set->interned, NULL);
    spill_free(&set->spill);
}
