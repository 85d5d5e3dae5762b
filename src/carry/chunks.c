/* Packs the carried events into chunks. */
#include <errno.h>

#include "carry/state.h"
#include "format/pack.h"

#define READ_SLACK 64 /* the packer reads whole words */

struct chunker {
    struct carry_packing *packing;
    struct pool pool;
    struct packer *packer;
    uint8_t *records, *chunks;
    size_t used;
    const struct carry_thread *thread;
    uint32_t stream, sequence;
};

uint8_t *carry_put_record(uint8_t *record, const struct carry_event *event)
{
    uint8_t *to = record_put_head(record, (uint64_t)event->time, event->code, event->type,
                                  carry_record_size(event) - RECORD_HEAD);

    if (event->type == RECORD_NAMED_TEXT)
        *to++ = event->word_count;
    for (size_t i = 0; i < event->word_count; i++, to += 8)
        memcpy(to, &event->words[i], 8);
    if (event->tail_size)
        memcpy(to, event->tail, event->tail_size);
    return to + event->tail_size;
}

/* `chunk` has room for two. */
static int put_chunk(struct chunker *chunker, const uint8_t *records, size_t size, uint8_t *chunk)
{
    const struct carry_packing *packing = chunker->packing;
    const struct carry_thread *thread = chunker->thread;
    struct pack_job job = {
        .records = records,
        .size = size,
        .is_for_compression = packing->compressor,
        .head = {.span = {chunker->stream, thread->number, .sequence = ++chunker->sequence},
                 .handle = thread->handle,
                 .tid = thread->tid}};

    pack_records(chunker->packer, &job, chunk);
    if (packing->compressor &&
        pack_compress(packing->compressor, &job, chunk, chunk + pack_bound(size)))
        chunk += pack_bound(size);
    return packing->put(packing->context, chunk);
}

static int flush(struct chunker *chunker)
{
    size_t size = chunker->used;

    chunker->used = 0;
    return size ? put_chunk(chunker, chunker->records, size, chunker->chunks) : 0;
}

static int put_large_event(struct chunker *chunker, const struct carry_event *event, size_t size)
{
    size_t room = size + READ_SLACK + 2 * pack_bound(size);
    uint8_t *record = pool_take(&chunker->pool, room);

    if (!record)
        return -ENOMEM;
    int result = put_chunk(chunker, record, size, carry_put_record(record, event) + READ_SLACK);
    pool_give(&chunker->pool, record, room);
    return result;
}

static bool equip(struct chunker *chunker)
{
    return (chunker->packer = pool_take_zeroed(&chunker->pool, packer_size())) &&
           (chunker->records = pool_take(&chunker->pool, PACK_MAX_BYTES + READ_SLACK)) &&
           (chunker->chunks = pool_take(&chunker->pool, 2 * pack_bound(PACK_MAX_BYTES)));
}

static int take(void *context, const struct carry_event *event)
{
    struct chunker *chunker = context;
    size_t size = carry_record_size(event);

    if (unlikely(event->thread != chunker->thread || size > PACK_MAX_BYTES - chunker->used)) {
        int result = chunker->thread ? flush(chunker) : equip(chunker) ? 0 : -ENOMEM;

        if (result)
            return result;
        if (event->thread != chunker->thread) {
            chunker->thread = event->thread;
            chunker->stream = chunker->packing->next_stream++;
            chunker->sequence = 0;
        }
        if (size > PACK_MAX_BYTES)
            return put_large_event(chunker, event, size);
    }
    carry_put_record(chunker->records + chunker->used, event);
    chunker->used += size;
    return 0;
}

int carry_pack(struct carry *carry, struct carry_packing *packing)
{
    struct chunker chunker = {packing, .pool.options = &carry->options};
    int result = carry_list(carry, take, &chunker);

    if (!result)
        result = flush(&chunker);
    pool_clear(&chunker.pool);
    return result;
}
