/* A record as it lies in a thread's buffer: a litl_t, with more types than LiTL had. */
#ifndef FORMAT_RECORD_H
#define FORMAT_RECORD_H

#include "base/bytes.h"
#include "litl_field.h"
#include "litl_types.h"

/* These numbers are also the event types of the file format. */
enum record_type {
    RECORD_REGULAR = LITL_TYPE_REGULAR,
    RECORD_RAW = LITL_TYPE_RAW,
    RECORD_PACKED = LITL_TYPE_PACKED,
    RECORD_NAMED = LITL_RECORD_NAMED_, /* code: a definition; one word per field */
    RECORD_NAMED_TEXT = 5, /* a byte that counts the words, the words, then their strings */
    RECORD_ALLOC = 6,      /* code, from here on: a heap */
    RECORD_REALLOC = 7,
    RECORD_FREE = 8,
    RECORD_REGION_ADD = 9,
    RECORD_REGION_REMOVE = 10,
    RECORD_FREE_ALL = 11,
    RECORD_SITE = 12, /* these two define stacks, in lanes of their own; the time is the id */
    RECORD_FRAME = 13,
    RECORD_LAST = RECORD_FRAME,
    RECORD_RECALLED = 0x40,   /* a flag, in files only: see recall.h */
    RECORD_UNCONFIRMED = 0x80 /* a flag */
};

/* The words of heap records. Trailing ones may be left out, and then read as 0; but a usable size
 * that is left out is the usual one. A reallocation has the old address first, and then these. */
enum heap_word {
    HEAP_ADDRESS,
    HEAP_SIZE,
    HEAP_STACK,
    HEAP_USABLE,
    HEAP_TYPE,
    HEAP_FLAGS,
    HEAP_OLD_SIZE,
    HEAP_WORDS
};

/* What glibc's allocator gives on 64-bit machines. */
static inline uint64_t heap_usual_size(uint64_t size)
{
    return size < 24 ? 24 : ((size + 7) & ~(uint64_t)15) + 8;
}

/* Where a stack's id or a frame's caller would be: there is none, or it was cut off. */
enum { STACK_NONE = 0, STACK_CUT = 1 };

/* A site with one of these in its first word is a piece of a Python frame's text, or its line. The
 * rest of that word is the site that it follows on from, or 0. See doc/format.md. */
#define SITE_IS_TEXT 0x80000000u
#define SITE_IS_LINE 0x40000000u
#define SITE_IS_PIECE (SITE_IS_TEXT | SITE_IS_LINE)
#define SITE_TEXT_MAX 4096 /* bytes of a file's name or a function's, with its zero */

/* A named event may have its stack in a word after its fields. */
#define RECORD_MAX_WORDS (LITL_MAX_FIELDS + 1)
#define RECORD_MAX_WORD_BYTES ((size_t)8 * RECORD_MAX_WORDS)

/* Where a litl_t has only 32 bits of time, the other 32 go in front of it. */
#define RECORD_LITL_T (8 - sizeof(litl_time_t))
#define RECORD_CODE 8
#define RECORD_TYPE 12
#define RECORD_SIZE 13
#define RECORD_REGULAR_HEAD ((size_t)14)
#define RECORD_HEAD ((size_t)LITL_RECORD_HEAD_)
_Static_assert(RECORD_LITL_T + LITL_BASE_SIZE == RECORD_SIZE, "a record holds a litl_t");

static inline uint64_t record_time(const uint8_t *record)
{
    return RECORD_LITL_T ? (uint64_t)load_host32(record) << 32 | load_host32(record + 4)
                         : load_host64(record);
}

static inline size_t record_head_size(unsigned type)
{
    return (type & ~RECORD_UNCONFIRMED) == RECORD_REGULAR ? RECORD_REGULAR_HEAD : RECORD_HEAD;
}

static inline size_t record_payload_size(const uint8_t *record)
{
    return record_head_size(record[RECORD_TYPE]) == RECORD_REGULAR_HEAD
               ? record[RECORD_SIZE] * sizeof(litl_param_t)
               : load_host32(record + RECORD_SIZE);
}

/* Returns where the payload goes. */
static inline uint8_t *record_put_head(uint8_t *record, uint64_t time, uint32_t code, unsigned type,
                                       size_t payload_size)
{
    litl_size_t size = (litl_size_t)payload_size;

    if (RECORD_LITL_T && !HOST_IS_BIG_ENDIAN)
        time = time << 32 | time >> 32;
    memcpy(record, &time, sizeof time);
    memcpy(record + RECORD_CODE, &code, sizeof code);
    record[RECORD_TYPE] = (uint8_t)type;
    if (type == RECORD_REGULAR)
        record[RECORD_SIZE] = (uint8_t)(payload_size / sizeof(litl_param_t));
    else
        memcpy(record + RECORD_SIZE, &size, sizeof size);
    return record + record_head_size(type);
}

/* A payload that its caller has yet to fill ends in these bytes, or as many as fit. */
#define RECORD_CANARY "\xb7\xd3\x9d\xc1\xeb\x8f\xa9\xd7"
#define RECORD_CANARY_SIZE ((size_t)8)

enum record_fill { RECORD_FILLED, RECORD_UNSURE, RECORD_UNFILLED };

/* Callers fill from the front, so the end tells. A value can match a byte or two by chance. */
static inline enum record_fill record_fill(const uint8_t *payload, size_t size)
{
    const char *canary_end = &RECORD_CANARY[RECORD_CANARY_SIZE];

    if (!size || payload[size - 1] != (uint8_t)canary_end[-1])
        return RECORD_FILLED;
    return size >= 4 && !memcmp(payload + size - 4, canary_end - 4, 4) ? RECORD_UNFILLED
                                                                       : RECORD_UNSURE;
}

static inline enum record_fill record_fill_of(const uint8_t *record)
{
    return record_fill(record + record_head_size(record[RECORD_TYPE]), record_payload_size(record));
}

#endif
