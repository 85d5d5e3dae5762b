/* Watches dlsym, dlvsym and dlmopen, through which a program can reach functions past the hooks.
 *
 * All act on who calls them. So each hook asks a function of ours where to go, and jumps there. */
#include "config.h"

#include "preload/runtime/libc.h"

#if HAS_ASSEMBLY_HOOKS

#include <errno.h>

#include "preload/runtime/got.h"
#include "preload/runtime/hooks.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/patchers.h"
#include "preload/runtime/routes.h"
#include "preload/runtime/unseen.h"

/* The chooser gets the first two arguments and the return address. None has a fourth.
 */
#if defined(__x86_64__)
/* The bytes are endbr64, which old assemblers lack, and mov 24(%rsp), %rdx and jmp *%rax, which
 * -masm=intel would spell otherwise. */
#define JUMP_BODY(chooser)                                                  \
    ".byte 0xf3, 0x0f, 0x1e, 0xfa\n push %rdi\n .cfi_adjust_cfa_offset 8\n" \
    "push %rsi\n .cfi_adjust_cfa_offset 8\n"                                \
    "push %rdx\n .cfi_adjust_cfa_offset 8\n"                                \
    ".byte 0x48, 0x8b, 0x54, 0x24, 24\n call " #chooser "\n"                \
    "pop %rdx\n .cfi_adjust_cfa_offset -8\n"                                \
    "pop %rsi\n .cfi_adjust_cfa_offset -8\n"                                \
    "pop %rdi\n .cfi_adjust_cfa_offset -8\n .byte 0xff, 0xe0\n"
#else
#define JUMP_BODY(chooser)                                           \
    "hint 34\n stp x0, x1, [sp, -32]!\n .cfi_adjust_cfa_offset 32\n" \
    "stp x2, x30, [sp, 16]\n .cfi_offset x30, -8\n"                  \
    "mov x2, x30\n bl " #chooser "\n mov x16, x0\n"                  \
    "ldp x2, x30, [sp, 16]\n .cfi_restore x30\n"                     \
    "ldp x0, x1, [sp], 32\n .cfi_adjust_cfa_offset -32\n br x16\n"
#endif

