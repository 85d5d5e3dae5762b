/* What all parts of liblitl-alloc share: the settings, the next allocator, and unseen memory. */
#ifndef PRELOAD_RUNTIME_STATE_H
#define PRELOAD_RUNTIME_STATE_H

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
enum alloc_state {
    ALLOC_UNTOUCHED,
    ALLOC_RESOLVING, /* there is no next allocator yet */
    ALLOC_RESOLVED,
    ALLOC_IDLE, /* calls are only passed on */
    ALLOC_EXACT,
    ALLOC_SAMPLING
};

/* Constant once recording has started. */
extern struct alloc {
    enum alloc_state state;
    bool quick; /* sampling over the C library's allocator, which never calls back */
    struct range quick_callers; /* if so, all addresses but the loader's */
    struct range plain_callers; /* the same when that allocator is traced exactly */
    bool has_operators;         /* a library loaded with the program has operator new */
    bool has_earlier_malloc;    /* the program, or a library before us, has malloc or free */
    bool is_under_record;       /* litl_record started the program, or an ancestor of it */
    struct options options;
    litl_id_t heap, mapping_heap;
    struct range loader, recorder_code;
    struct range thread_library; /* libpthread, whose own mappings reach the hooks */
    uintptr_t real_exit;
    struct range allocator; /* its code, unless it is the C library's */
    struct {
        void *(*malloc)(size_t);
        void *(*calloc)(size_t, size_t);
        void *(*realloc)(void *, size_t);
        void *(*reallocarray)(void *, size_t, size_t); /* null if realloc will do */
        void (*free)(void *);
        int (*posix_memalign)(void **, size_t, size_t);
        void *(*aligned_alloc)(size_t, size_t);
        void *(*memalign)(size_t, size_t);
        void *(*valloc)(size_t);
        void *(*pvalloc)(size_t);
        size_t (*malloc_usable_size)(void *); /* null if the allocator has none */
    } next;
} alloc;

/* Set while another allocator than the C library's runs: what it calls for itself is not recorded.
 */
extern THREAD_LOCAL bool alloc_is_passing_on;

/* Counts the allocations that take no short path, to tell whether a function made one. */
extern THREAD_LOCAL unsigned alloc_slow_calls;

#define PASS_ON(statement)                          \
    do {                                            \
        bool was_passing_on = alloc_is_passing_on;  \
        alloc_is_passing_on = alloc.allocator.size; \
        atomic_signal_fence(memory_order_seq_cst);  \
        statement;                                  \
        atomic_signal_fence(memory_order_seq_cst);  \
        alloc_is_passing_on = was_passing_on;       \
    } while (0)

/* Whether a call is the program's, rather than the recorder's or the allocator's own. */
ALWAYS_INLINE bool alloc_is_programs(void)
{
    return likely(alloc.state > ALLOC_IDLE && litl_self_.busy != GUARD_BUSY &&
                  !alloc_is_passing_on);
}

ALWAYS_INLINE bool alloc_is_recording(void)
{
    return litl_key_(litl_gate_now_()) != LITL_KEY_OFF_;
}

/* The next definition of a function after ours, or null. It is among the modules that came
 * with the program, and found without dlsym: this is safe anywhere. */
void *alloc_find_next(const char *name);

/* Memory that no hook sees, zeroed. Null on failure; errno is left alone. */
void *alloc_pages(size_t size);
void *alloc_resize_pages(void *pages, size_t size, size_t new_size);
void alloc_free_pages(void *pages, size_t size);

/* Has a forked child call this. */
void alloc_on_fork(void (*in_child)(void));

/* A signal sent to the process group comes a second time, passed on by litl_record. */
struct echo {
    _Atomic int64_t last_ms;
    _Atomic int last_sender;
};
bool signal_is_echo(struct echo *echo, int sender);

/* mmap, unrecorded and past any wrapper. */
void *mapping_by_system_call(void *wanted, size_t size, int protection, int flags, int fd,
                             int64_t offset);

#pragma GCC visibility pop

#endif
