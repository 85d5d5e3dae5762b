/* Exports the mapping functions, and syscall.
 *
 * MPI libraries overwrite the first bytes of the munmap that dlsym finds, and must find the C
 * library's, which free calls. So over glibc these have only its symbol versions, hidden: calls
 * bind to them, and dlsym passes them by. */
#include "config.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/malloc/heaps.h"
#include "preload/malloc/mapping.h"
#include "preload/runtime/libc.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/patchers.h"
#include "preload/runtime/runtime.h"
#include "preload/runtime/tracer.h"
#include "preload/runtime/unseen.h"

#ifndef __has_attribute
#define __has_attribute(name) 0
#endif

#if !defined(LIBC_BASE_VERSION)
#define EXPORT(name, version, ...) LITL_API uintptr_t versioned_##name(__VA_ARGS__) __asm__(#name);
#elif __has_attribute(symver)
#define EXPORT(name, version, ...) \
    LITL_API __attribute__((symver(#name "@" version))) uintptr_t versioned_##name(__VA_ARGS__);
#else
#define EXPORT(name, version, ...)                              \
    __asm__(".symver versioned_" #name ", " #name "@" version); \
    LITL_API uintptr_t versioned_##name(__VA_ARGS__);
#endif

/* Another library's hook would count the recorder's own mappings as the program's, and may take a
 * lock that the interrupted code holds. */
static uintptr_t map(enum function_kind kind, const struct call *call, const struct caller *caller)
{
    const uintptr_t *words = call->words;
    bool is_own = litl_self_.busy == GUARD_BUSY && range_has(runtime.recorder_code, caller->pc);

    if (is_own && kind == FUNCTION_MUNMAP)
        return (uintptr_t)syscall(SYS_munmap, words[0], words[1]);
    if (is_own && kind == FUNCTION_MMAP && sizeof(void *) == 8)
        return (uintptr_t)mapping_by_system_call((void *)words[0], words[1], (int)words[2],
                                                 (int)words[3], (int)words[4], (int64_t)words[5]);
    return mapping_call(kind, call, caller);
}

#define HOOK(name, version, kind)                                                              \
    EXPORT(name, version, EACH_WORD(WORD_PARAMETER))                                           \
    uintptr_t versioned_##name(EACH_WORD(WORD_PARAMETER))                                      \
    {                                                                                          \
        const struct call call = {NEXT(any_fn *, #name), .words = {EACH_WORD(WORD_ARGUMENT)}}; \
        return map(kind, &call, &CALLER());                                                    \
    }

HOOK(mmap, LIBC_BASE_VERSION, FUNCTION_MMAP)
HOOK(munmap, LIBC_BASE_VERSION, FUNCTION_MUNMAP)
HOOK(mremap, LIBC_BASE_VERSION, FUNCTION_MREMAP)
HOOK(shmat, LIBC_BASE_VERSION, FUNCTION_SHMAT)
HOOK(shmdt, LIBC_BASE_VERSION, FUNCTION_SHMDT)
#ifdef __GLIBC__
HOOK(mmap64, LIBC_MMAP64_VERSION, FUNCTION_MMAP)
HOOK(sbrk, LIBC_BASE_VERSION, FUNCTION_SBRK)
HOOK(brk, LIBC_BASE_VERSION, FUNCTION_BRK)
#endif

#if HAS_ASSEMBLY_HOOKS

/* SYS_seccomp and SECCOMP_SET_MODE_FILTER, which the headers of glibc 2.17's time lack. */
#ifdef __x86_64__
#define SECCOMP_CALL 317
#else
#define SECCOMP_CALL 277
#endif
#define SECCOMP_ADDS_FILTER 1

/* A break that is moved this way is not where the C library has it. */
static enum function_kind kind_of(uintptr_t number, uintptr_t first)
{
    switch (number) {
    case SYS_mmap:
        return FUNCTION_MMAP;
    case SYS_munmap:
        return FUNCTION_MUNMAP;
    case SYS_mremap:
        return FUNCTION_MREMAP;
    case SYS_shmat:
        return FUNCTION_SHMAT;
    case SYS_shmdt:
        return FUNCTION_SHMDT;
    case SYS_brk:
        return first ? FUNCTION_UNSUPPORTED : FUNCTION_NONE;
    default:
        return FUNCTION_NONE;
    }
}

static __attribute__((noinline)) uintptr_t map_by_number(const struct call *call,
                                                         const struct caller *caller)
{
    static atomic_bool given;
    enum function_kind kind = kind_of(call->system_call, call->words[0]);

    /* A patcher finishes the C library's own calls this way, and the program's a second time. */
    if (patchers_have(caller->pc) || lookup_is_ours(caller->pc))
        return call_make(call);
    if (kind != FUNCTION_UNSUPPORTED)
        return mapping_call(kind, call, caller);
    if (heaps_want_call() && !range_has(allocator.code, caller->pc))
        unseen_note(&given, UNSEEN_MAPPINGS, program_invocation_name, "moves the break through",
                    "syscall");
    return call_make(call);
}

EXPORT(syscall, LIBC_BASE_VERSION, uintptr_t number, EACH_WORD(WORD_PARAMETER))
uintptr_t versioned_syscall(uintptr_t number, EACH_WORD(WORD_PARAMETER))
{
    any_fn *next = NEXT(any_fn *, "syscall");

    if (unlikely(kind_of(number, word0)))
        return map_by_number(&(struct call){next, {EACH_WORD(WORD_ARGUMENT)}, number}, &CALLER());
    if (unlikely(number == SYS_mprotect))
        return patchers_protect(&(struct call){next, {word0, word1, word2}, number},
                                (uintptr_t)__builtin_return_address(0));
    if (unlikely(number == SYS_exit_group) && litl_self_.busy != GUARD_BUSY)
        runtime_note_exit(&CALLER());
    if (unlikely(number == SECCOMP_CALL) && (unsigned)word0 == SECCOMP_ADDS_FILTER && word2)
        TRACERS_CALL(before_seccomp, );
    return next(number, EACH_WORD(WORD_ARGUMENT));
}

#endif
