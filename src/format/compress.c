/* Calls libzstd. */
#include "config.h"

#include "format/compress.h"

#ifdef HAVE_ZSTD

#define ZSTD_STATIC_LINKING_ONLY /* for two calls that pass no structs */
#include <zstd.h>

#define LEVEL 1

/* Defined, since gold makes a hidden weak name that is not into the program's first address. */
__attribute__((weak)) bool zstd_load(void)
{
    return true;
}

__attribute__((weak)) bool zstd_is_loaded(void)
{
    return true;
}

bool compress_is_available(void)
{
    return zstd_load();
}

bool compress_is_ready(void)
{
    return zstd_is_loaded();
}

size_t compress_workspace_size(void)
{
    return 8 + ZSTD_estimateCCtxSize(LEVEL);
}

size_t compress_body(void *workspace, void *to, size_t capacity, const void *from, size_t size)
{
    ZSTD_CCtx **context = workspace;

    if (!*context)
        *context = ZSTD_initStaticCCtx((char *)workspace + 8, ZSTD_estimateCCtxSize(LEVEL));
    if (!*context)
        return 0;
    size = ZSTD_compressCCtx(*context, to, capacity, from, size, LEVEL);
    return ZSTD_isError(size) ? 0 : size;
}

bool decompress_body(void **state, void *to, size_t size, const void *from, size_t packed_size)
{
    if (!*state)
        *state = ZSTD_createDCtx();
    return *state && ZSTD_decompressDCtx(*state, to, size, from, packed_size) == size;
}

void decompress_free(void *state)
{
    if (state)
        ZSTD_freeDCtx(state);
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"

bool compress_is_available(void)
{
    return false;
}

bool compress_is_ready(void)
{
    return false;
}

size_t compress_workspace_size(void)
{
    return 0;
}

size_t compress_body(void *workspace, void *to, size_t capacity, const void *from, size_t size)
{
    return 0;
}

bool decompress_body(void **state, void *to, size_t size, const void *from, size_t packed_size)
{
    return false;
}

void decompress_free(void *state)
{
}

#endif
