/* Finishes traces when the process exits or calls exec. */
#include "config.h"

#include <unistd.h>

#include "base/thread_id.h"
#include "record/control.h"
#include "record/thread.h"

static bool has_other_threads(const struct registry *registry, const struct trace *trace)
{
    for (const struct lane *lane = registry->first; lane; lane = lane->next)
        if (lane->trace == trace && lane->tid != thread_id() && !sys_thread_is_gone(lane->tid))
            return true;
    return false;
}

/* Threads that still run will probe until the kernel stops them. Where the side file will have
 * all of that, it is left to do so. */
static void at_exit(void *unused)
{
    struct guard guard;

    (void)unused;
    if (control_preload.before_exit)
        control_preload.before_exit(NULL);
    struct registry *registry = control_enter(&guard);
    if (!registry)
        return;
    /* A vfork child shares these traces, and they are not its to finish. */
    for (struct trace *trace = registry->traces, *next; trace && registry->pid == getpid();
         trace = next) {
        next = trace->next;
        if (trace->backing != BACKING_FILE || !has_other_threads(registry, trace))
            control_finish_trace(registry, trace, trace->is_preloaded);
        else if (trace->is_preloaded)
            trace_set_flag(trace, HEADER_EXITED);
    }
    control_leave(&guard);
}

/* Null in a vfork child, whose parent it belongs to. */
static struct trace *own_process_trace(const struct registry *registry)
{
    return registry->pid == getpid() ? registry_process_trace(registry) : NULL;
}

void control_note_exit(void)
{
    struct guard guard;
    struct registry *registry = control_enter(&guard);

    if (!registry)
        return;
    struct trace *trace = own_process_trace(registry);
    if (trace && !trace->summary && has_other_threads(registry, trace))
        trace_set_flag(trace, HEADER_EXITED);
    else if (trace)
        control_finish_trace(registry, trace, true);
    control_leave(&guard);
}

/* If the exec fails, an interrupted probe or another thread would go on in its lane. */
static bool can_suspend(const struct registry *registry, const struct guard *guard,
                        const struct trace *trace)
{
    bool is_child = trace->sink.folder[0] && (trace->preload.is_child || trace->has_parent);
    bool in_probe = guard->was_busy;

    for (unsigned level = 1; level < LEVELS; level++)
        in_probe |= *self_busy(level) != 0;
    return is_child && !in_probe && trace->side.header && !trace->failure &&
           !has_other_threads(registry, trace);
}

void control_note_exec(void)
{
    struct guard guard;
    struct registry *registry = control_enter(&guard);

    if (!registry)
        return;
    struct trace *trace = own_process_trace(registry);
    if (trace && trace->summary) {
        summary_commit(registry, trace);
    } else if (trace && can_suspend(registry, &guard, trace)) {
        control_finish_lanes(registry, trace);
        /* The gate's key stays, and with it the stacks that the trace knows. */
        for (unsigned level = 0; level < LANE_LEVELS; level++) {
            struct lane *lane = thread_lane(trace->gate, level);

            if (lane)
                lane->key = KEY_NEVER;
        }
        trace_suspend(trace);
    }
    control_leave(&guard);
}

int __cxa_atexit(void (*function)(void *), void *argument, void *module);

/* musl has run its last exit handler before the first destructor. */
static bool add_last_exit_handler(void)
{
#ifdef __GLIBC__
    return !__cxa_atexit(at_exit, NULL, NULL);
#else
    return false;
#endif
}

/* A handler added now runs after every other module's destructors, which may probe or finalize.
 * That is only safe in the shared library, which is never unloaded. */
__attribute__((destructor(101))) static void on_unload(void)
{
    extern const bool library_is_resident __attribute__((weak));

    if (control_is_used && (!&library_is_resident || !add_last_exit_handler()))
        at_exit(NULL);
}
