/* A chunk's checksums cover its position, so one that passes has not been overwritten. */
#include "config.h"

#include "read/ring_chunks.h"

#include <errno.h>

#include "format/column.h"
#include "format/crc32c.h"

#define STATE_TRIES 100
#define SEARCH_STEP 8192
#define CHUNK_SLACK ((size_t)COLUMN_SLACK + VARINT_MAX)

bool ring_chunks_read_state(struct ring_chunks *ring)
{
    uint8_t bytes[RING_STATES_SIZE];
    struct ring_state state;

    for (int tries = 0; tries < STATE_TRIES; tries++)
        if (source_read(ring->process->source, HEADER_SIZE, bytes, sizeof bytes) == sizeof bytes &&
            ring_state_decode(bytes, &state)) {
            ring->state = state;
            return true;
        }
    return false;
}

static size_t read_at(const struct ring_chunks *ring, uint64_t position, uint8_t *to, size_t size)
{
    size_t done = 0;

    for (size_t part = 0, got = 0; done < size && got == part; done += got) {
        part = size - done;
        uint64_t offset = ring_locate(&ring->state, position + done, &part);
        got = source_read(ring->process->source, offset, to + done, part);
    }
    return done;
}

static bool is_head(const struct ring_chunks *ring, const uint8_t *bytes, uint64_t position,
                    struct chunk_head *head)
{
    return chunk_head_decode(bytes, position, head) &&
           head->tag == load32(ring->process->header.id);
}

int ring_chunks_read(struct ring_chunks *ring, uint64_t position)
{
    uint8_t bytes[CHUNK_HEAD_SIZE];
    struct chunk_head head;

    if (read_at(ring, position, bytes, sizeof bytes) < sizeof bytes ||
        !is_head(ring, bytes, position, &head))
        return 0;
    if (!vec_reserve(&ring->chunk, sizeof bytes + head.size + CHUNK_SLACK))
        return -ENOMEM;
    uint8_t *payload = (uint8_t *)memcpy(ring->chunk.items, bytes, sizeof bytes) + sizeof bytes;
    memset(payload + head.size, 0, CHUNK_SLACK);
    return read_at(ring, position + sizeof bytes, payload, head.size) == head.size &&
           head.payload == crc32c(0, payload, head.size) &&
           (!chunk_has_span(head.type & UINT8_MAX) || head.size >= EVENTS_HEAD_SIZE);
}

uint64_t ring_chunks_find(const struct ring_chunks *ring, uint64_t position, uint64_t end)
{
    uint8_t bytes[SEARCH_STEP + CHUNK_HEAD_SIZE];
    struct chunk_head head;

    while (position < end) {
        size_t size = read_at(ring, position, bytes, sizeof bytes);

        for (size_t at = 0; at < SEARCH_STEP && at + CHUNK_HEAD_SIZE <= size; at++)
            if (bytes[at] == (uint8_t)CHUNK_MAGIC[0] &&
                is_head(ring, bytes + at, position + at, &head))
                return MIN(position + at, end);
        if (size == sizeof bytes)
            position += SEARCH_STEP;
        else /* the file is cut short */
            position = position < ring->state.lap ? ring->state.lap : end;
    }
    return end;
}
