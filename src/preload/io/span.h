/* The two events of a call, and how a wrapper is made. */
#ifndef PRELOAD_IO_SPAN_H
#define PRELOAD_IO_SPAN_H

#include <errno.h>
#include <stdarg.h>

#include "format/io_events.h"
#include "preload/io/descriptors.h"
#include "preload/runtime/events.h"
#include "preload/runtime/hooks.h"
#include "preload/runtime/open_calls.h"

#pragma GCC visibility push(hidden)

struct io_span {
    struct open_call open; /* while `is_open`; it comes first */
    const char *name;      /* a literal */
    unsigned operation;
    struct caller caller;
    bool is_open;    /* its begin is recorded, and its end is not */
    FILE *locked;    /* by us, for the call */
    uint8_t *record; /* of its latest event, or null */

    struct io_file file, target;
    const char *given; /* an open's name, if it can be read */
    int folder_fd;
    FILE *stream;
    int64_t buffered;

    unsigned fields; /* of its next event */
    uint64_t values[IO_FIELD_LIMIT];
};

extern atomic_bool io_is_traced;

static inline bool io_is_wanted(void)
{
    return atomic_load_explicit(&io_is_traced, memory_order_relaxed) && events_are_wanted();
}

static inline void io_set(struct io_span *span, enum io_field field, int64_t value)
{
    span->fields |= 1u << field;
    span->values[field] = (uint64_t)value;
}

static inline void io_set_if_known(struct io_span *span, enum io_field field, int64_t value)
{
    if (value >= 0)
        io_set(span, field, value);
}

/* `field` is that of the descriptor, which the path's follows. */
static inline void io_set_file(struct io_span *span, enum io_field field,
                               const struct io_file *file)
{
    io_set(span, field, file->fd);
    if (file->path)
        io_set(span, field + 1, file->path);
}

/* These record the fields that have been set. */
void io_begin(struct io_span *span);
void io_end(struct io_span *span);

void io_end_status(struct io_span *span, bool has_failed); /* does nothing unless it is open */

ALWAYS_INLINE void io_leave(struct io_span *span)
{
    if (unlikely(span->is_open)) {
        io_set(span, IO_FIELD_ERROR, IO_LEFT_EARLY);
        io_end(span);
    }
    if (span->locked)
        funlockfile(span->locked);
}

/* Only the start is set, since zeroing it all would take as long as an event. */
#define IO_SPAN(span, call, kind)                           \
    struct io_span span __attribute__((cleanup(io_leave))); \
    (span).name = (call);                                   \
    (span).operation = (kind);                              \
    (span).caller = CALLER();                               \
    (span).is_open = false;                                 \
    (span).locked = NULL;                                   \
    (span).fields = 0

/* A file lists its wrappers once, for each of these two. `before` and `after` may use `span`, and
 * the second also `result`. */
#define IO_DEFINE(wrapper, symbol, call, kind, type, parameters, arguments, before, after) \
    static struct hook *wrapper##_hook;                                                    \
    static type wrapper parameters                                                         \
    {                                                                                      \
        IO_SPAN(span, call, kind);                                                         \
        before;                                                                            \
        type result = HOOK_NEXT(*wrapper##_hook, wrapper) arguments;                       \
        after;                                                                             \
        return result;                                                                     \
    }
#define IO_ADD(wrapper, symbol, ...) wrapper##_hook = io_add_hook(symbol, (void *)(wrapper));

struct hook *io_add_hook(const char *symbol, void *wrapper);
void io_hook_opens(void);
void io_hook_descriptors(void);
void io_hook_streams(void);
void io_hook_characters(void);
void io_hook_formats(void);

/* The one optional argument of open or fcntl. */
#define IO_ARGUMENT_AFTER(last, type)         \
    __extension__({                           \
        va_list rest_;                        \
        va_start(rest_, last);                \
        type argument_ = va_arg(rest_, type); \
        va_end(rest_);                        \
        argument_;                            \
    })

/* That of the functions without 64 in their names, whatever this build's off_t is. */
#ifdef __GLIBC__
typedef __off_t plain_off_t;
#else
typedef off_t plain_off_t;
#endif

#pragma GCC visibility pop

#endif
