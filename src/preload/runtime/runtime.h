/* What the runtime offers every tracer: its state and settings, and memory that no hook sees. */
#ifndef PRELOAD_RUNTIME_RUNTIME_H
#define PRELOAD_RUNTIME_RUNTIME_H

#include "base/signals.h"
#include "format/record.h"
#include "litl.h"
#include "preload/runtime/options.h"
#include "record/preload.h"
#include "record/put.h"

#pragma GCC visibility push(hidden)

#define recorder litl_private_services_
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct range {
    uintptr_t start, size;
};

static inline bool range_has(struct range range, uintptr_t address)
{
    return address - range.start < range.size;
}

/* The first call comes before main, when there is one thread; a constructor makes sure of one. */
enum runtime_state {
    RUNTIME_UNTOUCHED,
    RUNTIME_RESOLVING, /* the hooks have no functions to call on yet */
    RUNTIME_RESOLVED,
    RUNTIME_IDLE, /* calls are only passed on */
    RUNTIME_TRACING
};

/* Constant while it records. */
extern struct runtime {
    enum runtime_state state;
    bool is_under_record; /* litl_record started the program, or an ancestor of it */
    bool is_late;         /* it was loaded into a running program, so no call binds to it */
    struct options options;
    struct range loader, recorder_code;
    struct range thread_library; /* libpthread, whose own mappings reach the hooks */
    uintptr_t real_exit;
} runtime;

/* Takes the state as far as it can go. False while the hooks have no functions to call on. */
bool runtime_start(void);

/* A hook calls this first. */
ALWAYS_INLINE bool runtime_is_ready(void)
{
    return likely(runtime.state >= RUNTIME_IDLE) || runtime_start();
}

ALWAYS_INLINE bool runtime_is_tracing(void)
{
    return runtime.state == RUNTIME_TRACING;
}

/* False during a pause. */
ALWAYS_INLINE bool runtime_is_recording(void)
{
    return litl_key_(litl_gate_now_()) != LITL_KEY_OFF_;
}

/* A process that leaves without its exit handlers, as a shell does, has still come to its own end.
 */
void runtime_note_exit(const struct caller *caller);

/* Memory that no hook sees, zeroed. Null on failure; errno is left alone. */
void *runtime_pages(size_t size);
void *runtime_resize_pages(void *pages, size_t size, size_t new_size);
void runtime_free_pages(void *pages, size_t size);

/* signals_is_echo, if there is a litl_record to pass it on. */
bool signal_is_echo(struct signal_echo *echo, int sender);

/* mmap, unrecorded and past any wrapper. */
void *mapping_by_system_call(void *wanted, size_t size, int protection, int flags, int fd,
                             int64_t offset);

#pragma GCC visibility pop

#endif
