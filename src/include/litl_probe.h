/* The inline half of a probe, shared by litl.h and litl_write.h.
 *
 * Names that end in an underscore serve the macros; programs do not use them. Compiled programs
 * do depend on the layouts below. A library that needs another layout leaves every lane's limit
 * null, which sends those programs through litl_put_slow_(). */
#ifndef LITL_PROBE_H
#define LITL_PROBE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "litl_layout.h"

#define LITL_API __attribute__((visibility("default")))
/* Not instrumented, so that the hooks of -finstrument-functions can have probes. */
#define LITL_INLINE_ \
    static __inline__ __attribute__((always_inline, unused, no_instrument_function))
#define LITL_LIKELY_(test) __builtin_expect(!!(test), 1)

#ifdef __cplusplus
#define LITL_NULL_ __null
extern "C" {
#else
#define LITL_NULL_ NULL
#endif

LITL_LAYOUT_BEGIN_

/* The start of every trace handle. The key changes whenever lanes must stop and look again. */
struct litl_gate_ {
    uintptr_t key LITL_ON_WORD_;
};
#define LITL_KEY_OFF_ 1

/* The part of a thread's buffer that is open for records. */
struct litl_lane_ {
    uintptr_t key LITL_ON_WORD_;
    unsigned char *cursor; /* records before it are committed */
    unsigned char *limit;
};

struct litl_thread_ {
    uintptr_t busy LITL_ON_WORD_; /* the stack pointer of the probe in progress, or 0 */
    struct litl_lane_ *lane;
};

LITL_LAYOUT_END_

/* Other TLS models may call malloc, but only glibc lets dlopen load a library with this one. */
#ifdef __GLIBC__
#define LITL_TLS_MODEL_ __attribute__((tls_model("initial-exec")))
#else
#define LITL_TLS_MODEL_
#endif
LITL_API extern __thread struct litl_thread_ litl_self_ LITL_TLS_MODEL_;

/* Keeps the slow path out of the way in programs, without making the library build it small. */
#ifndef LITL_RARE_
#define LITL_RARE_ __attribute__((cold))
#endif

/* Records one event, whatever that takes. Returns the record, or null if there is none. */
LITL_API LITL_RARE_ void *litl_put_slow_(struct litl_gate_ *gate, uint32_t code, unsigned type,
                                         const void *payload, size_t size);

#define LITL_RECORD_HEAD_ 17
#define LITL_RECORD_PACKED_ 2
#define LITL_RECORD_NAMED_ 4

#if defined(__x86_64__) && defined(__LP64__)
#define LITL_HAVE_COUNTER_ 1
#define LITL_STACK_POINTER_(into) __asm__ __volatile__("mov {%%rsp, %0|%0, rsp}" : "=m"(into))
LITL_INLINE_ uint64_t litl_counter_(void)
{
    return __builtin_ia32_rdtsc();
}
#elif defined(__AARCH64EL__) && defined(__LP64__)
#define LITL_HAVE_COUNTER_ 1
#define LITL_STACK_POINTER_(into) __asm__ __volatile__("mov %0, sp" : "=r"(into))
LITL_INLINE_ uint64_t litl_counter_(void)
{
    uint64_t ticks;
    __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}
#else
#define LITL_HAVE_COUNTER_ 0
#endif

LITL_INLINE_ uintptr_t litl_key_(const struct litl_gate_ *gate)
{
    return __atomic_load_n(&gate->key, __ATOMIC_RELAXED);
}

/* Claims `size` bytes of payload in the thread's lane and stamps them, or returns null if that
 * takes more than a few instructions. `key` is what litl_key_() gave for the trace. */
LITL_INLINE_ unsigned char *litl_open_(uintptr_t key, uint32_t code, unsigned type, size_t size,
                                       struct litl_lane_ **claimed)
{
#if LITL_HAVE_COUNTER_
    struct litl_lane_ *lane;
    unsigned char *record;

    if (size >> 24 || !LITL_LIKELY_(!litl_self_.busy))
        return LITL_NULL_;
    LITL_STACK_POINTER_(litl_self_.busy);
    /* From here to the last fence, a signal handler's probes keep off this lane. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    *claimed = lane = litl_self_.lane;
    record = lane->cursor;
    /* The cursor first: finalize may swap the lane for zeros, and the limit must then be 0 too. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (LITL_LIKELY_(lane->key == key) &&
        LITL_LIKELY_((uintptr_t)record + LITL_RECORD_HEAD_ + size <= (uintptr_t)lane->limit)) {
        uint64_t type_and_size = type | (uint64_t)size << 8;
        uint64_t time = litl_counter_();

        if (!record)
            __builtin_unreachable();
        memcpy(record, &time, 8);
        memcpy(record + 8, &code, 4);
        /* Five bytes count. One store of eight is quicker, where the payload will cover the rest.
         */
        if (size >= 3)
            memcpy(record + 12, &type_and_size, 8);
        else
            memcpy(record + 12, &type_and_size, 5);
        return record;
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    litl_self_.busy = 0;
#else
    (void)key, (void)code, (void)type, (void)size, (void)claimed;
#endif
    return LITL_NULL_;
}

LITL_INLINE_ void litl_commit_(struct litl_lane_ *lane, unsigned char *end)
{
    /* Release: whoever sees the new cursor, another process too, sees the record. */
    __atomic_store_n(&lane->cursor, end, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    litl_self_.busy = 0;
}

/* Records variables that LITL_EACH_ has declared as litl_v1_, litl_v2_ and so on. They are
 * evaluated beforehand, so that code which probes or throws never runs inside a record. */
#define LITL_PUT_(record, gate, key, code, type, ...)                                     \
    do {                                                                                  \
        enum { litl_size_ = 0 LITL_EACH_(LITL_PLUS_SIZE_, __VA_ARGS__) };                 \
        struct litl_lane_ *litl_into_ = LITL_NULL_;                                       \
        unsigned char *litl_next_ = litl_open_(key, code, type, litl_size_, &litl_into_); \
        if (LITL_LIKELY_(litl_next_)) {                                                   \
            (record) = litl_next_;                                                        \
            litl_next_ += LITL_RECORD_HEAD_;                                              \
            LITL_EACH_(LITL_APPEND_, __VA_ARGS__)                                         \
            litl_commit_(litl_into_, litl_next_);                                         \
        } else {                                                                          \
            unsigned char litl_bytes_[litl_size_ + 1];                                    \
            litl_next_ = litl_bytes_;                                                     \
            LITL_EACH_(LITL_APPEND_, __VA_ARGS__)                                         \
            *litl_next_ = 0;                                                              \
            (record) = litl_put_slow_(gate, code, type, litl_bytes_, litl_size_);         \
        }                                                                                 \
    } while (0)
#define LITL_PLUS_SIZE_(argument, variable) +sizeof variable
#define LITL_APPEND_(argument, variable)                          \
    memcpy(litl_next_, (const void *)&variable, sizeof variable); \
    litl_next_ += sizeof variable;

/* LITL_EACH_(m, first, a, b, ...) is m(a, name) m(b, other name) ..., for up to 16. */
#define LITL_EACH_(m, ...) LITL_JOIN_(LITL_EACH_, LITL_COUNT_(__VA_ARGS__))(m, __VA_ARGS__)
#define LITL_COUNT_(...) \
    LITL_PICK_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define LITL_PICK_(z, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count
#define LITL_FIRST_(first, ...) first
#define LITL_JOIN_(a, b) LITL_PASTE_(a, b)
#define LITL_PASTE_(a, b) a##b##_
#define LITL_EACH_0_(m, z)
#define LITL_EACH_1_(m, z, a) m(a, litl_v1_)
#define LITL_EACH_2_(m, z, a, ...) m(a, litl_v2_) LITL_EACH_1_(m, z, __VA_ARGS__)
#define LITL_EACH_3_(m, z, a, ...) m(a, litl_v3_) LITL_EACH_2_(m, z, __VA_ARGS__)
#define LITL_EACH_4_(m, z, a, ...) m(a, litl_v4_) LITL_EACH_3_(m, z, __VA_ARGS__)
#define LITL_EACH_5_(m, z, a, ...) m(a, litl_v5_) LITL_EACH_4_(m, z, __VA_ARGS__)
#define LITL_EACH_6_(m, z, a, ...) m(a, litl_v6_) LITL_EACH_5_(m, z, __VA_ARGS__)
#define LITL_EACH_7_(m, z, a, ...) m(a, litl_v7_) LITL_EACH_6_(m, z, __VA_ARGS__)
#define LITL_EACH_8_(m, z, a, ...) m(a, litl_v8_) LITL_EACH_7_(m, z, __VA_ARGS__)
#define LITL_EACH_9_(m, z, a, ...) m(a, litl_v9_) LITL_EACH_8_(m, z, __VA_ARGS__)
#define LITL_EACH_10_(m, z, a, ...) m(a, litl_v10_) LITL_EACH_9_(m, z, __VA_ARGS__)
#define LITL_EACH_11_(m, z, a, ...) m(a, litl_v11_) LITL_EACH_10_(m, z, __VA_ARGS__)
#define LITL_EACH_12_(m, z, a, ...) m(a, litl_v12_) LITL_EACH_11_(m, z, __VA_ARGS__)
#define LITL_EACH_13_(m, z, a, ...) m(a, litl_v13_) LITL_EACH_12_(m, z, __VA_ARGS__)
#define LITL_EACH_14_(m, z, a, ...) m(a, litl_v14_) LITL_EACH_13_(m, z, __VA_ARGS__)
#define LITL_EACH_15_(m, z, a, ...) m(a, litl_v15_) LITL_EACH_14_(m, z, __VA_ARGS__)
#define LITL_EACH_16_(m, z, a, ...) m(a, litl_v16_) LITL_EACH_15_(m, z, __VA_ARGS__)

#ifdef __cplusplus
}
#endif
#endif
