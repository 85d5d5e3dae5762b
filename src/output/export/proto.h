/* Writes protocol buffers. Each call returns the end of what it wrote. */
#ifndef OUTPUT_EXPORT_PROTO_H
#define OUTPUT_EXPORT_PROTO_H

#include "base/bytes.h"

/* The most that a field takes beyond its own bytes. */
#define PROTO_FIELD_BOUND ((size_t)20)

enum proto_wire { PROTO_VARINT = 0, PROTO_FIXED64 = 1, PROTO_BYTES = 2 };

ALWAYS_INLINE uint8_t *proto_varint(uint8_t *to, uint64_t value)
{
    if (value < 0x80) {
        *to = (uint8_t)value;
        return to + 1;
    }
    /* Up to eight bytes at once, so that a length that varies costs no branch. */
    uint64_t word = (value & 0xfffffff) | (value << 4 & 0x0fffffff00000000u);
    word = (word & 0x00003fff00003fffu) | (word << 2 & 0x3fff00003fff0000u);
    word = (word & 0x007f007f007f007fu) | (word << 1 & 0x7f007f007f007f00u);
    if (unlikely(value >> 56)) {
        store64(to, word | 0x8080808080808080u);
        to[8] = (uint8_t)(value >> 56);
        to[9] = 1;
        return to + 9 + (value >> 63);
    }
    unsigned more = varint_size(value) - 1;
    store64(to, word | (0x8080808080808080u & (((uint64_t)1 << 8 * (more & 7)) - 1)));
    return to + more + 1;
}

ALWAYS_INLINE uint8_t *proto_number(uint8_t *to, unsigned field, uint64_t value)
{
    return proto_varint(proto_varint(to, field << 3 | PROTO_VARINT), value);
}

ALWAYS_INLINE uint8_t *proto_fixed(uint8_t *to, unsigned field, uint64_t value)
{
    to = proto_varint(to, field << 3 | PROTO_FIXED64);
    store64(to, value);
    return to + 8;
}

ALWAYS_INLINE uint8_t *proto_double(uint8_t *to, unsigned field, double value)
{
    return proto_fixed(to, field, load_host64(&value));
}

/* Starts a message or a string. Pass what it returns to proto_close, with the contents' end. */
ALWAYS_INLINE uint8_t *proto_open(uint8_t *to, unsigned field)
{
    return proto_varint(to, field << 3 | PROTO_BYTES) + 1;
}

ALWAYS_INLINE uint8_t *proto_close(uint8_t *start, uint8_t *end)
{
    size_t size = (size_t)(end - start);
    uint8_t length[PROTO_FIELD_BOUND];

    if (likely(size < 0x80)) {
        start[-1] = (uint8_t)size;
        return end;
    }
    size_t more = (size_t)(proto_varint(length, size) - length) - 1;
    memmove(start + more, start, size);
    memcpy(start - 1, length, more + 1);
    return end + more;
}

#endif
