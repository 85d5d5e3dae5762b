/* Little-endian loads and stores at any alignment, and the format's variable-length integers. */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define likely(test) __builtin_expect(!!(test), 1)
#define unlikely(test) __builtin_expect(!!(test), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b))) /* for qsort, to put the smaller first */

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

#define BYTES_ACCESSORS(bits)                                              \
    static inline uint##bits##_t load_host##bits(const void *from)         \
    {                                                                      \
        uint##bits##_t value;                                              \
        memcpy(&value, from, sizeof value);                                \
        return value;                                                      \
    }                                                                      \
    static inline uint##bits##_t load##bits(const void *from)              \
    {                                                                      \
        uint##bits##_t value = load_host##bits(from);                      \
        return HOST_IS_BIG_ENDIAN ? __builtin_bswap##bits(value) : value;  \
    }                                                                      \
    static inline void store##bits(void *to, uint##bits##_t value)         \
    {                                                                      \
        value = HOST_IS_BIG_ENDIAN ? __builtin_bswap##bits(value) : value; \
        memcpy(to, &value, sizeof value);                                  \
    }
BYTES_ACCESSORS(16)
BYTES_ACCESSORS(32)
BYTES_ACCESSORS(64)

/* `unit` is a power of two. */
static inline size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) & ~(unit - 1);
}

static inline uint64_t low_bytes_mask(unsigned count)
{
    return count >= 8 ? UINT64_MAX : ((uint64_t)1 << 8 * count) - 1;
}

/* Maps 0, -1, 1, -2... to 0, 1, 2, 3... */
static inline uint64_t zigzag(uint64_t value)
{
    return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ (0 - (value & 1));
}

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
    const uint8_t *bytes = data;

    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3u;
    return hash ^ hash >> 29;
}

static inline uint64_t hash_string(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text));
}

/* A varint's first byte gives its length, so neither direction needs a loop. Both may touch
 * VARINT_MAX bytes whatever the value, and their buffers need that much slack. */
#define VARINT_MAX 9

static inline unsigned varint_size(uint64_t value)
{
    unsigned top_bit = 63 - (unsigned)__builtin_clzll(value | 1);

    return top_bit >= 56 ? 9 : (top_bit * 37 >> 8) + 1;
}

ALWAYS_INLINE uint8_t *varint_put(uint8_t *to, uint64_t value)
{
    if (unlikely(value >> 56)) {
        to[0] = 0;
        store64(to + 1, value);
        return to + 9;
    }
    unsigned extra = (63 - (unsigned)__builtin_clzll(value | 1)) * 37 >> 8; /* top bit / 7 */
    store64(to, (value << 1 | 1) << extra);
    return to + extra + 1;
}

ALWAYS_INLINE const uint8_t *varint_get(const uint8_t *from, uint64_t *value)
{
    uint64_t word = load64(from);

    if (unlikely(!(word & 0xff))) {
        *value = load64(from + 1);
        return from + 9;
    }
    unsigned size = (unsigned)__builtin_ctzll(word) + 1;
    *value = word << (64 - 8 * size) >> (64 - 7 * size);
    return from + size;
}

#endif
