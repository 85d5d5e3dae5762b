/* Decompresses the sections of ELF files inside a traced program, without calling its allocator. */
#ifndef ALLOC_DECOMPRESS_H
#define ALLOC_DECOMPRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* False unless they give exactly `size` bytes. The second always is in a build without libzstd. */
bool decompress_zlib(uint8_t *to, size_t size, const uint8_t *from, size_t packed_size);
bool decompress_zstd(uint8_t *to, size_t size, const uint8_t *from, size_t packed_size);

/* The checksum of zlib and of .gnu_debuglink. */
uint32_t crc32_of(const uint8_t *bytes, size_t size);

#pragma GCC visibility pop

#endif
