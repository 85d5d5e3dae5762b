/* Finds the calls that a jump leaves. */
#include "config.h"

#include "preload/functions/jumps.h"

#include "preload/functions/calls.h"
#include "preload/runtime/open_calls.h"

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
