/* Decodes snapshot and pointers chunks. */
#include "config.h"

#include "read/snapshot.h"

#include <stdlib.h>

#include "read/chunk.h"

/* Gives its payload and number, or null. A chunk is reported as damaged only once. */
static const uint8_t *load_description(struct process *process, size_t index, uint64_t *number)
{
    struct chunk_ref *chunk = &process->snapshot_chunks.items[index];
    struct meta_item item;

    if (chunk->type != CHUNK_SNAPSHOT)
        return NULL;
    const uint8_t *bytes = walk_load(process, chunk);
    if (!bytes) {
        chunk->type = 0;
        return NULL;
    }
    const uint8_t *at = bytes + CHUNK_HEAD_SIZE;
    *number =
        meta_next(&at, at + chunk->size, &item) && item.tag == SNAPSHOT_NUMBER ? item.number : 0;
    return *number ? bytes + CHUNK_HEAD_SIZE : NULL;
}

uint64_t snapshot_first(struct process *process)
{
    uint64_t number;

    for (size_t i = 0; i < process->snapshot_chunks.count; i++)
        if (load_description(process, i, &number))
            return number;
    return 0;
}

uint64_t snapshot_last(struct process *process)
{
    uint64_t number;

    for (size_t i = process->snapshot_chunks.count; i-- > 0;)
        if (load_description(process, i, &number))
            return number;
    return 0;
}

static bool take_area(struct snapshot *snapshot, const struct meta_item *item)
{
    uint64_t start, size;
    const uint8_t *at = varint_get(item->data, &start), *end = item->data + item->size;

    return at >= end || varint_get(at, &size) > end ||
           vec_push(&snapshot->areas,
                    ((struct snapshot_area){start, start + MIN(size, UINT64_MAX - start)}));
}

static bool take_item(struct snapshot *snapshot, const struct meta_item *item)
{
    struct snapshot_thread *thread =
        snapshot->threads.count ? &snapshot->threads.items[snapshot->threads.count - 1] : NULL;

    if (item->tag < SNAPSHOT_AREA)
        snapshot->facts[item->tag] = item->number;
    else if (item->tag == SNAPSHOT_AREA)
        return take_area(snapshot, item);
    else if (item->tag == SNAPSHOT_UNJOINED)
        return vec_push(&snapshot->unjoined, item->number);
    else if (item->tag == SNAPSHOT_TID)
        return vec_push(&snapshot->threads,
                        ((struct snapshot_thread){.tid = item->number,
                                                  .first_register = snapshot->registers.count,
                                                  .first_tls_block = snapshot->tls_blocks.count}));
    else if (thread && item->tag == SNAPSHOT_HANDLE)
        thread->handle = item->number;
    else if (thread && item->tag == SNAPSHOT_STACK_POINTER)
        thread->stack_pointer = item->number;
    else if (thread && item->tag == SNAPSHOT_STACK_BASE)
        thread->stack_base = item->number;
    else if (thread && item->tag == SNAPSHOT_TLS_BLOCK)
        return vec_push(&snapshot->tls_blocks, item->number) && ++thread->tls_block_count;
    else if (thread && item->tag == SNAPSHOT_NOT_STOPPED)
        thread->was_running = true;
    else if (thread && item->tag == SNAPSHOT_REGISTER)
        return vec_push(&snapshot->registers, item->number) && ++thread->register_count;
    return true;
}

bool snapshot_open(struct snapshot *snapshot, struct process *process, uint64_t wanted)
{
    struct meta_item item;
    uint64_t number;

    *snapshot = (struct snapshot){.process = process};
    for (size_t i = 0; i < process->snapshot_chunks.count; i++) {
        const uint8_t *at = load_description(process, i, &number);

        if (!at)
            continue;
        if (number != wanted) {
            snapshot->first_chunk = i + 1;
            continue;
        }
        snapshot->end_chunk = i;
        for (const uint8_t *end = at + process->snapshot_chunks.items[i].size;
             meta_next(&at, end, &item);)
            if (!take_item(snapshot, &item))
                return false;
        if (snapshot->facts[SNAPSHOT_WORD_SIZE] != 4)
            snapshot->facts[SNAPSHOT_WORD_SIZE] = 8;
        snapshot->facts[SNAPSHOT_NUMBER] = wanted;
        return true;
    }
    return false;
}

void snapshot_free(struct snapshot *snapshot)
{
    free(snapshot->areas.items);
    free(snapshot->threads.items);
    free(snapshot->registers.items);
    free(snapshot->unjoined.items);
    free(snapshot->tls_blocks.items);
}

/* False if the last word is cut short. */
static bool decode_words(const uint8_t *at, const uint8_t *end,
                         void (*take)(void *context, const struct word *words, size_t count),
                         void *context)
{
    struct word words[SNAPSHOT_BATCH], word = {0};

    while (at < end) {
        size_t count = 0;

        while (count < SNAPSHOT_BATCH && at < end && (at = word_get(at, &word)) <= end)
            words[count++] = word;
        take(context, words, count);
    }
    return at == end;
}

void snapshot_read_words(struct snapshot *snapshot,
                         void (*take)(void *context, const struct word *words, size_t count),
                         void *context)
{
    struct process *process = snapshot->process;
    VEC(uint8_t) bytes = {0}; /* not the input's scratch space, which `take` may use */
    uint64_t count = 0, number;

    for (size_t i = snapshot->first_chunk; i < snapshot->end_chunk; i++) {
        const struct chunk_ref *chunk = &process->snapshot_chunks.items[i];

        report_progress(&process->input->report, "reading the snapshot", i - snapshot->first_chunk,
                        snapshot->end_chunk - snapshot->first_chunk);
        if (chunk->type != CHUNK_POINTERS)
            continue;
        const char *problem =
            vec_reserve(&bytes, CHUNK_HEAD_SIZE + (size_t)chunk->size + COLUMN_SLACK)
                ? walk_read(process, chunk->offset, chunk->size, bytes.items)
                : CHUNK_NO_MEMORY;
        if (!problem) {
            const uint8_t *payload = bytes.items + CHUNK_HEAD_SIZE;
            const uint8_t *words = varint_get(payload, &number);

            if (number != snapshot->facts[SNAPSHOT_NUMBER])
                continue;
            problem =
                decode_words(words, payload + chunk->size, take, context) ? NULL : CHUNK_MALFORMED;
        }
        if (problem)
            walk_report(process, chunk->offset, chunk->size, problem,
                        "the snapshot's pointers in it");
        count += !problem;
    }
    snapshot->is_whole = count == snapshot->facts[SNAPSHOT_POINTER_CHUNKS];
    free(bytes.items);
}
