/* Follows longjmp. */
#include "config.h"

#include "preload/runtime/open_calls.h"

#include <alloca.h>
#include <setjmp.h>

#include "preload/runtime/hooks.h"
#include "preload/runtime/tracer.h"
#include "preload/unwind/readable.h"

THREAD_LOCAL struct open_call *innermost_open_call;
pthread_key_t open_calls_key;
bool open_calls_have_key;

static struct hook hooks[4];

/* Each C library and processor has its own place for it, and glibc hides it with a secret key. */
static struct {
    bool is_known;
    unsigned slot, rotation;
    uintptr_t key;
} saved_sp;

static uintptr_t read_sp(const void *buffer)
{
    unsigned rotation = saved_sp.rotation;
    uintptr_t word;

    memcpy(&word, (const uintptr_t *)buffer + saved_sp.slot, sizeof word);
    return (rotation ? word >> rotation | word << (8 * sizeof word - rotation) : word) ^
           saved_sp.key;
}

static uintptr_t get_callers_sp(void *memory)
{
    (void)memory;
    return CALLER_FRAME();
}

/* Between the two samples, the stack pointer changes and the frame pointer does not. */
static void find_saved_sp(void)
{
    static const unsigned rotations[] = {0, 2 * sizeof(uintptr_t) + 1};
    static volatile size_t gap = 1000;
    /* Called just as setjmp is, since an argument may move the stack pointer. */
    uintptr_t (*volatile callers_sp)(void *) = get_callers_sp;
    jmp_buf first = {0}, second = {0};

    if (_setjmp(first))
        return;
    volatile uintptr_t first_sp = callers_sp(first);
    callers_sp(alloca(gap));
    if (_setjmp(second))
        return;
    uintptr_t second_sp = callers_sp(second);
    for (size_t i = 0; i / 2 * sizeof(uintptr_t) < sizeof first && !saved_sp.is_known; i++) {
        saved_sp.slot = (unsigned)i / 2;
        saved_sp.rotation = rotations[i % 2];
        saved_sp.key = 0;
        saved_sp.key = read_sp(first) ^ first_sp;
        saved_sp.is_known = read_sp(second) == second_sp;
    }
}

bool is_on_signal_stack(uintptr_t address)
{
    stack_t stack;

    return !sigaltstack(NULL, &stack) && stack.ss_flags & SS_ONSTACK &&
           range_has((struct range){(uintptr_t)stack.ss_sp, stack.ss_size}, address);
}

static bool is_left(uintptr_t address, uintptr_t from, uintptr_t target)
{
    if (from <= address && address < target)
        return true;
    return is_on_signal_stack(from) && !is_on_signal_stack(target) &&
           (address < target || is_on_signal_stack(address));
}

static bool is_intact(const struct open_call *call)
{
    return page_is_readable((uintptr_t)call >> PAGE_BITS) &&
           page_is_readable(((uintptr_t)(call + 1) - 1) >> PAGE_BITS) &&
           call->checksum == open_call_checksum(call);
}

static void leave_calls(uintptr_t from, uintptr_t target)
{
    for (struct open_call *call;
         (call = innermost_open_call) && is_left((uintptr_t)call, from, target);) {
        if (!is_intact(call)) {
            innermost_open_call = NULL;
            return;
        }
        TRACERS_CALL(before_jump, from, (uintptr_t)call);
        open_call_pop(call);
        call->leave(call);
    }
}

static void before_longjmp(const void *buffer, uintptr_t from)
{
    if (!saved_sp.is_known || litl_self_.busy == GUARD_BUSY)
        return;
    leave_calls(from, read_sp(buffer));
    TRACERS_CALL(before_jump, from, read_sp(buffer));
}

#define LONGJMP_WRAPPER(wrapper, number)                  \
    static void wrapper(void *buffer, int value)          \
    {                                                     \
        before_longjmp(buffer, CALLER_FRAME());           \
        HOOK_NEXT(hooks[number], wrapper)(buffer, value); \
    }
LONGJMP_WRAPPER(wrap_longjmp, 0)
LONGJMP_WRAPPER(wrap_bare_longjmp, 1)
LONGJMP_WRAPPER(wrap_siglongjmp, 2)
LONGJMP_WRAPPER(wrap_checked_longjmp, 3)

#ifndef __GLIBC__
/* musl runs a cancelled thread's destructors on top of the call that it was in. */
static void end_thread(void *unused)
{
    (void)unused;
    leave_calls(CALLER_FRAME(), UINTPTR_MAX);
}
#endif

static void prepare(struct hook_set *set)
{
    find_saved_sp();
#ifndef __GLIBC__
    open_calls_have_key = !pthread_key_create(&open_calls_key, end_thread);
#endif
    /* Filled in here, since a table would cost every process its relocations. */
    hooks[0] = (struct hook){.name = "longjmp", .wrapper = (void *)wrap_longjmp};
    hooks[1] = (struct hook){.name = "_longjmp", .wrapper = (void *)wrap_bare_longjmp};
    hooks[2] = (struct hook){.name = "siglongjmp", .wrapper = (void *)wrap_siglongjmp};
    hooks[3] = (struct hook){.name = "__longjmp_chk", .wrapper = (void *)wrap_checked_longjmp};
    set->hooks = hooks;
    set->count = COUNT_OF(hooks);
}

void open_calls_start(void)
{
    static struct hook_set set;

    if (!set.hooks)
        prepare(&set);
    litl_private_add_hooks_(&set);
}
