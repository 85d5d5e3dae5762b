/* Takes DWARF's numbers from a stretch of bytes, and never reads past its end. */
#ifndef PRELOAD_UNWIND_DWARF_CURSOR_H
#define PRELOAD_UNWIND_DWARF_CURSOR_H

#include <stdbool.h>

#include "base/bytes.h"

/* Past its end it gives zeros. Once it has failed, nothing that it gave is to be used. */
struct dwarf_cursor {
    const uint8_t *at, *end;
    bool has_failed;
};

/* The DW_EH_PE encodings of pointers: a form, and what it is relative to. */
enum {
    ENCODING_WORD = 0x00,
    ENCODING_LEB = 0x01,
    ENCODING_UDATA4 = 0x03,
    ENCODING_UDATA8 = 0x04,
    ENCODING_SIGNED = 0x08,
    ENCODING_FORM = 0x0f,
    ENCODING_PCREL = 0x10,
    ENCODING_DATAREL = 0x30,
    ENCODING_BASE = 0x70
};

static inline bool dwarf_skip(struct dwarf_cursor *cursor, uint64_t size)
{
    cursor->has_failed |= size > (size_t)(cursor->end - cursor->at);
    cursor->at = cursor->has_failed ? cursor->end : cursor->at + size;
    return !cursor->has_failed;
}

/* `size` is from 1 to 8. */
static inline uint64_t dwarf_fixed(struct dwarf_cursor *cursor, unsigned size, bool is_signed)
{
    uint64_t value = 0, sign = (uint64_t)is_signed << (8 * size - 1);

    if (!dwarf_skip(cursor, size))
        return 0;
    for (unsigned i = 0; i < size; i++)
        value = value << 8 | (cursor->at - size)[HOST_IS_BIG_ENDIAN ? i : size - 1 - i];
    return (value ^ sign) - sign;
}

static inline unsigned dwarf_byte(struct dwarf_cursor *cursor)
{
    if (likely(cursor->at != cursor->end))
        return *cursor->at++;
    cursor->has_failed = true;
    return 0;
}

static inline uint64_t dwarf_leb(struct dwarf_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0, byte;

    do {
        byte = dwarf_byte(cursor);
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* Takes a length, and gives a cursor over that many bytes. */
static inline struct dwarf_cursor dwarf_block(struct dwarf_cursor *cursor)
{
    uint64_t size = dwarf_leb(cursor, false);
    const uint8_t *start = cursor->at;
    bool is_whole = dwarf_skip(cursor, size);

    return (struct dwarf_cursor){start, cursor->at, !is_whole};
}

/* 0 for a form that has no fixed size. */
static inline unsigned dwarf_pointer_size(unsigned encoding)
{
    static const uint8_t sizes[8] = {sizeof(void *), 0, 2, 4, 8};

    return sizes[encoding & 7];
}

static inline uintptr_t dwarf_pointer(struct dwarf_cursor *cursor, unsigned encoding)
{
    uintptr_t base = (encoding & ENCODING_BASE) == ENCODING_PCREL ? (uintptr_t)cursor->at : 0;
    unsigned size = dwarf_pointer_size(encoding);
    bool is_signed = encoding & ENCODING_SIGNED;

    cursor->has_failed |= !size && (encoding & 7) != ENCODING_LEB;
    return base +
           (uintptr_t)(size ? dwarf_fixed(cursor, size, is_signed) : dwarf_leb(cursor, is_signed));
}

#endif
