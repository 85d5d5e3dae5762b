/* Keeps those of one process's events that still matter: a trace that starts later needs them.
 *
 * They are the allocations of live blocks, mappings and regions with their `heap_name` events, the
 * begins of open spans, each counter's last value, the last pause, OpenMP's teams and held locks,
 * who has the objects that threads wait for, and MPI's state. All are listed as they came, except
 * that a block is always an allocation, even if a reallocation made it, and that a range which has
 * lost a part is listed as what is left.
 *
 * It calls neither malloc nor stdio, and takes no lock. Only one thread at a time may use a carry,
 * but carry_take_own needs only the event's carry_thread to itself. */
#ifndef CARRY_CARRY_H
#define CARRY_CARRY_H

#include "format/record.h"
#include "format/role.h"

struct carry;

struct carry_thread {
    uint32_t number, tid;
    uint64_t handle;
    void *own; /* the caller's; null at first */
};

/* As a chunk stores it. One of a type that is neither named nor a heap's is ignored. */
struct carry_event {
    int64_t time;
    uint64_t number; /* rises within its thread; carry_take and carry_take_own set it */
    struct carry_thread *thread;
    uint32_t code;
    uint8_t type;       /* a record_type, without flags */
    uint8_t word_count; /* at most RECORD_MAX_WORDS */
    const uint64_t *words;
    const uint8_t *tail; /* the strings of a RECORD_NAMED_TEXT */
    size_t tail_size;
};

struct carry_definition {
    unsigned kind; /* a litl_kind_t, or DEFINES_HEAP */
    enum role role;
    unsigned tracer, operation;
    const char *name; /* spans pair by its text; or, if it is null, by `pair` */
    uint32_t pair;
    const litl_field_t *fields;
    size_t field_count;
};

struct carry_span {
    struct carry_event begin;
    struct carry_span *below, *above; /* its thread's open spans that began before and after it */
};

struct carry_block {
    uint64_t address, size, usable;
    int64_t time;
    uint32_t heap, thread, stack; /* a definition, a thread's number and a frame */
    uint32_t type, flags;
    uint32_t own; /* the observer's: it may set it when a block comes that is no brief */
};

enum carry_change {
    CARRY_CAME,
    CARRY_FREED,
    CARRY_MISSED, /* its address was handed out again, with no free in between */
    CARRY_STRAY,  /* a free matched no block; only `address` and `heap` are set */
    CARRY_SPLIT,  /* a mapping goes, and one or two CARRY_PIECE follow with what is left of it */
    CARRY_PIECE,
    CARRY_DROPPED, /* at the limit; there is no event */
};

/* Any function may be null. */
struct carry_observer {
    void *context;
    /* These are called in the order of time. The first comes before the changes that the event
     * makes, for counters, pauses, resumptions, and heap events other than plain briefs. */
    void (*shared_event)(void *context, const struct carry_event *event);
    void (*block)(void *context, struct carry_block *block, enum carry_change change,
                  const struct carry_event *event);
    void (*thread_end)(void *context, struct carry_thread *thread); /* its spans are still open */
};

struct carry_options {
    void *context;
    void *(*allocate)(void *context, size_t size); /* zeroed; null when out of memory */
    void (*release)(void *context, void *memory, size_t size);
    /* False if the code has no definition. The texts need last only until the next call. */
    bool (*describe)(void *context, uint32_t code, struct carry_definition *definition);

    /* In bytes, or SIZE_MAX. Blocks take about this, at CARRY_BLOCK_BYTES each; each thread's spans
     * a sixteenth more, and all other events a quarter. */
    size_t limit;
    const struct carry_observer *observer; /* may be null */
};

#define CARRY_BLOCK_BYTES 48

/* What it has dropped, at its limit or for lack of memory. */
struct carry_losses {
    uint64_t blocks, bytes, largest; /* the smallest blocks go first */
    uint64_t spans;                  /* the outermost and the innermost stay */
    uint64_t events;                 /* of other kinds */
};

/* Null when out of memory. */
struct carry *carry_new(const struct carry_options *options);
void carry_free(struct carry *carry);

/* How to pair the allocations and frees of an address that do not alternate; see
 * analysis/heap/reorder.h. Both are false at first. */
