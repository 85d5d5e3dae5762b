/* One traced call, from its wrapper's entry to its exit, and the events that it records. */
#ifndef PRELOAD_MPI_SPAN_H
#define PRELOAD_MPI_SPAN_H

#include "preload/mpi/call_table.h"
#include "preload/mpi/callers.h"
#include "preload/mpi/skipped.h"

#pragma GCC visibility push(hidden)

enum call_form { BLOCKING, IMMEDIATE, PERSISTENT };

struct call_type {
    char name[34];
    uint8_t operation, form;
};
extern const struct call_type call_types[CALL_COUNT];

/* The instant events are numbered after the calls, and a start by its operation. */
enum {
    EVENT_COMPLETE = CALL_COUNT,
    EVENT_CANCELLED,
    EVENT_COMM,
    EVENT_SKIPPED,
    EVENT_START,
    EVENT_COUNT = EVENT_START + MPI_OP_LIMIT
};

struct call_type event_call_type(unsigned event);

/* An event's fields. Add them in the order of enum mpi_field. */
struct fields {
    uint32_t set; /* a bit for each */
    unsigned count;
    uint64_t words[8]; /* with room for the site */
};

ALWAYS_INLINE void fields_start(struct fields *fields)
{
    fields->set = fields->count = 0;
}

#define FIELDS(name)    \
    struct fields name; \
    fields_start(&(name))

ALWAYS_INLINE void fields_add(struct fields *fields, enum mpi_field field, int64_t value)
{
    fields->set |= 1u << field;
    fields->words[fields->count++] = (uint64_t)value;
}

/* For sizes, offsets and tags, which are negative if not known. */
ALWAYS_INLINE void fields_add_known(struct fields *fields, enum mpi_field field, int64_t value)
{
    if (value >= 0)
        fields_add(fields, field, value);
}

/* Each kind and set of fields has a definition, kept as its key and, in the low half, its id. */
#define DEFINITION_SLOTS 32
extern _Atomic uint64_t definitions[EVENT_COUNT][DEFINITION_SLOTS];

ALWAYS_INLINE uint32_t definition_key(litl_kind_t kind, uint32_t set)
{
    return set << 2 | kind;
}

ALWAYS_INLINE unsigned definition_slot(uint32_t key)
{
    return key * 0x9e3779b1u >> 27;
}

/* 0, with the event counted as lost, if it cannot be defined. */
__attribute__((cold)) litl_id_t definition_find(unsigned event, uint32_t key);

ALWAYS_INLINE litl_id_t definition_id(unsigned event, litl_kind_t kind, uint32_t set)
{
    uint32_t key = definition_key(kind, set);
    uint64_t kept =
        atomic_load_explicit(&definitions[event][definition_slot(key)], memory_order_relaxed);

    if (unlikely(kept >> 32 != key))
        return definition_find(event, key);
    if (!(litl_id_t)kept) /* spares the caller its test */
        __builtin_unreachable();
    return (litl_id_t)kept;
}

/* A signal can pause recording inside any call. The first only gives false then; the second also
 * passes the event to skipped_take. Unless `record` is null, they set it to the record or to null.
 */
bool put_unless_paused(unsigned event, litl_kind_t kind, uint32_t set, const uint64_t *words,
                       size_t count, uint8_t **record);
__typeof__(put_unless_paused) put_or_skip;

/* For a set of fields that the compiler knows. `stamp` may be null, and `slowly` is one of the two
 * above. */
ALWAYS_INLINE bool put_set(struct stamp *stamp, unsigned event, litl_kind_t kind, uint32_t set,
                           const uint64_t *words, size_t count, __typeof__(put_or_skip) *slowly)
{
    litl_id_t id = definition_id(event, kind, set);

    if (unlikely(!id) || likely(put_words_inline(stamp, litl_key_(litl_gate_now_()), id,
                                                 RECORD_NAMED, words, count)))
        return true;
    uint64_t copy[RECORD_MAX_WORDS]; /* so that `words` can stay in registers */
    put_each_word((uint8_t *)copy, words, count);
    return slowly(event, kind, set, count ? copy : NULL, count, NULL);
}

