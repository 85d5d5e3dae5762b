/* Decompresses the sections of ELF files inside a traced program, without calling its allocator. */
#ifndef PRELOAD_UNWIND_DECOMPRESS_H
#define PRELOAD_UNWIND_DECOMPRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* False unless they give exactly `size` bytes. All here are false in a build without the library.
 */
bool decompress_zlib(uint8_t *to, size_t size, const uint8_t *from, size_t packed_size);
bool decompress_zstd(uint8_t *to, size_t size, const uint8_t *from, size_t packed_size);

/* Tests the checksum of .gnu_debuglink. */
bool has_crc32(const uint8_t *bytes, size_t size, uint32_t sum);

#pragma GCC visibility pop

#endif
