/* Hooks the calls that would trouble an attachment: those that unload a library, and those that
 * must reach every thread or need there to be only one. */
#include "config.h"

#include <errno.h>

#include "preload/runtime/attachment.h"
#include "preload/runtime/got_undo.h"
#include "preload/runtime/hooks.h"
#include "preload/runtime/module_map.h"

/* The C library does not know the watcher, which would keep the rights that these give up. */
/* clang-format off */
#define CHANGING_IDENTITY(X)                                                           \
    X(setuid) X(seteuid) X(setreuid) X(setresuid) X(setgid) X(setegid) X(setregid)     \
    X(setresgid) X(setgroups) X(initgroups) X(unshare) X(setns)
/* clang-format on */

#define AS_NUMBER(name) HOOK_##name,
enum { CHANGING_IDENTITY(AS_NUMBER) HOOK_dlclose, HOOK_COUNT };
static struct hook hooks[HOOK_COUNT];

#define WRAP_CHANGING(name)                                         \
    static int wrap_##name(long a, long b, long c)                  \
    {                                                               \
        attachment_end(ATTACH_CHANGED_IDENTITY);                    \
        return HOOK_NEXT(hooks[HOOK_##name], wrap_##name)(a, b, c); \
    }
CHANGING_IDENTITY(WRAP_CHANGING)

/* The loader keeps its own pointers to malloc and free, so its calls give no cue. */
static int wrap_dlclose(void *library)
{
    struct guard guard;

    got_undo_before_unload();
    int result = HOOK_NEXT(hooks[HOOK_dlclose], wrap_dlclose)(library);
    bool is_guarded = recorder.guard_enter(&guard);
    if (is_guarded && runtime_is_tracing())
        modules_start();
    got_undo_after_unload();
    if (is_guarded)
        recorder.guard_leave(&guard);
    return result;
}

void attachment_add_hooks(void)
{
    static struct hook_set set;

    /* Filled in here, since a table would cost every process its relocations. */
    if (!set.hooks) {
#define FILL(function) \
    hooks[HOOK_##function] = (struct hook){#function, .wrapper = wrap_##function};
        CHANGING_IDENTITY(FILL)
        FILL(dlclose)
        set.hooks = hooks;
        set.count = HOOK_COUNT;
    }
    litl_private_add_hooks_(&set);
}
