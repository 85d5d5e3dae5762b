/* The fuzz target for litl-ng's format.
 *
 * An input is a byte whose lowest bit asks for checksums to be repaired, then a trace, and then
 * perhaps its side file, which is known by its magic number. */
#include "config.h"

#include <limits.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "format/crc32c.h"
#include "format/side.h"
#include "fuzz/exercise.h"

static void repair_blocks(uint8_t *wrapped, uint64_t size, size_t room)
{
    if (size > room)
        return;
    for (size_t at = 0, sum = size; at < size && sum + 4 <= room; at += LEGACY_BLOCK_SIZE, sum += 4)
        store32(wrapped + sum, crc32c(0, wrapped + at, MIN(size - at, LEGACY_BLOCK_SIZE)));
}

static void repair(uint8_t *bytes, size_t size)
{
    struct header header = {0};

    for (size_t at = 0, base = 0; at + CHUNK_HEAD_SIZE <= size;) {
        uint8_t *here = bytes + at;
        size_t left = size - at;

        if (left >= HEADER_SIZE && header_decode(here, &header) != HEADER_FOREIGN) {
            header_encode(here, &header);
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
