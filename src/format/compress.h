/* zstd for the bodies of chunks, when the build has it. */
#ifndef FORMAT_COMPRESS_H
#define FORMAT_COMPRESS_H

#include <stdbool.h>
#include <stddef.h>

/* The first may load libzstd, so it is not for signal handlers. One of them must have given true
 * before any other call. */
bool compress_is_available(void);
bool compress_is_ready(void);

/* The shared library has its own of these. Everything else is linked to libzstd. */
__attribute__((visibility("hidden"))) bool zstd_load(void), zstd_is_loaded(void);

/* Compression works in the caller's memory, so that it never calls malloc. */
size_t compress_workspace_size(void);

/* `workspace` is 8-aligned, and starts with a null pointer when first used. Returns the
 * compressed size, or 0 if the data does not fit in `capacity`. */
size_t compress_body(void *workspace, void *to, size_t capacity, const void *from, size_t size);

/* `*state` starts as null. False unless exactly `size` bytes come out. */
bool decompress_body(void **state, void *to, size_t size, const void *from, size_t packed_size);
void decompress_free(void *state);

#endif
