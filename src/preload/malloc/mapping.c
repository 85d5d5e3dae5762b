/* Turns the program's mapping calls into events of the heap "mmap". */
#include "config.h"

#include "preload/malloc/mapping.h"

#include <errno.h>
#include <sys/shm.h>
#include <unistd.h>

#include "base/pages.h"
#include "preload/malloc/heaps.h"
#include "preload/malloc/mapped.h"
#include "preload/malloc/order.h"
#include "preload/runtime/refusal.h"
#include "preload/runtime/resident.h"
#include "preload/runtime/unseen.h"
#include "preload/unwind/stack.h"

/* A range that mremap gives up can come back as part of any other, so all share one place in the
 * order. The kernel takes these calls one at a time anyway. */
#define ANY_MAPPING ((uintptr_t)1)

/* What a call does to the address space. */
struct change {
    enum { CHANGE_NONE, CHANGE_MAP, CHANGE_UNMAP, CHANGE_DETACH, CHANGE_REMAP } kind;
    uintptr_t start; /* 0 if the call failed */
    size_t size, usable;
    struct range old; /* what mremap gives up */
    const char *type;
    bool replaces, is_segment;
    uintptr_t caller;
};

/* Calls before the trace starts. There is one thread then. */
static struct change *early;
static size_t early_count, early_room;
static bool has_lost_early;

static size_t in_pages(size_t size)
{
    size_t mask = (size_t)getpagesize() - 1;

    return (size + mask) & ~mask;
}

static uintptr_t address_of(uintptr_t result)
{
    return (void *)result == MAP_FAILED ? 0 : result;
}

static void put(enum record_type type, const uint64_t *words, size_t count)
{
    order_before_stamp();
    put_words(litl_gate_now_(), heaps.mmap, type, words, count);
}

static void put_frees_within(struct mapped range, uint64_t stack)
{
    for (struct mapped piece; mapped_take(range, &piece);)
        put(RECORD_FREE, (const uint64_t[]){piece.start, piece.end - piece.start, stack}, 3);
}

/* True if a part of it was a System V segment's. */
static bool forget(uintptr_t start, size_t size)
{
    bool has_segment = false;

    for (struct mapped piece = {start, start, 0};
         piece.end < start + size && mapped_take((struct mapped){start, start + size, 0}, &piece);)
        has_segment |= piece.segment != 0;
    return has_segment;
}

static void put_new_range(const struct change *change, uint64_t stack)
{
    struct mapped range = {change->start, change->start + change->usable, 0};
    bool is_segment = change->is_segment;

    if (change->kind == CHANGE_MAP)
        order_acquire(ANY_MAPPING);
    if (range.start && change->replaces)
        put_frees_within(range, stack);
    if (range.start) {
        is_segment |= change->old.size && forget(change->old.start, change->old.size);
        mapped_add((struct mapped){range.start, range.end, is_segment ? range.start : 0});
    }
    const uint64_t words[] = {change->old.start,
                              range.start,
                              change->size,
                              stack,
                              range.start ? change->usable : 0,
                              change->type ? recorder.define_type(change->type) : 0,
                              0,
                              change->old.size};
    if (change->kind == CHANGE_MAP)
        put(RECORD_ALLOC, words + 1, 5);
    else
        put(RECORD_REALLOC, words, COUNT_OF(words));
}

static void put_change(const struct change *change, uint64_t stack)
{
    if (change->kind == CHANGE_UNMAP && range_has(runtime.thread_library, change->caller)) {
        put_frees_within((struct mapped){change->start, change->start + change->size, 0}, stack);
    } else if (change->kind == CHANGE_UNMAP) {
        forget(change->start, change->size);
        put(RECORD_FREE, (const uint64_t[]){change->start, change->size, stack}, 3);
    } else if (change->kind == CHANGE_DETACH) {
        put_frees_within((struct mapped){change->start, UINTPTR_MAX, change->start}, stack);
    } else {
        put_new_range(change, stack);
    }
}

