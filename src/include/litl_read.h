/* LiTL 0.1 interface: reading a trace of either format.
 *
 * One thread at a time may use a trace. Notes and damage are reported on stderr. Events of litl.h
 * appear as raw events that hold their description, with code 0xffffff00 plus their kind. */
#ifndef LITL_READ_H_
#define LITL_READ_H_

#include "litl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Prints the cause and exits with status 1 if the file cannot be read as a trace. */
LITL_API litl_read_trace_t *litl_read_open_trace(const char *path);
LITL_API void litl_read_init_processes(litl_read_trace_t *trace);
LITL_API void litl_read_finalize_trace(litl_read_trace_t *trace);

LITL_API litl_general_header_t *litl_read_get_trace_header(litl_read_trace_t *trace);
LITL_API litl_process_header_t *litl_read_get_process_header(litl_read_process_t *process);

/* The recorder's buffer size plus two events. Setting it does not change how a trace is read. */
LITL_API litl_size_t litl_read_get_buffer_size(litl_read_trace_t *trace);
LITL_API void litl_read_set_buffer_size(litl_read_trace_t *trace, litl_size_t bytes);

/* These return null at the end. All three move the same cursor of each thread, and an event is
 * valid until its thread's cursor moves. The first goes through the processes one by one. */
LITL_API litl_read_event_t *litl_read_next_event(litl_read_trace_t *trace);
LITL_API litl_read_event_t *litl_read_next_process_event(litl_read_trace_t *trace,
                                                         litl_read_process_t *process);
LITL_API litl_read_event_t *litl_read_next_thread_event(litl_read_trace_t *trace,
                                                        litl_read_process_t *process,
                                                        litl_read_thread_t *thread);

/* Goes back to the process's first event. */
LITL_API void litl_read_reset_process(litl_read_process_t *process);

#define LITL_READ_GET_TID(e) ((e)->tid)
#define LITL_READ_GET_TIME(e) ((e)->event->time)
#define LITL_READ_GET_TYPE(e) ((e)->event->type)
#define LITL_READ_GET_CODE(e) ((e)->event->code)

#define LITL_READ_AS_(e, member) (&(e)->event->parameters.member)
#define LITL_READ_REGULAR(e) LITL_READ_AS_(e, regular)
#define LITL_READ_RAW(e) LITL_READ_AS_(e, raw)
#define LITL_READ_PACKED(e) LITL_READ_AS_(e, packed)
#define LITL_READ_OFFSET(e) LITL_READ_AS_(e, offset)

#define LITL_READ_GET_CUR_EVENT_PER_THREAD(p, index) (&(p)->threads[index]->cur_event)
#define LITL_READ_GET_CUR_EVENT(p) (&(p)->threads[(p)->cur_index]->cur_event)

/* Statements that read an event's values into variables. A regular event's words are converted
 * to each variable's type; a packed event gives each variable as many bytes as it has. */
#define litl_read_get_param_1(e, v1) LITL_UNPACK_(e, v1)
#define litl_read_get_param_2(e, v1, v2) LITL_UNPACK_(e, v1, v2)
#define litl_read_get_param_3(e, v1, v2, v3) LITL_UNPACK_(e, v1, v2, v3)
#define litl_read_get_param_4(e, v1, v2, v3, v4) LITL_UNPACK_(e, v1, v2, v3, v4)
#define litl_read_get_param_5(e, v1, v2, v3, v4, v5) LITL_UNPACK_(e, v1, v2, v3, v4, v5)
#define litl_read_get_param_6(e, v1, v2, v3, v4, v5, v6) LITL_UNPACK_(e, v1, v2, v3, v4, v5, v6)
#define litl_read_get_param_7(e, v1, v2, v3, v4, v5, v6, v7) \
    LITL_UNPACK_(e, v1, v2, v3, v4, v5, v6, v7)
#define litl_read_get_param_8(e, v1, v2, v3, v4, v5, v6, v7, v8) \
    LITL_UNPACK_(e, v1, v2, v3, v4, v5, v6, v7, v8)
#define litl_read_get_param_9(e, v1, v2, v3, v4, v5, v6, v7, v8, v9) \
    LITL_UNPACK_(e, v1, v2, v3, v4, v5, v6, v7, v8, v9)
#define litl_read_get_param_10(e, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10) \
    LITL_UNPACK_(e, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10)

#define LITL_UNPACK_(...)                                                    \
    do {                                                                     \
        const litl_read_event_t *litl_from_ = (LITL_FIRST_(__VA_ARGS__, ~)); \
        void *litl_next_;                                                    \
        __LITL_READ_INIT_PTR(litl_from_, litl_next_);                        \
        LITL_EACH_(LITL_TAKE_, __VA_ARGS__)                                  \
        __LITL_CHECK_EVENT_SIZE(litl_from_, litl_next_);                     \
    } while (0)
#define LITL_TAKE_(variable, unused) __LITL_READ_GET_ARG(litl_from_, litl_next_, variable);

LITL_INLINE_ char *litl_payload_(litl_t *event)
{
    size_t count_size = event->type == LITL_TYPE_REGULAR ? 1 : sizeof(litl_size_t);

    return (char *)event + LITL_BASE_SIZE + count_size;
}

#define LITL_COPY_OUT_(cursor, variable)                    \
    (memcpy((void *)&(variable), cursor, sizeof(variable)), \
     (cursor) = (__typeof__(cursor))((char *)(cursor) + sizeof(variable)))

#define __LITL_READ_INIT_PTR(e, cursor) ((cursor) = (__typeof__(cursor))litl_payload_((e)->event))
#define __LITL_READ_GET_ARG_PACKED(cursor, variable) ((void)LITL_COPY_OUT_(cursor, variable))
#define __LITL_READ_GET_ARG_REGULAR(cursor, variable)  \
    do {                                               \
        litl_param_t litl_word_;                       \
        LITL_COPY_OUT_(cursor, litl_word_);            \
        (variable) = (__typeof__(variable))litl_word_; \
    } while (0)
#define __LITL_READ_GET_ARG(e, cursor, variable)           \
    do {                                                   \
        if ((e)->event->type != LITL_TYPE_REGULAR)         \
            __LITL_READ_GET_ARG_PACKED(cursor, variable);  \
        else                                               \
            __LITL_READ_GET_ARG_REGULAR(cursor, variable); \
    } while (0)

/* With DEBUG set, reading more or fewer bytes than an event holds stops the program. */
#if defined(DEBUG) && (DEBUG + 0)
LITL_INLINE_ void litl_check_size_(litl_t *event, const void *cursor)
{
    long taken = (const char *)cursor - litl_payload_(event);
    long held = event->type == LITL_TYPE_REGULAR
                    ? (long)(event->parameters.regular.nb_params * sizeof(litl_param_t))
                    : (long)event->parameters.packed.size;

    if (taken != held) {
        fprintf(stderr, "litl: read %ld bytes from event %#x, which holds %ld\n", taken,
                (unsigned)event->code, held);
        __builtin_abort();
    }
}
#define __LITL_CHECK_EVENT_SIZE(e, cursor) litl_check_size_((e)->event, cursor)
#else
#define __LITL_CHECK_EVENT_SIZE(e, cursor) ((void)(cursor))
#endif

#ifdef __cplusplus
}
#endif
#endif
