/* Reads, checks and decompresses a chunk of events or stacks. */
#include "read/chunk.h"

#include <errno.h>
#include <stdlib.h>

#include "format/compress.h"
#include "read/walk.h"

/* Leaves the body at the start of `bytes`. */
static const char *decompress(struct chunk_buffers *buffers, struct open_chunk *chunk,
                              size_t packed_size)
{
    size_t size = chunk->head.body_size;

    if (chunk->head.codec != CODEC_ZSTD)
        return "needs a newer litl-ng";
    if (!compress_is_available())
        return "needs zstd, which this build lacks (install libzstd-dev and build again)";
    if (size > MAX_CHUNK_BYTES)
        return CHUNK_MALFORMED;
    if (!vec_reserve(&buffers->packed, packed_size + 1))
        return CHUNK_NO_MEMORY;
    memcpy(buffers->packed.items, chunk->bytes.items + CHUNK_HEAD_SIZE + EVENTS_HEAD_SIZE,
           packed_size);
    if (!vec_reserve(&chunk->bytes, size + COLUMN_SLACK))
        return CHUNK_NO_MEMORY;
    memset(chunk->bytes.items + size, 0, COLUMN_SLACK);
    return decompress_body(&buffers->decompressor, chunk->bytes.items, size, buffers->packed.items,
                           packed_size)
               ? NULL
               : CHUNK_MALFORMED;
}

const char *chunk_open(struct open_chunk *chunk, struct chunk_buffers *buffers,
                       struct process *process, const struct catalog_entry *entry, size_t window)
{
    const size_t heads = CHUNK_HEAD_SIZE + EVENTS_HEAD_SIZE;
    const char *problem;

    if (!vec_reserve(&chunk->bytes, heads + entry->size + COLUMN_SLACK))
        return CHUNK_NO_MEMORY;
    if ((problem = walk_read(process, entry->offset, entry->size, chunk->bytes.items)))
        return problem;
    events_head_decode(chunk->bytes.items + CHUNK_HEAD_SIZE, &chunk->head);
    size_t size = (size_t)entry->size - EVENTS_HEAD_SIZE;
    if (entry->size < EVENTS_HEAD_SIZE || (!chunk->head.codec && size != chunk->head.body_size))
        return CHUNK_MALFORMED;
    if (chunk->head.codec && (problem = decompress(buffers, chunk, size)))
        return problem;
    int result = unpack_open(&chunk->unpacker, chunk->bytes.items + (chunk->head.codec ? 0 : heads),
                             chunk->head.body_size, chunk->head.span.count, window);
    return !result ? NULL : result == -EBADMSG ? CHUNK_MALFORMED : CHUNK_NO_MEMORY;
}

void chunk_free(struct open_chunk *chunk)
{
    unpack_free(&chunk->unpacker);
    free(chunk->bytes.items);
}

void chunk_buffers_free(struct chunk_buffers *buffers)
{
    free(buffers->packed.items);
    decompress_free(buffers->decompressor);
}
