/* Recording named events, spans, counters and allocations into the process's trace.
 *
 * Any thread and any signal handler may call everything here. Nothing changes errno. Strings are
 * copied. While no trace is being recorded, probes do nothing and the macros do not evaluate their
 * values. Define LITL_DISABLE to compile everything out; the program then needs no liblitl. */
#ifndef LITL_H
#define LITL_H

#include "litl_field.h"
#include "litl_probe.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Names an event or a heap for the life of the process. Probes given 0 count as lost. */
typedef uint32_t litl_id_t;

#ifndef LITL_DISABLE
#define LITL_CALL_(declaration, when_disabled) LITL_API declaration;
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define LITL_CALL_(declaration, when_disabled) \
    LITL_INLINE_ declaration                   \
    {                                          \
        when_disabled;                         \
    }
#endif

/* Starts recording to `path`; null means LITL_OUTPUT, else trace.PID.litl. Under litl_record it
 * joins that command's trace instead. Returns 0 or a negative errno value. */
LITL_CALL_(int litl_start(const char *path), return 0)

/* Writes out every thread's events and finishes the file. Returns 0, or a negative errno value if
 * the file could not be written whole. */
LITL_CALL_(int litl_stop(void), return 0)

/* Saves a closed copy of the trace so far, and recording goes on. `path` may have %p, %h and %r;
 * null means dump1.NAME, dump2.NAME and so on, beside the trace. Any thread or signal handler may
 * call it. Returns 0 or a negative errno value, -ENODATA if nothing is being recorded to a file. */
LITL_CALL_(int litl_dump(const char *path), return 0)

/* These act on all threads. */
LITL_CALL_(void litl_pause(void), return )
LITL_CALL_(void litl_resume(void), return )

/* Names the calling thread in every trace that it records to. The name is cut at 63 bytes. */
LITL_CALL_(void litl_name_thread(const char *name), return )

/* Defines an event whose name is known only at run time. `kind` is one of EVENT, BEGIN, END and
 * COUNTER; a counter has one numeric field, and field names differ. Equal definitions give equal
 * ids. Returns 0 for a definition that is not valid. */
LITL_CALL_(litl_id_t litl_define(litl_kind_t kind, const char *name, const litl_field_t *fields,
                                 size_t field_count),
           return 0)

/* Records a defined event, with one value for each of its fields. */
LITL_CALL_(void litl_emit(litl_id_t event, const litl_value_t *values), return )

/* Gives the heap of this name, for tracing a program's own pool or arena. */
LITL_CALL_(litl_id_t litl_heap_define(const char *name), return 0)

/* Call this after taking a block. `type` may be null; `flags` is 0 or LITL_POINTER_FREE. */
LITL_CALL_(void litl_heap_alloc(litl_id_t heap, const void *block, size_t size, const char *type,
                                unsigned flags),
           return )
LITL_CALL_(void litl_heap_realloc(litl_id_t heap, const void *old_block, const void *block,
                                  size_t size, const char *type, unsigned flags),
           return )

/* Call these before giving memory back: afterwards another thread may already own it. */
LITL_CALL_(void litl_heap_free(litl_id_t heap, const void *block), return )
LITL_CALL_(void litl_heap_free_all(litl_id_t heap), return )

/* The memory that a heap carves its blocks from. */
LITL_CALL_(void litl_heap_add_region(litl_id_t heap, const void *start, size_t size), return )
LITL_CALL_(void litl_heap_remove_region(litl_id_t heap, const void *start, size_t size), return )

/* Under litl_record, stops the other threads and records who points at which block. Returns the
 * snapshot's number, from 1, or a negative errno value: -ENODATA if allocations are not being
 * recorded. */
LITL_CALL_(int litl_snapshot(void), return 0)

/* Gives a live block of any heap a type, or LITL_POINTER_FREE, for snapshots. `type` may be null.
 * It lasts until the block is freed or reallocated. */
LITL_CALL_(void litl_heap_name(const void *block, const char *type, unsigned flags), return )

#ifdef LITL_DISABLE
#pragma GCC diagnostic pop
#endif

/* LITL_EVENT("send", LITL_INT("peer", rank), LITL_POINTER("buffer", data));
 * Each takes a name and up to 16 fields. Names are constants: string literals or __func__. */
