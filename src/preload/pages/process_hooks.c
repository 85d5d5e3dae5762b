/* Hooks the calls that must reach every thread, or need there to be only one. */
#include "config.h"

#include "preload/pages/watcher.h"
#include "preload/runtime/hooks.h"
#include "preload/runtime/tracer.h"

/* clang-format off */
#define CHANGING_PROCESS(X)                                                            \
    X(setuid) X(seteuid) X(setreuid) X(setresuid) X(setgid) X(setegid) X(setregid)     \
    X(setresgid) X(setgroups) X(initgroups) X(unshare) X(setns) X(capset)
/* clang-format on */

#define AS_NUMBER(name) HOOK_##name,
enum { CHANGING_PROCESS(AS_NUMBER) HOOK_COUNT };
static struct hook hooks[HOOK_COUNT];

static int call_alone(int (*next)(long, long, long), long a, long b, long c)
{
    TRACERS_CALL(before_process_change, );
    int result = next(a, b, c);
    TRACERS_CALL(after_process_change, );
    return result;
}

#define WRAP(name)                                                              \
    static int wrap_##name(long a, long b, long c)                              \
    {                                                                           \
        return call_alone(HOOK_NEXT(hooks[HOOK_##name], wrap_##name), a, b, c); \
    }
CHANGING_PROCESS(WRAP)

void watcher_add_hooks(void)
{
    static struct hook_set set;

    /* Filled in here, since a table would cost every process its relocations. */
    if (!set.hooks) {
#define FILL(function) \
    hooks[HOOK_##function] = (struct hook){#function, .wrapper = wrap_##function};
        CHANGING_PROCESS(FILL)
        set.hooks = hooks;
        set.count = HOOK_COUNT;
    }
    litl_private_add_hooks_(&set);
}