static void keep_early(const struct change *change)
{
    if (early_count == early_room) {
        size_t room = MAX(2 * early_room, 32);
        void *more = runtime_resize_pages(early, early_room * sizeof *early, room * sizeof *early);

        has_lost_early |= !more;
        if (!more)
            return;
        early = more;
        early_room = room;
    }
    early[early_count++] = *change;
}

static bool is_wanted(uintptr_t caller)
{
    return heaps_want_call() && runtime_is_recording() && !range_has(allocator.code, caller);
}

void mapping_catch_up(void)
{
    static atomic_bool given;

    for (size_t i = 0; i < early_count; i++)
        if (is_wanted(early[i].caller))
            put_change(&early[i], STACK_NONE);
    runtime_free_pages(early, early_room * sizeof *early);
    early = NULL;
    early_count = early_room = 0;
    if (has_lost_early)
        unseen_note(&given, UNSEEN_MAPPINGS, program_invocation_name,
                    "used up its address space before the trace started", NULL);
}

static void note(struct change *change, const struct caller *caller)
{
    change->caller = caller->pc;
    if (change->kind && runtime.state < RUNTIME_IDLE)
        keep_early(change);
    else if (change->kind)
        put_change(change, runtime.options.depth ? stack_of(caller) : STACK_NONE);
}

/* These are stamped first, like a free, so the calls that the kernel will refuse are left out. */
static struct change change_before(enum function_kind kind, const uintptr_t *words)
{
    if (kind == FUNCTION_MUNMAP && in_pages(words[0]) == words[0] &&
        words[0] + in_pages(words[1]) > words[0])
        return (struct change){CHANGE_UNMAP, words[0], .size = in_pages(words[1])};
    return (struct change){kind == FUNCTION_SHMDT && words[0] ? CHANGE_DETACH : CHANGE_NONE,
                           .start = words[0]};
}

static struct change change_of_break(uintptr_t old, intptr_t growth, bool has_failed)
{
    if (growth > 0)
        return (struct change){CHANGE_MAP, has_failed ? 0 : old, (size_t)growth, (size_t)growth,
                               .type = "sbrk"};
    return (struct change){growth && !has_failed ? CHANGE_UNMAP : CHANGE_NONE,
                           old + (uintptr_t)growth, .size = 0 - (size_t)growth};
}

/* A failure for a segment that does not exist asked for no memory. */
static struct change change_of_attach(int id, uintptr_t start, int flags)
{
    struct shmid_ds segment;

    if (shmctl(id, IPC_STAT, &segment))
        return (struct change){0};
    return (struct change){CHANGE_MAP,        start,
                           segment.shm_segsz, in_pages(segment.shm_segsz),
                           .type = "shm",     .replaces = flags & SHM_REMAP,
                           .is_segment = true};
}

/* musl lets no program move the break. */
static uintptr_t current_break(void)
{
#ifdef __GLIBC__
    extern void *__sbrk(intptr_t change);

    return (uintptr_t)__sbrk(0);
#else
    return 0;
#endif
}

static struct change change_after(enum function_kind kind, const uintptr_t *words, uintptr_t result,
                                  uintptr_t old_break)
{
    struct change change = {.start = address_of(result)};
    int flags = (int)words[3];

    if (kind == FUNCTION_MMAP) {
        change.kind = CHANGE_MAP;
        change.usable = in_pages(change.size = words[1]);
        change.type = flags & PAGES_ANONYMOUS ? "anonymous" : "file";
        change.replaces = flags & MAP_FIXED;
    } else if (kind == FUNCTION_MREMAP) {
        change.kind = CHANGE_REMAP;
        change.usable = in_pages(change.size = words[2]);
        change.replaces = flags & MREMAP_FIXED;
        /* With no old size, or with MREMAP_DONTUNMAP, the old mapping stays. */
        if (words[1] && !(flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED)))
            change.old = (struct range){words[0], in_pages(words[1])};
    } else if (kind == FUNCTION_SHMAT) {
        return change_of_attach((int)words[0], change.start, (int)words[2]);
    } else if (kind == FUNCTION_SBRK) {
        return change_of_break(result, (intptr_t)words[0], !change.start);
    } else if (kind == FUNCTION_BRK && old_break) {
        return change_of_break(old_break, (intptr_t)(words[0] - old_break),
                               current_break() != words[0]);
    }
    return change;
}

