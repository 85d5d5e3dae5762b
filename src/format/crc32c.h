/* The format's checksum: CRC-32C (Castagnoli). Safe in any thread and in signal handlers. */
#ifndef FORMAT_CRC32C_H
#define FORMAT_CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* Start with 0; pass a result back in to go on with more data. */
uint32_t crc32c(uint32_t crc, const void *data, size_t size);

#endif
