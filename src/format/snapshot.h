/* The chunks of a heap snapshot. doc/format.md gives their bytes. */
#ifndef FORMAT_SNAPSHOT_H
#define FORMAT_SNAPSHOT_H

#include "format/meta.h"

/* The named events that go with snapshots. */
/* The number comes first, and a thread's id opens its items. */
enum snapshot_tag {
    SNAPSHOT_NUMBER = 1,
    SNAPSHOT_CAUSE = 2,
    SNAPSHOT_PAUSE = 3,
    SNAPSHOT_WORD_SIZE = 4,
    SNAPSHOT_POINTER_CHUNKS = 5,
    SNAPSHOT_FLAGS = 6,
    SNAPSHOT_ALLOCATOR = 7, /* an address in its module */
    SNAPSHOT_LOADER = 8,
    SNAPSHOT_TLS_BELOW = 9, /* how far a thread's storage reaches from its handle */
    SNAPSHOT_TLS_ABOVE = 10,
    SNAPSHOT_MAIN_STACK = 11, /* an address in it */
    SNAPSHOT_AREA = 12,       /* a writable mapping: its start and size */
    SNAPSHOT_TID = 13,
    SNAPSHOT_HANDLE = 14,
    SNAPSHOT_STACK_POINTER = 15,
    SNAPSHOT_REGISTER = 16,
    SNAPSHOT_NOT_STOPPED = 17,
    SNAPSHOT_STACK_BASE = 18, /* its lowest address; not known for the first thread */
    SNAPSHOT_TLS_BLOCK = 19,  /* the storage of a library that was loaded later */
    SNAPSHOT_UNJOINED = 20    /* the handle of a thread that may have ended; stands alone */
};

enum snapshot_cause {
    CAUSE_CALL = 1,
    CAUSE_SIGNAL = 2,
    CAUSE_EXIT = 4,
    CAUSE_PEAK = 8,   /* the heap is about to fall from a new high */
    CAUSE_GROWTH = 16 /* it has risen well past the last high, and its newest block is empty */
};

/* In the setting of causes, the bits from here on are the step between peaks, in percent. */
#define PEAK_PERCENT_SHIFT 8
#define PEAK_PERCENT_USUAL 10

enum snapshot_flag {
    SNAPSHOT_UNCLEARED = 1,     /* some blocks were allocated before clearing began */
    SNAPSHOT_AMID_REALLOC = 2,  /* a realloc or mremap did not end in time */
    SNAPSHOT_OWN_ALLOCATOR = 4, /* the allocator is not the C library's */
    SNAPSHOT_CUT = 8            /* it has more threads or mappings than fit */
};

/* A pointers chunk has the snapshot's number and then words, each against the one before. */
struct word {
    uint64_t where, value;
};

#define WORD_BOUND ((size_t)2 * VARINT_MAX)

ALWAYS_INLINE uint8_t *word_put(uint8_t *to, struct word *last, struct word word)
{
    to = varint_put(varint_put(to, word.where - last->where), zigzag(word.value - last->value));
    *last = word;
    return to;
}

/* May read WORD_BOUND bytes. */
ALWAYS_INLINE const uint8_t *word_get(const uint8_t *from, struct word *word)
{
    uint64_t step, change;

    from = varint_get(varint_get(from, &step), &change);
    word->where += step;
    word->value += unzigzag(change);
    return from;
}

#endif
