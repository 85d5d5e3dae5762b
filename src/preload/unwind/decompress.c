/* Calls the private copies of zlib and libzstd, with memory of our own. */
#include "config.h"

#include "preload/unwind/decompress.h"

#include "preload/runtime/runtime.h"

#ifdef HAVE_PRIVATE_ZLIB

#define ZLIB_CONST
#include <zlib.h>

#define ZLIB_ROOM ((size_t)128 << 10) /* inflating takes a window of 32 KiB, and about 7 more */

static void *take_room(void *context, unsigned count, unsigned size)
{
    struct range *room = context;
    size_t bytes = round_up((size_t)count * size, 64);

    if (bytes > room->size)
        return NULL;
    *room = (struct range){room->start + bytes, room->size - bytes};
    return (void *)(room->start - bytes);
}

static void keep_room(void *context, void *block)
{
    (void)context, (void)block;
}

bool decompress_zlib(uint8_t *to, size_t size, const uint8_t *from, size_t packed_size)
{
    void *pages = runtime_pages(ZLIB_ROOM);
    struct range room = {(uintptr_t)pages, ZLIB_ROOM};
    z_stream stream = {.next_in = from,
                       .avail_in = (unsigned)packed_size,
                       .next_out = to,
                       .avail_out = (unsigned)size,
                       .zalloc = take_room,
                       .zfree = keep_room,
                       .opaque = &room};
    bool is_whole = pages && inflateInit(&stream) == Z_OK &&
                    inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_out == size;

    runtime_free_pages(pages, ZLIB_ROOM);
    return is_whole;
}

bool has_crc32(const uint8_t *bytes, size_t size, uint32_t sum)
{
    return crc32_z(0, bytes, size) == sum;
}

#else

bool decompress_zlib(uint8_t *to, size_t size, const uint8_t *from, size_t packed_size)
{
    (void)to, (void)size, (void)from, (void)packed_size;
    return false;
}

bool has_crc32(const uint8_t *bytes, size_t size, uint32_t sum)
{
    (void)bytes, (void)size, (void)sum;
    return false;
}

#endif

#ifdef HAVE_PRIVATE_ZSTD
#define ZSTD_STATIC_LINKING_ONLY /* for two calls that pass no structs */
#include <zstd.h>
#endif

bool decompress_zstd(uint8_t *to, size_t size, const uint8_t *from, size_t packed_size)
{
#ifdef HAVE_PRIVATE_ZSTD
    size_t room = ZSTD_estimateDCtxSize();
    void *workspace = runtime_pages(room);
    ZSTD_DCtx *context = workspace ? ZSTD_initStaticDCtx(workspace, room) : NULL;
    bool is_whole = context && ZSTD_decompressDCtx(context, to, size, from, packed_size) == size;

    runtime_free_pages(workspace, room);
    return is_whole;
#else
    (void)to, (void)size, (void)from, (void)packed_size;
    return false;
#endif
}
