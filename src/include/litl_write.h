/* LiTL 0.1 interface: recording events by numeric code.
 *
 * Any thread and any signal handler may call everything here. Nothing changes errno. Define
 * LITL_DISABLE to compile it all out: no argument is evaluated, and no liblitl is needed. */
#ifndef LITL_WRITE_H_
#define LITL_WRITE_H_

#include "litl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Returns null only when out of memory; every call below accepts a null trace. */
LITL_API litl_write_trace_t *litl_write_init_trace(uint32_t bytes_per_thread);

/* May be called at any time: a file that exists already is moved. The name is copied. */
LITL_API void litl_write_set_filename(litl_write_trace_t *trace, const char *name);

/* Writes out every thread's events. The handle stays safe to use, and records nothing more. */
LITL_API void litl_write_finalize_trace(litl_write_trace_t *trace);

LITL_API void litl_write_pause_recording(litl_write_trace_t *trace);
LITL_API void litl_write_resume_recording(litl_write_trace_t *trace);

/* With flushing off, a thread whose buffer is full drops its events and counts them. */
LITL_API void litl_write_buffer_flush_on(litl_write_trace_t *trace);
LITL_API void litl_write_buffer_flush_off(litl_write_trace_t *trace);

/* These change nothing: recording is always thread-safe and always knows the thread. */
LITL_API void litl_write_thread_safety_on(litl_write_trace_t *trace);
LITL_API void litl_write_thread_safety_off(litl_write_trace_t *trace);
LITL_API void litl_write_tid_recording_on(litl_write_trace_t *trace);
LITL_API void litl_write_tid_recording_off(litl_write_trace_t *trace);

/* Probes give the event, valid until the thread's next probe, or null if none was recorded. */
LITL_API litl_t *litl_write_probe_reg_0(litl_write_trace_t *trace, litl_code_t code);
LITL_API litl_t *litl_write_probe_reg_1(litl_write_trace_t *trace, litl_code_t code,
                                        litl_param_t p1);
LITL_API litl_t *litl_write_probe_reg_2(litl_write_trace_t *trace, litl_code_t code,
                                        litl_param_t p1, litl_param_t p2);
LITL_API litl_t *litl_write_probe_reg_3(litl_write_trace_t *trace, litl_code_t code,
                                        litl_param_t p1, litl_param_t p2, litl_param_t p3);
LITL_API litl_t *litl_write_probe_reg_4(litl_write_trace_t *trace, litl_code_t code,
                                        litl_param_t p1, litl_param_t p2, litl_param_t p3,
                                        litl_param_t p4);
LITL_API litl_t *litl_write_probe_reg_5(litl_write_trace_t *trace, litl_code_t code,
                                        litl_param_t p1, litl_param_t p2, litl_param_t p3,
                                        litl_param_t p4, litl_param_t p5);
LITL_API litl_t *litl_write_probe_reg_6(litl_write_trace_t *trace, litl_code_t code,
                                        litl_param_t p1, litl_param_t p2, litl_param_t p3,
                                        litl_param_t p4, litl_param_t p5, litl_param_t p6);
LITL_API litl_t *litl_write_probe_reg_7(litl_write_trace_t *trace, litl_code_t code,
                                        litl_param_t p1, litl_param_t p2, litl_param_t p3,
                                        litl_param_t p4, litl_param_t p5, litl_param_t p6,
                                        litl_param_t p7);
LITL_API litl_t *litl_write_probe_reg_8(litl_write_trace_t *trace, litl_code_t code,
                                        litl_param_t p1, litl_param_t p2, litl_param_t p3,
                                        litl_param_t p4, litl_param_t p5, litl_param_t p6,
                                        litl_param_t p7, litl_param_t p8);
LITL_API litl_t *litl_write_probe_reg_9(litl_write_trace_t *trace, litl_code_t code,
                                        litl_param_t p1, litl_param_t p2, litl_param_t p3,
                                        litl_param_t p4, litl_param_t p5, litl_param_t p6,
                                        litl_param_t p7, litl_param_t p8, litl_param_t p9);
