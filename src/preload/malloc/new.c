/* C++'s operators new and delete.
 *
 * The C++ runtime builds them on malloc and free, and on each other, and a program may replace any
 * of them. So a call goes on to the next definition, and is recorded here only if that belongs to
 * an allocator that would not call malloc. The runtime's two basic forms are done here instead, to
 * keep the size that was asked for. No exception ever passes through a hook's bookkeeping. */
#include "config.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "preload/malloc/blocks.h"
#include "preload/malloc/sample.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/operators.h"
#include "preload/runtime/routes.h"

enum owner {
    OWNER_UNKNOWN,
    OWNER_OTHER,   /* whatever it gets from malloc is recorded there */
    OWNER_RUNTIME, /* libstdc++ or libc++, or nobody: a plugin has brought its runtime privately */
    OWNER_ALLOCATOR
};

struct operator_hook {
    const char *name;
    void *next;
    enum owner owner;
};

/* jemalloc's operators do, unless they align, and so their attempts are recorded there. */
static bool retries_through_malloc;

ALWAYS_INLINE bool is_passed_on(const struct operator_hook *hook, unsigned form)
{
    if (unlikely(!hook->owner))
        runtime_start();
    return hook->owner == OWNER_OTHER ||
           (hook->owner == OWNER_RUNTIME && form & DERIVED && hook->next);
}

/* The definition that the caller's own libraries have, for a runtime that is not in the global
 * scope. */
static void *find_for_caller(const struct operator_hook *hook, const struct caller *caller)
{
    static const char *const runtimes[] = {"libstdc++.so.6", "libc++abi.so.1", "libc++.so.1"};
    struct guard guard;
    void *function = hook->next;
    Dl_info info;

    if (function || !recorder.guard_enter(&guard))
        return function;
    for (size_t i = 0; i <= COUNT_OF(runtimes) && !function; i++) {
        const char *name = i                                   ? runtimes[i - 1]
                           : dladdr((void *)caller->pc, &info) ? info.dli_fname
                                                               : NULL;
        void *library = name && *name ? dlopen(name, RTLD_LAZY | RTLD_NOLOAD) : NULL;

        function = library ? dlsym(library, hook->name) : NULL;
        /* We are the caller ourselves when one of the runtime's operators jumps to another. */
        if (range_has(lookup_range_of((uintptr_t)hook), (uintptr_t)function))
            function = NULL;
        if (library)
            dlclose(library);
    }
    recorder.guard_leave(&guard);
    return function;
}

/* Every form takes at most two more arguments, each in a register. */
typedef void *new_fn(size_t, uintptr_t, uintptr_t);

/* When memory runs out, the real operator calls the program's handler, tries again and throws. */
static __attribute__((noinline)) void *retry(struct operator_hook *hook, unsigned form, size_t size,
                                             uintptr_t second, uintptr_t third,
                                             const struct caller *caller)
{
    new_fn *next = (new_fn *)find_for_caller(hook, caller);

    if (hook->owner != OWNER_ALLOCATOR || (retries_through_malloc && !(form & ALIGNED)))
        return next ? next(size, second, third) : NULL;
    note_allocation(NULL, size, caller);
    void *block = next(size, second, third);
    if (block)
        note_allocation(block, size, caller);
    return block;
}

ALWAYS_INLINE void *hook_new(struct operator_hook *hook, unsigned form, size_t size,
                             uintptr_t second, uintptr_t third, const struct caller *caller)
{
    void *block = NULL;

    if (form & ALIGNED)
        PASS_ON(block =
                    allocator.next.posix_memalign(&block, MAX(second, sizeof block), MAX(size, 1))
                        ? NULL
                        : block);
    else
        PASS_ON(block = allocator.next.malloc(MAX(size, 1)));
    if (unlikely(!block))
        return retry(hook, form, size, second, third, caller);
    if (!(heaps.quick && sample_skips(size)) && !heaps.idle_callers.size)
        note_allocation(block, size, caller);
    return block;
}

static __attribute__((noinline)) void delete_big(void *block)
{
    bool was_read = heaps_want_call() && resident_before_free(block);

    block_forget_big(block);
    PASS_ON(allocator.next.free(block));
    if (was_read)
        resident_note(true);
}

ALWAYS_INLINE void hook_delete(void *block, const struct caller *caller)
{
    bool is_noted = heaps.quick ? sample_may_have(block) : !heaps.idle_callers.size;

    if (is_noted)
        note_free(block, caller);
    if (is_noted && unlikely(block_is_big(block)))
        delete_big(block);
    else
        PASS_ON(allocator.next.free(block));
}

#define HOOK(result, first_type, finish, call, function, symbol, form)                             \
    static struct operator_hook function##_hook = {.name = symbol};                                \
    LITL_API result function(first_type first, uintptr_t second, uintptr_t third) __asm__(symbol); \
    result function(first_type first, uintptr_t second, uintptr_t third)                           \
    {                                                                                              \
        if (is_passed_on(&function##_hook, form)) { /* a jump, which leaves no frame of ours */    \
            finish((__typeof__(&function))function##_hook.next)(first, second, third);             \
        } else {                                                                                   \
            finish call;                                                                           \
        }                                                                                          \
    }
#define NEW_HOOK(function, symbol, form)                                                      \
    HOOK(void *, size_t, return,                                                              \
         hook_new(&function##_hook, form, first, second, third, &CALLER()), function, symbol, \
         form)
#define DELETE_HOOK(function, symbol, form) \
    HOOK(void, void *, (void), hook_delete(first, &CALLER()), function, symbol, form)
#define LIST(function, symbol, form) &function##_hook,

OPERATORS(NEW_HOOK, DELETE_HOOK)

static struct operator_hook *const hooks[] = {OPERATORS(LIST, LIST)};

/* The operators of these allocators do what their malloc and free do. */
static bool is_known_allocator(void)
{
    return allocator.code.size && (retries_through_malloc ||
                                   range_has(allocator.code, (uintptr_t)lookup_next("tc_malloc")) ||
                                   range_has(allocator.code, (uintptr_t)lookup_next("mi_malloc")));
}

void operators_resolve(void)
{
    bool has_any = allocator.has_operators = lookup_next(new_plain_hook.name);
    struct range cxx_library =
        lookup_range_of(has_any ? (uintptr_t)lookup_next("_ZSt15get_new_handlerv") : 0);

    retries_through_malloc =
        allocator.code.size && range_has(allocator.code, (uintptr_t)lookup_next("mallctl"));
    bool is_known = is_known_allocator();
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        struct operator_hook *hook = hooks[i];
        uintptr_t next = (uintptr_t)(hook->next = has_any ? lookup_next(hook->name) : NULL);

        hook->owner = !next || range_has(cxx_library, next) ? OWNER_RUNTIME : OWNER_OTHER;
        if (range_has(allocator.code, next) && is_known)
            hook->owner = OWNER_ALLOCATOR;
        else if (range_has(allocator.code, next))
            hook->next = (void *)routes_hook_for(hook->name, function_named(hook->name), next);
    }
}

void operators_pass_all_on(void)
{
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        if (hooks[i]->next && hooks[i]->owner == OWNER_RUNTIME)
            hooks[i]->owner = OWNER_OTHER;
}