#define JUMP_HOOK(name, chooser)                                                                  \
    __asm__(                                                                                      \
        ".pushsection .text\n .p2align 4\n .globl " #name "\n .type " #name ", %function\n" #name \
        ":\n .cfi_startproc\n" JUMP_BODY(chooser) ".cfi_endproc\n"                                \
                                                  ".size " #name ", . - " #name "\n .popsection")
#define CHOOSER __attribute__((used, visibility("hidden")))

typedef void *dlsym_fn(void *, const char *);

CHOOSER dlsym_fn *dlsym_choose(void *handle, const char *name, uintptr_t caller);
CHOOSER dlsym_fn *dlvsym_choose(void *handle, const char *name, uintptr_t caller);
CHOOSER void *dlmopen_choose(long space, const char *path);

static THREAD_LOCAL void *answer;
static THREAD_LOCAL const char *last_asked_as_next;

static void *give_answer(void *handle, const char *name)
{
    (void)handle, (void)name;
    return answer;
}

static dlsym_fn *answer_with(uintptr_t function)
{
    answer = (void *)function;
    return give_answer;
}

static bool is_wrapper(const struct dynamic *module)
{
    static const char names[][8] = {"mmap", "munmap", "mremap", "shmat", "shmdt", "sbrk", "malloc"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (dynamic_find(module, names[i], false))
            return true;
    return false;
}

/* Whoever asks may be about to patch the function, and so gets what it would without us. The one
 * exception is a wrapper in front of us, whose calls would otherwise never come by. */
static uintptr_t mapping_hook_for(void *handle, const char *name, uintptr_t caller)
{
    const struct located module = lookup_address(caller);
    bool is_before_us = lookup_is_before_us(&module.dynamic);

    if (handle == RTLD_NEXT && lookup_is_defined_between(&module.dynamic, name))
        return 0;
    if (is_before_us && handle != RTLD_DEFAULT && dynamic_find(&module.dynamic, name, false)) {
        void *found = NEXT(dlsym_fn *, "dlsym")(handle, name);

        return found ? routes_hook_for(name, function_named(name), (uintptr_t)found) : 0;
    }
    got_original_is_known = true;
    /* Patchers and wrappers ask for the next one, and if there is none, for the first. */
    if (handle == RTLD_NEXT && !is_before_us)
        last_asked_as_next = name;
    else if (name != last_asked_as_next && !is_wrapper(&module.dynamic) &&
             !patchers_have_any(caller))
        unseen_suspect(module.path);
    return 0;
}

/* Python's ctypes, for one, asks the C library itself for malloc and free. */
static uintptr_t allocator_hook_for(void *handle, const char *name, struct function function,
                                    uintptr_t caller)
{
    static atomic_bool given;
    const struct located module = lookup_address(caller);

    if (handle != RTLD_DEFAULT && !strcmp(name + function.prefix, "malloc") &&
        lookup_is_before_us(&module.dynamic))
        unseen_note_forwarding();
    if (function.kind == FUNCTION_NEW || function.kind == FUNCTION_DELETE ||
        (handle == RTLD_NEXT && (!lookup_is_before_us(&module.dynamic) ||
                                 lookup_is_defined_between(&module.dynamic, name))) ||
        (handle == RTLD_DEFAULT && !function.is_private))
        return 0;
    bool is_scoped = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
    if (is_scoped && (!function.is_private || !lookup_first(name)))
        return 0;
    uintptr_t found = (uintptr_t)NEXT(dlsym_fn *, "dlsym")(handle, name);
    const struct located owner = lookup_address(found);
    if (!found || lookup_is_ours(found) || lookup_is_before_us(&owner.dynamic) ||
        !function_is_allocators(&owner.dynamic, name, function))
        return found;
    if (function.kind != FUNCTION_UNSUPPORTED)
        return routes_hook_for(name, function, found);
    unseen_note(&given, UNSEEN_ALLOCATOR, module.path, "has calls that cannot be hooked, to", name);
    return found;
}

/* Nobody patches syscall, so whoever asks for it means to call it. */
static uintptr_t syscall_hook_for(void *handle)
{
    bool is_next = NEXT(dlsym_fn *, "dlsym")(handle, "syscall") == lookup_next("syscall");

    return is_next ? (uintptr_t)lookup_own("syscall") : 0;
}

dlsym_fn *dlsym_choose(void *handle, const char *name, uintptr_t caller)
{
    struct function function = function_named(name);
    uintptr_t hook = 0;
    int saved = errno;

    if (function.kind && !lookup_is_ours(caller))
        hook = function_maps(function) ? mapping_hook_for(handle, name, caller)
                                       : allocator_hook_for(handle, name, function, caller);
    else if (!strcmp(name, "syscall") && handle != RTLD_NEXT && !lookup_is_ours(caller))
        hook = syscall_hook_for(handle);
    else
        hook = hooks_for_dlsym(handle, name, caller);
    errno = saved;
    return hook ? answer_with(hook) : NEXT(dlsym_fn *, "dlsym");
}

/* Unlike dlsym, it would find the mapping hooks, and a patcher would then rewrite those. */
dlsym_fn *dlvsym_choose(void *handle, const char *name, uintptr_t caller)
{
    struct function function = function_named(name);
    bool would_find_ours = function.kind && function_maps(function) && handle == RTLD_DEFAULT &&
                           lookup_is_ours((uintptr_t)lookup_first(name));

    if (!would_find_ours)
        return NEXT(dlsym_fn *, "dlvsym");
    mapping_hook_for(handle, name, caller);
    return answer_with((uintptr_t)lookup_next(name));
}

/* A new namespace has a C library of its own, and no preloaded libraries. */
void *dlmopen_choose(long space, const char *path)
{
    static atomic_bool given;

    if (space != LM_ID_BASE && path)
        unseen_note(&given, UNSEEN_ALLOCATOR, path, "is loaded apart from the hooks, by",
                    "dlmopen");
    return NEXT(void *, "dlmopen");
}

JUMP_HOOK(dlsym, dlsym_choose);
JUMP_HOOK(dlvsym, dlvsym_choose);
JUMP_HOOK(dlmopen, dlmopen_choose);

#endif