void carry_set_order(struct carry *carry, bool has_threads, bool distrusts_clock);

/* Finds or adds one. Null when out of memory. */
struct carry_thread *carry_thread(struct carry *carry, uint32_t number, uint32_t tid,
                                  uint64_t handle);

/* It will have no more events, and is forgotten once nothing that is carried names it. */
void carry_end_thread(struct carry *carry, struct carry_thread *thread);

/* What events of this code and type can change. With neither bit, they may be skipped. */
enum carry_scope { CARRY_OWN = 1, CARRY_SHARED = 2 };
unsigned carry_scope(struct carry_thread *thread, uint32_t code, unsigned type);

/* Takes each thread's events in their order, and those with CARRY_SHARED in the order of time
 * across threads. Events that were listed are taken back in the same way. */
void carry_take(struct carry *carry, struct carry_event *event);

/* The same in two steps. If the first gives true, the second is due. `begin` is that of an end's
 * span, or null; it lasts until the thread's next carry_take_own. */
bool carry_take_own(struct carry_event *event, const struct carry_event **begin);
void carry_take_shared(struct carry *carry, const struct carry_event *event,
                       const struct carry_event *begin);

/* A quicker form of a free, or of an allocation with no type and no flags, on any heap but `mmap`.
 */
struct carry_brief {
    int64_t time;
    uint64_t address; /* not 0 */
    uint32_t size;    /* carry_brief_sizes, or CARRY_BRIEF_FREE */
    uint32_t stack, heap, thread;
};

#define CARRY_BRIEF_LIMIT (1u << 20)
#define CARRY_BRIEF_SLACK 2047
#define CARRY_BRIEF_FREE UINT32_MAX

static inline bool carry_brief_fits(uint64_t size, uint64_t usable)
{
    return size < CARRY_BRIEF_LIMIT && usable - size < CARRY_BRIEF_SLACK;
}

/* Both in 31 bits. With the usual usable size, that is just the size. */
static inline uint32_t carry_brief_sizes(uint64_t size, uint64_t usable)
{
    return (uint32_t)(usable == heap_usual_size(size)
                          ? size
                          : size + (usable - size + 1) * CARRY_BRIEF_LIMIT);
}

static inline uint64_t carry_brief_size(uint32_t sizes)
{
    return sizes % CARRY_BRIEF_LIMIT;
}

static inline uint64_t carry_brief_usable(uint32_t sizes)
{
    return sizes < CARRY_BRIEF_LIMIT ? heap_usual_size(sizes)
                                     : carry_brief_size(sizes) + sizes / CARRY_BRIEF_LIMIT - 1;
}

void carry_take_briefs(struct carry *carry, const struct carry_brief *briefs, size_t count);

size_t carry_block_count(const struct carry *carry);

/* Drops the smallest blocks until at most this many are left. */
void carry_drop_blocks(struct carry *carry, size_t most);

struct carry_losses carry_losses(const struct carry *carry);

/* Adds events that the caller could not give it. */
void carry_count_lost(struct carry *carry, uint64_t events);

/* Gives the events thread by thread, by their numbers, and each thread's in the order of time.
 * Returns 0, -ENOMEM, or the first result of `take` that is not 0. */
int carry_list(struct carry *carry, int (*take)(void *context, const struct carry_event *event),
               void *context);

/* The same as wrapped chunks, in one stream for each thread. */
struct carry_packing {
    void *context;
    int (*put)(void *context, uint8_t *chunk); /* it may change the chunk */
    uint32_t next_stream;                      /* counts up */
    void *compressor;                          /* a workspace of format/compress.h, or null */
};

int carry_pack(struct carry *carry, struct carry_packing *packing);

/* Null if it has no open span. */
struct carry_span *carry_innermost(struct carry_thread *thread);

/* Room for carry_put_record. */
static inline size_t carry_record_size(const struct carry_event *event)
{
    return RECORD_HEAD + (event->type == RECORD_NAMED_TEXT) + (size_t)8 * event->word_count +
           event->tail_size;
}

/* Writes a named or a heap's event as the record that pack_records takes, and gives its end. */
uint8_t *carry_put_record(uint8_t *record, const struct carry_event *event);

#endif