#define LITL_EVENT(...) LITL_PROBE_(LITL_KIND_EVENT, __VA_ARGS__)
#define LITL_BEGIN(...) LITL_PROBE_(LITL_KIND_BEGIN, __VA_ARGS__)
#define LITL_END(...) LITL_PROBE_(LITL_KIND_END, __VA_ARGS__)

/* A span from here to the end of the enclosing block, however the block is left. */
#define LITL_SCOPE(...) LITL_SCOPE_(LITL_JOIN_(litl_scope_, __COUNTER__), __VA_ARGS__)

/* The value's type decides whether the counter holds signed or unsigned integers, or doubles. */
#define LITL_COUNTER(name, value)                       \
    LITL_PROBE_(                                        \
        LITL_KIND_COUNTER, name,                        \
        (LITL_IS_REAL_(value)       ? LITL_FIELD_DOUBLE \
         : LITL_IS_UNSIGNED_(value) ? LITL_FIELD_UINT   \
                                    : LITL_FIELD_INT,   \
         "value",                                       \
         LITL_IS_REAL_(value) ? litl_double_((double)(value)) : litl_int_((int64_t)(value))))

#define LITL_INT(name, value) (LITL_FIELD_INT, name, litl_int_((int64_t)(value)))
#define LITL_UINT(name, value) (LITL_FIELD_UINT, name, litl_uint_((uint64_t)(value)))
#define LITL_DOUBLE(name, value) (LITL_FIELD_DOUBLE, name, litl_double_((double)(value)))
#define LITL_POINTER(name, value) (LITL_FIELD_POINTER, name, litl_uint_((uintptr_t)(value)))
#define LITL_STRING(name, value) (LITL_FIELD_STRING, name, litl_string_(value))

/* The rest of this file serves the macros. */

/* Looks at a zero of the value's type: g++ finds no constant where there is a call. */
#define LITL_IS_REAL_(value) \
    (__builtin_classify_type((__typeof__((value) + 0))0) == __builtin_classify_type(0.0))
#define LITL_IS_UNSIGNED_(value) ((__typeof__(+(value)))-1 > 0)
#define LITL_VALUE_MAKER_(function, type, member) \
    LITL_INLINE_ litl_value_t function(type from) \
    {                                             \
        litl_value_t value;                       \
        value.u = 0;                              \
        value.member = from;                      \
        return value;                             \
    }
LITL_VALUE_MAKER_(litl_int_, int64_t, i)
LITL_VALUE_MAKER_(litl_uint_, uint64_t, u)
LITL_VALUE_MAKER_(litl_double_, double, d)
LITL_VALUE_MAKER_(litl_string_, const char *, s)

#define LITL_FIELD_OF_(field, variable) LITL_FIELD_PART_ field
#define LITL_FIELD_PART_(type, name, ...) {name, type},
#define LITL_EVALUATE_(field, variable) const litl_value_t variable = LITL_VALUE_PART_ field;
#define LITL_VALUE_PART_(type, name, ...) __VA_ARGS__
#define LITL_TEXT_OF_(field, variable) LITL_TEXT_PART_ field
#define LITL_TEXT_PART_(type, ...) | ((type) == LITL_FIELD_STRING)
#define LITL_LIST_(field, variable) LITL_VALUE_PART_ field,

/* A name that varies must not compile: the first one would stick. */
#if defined(__cplusplus) && __cplusplus >= 201103L
#define LITL_CONSTANT_ static constexpr
#else
#define LITL_CONSTANT_ static const
#endif

/* The first entry carries the event's name. */
#define LITL_SITE_(site, ...)                                                            \
    LITL_CONSTANT_ litl_field_t site[] = {{LITL_FIRST_(__VA_ARGS__, ~), LITL_FIELD_INT}, \
                                          LITL_EACH_(LITL_FIELD_OF_, __VA_ARGS__)}

/* One expression, so that C++ temporaries behind the strings last through the call that takes it.
 */
LITL_LAYOUT_BEGIN_
struct litl_list_ {
    litl_value_t values[LITL_MAX_FIELDS + 1] LITL_ON_WORD_;
};
LITL_LAYOUT_END_
#define LITL_VALUES_(...) \
    (__extension__(struct litl_list_){{LITL_EACH_(LITL_LIST_, __VA_ARGS__){0}}}).values