LITL_API litl_t *litl_write_probe_reg_10(litl_write_trace_t *trace, litl_code_t code,
                                         litl_param_t p1, litl_param_t p2, litl_param_t p3,
                                         litl_param_t p4, litl_param_t p5, litl_param_t p6,
                                         litl_param_t p7, litl_param_t p8, litl_param_t p9,
                                         litl_param_t p10);

/* Stores `size` bytes and a zero byte after them. */
LITL_API litl_t *litl_write_probe_raw(litl_write_trace_t *trace, litl_code_t code, litl_size_t size,
                                      const void *data);

/* Records an event whose payload the caller fills in before its next probe. */
LITL_API litl_t *__litl_write_get_event(litl_write_trace_t *trace, litl_type_t type,
                                        litl_code_t code, int payload_bytes);

/* Copies a value's bytes to `cursor` and moves `cursor` past them. */
#define __LITL_WRITE_ADD_ARG(cursor, value)                                                \
    do {                                                                                   \
        __typeof__(value) litl_value_ = value;                                             \
        (cursor) = (__typeof__(cursor))((char *)memcpy(cursor, (const void *)&litl_value_, \
                                                       sizeof litl_value_) +               \
                                        sizeof litl_value_);                               \
    } while (0)

/* Statements that store the bytes of their values end to end, and assign the event to `result`. */
#define litl_write_probe_pack_0(trace, code, result) LITL_PACK_(trace, result, code)
#define litl_write_probe_pack_1(trace, code, p1, result) LITL_PACK_(trace, result, code, p1)
#define litl_write_probe_pack_2(trace, code, p1, p2, result) LITL_PACK_(trace, result, code, p1, p2)
#define litl_write_probe_pack_3(trace, code, p1, p2, p3, result) \
    LITL_PACK_(trace, result, code, p1, p2, p3)
#define litl_write_probe_pack_4(trace, code, p1, p2, p3, p4, result) \
    LITL_PACK_(trace, result, code, p1, p2, p3, p4)
#define litl_write_probe_pack_5(trace, code, p1, p2, p3, p4, p5, result) \
    LITL_PACK_(trace, result, code, p1, p2, p3, p4, p5)
#define litl_write_probe_pack_6(trace, code, p1, p2, p3, p4, p5, p6, result) \
    LITL_PACK_(trace, result, code, p1, p2, p3, p4, p5, p6)
#define litl_write_probe_pack_7(trace, code, p1, p2, p3, p4, p5, p6, p7, result) \
    LITL_PACK_(trace, result, code, p1, p2, p3, p4, p5, p6, p7)
#define litl_write_probe_pack_8(trace, code, p1, p2, p3, p4, p5, p6, p7, p8, result) \
    LITL_PACK_(trace, result, code, p1, p2, p3, p4, p5, p6, p7, p8)
#define litl_write_probe_pack_9(trace, code, p1, p2, p3, p4, p5, p6, p7, p8, p9, result) \
    LITL_PACK_(trace, result, code, p1, p2, p3, p4, p5, p6, p7, p8, p9)
#define litl_write_probe_pack_10(trace, code, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, result) \
    LITL_PACK_(trace, result, code, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10)

#ifndef LITL_DISABLE

#define LITL_HOLD_(value, variable) __typeof__(value) variable = value;

/* The arguments after `result` are the code and then the values. */
#define LITL_PACK_(trace, result, ...)                                                       \
    do {                                                                                     \
        struct litl_gate_ *litl_at_ = (struct litl_gate_ *)(trace);                          \
        uintptr_t litl_with_ = LITL_LIKELY_(litl_at_) ? litl_key_(litl_at_) : LITL_KEY_OFF_; \
        void *litl_record_ = LITL_NULL_;                                                     \
        if (LITL_LIKELY_(litl_with_ != LITL_KEY_OFF_)) {                                     \
            litl_code_t litl_code_ = (litl_code_t)(LITL_FIRST_(__VA_ARGS__, ~));             \
            LITL_EACH_(LITL_HOLD_, __VA_ARGS__)                                              \
            LITL_PUT_(litl_record_, litl_at_, litl_with_, litl_code_, LITL_RECORD_PACKED_,   \
                      __VA_ARGS__);                                                          \
        }                                                                                    \
        (result) = (litl_t *)litl_record_;                                                   \
    } while (0)

