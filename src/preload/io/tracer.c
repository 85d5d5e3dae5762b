/* The tracer `io`. */
#include "config.h"

#include "preload/runtime/tracer.h"

#include "preload/io/streams.h"
#include "preload/runtime/unseen.h"

atomic_bool io_is_traced;

/* Filled in at the start, since a table would cost every process its relocations. */
static struct hook_set set;

struct hook *io_add_hook(const char *symbol, void *wrapper)
{
    set.hooks[set.count] = (struct hook){.name = symbol, .wrapper = wrapper};
    return &set.hooks[set.count++];
}

/* The hooks with no wrapper only tell us that somebody imports their functions. */
static bool wants(const struct hook *hook, const struct located *caller, bool is_own)
{
    (void)caller;
    if (!hook->wrapper && !is_own)
        io_may_be_in_child = true;
    return hook->wrapper && !is_own;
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
        io_hook_opens();
        io_hook_descriptors();
        io_hook_streams();
        io_hook_characters();
        io_hook_formats();
        io_add_hook("vfork", NULL);
        io_add_hook("__vfork", NULL);
        io_add_hook("clone", NULL);
        set.wants = wants;
    } else if (runtime.is_late) {
        /* The new trace has none of the paths, and anything may have been opened meanwhile. */
        descriptors_after_fork();
    }
    open_calls_start();
    litl_private_add_hooks_(&set);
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

/* Programs often leave these two open, with bytes that only macros have moved. */
static void before_exit(const struct caller *caller)
{
    for (int fd = 0; fd < 2 && io_is_wanted(); fd++) {
        FILE *stream = fd ? stdout : stdin;
        IO_SPAN(span, "", 0);

        if (caller)
            span.caller = *caller;
        if (stream && descriptor_slot(fd)->stream == stream &&
            stream_try_lock(&span, stream, LOCKED))
            stream_catch_up(&span, stream);
    }
}

const struct tracer io_tracer = {.name = "io",
                                 .id = TRACER_IO,
                                 .start = start,
                                 .stop = stop,
                                 .stop_leaves_unseen = 1 << UNSEEN_CALLS,
                                 .after_fork = after_fork,
                                 .before_exit = before_exit};
