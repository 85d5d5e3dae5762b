/* The program's own calls to mmap, munmap, mremap, sbrk and brk, recorded as the heap "mmap". */
#include "config.h"

#undef _FILE_OFFSET_BITS /* both mmap and mmap64 are defined here */

#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "alloc/libc.h"
#include "alloc/order.h"
#include "alloc/stack.h"
#include "base/pages.h"
#include "snapshot/snapshot.h"

/* An allocator maps memory as it starts, maybe from inside dlsym. So these hooks neither start the
 * trace nor look anything up: until the constructor has, they go to the kernel. */
static struct {
    void *(*mmap64)(void *, size_t, int, int, int, int64_t);
    int (*munmap)(void *, size_t);
    void *(*mremap)(void *, size_t, size_t, int, ...);
    int (*brk)(void *);
} next;

/* A range that mremap gives up can come back as part of any other, so all share one place in the
 * order. The kernel takes these calls one at a time anyway. */
#define ANY_MAPPING ((uintptr_t)1)

void *__sbrk(intptr_t change);

void mapping_start(void)
{
    *(void **)&next.mmap64 = alloc_find_next("mmap64");
    *(void **)&next.munmap = alloc_find_next("munmap");
    *(void **)&next.mremap = alloc_find_next("mremap");
    *(void **)&next.brk = alloc_find_next("brk");
}

static bool is_wanted(const struct caller *caller)
{
    return alloc_is_programs() && alloc_is_recording() && !range_has(alloc.allocator, caller->pc);
}

static uint64_t in_pages(size_t size)
{
    return round_up(size, (size_t)sysconf(_SC_PAGESIZE));
}

static uint64_t stack_if_any(const struct caller *caller)
{
    return alloc.options.depth ? stack_of(caller) : STACK_NONE;
}

static void put(enum record_type type, const uint64_t *words, size_t count)
{
    order_before_stamp();
    put_words(litl_gate_now_(), alloc.mapping_heap, type, words, count);
}

static void note_mapping(void *start, size_t size, uint64_t usable, const char *type,
                         const struct caller *caller)
{
    uintptr_t address = start == MAP_FAILED ? 0 : (uintptr_t)start;
    const uint64_t words[] = {address, size, stack_if_any(caller), address ? usable : 0,
                              recorder.define_type(type)};

    order_acquire(ANY_MAPPING);
    put(RECORD_ALLOC, words, COUNT_OF(words));
    note_resident(false);
}

static void note_unmapping(void *start, uint64_t size, const struct caller *caller)
{
    put(RECORD_FREE, (const uint64_t[]){(uintptr_t)start, size, stack_if_any(caller)}, 3);
    note_resident(false);
}

/* Libraries' constructors run before ours. There is one thread then. */
static struct early_mapping {
    void *start;
    size_t size;
    const char *type;
    uintptr_t caller;
} early[64];
static size_t early_count;

void mapping_catch_up(void)
{
    for (const struct early_mapping *at = early; at < early + early_count; at++)
        if (at->size && is_wanted(&(struct caller){.pc = at->caller}))
            put(RECORD_ALLOC,
                (const uint64_t[]){(uintptr_t)at->start, at->size, STACK_NONE, in_pages(at->size),
                                   recorder.define_type(at->type)},
                5);
}

static void *map(void *wanted, size_t size, int protection, int flags, int fd, int64_t offset,
                 const struct caller *caller)
{
    void *start = (next.mmap64 ? next.mmap64 : mapping_by_system_call)(wanted, size, protection,
                                                                       flags, fd, offset);

    const char *type = flags & PAGES_ANONYMOUS ? "anonymous" : "file";

    if (is_wanted(caller))
        note_mapping(start, size, in_pages(size), type, caller);
    else if (alloc.state < ALLOC_IDLE && litl_self_.busy != GUARD_BUSY && start != MAP_FAILED &&
             early_count < COUNT_OF(early))
        early[early_count++] = (struct early_mapping){start, size, type, caller->pc};
    return start;
}

LITL_API void *mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
    return map(wanted, size, protection, flags, fd, offset, &CALLER());
}

LITL_API void *mmap64(void *wanted, size_t size, int protection, int flags, int fd, int64_t offset)
{
    return map(wanted, size, protection, flags, fd, offset, &CALLER());
}

LITL_API int munmap(void *start, size_t size)
{
    const struct caller caller = CALLER();
    uintptr_t address = (uintptr_t)start;

    for (size_t i = 0; alloc.state < ALLOC_IDLE && i < early_count; i++)
        if (early[i].start == start && in_pages(size) >= early[i].size)
            early[i].size = 0;
    /* It is stamped first, like a free, so the calls that the kernel will refuse are left out. */
    if (is_wanted(&caller) && in_pages(address) == address && address + in_pages(size) > address)
        note_unmapping(start, in_pages(size), &caller);
    return next.munmap ? next.munmap(start, size) : (int)syscall(SYS_munmap, start, size);
}

LITL_API void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    const struct caller caller = CALLER();
    bool is_recorded = is_wanted(&caller), is_watched = is_recorded && snapshots_on();
    va_list arguments;

    if (is_watched)
        snapshot_begin_move();
    _Atomic uintptr_t *held = is_recorded ? order_hold(ANY_MAPPING) : NULL;

    va_start(arguments, flags);
    void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    void *start = next.mremap ? next.mremap(old, old_size, size, flags, wanted)
                              : (void *)syscall(SYS_mremap, old, old_size, size, flags, wanted);
    if (!is_recorded)
        return start;

    /* With no old size, or with MREMAP_DONTUNMAP, the old mapping stays. */
    uintptr_t address = start == MAP_FAILED ? 0 : (uintptr_t)start;
    bool keeps_old = !old_size || flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED);
    const uint64_t words[] = {
        keeps_old ? 0 : (uintptr_t)old, address, size, stack_if_any(&caller),
        address ? in_pages(size) : 0,   0,       0,    keeps_old ? 0 : in_pages(old_size)};
    put(RECORD_REALLOC, words, COUNT_OF(words));
    order_release(held);
    if (is_watched)
        snapshot_end_move();
    note_resident(false);
    return start;
}

/* musl lets no program move the break. */
#ifdef __GLIBC__

static void note_break(char *old, intptr_t change, bool has_failed, const struct caller *caller)
{
    if (change > 0)
        note_mapping(has_failed ? MAP_FAILED : old, (size_t)change, (uint64_t)change, "sbrk",
                     caller);
    else if (change < 0 && !has_failed)
        note_unmapping(old + change, 0 - (uint64_t)change, caller);
}

LITL_API void *sbrk(intptr_t change)
{
    const struct caller caller = CALLER();
    void *old = __sbrk(change);

    if (is_wanted(&caller))
        note_break(old, change, old == MAP_FAILED, &caller);
    return old;
}

LITL_API int brk(void *end)
{
    const struct caller caller = CALLER();
    char *old = __sbrk(0);
    intptr_t change = (intptr_t)((uintptr_t)end - (uintptr_t)old);
    int result = next.brk ? next.brk(end) : __sbrk(change) == MAP_FAILED ? -1 : 0;

    if (is_wanted(&caller))
        note_break(old, change, __sbrk(0) != end, &caller);
    return result;
}

#endif