#ifndef LITL_DISABLE

LITL_API extern struct litl_gate_ *litl_process_gate_;

LITL_INLINE_ struct litl_gate_ *litl_gate_now_(void)
{
    /* Acquire: the gate was filled in before litl_start published it. */
    return __atomic_load_n(&litl_process_gate_, __ATOMIC_ACQUIRE);
}

LITL_INLINE_ litl_id_t litl_site_id_(litl_id_t *cache, litl_kind_t kind, const litl_field_t *site,
                                     size_t field_count)
{
    /* Acquire and release: whoever sees an id also sees its definition. */
    litl_id_t id = __atomic_load_n(cache, __ATOMIC_ACQUIRE);

    if (!LITL_LIKELY_(id)) {
        id = litl_define(kind, site->name, site + 1, field_count);
        __atomic_store_n(cache, id, __ATOMIC_RELEASE);
    }
    return id;
}

#define LITL_FIRE_(cache, kind, site, ...)                                                   \
    do {                                                                                     \
        struct litl_gate_ *litl_at_ = litl_gate_now_();                                      \
        uintptr_t litl_with_ = litl_key_(litl_at_);                                          \
        if (LITL_LIKELY_(litl_with_ != LITL_KEY_OFF_)) {                                     \
            litl_id_t litl_id_ = litl_site_id_(cache, kind, site, LITL_COUNT_(__VA_ARGS__)); \
            if (LITL_LIKELY_(litl_id_ && !(0 LITL_EACH_(LITL_TEXT_OF_, __VA_ARGS__)))) {     \
                void *litl_record_;                                                          \
                LITL_EACH_(LITL_EVALUATE_, __VA_ARGS__)                                      \
                LITL_PUT_(litl_record_, litl_at_, litl_with_, litl_id_, LITL_RECORD_NAMED_,  \
                          __VA_ARGS__);                                                      \
                (void)litl_record_;                                                          \
            } else {                                                                         \
                litl_emit(litl_id_, LITL_VALUES_(__VA_ARGS__));                              \
            }                                                                                \
        }                                                                                    \
    } while (0)

#define LITL_PROBE_(kind, ...)                                   \
    do {                                                         \
        static litl_id_t litl_cache_;                            \
        LITL_SITE_(litl_site_, __VA_ARGS__);                     \
        LITL_FIRE_(&litl_cache_, kind, litl_site_, __VA_ARGS__); \
    } while (0)

struct litl_scope_ {
    litl_id_t *cache;
    const litl_field_t *site;
    struct litl_gate_ *gate; /* of the trace that has its beginning, if any does */
};

LITL_INLINE_ struct litl_gate_ *litl_gate_if_on_(void)
{
    struct litl_gate_ *gate = litl_gate_now_();

    return litl_key_(gate) != LITL_KEY_OFF_ ? gate : LITL_NULL_;
}

LITL_INLINE_ void litl_leave_scope_(const struct litl_scope_ *scope)
{
    if (scope->gate == litl_gate_now_())
        LITL_FIRE_(scope->cache, LITL_KIND_END, scope->site, ~);
}

#define LITL_SCOPE_(scope, ...)                                                            \
    static litl_id_t LITL_JOIN_(scope, id);                                                \
    LITL_SITE_(LITL_JOIN_(scope, site), LITL_FIRST_(__VA_ARGS__, ~));                      \
    __attribute__((cleanup(litl_leave_scope_), unused)) const struct litl_scope_ scope = { \
        &LITL_JOIN_(scope, id), LITL_JOIN_(scope, site), litl_gate_if_on_()};              \
    LITL_BEGIN(__VA_ARGS__)

#else

/* The values are still checked, and count as used. */
#define LITL_PROBE_(kind, ...)                       \
    do {                                             \
        if (0)                                       \
            litl_emit(0, LITL_VALUES_(__VA_ARGS__)); \
    } while (0)
#define LITL_SCOPE_(scope, ...) LITL_BEGIN(__VA_ARGS__)

#endif

#ifdef __cplusplus
}
#endif
#endif