ALWAYS_INLINE void put_inline(struct stamp *stamp, unsigned event, litl_kind_t kind,
                              const struct fields *fields)
{
    put_set(stamp, event, kind, fields->set, fields->words, fields->count, put_or_skip);
}

void put_event(struct stamp *stamp, unsigned event, litl_kind_t kind, const struct fields *fields);

/* The last field is the text. */
void put_with_text(unsigned event, litl_kind_t kind, const struct fields *fields,
                   enum mpi_field field, const char *text, uint32_t site);

/* Reasons for a wrapper to leave its quickest path. */
enum attention {
    ATTEND_NO_WORLD = 1, /* before MPI_Init or after MPI_Finalize */
    ATTEND_PAUSED = 2,
    ATTEND_STOPPED = 4,
    ATTEND_TOOL = 8,     /* another tool's PMPI calls are hooked */
    ATTEND_SKIPPED = 16, /* skipped_flush has work */
    ATTEND_ATTACHED = 32 /* attached_meet_call has */
};
extern atomic_uint attention;

extern __thread struct thread_state {
    bool is_from_pmpi; /* the wrapper is being entered through a PMPI name */
    bool is_in_tool;   /* between our wrapper and another tool's call of MPI */
    uint8_t poll_spans;
    uint8_t *poll_end; /* see polls.c */
    uint64_t poll_time;
} thread_state LITL_TLS_MODEL_;

enum span_flag {
    SPAN_SEEN = 1,     /* the call is the program's, and has yet to end */
    SPAN_RECORDED = 2, /* otherwise only the tables follow it */
    SPAN_IN_TOOL = 4
};

struct mpi_span {
    struct caller caller;
    uint16_t call;
    uint8_t flags;
    struct request *request; /* that it is about to start or free */

    /* From `before` to `after`, for those calls that need them. */
    struct object *object;
    int peer, tag;
    uint8_t *poll_record;
    int64_t poll_start;
    bool poll_is_in_ticks;
};

/* Gives the function to call on. */
void *span_attend(struct mpi_span *span);
void span_clean_up(struct mpi_span *span);

ALWAYS_INLINE void *span_enter(struct mpi_span *span, enum call call, struct caller caller)
{
    span->caller = caller;
    span->call = call;
    span->request = NULL;
    if (unlikely(atomic_load_explicit(&attention, memory_order_relaxed) ||
                 thread_state.is_from_pmpi || !events_are_wanted()))
        return span_attend(span);
    span->flags = SPAN_SEEN | SPAN_RECORDED;
    return __atomic_load_n(&mpi_hooks[call].next, __ATOMIC_RELAXED);
}

/* The wrapper's cleanup function, which an exception reaches too. */
ALWAYS_INLINE void span_leave(struct mpi_span *span)
{
    if (unlikely(span->flags & (SPAN_SEEN | SPAN_IN_TOOL)))
        span_clean_up(span);
}

ALWAYS_INLINE bool span_is_recorded(const struct mpi_span *span)
{
    return likely(span->flags & SPAN_RECORDED);
}

ALWAYS_INLINE enum mpi_operation span_operation(const struct mpi_span *span)
{
    return call_types[span->call].operation;
}

ALWAYS_INLINE uint32_t span_site(const struct mpi_span *span)
{
    return caller_site(&span->caller, span->call);
}

/* Records the begin. For a call that makes a request, it first adds one to the span and to the
 * fields; `comm` is then theirs, or null. */
void span_begin(struct mpi_span *span, struct fields *fields, struct object *comm);

/* Ends it with no event. */
ALWAYS_INLINE void span_skip(struct mpi_span *span)
{
    span->flags &= (uint8_t)~SPAN_SEEN;
}

/* Records the end, adding `error` to the fields if the call has failed. */
void span_end_with(struct mpi_span *span, struct stamp *stamp, int result, struct fields *fields);
void span_end(struct mpi_span *span, int result);

int error_class(int result);

#pragma GCC visibility pop

#endif
