/* Notices patchers at work.
 *
 * One that rewrites GOTs walks the modules with dl_iterate_phdr, and makes each slot's page
 * writable first. It then finds in the slot what it left there, and as soon as it is done with the
 * module, a hook of ours that calls its function takes that place. */
#include "config.h"

#include "preload/runtime/patchers.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/runtime/got.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/unseen.h"
#include "preload/unwind/stack.h"

#define MAX_PATCHERS 16

typedef int visit_fn(struct dl_phdr_info *, size_t, void *);

struct walk {
    visit_fn *visit;
    void *context;
};

/* What a thread has made writable in a module, and may be rewriting. */
static THREAD_LOCAL struct range opened;
static THREAD_LOCAL bool is_opened_in_walk;
static THREAD_LOCAL unsigned walk_depth;

static struct patcher {
    uintptr_t start;
    _Atomic uintptr_t size; /* stored last */
    bool rewrites_code;
} patchers[MAX_PATCHERS];
static atomic_uint patcher_count;

static bool find_patcher(uintptr_t address, bool of_code)
{
    for (const struct patcher *at = patchers; at < patchers + MIN(patcher_count, MAX_PATCHERS);
         at++) {
        uintptr_t size = at->size;

        if (size && address - at->start < size && (at->rewrites_code || !of_code))
            return true;
    }
    return false;
}

bool patchers_have(uintptr_t address)
{
    return find_patcher(address, true);
}

bool patchers_have_any(uintptr_t address)
{
    return find_patcher(address, false);
}

static void add_patcher(uintptr_t caller, bool rewrites_code)
{
    unseen_clear_suspect();
    if (find_patcher(caller, rewrites_code) || patcher_count >= MAX_PATCHERS)
        return;
    struct range module = lookup_range_of(caller);
    unsigned index = patcher_count++;
    if (index < MAX_PATCHERS) {
        patchers[index].start = module.start;
        patchers[index].rewrites_code = rewrites_code;
        patchers[index].size = module.size;
    }
}

static bool has_mapping_code(struct range pages)
{
    return range_has(pages, NEXT(uintptr_t, "munmap")) ||
           range_has(pages, NEXT(uintptr_t, "mmap")) ||
           range_has(pages, NEXT(uintptr_t, "mremap")) ||
           range_has(pages, NEXT(uintptr_t, "shmat")) ||
           range_has(pages, NEXT(uintptr_t, "shmdt")) || range_has(pages, NEXT(uintptr_t, "brk"));
}

static void close_opened(void)
{
    struct range pages = opened;

    opened.size = 0;
    got_after_rewrite(pages);
}

static void after_opening(struct range pages, uintptr_t caller)
{
    static atomic_bool given;

    if (has_mapping_code(pages)) {
        add_patcher(caller, true);
    } else if (lookup_is_ours(pages.start)) {
        unseen_note(&given, UNSEEN_ALLOCATOR, lookup_address(caller).path,
                    "rewrites the recorder's hooks", NULL);
    } else if (runtime_is_tracing() && got_has_slots_in(pages)) {
        add_patcher(caller, false);
        opened = pages;
        is_opened_in_walk = walk_depth;
        got_before_rewrite(pages);
    }
}

uintptr_t patchers_protect(const struct call *call, uintptr_t caller)
{
    const struct range pages = {call->words[0], round_up(call->words[1], (size_t)getpagesize())};
    bool is_opening = call->words[2] & PROT_WRITE;

    if (!(call->words[2] & PROT_READ))
        stack_before_unmap((const void *)pages.start, pages.size);
    if (litl_self_.busy == GUARD_BUSY)
        return call_make(call);
    /* Outside a walk, only this tells when a patcher has done its writing. */
    if (opened.size && (is_opened_in_walk || (!is_opening && range_has(pages, opened.start))))
        close_opened();
    uintptr_t result = call_make(call);
    if (is_opening && !(int)result) {
        int saved = errno;

        after_opening(pages, caller);
        errno = saved;
    }
    return result;
}

LITL_API int mprotect(void *start, size_t size, int protection)
{
    const struct call call = {NEXT(any_fn *, "mprotect"),
                              .words = {(uintptr_t)start, size, (uintptr_t)protection}};

    return (int)patchers_protect(&call, (uintptr_t)__builtin_return_address(0));
}

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 27
LITL_API int pkey_mprotect(void *start, size_t size, int protection, int key)
{
    const struct call call = {
        NEXT(any_fn *, "pkey_mprotect"),
        .words = {(uintptr_t)start, size, (uintptr_t)protection, (uintptr_t)key}};

    return (int)patchers_protect(&call, (uintptr_t)__builtin_return_address(0));
}
#endif

static int visit_module(struct dl_phdr_info *info, size_t size, void *context)
{
    const struct walk *walk = context;

    walk_depth++;
    int result = walk->visit(info, size, walk->context);
    walk_depth--;
    if (unlikely(opened.size && is_opened_in_walk))
        close_opened();
    return result;
}

LITL_API int dl_iterate_phdr(visit_fn *visit, void *context)
{
    __typeof__(dl_iterate_phdr) *next = NEXT(__typeof__(next), "dl_iterate_phdr");

    if (lookup_is_ours((uintptr_t)visit))
        return next(visit, context);
    return next(visit_module, &(struct walk){visit, context});
}
