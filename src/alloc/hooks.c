/* liblitl-alloc: the malloc family, recorded and passed on to the next allocator. */
#include "config.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "litl.h"
#include "record/control.h"
#include "record/probe.h"

static struct allocator {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
} next;

/* The first call comes before main, when there is one thread; a constructor makes sure of one. */
static enum { UNTOUCHED, RESOLVING, RESOLVED, STARTING, STARTED } state;
static litl_id_t heap;

/* Set while the next allocator runs: some build one call on another, and that counts once. */
static __thread bool is_passing_on __attribute__((tls_model("initial-exec")));

/* dlsym may allocate before there is anything to pass the call on to. */
static _Alignas(16) char early[4096];
static size_t early_used;

static void *early_alloc(size_t size)
{
    if (size > sizeof early - 16 || round_up(size + 1, 16) > sizeof early - early_used)
        return NULL;
    early_used += round_up(size + 1, 16);
    return early + early_used - round_up(size + 1, 16);
}

static bool is_early(const void *block)
{
    return (uintptr_t)block - (uintptr_t)early < sizeof early;
}

#define RESOLVE(name) (*(void **)&next.name = dlsym(RTLD_NEXT, #name))

/* False while there is no next allocator yet. */
static __attribute__((noinline)) bool start(void)
{
    int saved = errno;

    if (state == UNTOUCHED) {
        state = RESOLVING;
        RESOLVE(malloc), RESOLVE(calloc), RESOLVE(realloc), RESOLVE(free);
        RESOLVE(posix_memalign), RESOLVE(aligned_alloc), RESOLVE(memalign);
        RESOLVE(valloc), RESOLVE(pvalloc);
        state = RESOLVED;
    }
    /* The settings are in the environment, which the C library may not have set up yet. */
    if (state == RESOLVED && environ) {
        state = STARTING;
        state = (heap = litl_heap_define("malloc")) && litl_private_start_() ? STARTED : RESOLVED;
    }
    errno = saved;
    return state != RESOLVING;
}

__attribute__((constructor)) static void on_load(void)
{
    start();
}

ALWAYS_INLINE bool is_ready(void)
{
    return likely(state == STARTED) || start();
}

ALWAYS_INLINE void record(enum record_type type, const uint64_t *words, size_t count)
{
    if (likely(!is_passing_on))
        probe_put_words(litl_gate_now_(), heap, type, words, count);
}

#define PASS_ON(statement)                         \
    do {                                           \
        bool was_passing_on = is_passing_on;       \
        is_passing_on = true;                      \
        atomic_signal_fence(memory_order_seq_cst); \
        statement;                                 \
        atomic_signal_fence(memory_order_seq_cst); \
        is_passing_on = was_passing_on;            \
    } while (0)

/* An allocation is stamped after the real call, when the address is this thread's. */
#define ALLOCATE(size, call)                                             \
    void *block;                                                         \
    if (!is_ready())                                                     \
        return early_alloc(size);                                        \
    PASS_ON(block = (call));                                             \
    record(RECORD_ALLOC, (const uint64_t[]){(uintptr_t)block, size}, 2); \
    return block

static size_t product(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

LITL_API void *malloc(size_t size)
{
    ALLOCATE(size, next.malloc(size));
}

LITL_API void *calloc(size_t count, size_t size)
{
    ALLOCATE(product(count, size), next.calloc(count, size));
}

LITL_API void *aligned_alloc(size_t alignment, size_t size)
{
    ALLOCATE(size, next.aligned_alloc(alignment, size));
}

LITL_API void *memalign(size_t alignment, size_t size)
{
    ALLOCATE(size, next.memalign(alignment, size));
}

LITL_API void *valloc(size_t size)
{
    ALLOCATE(size, next.valloc(size));
}

LITL_API void *pvalloc(size_t size)
{
    ALLOCATE(size, next.pvalloc ? next.pvalloc(size) : NULL);
}

LITL_API int posix_memalign(void **block, size_t alignment, size_t size)
{
    int result;

    if (!is_ready())
        return ENOMEM;
    PASS_ON(result = next.posix_memalign(block, alignment, size));
    record(RECORD_ALLOC, (const uint64_t[]){result ? 0 : (uintptr_t)*block, size}, 2);
    return result;
}

LITL_API void free(void *block)
{
    if (!block || unlikely(is_early(block)) || !is_ready())
        return;
    /* Stamp before the real free: afterwards another thread may already own this address. */
    record(RECORD_FREE, (const uint64_t[]){(uintptr_t)block}, 1);
    PASS_ON(next.free(block));
}

static void *move_early(void *old, size_t size)
{
    void *block = malloc(size);

    if (block && old)
        memmove(block, old, MIN(size, (size_t)(early + sizeof early - (char *)old)));
    return block;
}

LITL_API void *realloc(void *old, size_t size)
{
    uintptr_t old_address = (uintptr_t)old;
    void *block;

    if (unlikely(is_early(old)) || !is_ready())
        return move_early(old, size);
    PASS_ON(block = next.realloc(old, size));
    record(RECORD_REALLOC, (const uint64_t[]){old_address, (uintptr_t)block, size}, 3);
    return block;
}

LITL_API void *reallocarray(void *old, size_t count, size_t size)
{
    return realloc(old, product(count, size));
}