static uintptr_t call_and_note(enum function_kind kind, const struct call *call,
                               const struct caller *caller)
{
    bool is_move = kind == FUNCTION_MREMAP;
    const struct block_observer *observer = is_move ? allocator_observer() : NULL;
    uintptr_t old_break = kind == FUNCTION_BRK ? current_break() : 0;
    bool was_read = (is_move || kind == FUNCTION_MUNMAP) && runtime_is_tracing() &&
                    call->words[1] >= RESIDENT_BIG_BLOCK && resident_before_release();
    bool is_release = kind == FUNCTION_MUNMAP || kind == FUNCTION_SHMDT;
    struct change change;

    if (is_release) {
        change = change_before(kind, call->words);
        note(&change, caller);
    }
    if (observer)
        observer->begin_move();
    _Atomic uintptr_t *held = is_move ? order_hold(ANY_MAPPING) : NULL;
    uintptr_t result = call_make(call);
    int saved = errno;

    if (!is_release) {
        change = change_after(kind, call->words, result, old_break);
        note(&change, caller);
    }
    order_release(held);
    if (observer)
        observer->end_move();
    if (result == (uintptr_t)MAP_FAILED && saved == ENOMEM && !is_release)
        refusal_note(change.size, true);
    if (runtime_is_tracing())
        resident_note(was_read);
    if (runtime_is_tracing() && !is_release)
        recorder.note_growth(change.size);
    errno = saved;
    return result;
}

/* A wrapper or a patcher may pass a call on to another of our hooks. What else it maps meanwhile
 * is recorded. */
static THREAD_LOCAL struct identity {
    uintptr_t kind, first, size;
} outer;

static struct identity identity_of(enum function_kind kind, const uintptr_t *words)
{
    if (kind == FUNCTION_SBRK || kind == FUNCTION_BRK)
        return (struct identity){.kind = FUNCTION_BRK};
    if (kind == FUNCTION_SHMAT)
        return (struct identity){.kind = kind, .first = (unsigned)words[0]};
    return (struct identity){kind, words[0], kind == FUNCTION_SHMDT ? 0 : words[1]};
}

static void tell_unwinder(enum function_kind kind, const uintptr_t *words)
{
    if (kind == FUNCTION_MUNMAP || kind == FUNCTION_MREMAP ||
        (kind == FUNCTION_MMAP && words[3] & MAP_FIXED))
        stack_before_unmap((const void *)words[0], words[1]);
    if (kind == FUNCTION_MREMAP && words[3] & MREMAP_FIXED)
        stack_before_unmap((const void *)words[4], words[2]);
}

uintptr_t mapping_call(enum function_kind kind, const struct call *call,
                       const struct caller *caller)
{
    const struct identity identity = identity_of(kind, call->words), before = outer;
    bool is_early = runtime.state < RUNTIME_IDLE && litl_self_.busy != GUARD_BUSY;
    bool is_thread_stack = kind == FUNCTION_MMAP && call->words[3] & MAP_STACK &&
                           range_has(runtime.thread_library, caller->pc);

    tell_unwinder(kind, call->words);
    if (is_thread_stack || !(is_early || is_wanted(caller->pc)) ||
        !memcmp(&identity, &before, sizeof identity))
        return call_make(call);
    outer = identity;
    uintptr_t result = call_and_note(kind, call, caller);
    outer = before;
    return result;
}
