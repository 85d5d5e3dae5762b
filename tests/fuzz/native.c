/* The fuzz target for litl-ng's format.
 *
 * An input is a byte whose lowest bit asks for checksums to be repaired, then a trace, and then
 * perhaps its side file, which is known by its magic number. */
#include "config.h"

#include <limits.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "format/crc32c.h"
#include "format/ring.h"
#include "format/side.h"
#include "fuzz/exercise.h"

static void repair_blocks(uint8_t *wrapped, uint64_t size, size_t room)
{
    if (size > room)
        return;
    for (size_t at = 0, sum = size; at < size && sum + 4 <= room; at += LEGACY_BLOCK_SIZE, sum += 4)
        store32(wrapped + sum, crc32c(0, wrapped + at, MIN(size - at, LEGACY_BLOCK_SIZE)));
}

/* Moves bytes between a ring's positions and `chunk`. False if they are not all in the file. */
static bool move_ring_bytes(uint8_t *ring, size_t ring_size, const struct ring_state *state,
                            uint64_t position, uint8_t *chunk, size_t size, bool is_to_ring)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = size - done;
        uint64_t offset = ring_locate(state, position + done, &part);

        if (offset > ring_size || part > ring_size - offset)
            return false;
        memcpy(is_to_ring ? ring + offset : chunk + done, is_to_ring ? chunk + done : ring + offset,
               part);
    }
    return true;
}

static void repair_ring(uint8_t *ring, size_t size)
{
    static uint8_t chunk[1 << 18];
    struct ring_state state;

    store32(ring + HEADER_SIZE + RING_STATE_SIZE - 4,
            crc32c(0, ring + HEADER_SIZE, RING_STATE_SIZE - 4));
    if (!ring_state_decode(ring + HEADER_SIZE, &state))
        return;
    for (uint64_t position = RING_START;
         move_ring_bytes(ring, size, &state, position, chunk, CHUNK_HEAD_SIZE, false) &&
         !memcmp(chunk, CHUNK_MAGIC, 4) && load32(chunk + 8) <= sizeof chunk - CHUNK_HEAD_SIZE &&
         move_ring_bytes(ring, size, &state, position, chunk, chunk_total_size(chunk), false);) {
        chunk_wrap(chunk, load16(chunk + 4), load32(chunk + 8));
        chunk_place(chunk, load32(ring + 16), position);
        move_ring_bytes(ring, size, &state, position, chunk, CHUNK_HEAD_SIZE, true);
        position += chunk_total_size(chunk);
        position = position == state.base ? state.oldest : position;
    }
}

static void repair(uint8_t *bytes, size_t size)
{
    struct header header = {0};

    for (size_t at = 0, base = 0; at + CHUNK_HEAD_SIZE <= size;) {
        uint8_t *here = bytes + at;
        size_t left = size - at;

        if (left >= HEADER_SIZE && header_decode(here, &header) != HEADER_FOREIGN) {
            header_encode(here, &header);
            if (header.kind == HEADER_RING && !at && size >= RING_START) {
                repair_ring(bytes, size);
                return;
            }
            if (header.kind == HEADER_LEGACY)
                repair_blocks(here + HEADER_SIZE, header.index, left - HEADER_SIZE);
            base = at;
            at += HEADER_SIZE;
        } else if (!memcmp(here, CHUNK_MAGIC, 4) && size >= HEADER_SIZE) {
            size_t payload = load32(here + 8);
            bool fits = payload <= left - CHUNK_HEAD_SIZE;

            if (fits)
                chunk_wrap(here, load16(here + 4), payload);
            chunk_place(here, load32(bytes + base + 16), at - base);
            at += CHUNK_HEAD_SIZE + (fits ? payload : 0);
        } else {
            at++;
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *bytes = size ? malloc(size) : NULL;
    char path[PATH_MAX];

    if (!bytes)
        return 0;
    memcpy(bytes, data + 1, --size);
    const uint8_t *side = memmem(bytes, size, SIDE_MAGIC, FORMAT_MAGIC_SIZE);
    size_t trace_size = side ? (size_t)(side - bytes) : size;
    if (data[0] & 1)
        repair(bytes, trace_size);

    exercise_prepare();
    exercise_put_file("trace", bytes, trace_size);
    if (side && trace_size >= HEADER_SIZE &&
        side_path(path, sizeof path, NULL, "trace", bytes + 16))
        exercise_put_file(path, side, size - trace_size);
    free(bytes);
    exercise("trace");
    return 0;
}