#else

/* The arguments are still checked, and count as used. */
#define LITL_NO_CALL_(call) (0 ? (void)(call) : (void)0)
LITL_INLINE_ litl_write_trace_t *litl_no_trace_(size_t unused)
{
    (void)unused;
    return LITL_NULL_;
}
LITL_INLINE_ litl_t *litl_no_event_(size_t unused)
{
    (void)unused;
    return LITL_NULL_;
}

#define litl_write_init_trace(bytes) litl_no_trace_(sizeof litl_write_init_trace(bytes))
#define litl_write_set_filename(...) LITL_NO_CALL_(litl_write_set_filename(__VA_ARGS__))
#define litl_write_finalize_trace(trace) LITL_NO_CALL_(litl_write_finalize_trace(trace))
#define litl_write_pause_recording(trace) LITL_NO_CALL_(litl_write_pause_recording(trace))
#define litl_write_resume_recording(trace) LITL_NO_CALL_(litl_write_resume_recording(trace))
#define litl_write_buffer_flush_on(trace) LITL_NO_CALL_(litl_write_buffer_flush_on(trace))
#define litl_write_buffer_flush_off(trace) LITL_NO_CALL_(litl_write_buffer_flush_off(trace))
#define litl_write_thread_safety_on(trace) LITL_NO_CALL_(litl_write_thread_safety_on(trace))
#define litl_write_thread_safety_off(trace) LITL_NO_CALL_(litl_write_thread_safety_off(trace))
#define litl_write_tid_recording_on(trace) LITL_NO_CALL_(litl_write_tid_recording_on(trace))
#define litl_write_tid_recording_off(trace) LITL_NO_CALL_(litl_write_tid_recording_off(trace))
#define litl_write_probe_reg_0(...) litl_no_event_(sizeof litl_write_probe_reg_0(__VA_ARGS__))
#define litl_write_probe_reg_1(...) litl_no_event_(sizeof litl_write_probe_reg_1(__VA_ARGS__))
#define litl_write_probe_reg_2(...) litl_no_event_(sizeof litl_write_probe_reg_2(__VA_ARGS__))
#define litl_write_probe_reg_3(...) litl_no_event_(sizeof litl_write_probe_reg_3(__VA_ARGS__))
#define litl_write_probe_reg_4(...) litl_no_event_(sizeof litl_write_probe_reg_4(__VA_ARGS__))
#define litl_write_probe_reg_5(...) litl_no_event_(sizeof litl_write_probe_reg_5(__VA_ARGS__))
#define litl_write_probe_reg_6(...) litl_no_event_(sizeof litl_write_probe_reg_6(__VA_ARGS__))
#define litl_write_probe_reg_7(...) litl_no_event_(sizeof litl_write_probe_reg_7(__VA_ARGS__))
#define litl_write_probe_reg_8(...) litl_no_event_(sizeof litl_write_probe_reg_8(__VA_ARGS__))
#define litl_write_probe_reg_9(...) litl_no_event_(sizeof litl_write_probe_reg_9(__VA_ARGS__))
#define litl_write_probe_reg_10(...) litl_no_event_(sizeof litl_write_probe_reg_10(__VA_ARGS__))
#define litl_write_probe_raw(...) litl_no_event_(sizeof litl_write_probe_raw(__VA_ARGS__))
#define __litl_write_get_event(...) litl_no_event_(sizeof __litl_write_get_event(__VA_ARGS__))

#define LITL_MENTION_(value, unused) LITL_NO_CALL_(value);
#define LITL_PACK_(trace, result, ...)                                   \
    do {                                                                 \
        LITL_EACH_(LITL_MENTION_, ~, trace, LITL_FIRST_(__VA_ARGS__, ~)) \
        LITL_EACH_(LITL_MENTION_, __VA_ARGS__)                           \
        (result) = LITL_NULL_;                                           \
    } while (0)

#endif

#ifdef __cplusplus
}
#endif
#endif
