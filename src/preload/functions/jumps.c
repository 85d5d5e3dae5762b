/* Follows longjmp. */
#include "config.h"

#include "preload/functions/jumps.h"

#include <alloca.h>
#include <setjmp.h>

#include "preload/functions/calls.h"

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
void jumps_start(void)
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

static bool is_on_signal_stack(uintptr_t address)
{
    stack_t stack;

    return !sigaltstack(NULL, &stack) && stack.ss_flags & SS_ONSTACK &&
           range_has((struct range){(uintptr_t)stack.ss_sp, stack.ss_size}, address);
}

/* What lies below both ends is on another stack. It stays if a handler jumps within its own. */
static bool is_left(uintptr_t sp, uintptr_t from, uintptr_t target)
{
    return sp < target && (sp >= from || !is_on_signal_stack(target));
}

void jumps_leave_frames_below(uintptr_t from, uintptr_t target)
{
    for (struct call *call; (call = calls_innermost()) && is_left(call->sp, from, target);)
        calls_pop();
}

void jumps_leave_calls(uintptr_t from, uintptr_t target)
{
    struct call *call;

    /* A jump downwards leaves another stack, such as a signal handler's. */
    while (from > target && (call = calls_innermost()) && call->sp >= from)
        calls_pop();
    jumps_leave_frames_below(from, target);
    /* A function that calls setjmp is never inlined, so any others in its frame are its callees. */
    while ((call = calls_innermost()) && call->sp == target && call->below->below &&
           call->below->sp == target)
        calls_pop();
    /* The recorder takes the buffer back from an abandoned probe once another runs above its mark,
     * which a shallow loop might never do. */
    if (litl_self_.busy && is_left(litl_self_.busy, from, target))
        litl_self_.busy = target - (64 << 10);
}

void jumps_before_longjmp(const void *buffer, uintptr_t from)
{
    if (saved_sp.is_known && calls_are_followed())
        jumps_leave_calls(from, read_sp(buffer));
}
