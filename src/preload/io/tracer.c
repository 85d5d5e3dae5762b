/* The tracer `io`. */
#include "config.h"

#include "preload/runtime/tracer.h"

#include <unwind.h>

#include "preload/io/span.h"
#include "preload/runtime/unseen.h"

atomic_bool io_is_traced;

/* Filled in at the start, since a table would cost every process its relocations. */
static struct hook_set set;

struct hook *io_add_hook(const char *symbol, void *wrapper)
{
    set.hooks[set.count] = (struct hook){.name = symbol, .wrapper = wrapper};
    return &set.hooks[set.count++];
}

static _Unwind_Reason_Code stop_at_once(struct _Unwind_Context *context, void *unused)
{
    (void)context, (void)unused;
    return _URC_END_OF_STACK;
}

static void start(void)
{
    static atomic_bool given;

    if (!io_table) {
        if (!(set.hooks = runtime_pages(HOOK_SLOTS / 2 * sizeof *set.hooks)) ||
            !descriptors_start()) {
            unseen_note(&given, UNSEEN_CALLS, program_invocation_name,
                        "has no memory for the tracer", "io");
            return;
        }
        /* Our copy of libgcc aborts in a cleanup that another copy has started, until it has
         * unwound once itself. */
        _Unwind_Backtrace(stop_at_once, NULL);
        io_hook_opens();
        io_hook_descriptors();
        io_hook_streams();
        io_hook_characters();
        io_hook_formats();
        litl_private_add_hooks_(&set);
    }
    io_is_traced = true;
}

static void stop(void)
{
    io_is_traced = false;
}

static void after_fork(void)
{
    if (io_table)
        descriptors_after_fork();
}

const struct tracer io_tracer = {.name = "io",
                                 .id = TRACER_IO,
                                 .start = start,
                                 .stop = stop,
                                 .stop_leaves_unseen = 1 << UNSEEN_CALLS,
                                 .after_fork = after_fork};
