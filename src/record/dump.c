/* litl_dump, and the signal that calls it. */
#include "config.h"

#include "record/dump.h"

#include <errno.h>
#include <stdio.h>

#include "base/name.h"
#include "base/path.h"
#include "base/signals.h"
#include "litl.h"
#include "record/control.h"
#include "record/sys.h"
#include "record/warn.h"

/* Needs the registry's lock. A child's trace lies in a folder that goes away. */
static int name_after_trace(struct dump *dump, struct trace *trace)
{
    const struct sink *sink = &trace->sink;

    lock_take(&trace->lock);
    int size =
        snprintf(dump->wanted, PATH_MAX, "%.*s%s", (int)(path_base(sink->wanted) - sink->wanted),
                 sink->wanted, path_base(sink->file.path));
    bool has_file = sink->file.is_open && sink->file.is_regular;
    lock_release(&trace->lock);
    return !has_file ? -ENODATA : size < PATH_MAX ? 0 : -ENAMETOOLONG;
}

/* Creating the file may take long, so that is done with no lock. */
static int prepare(struct dump *dump, const char *pattern)
{
    struct trace *trace = registry_process_trace(registry_lock());
    int result = trace ? trace_start(trace) : -ENODATA;

    if (!result && !pattern)
        result = name_after_trace(dump, trace);
    registry_unlock();
    if (!result && pattern && !name_resolve(dump->wanted, pattern))
        result = -ENAMETOOLONG;
    return result ? result : dump_create(dump, !pattern);
}

static int fill(struct dump *dump, bool holds_file)
{
    struct registry *registry = registry_lock();
    struct trace *trace = registry_process_trace(registry);
    int result = trace ? dump_capture(dump, registry, trace, holds_file) : -ENODATA;

    if (!result && holds_file) {
        result = dump_copy(dump);
        lock_release(&trace->lock);
    }
    registry_unlock();
    if (!result && !holds_file)
        result = dump_copy(dump);
    dump_forget(dump);
    return result;
}

static int save(const char *pattern)
{
    struct dump *dump = control_is_used ? sys_alloc(sizeof *dump) : NULL;

    if (!dump)
        return control_is_used ? -ENOMEM : -ENODATA;
    int result = prepare(dump, pattern);
    /* A ring that is written faster than it can be copied has to wait. */
    if (!result && (result = fill(dump, false)) == -EAGAIN)
        result = fill(dump, true);
    result = dump_finish(dump, !pattern, result);
    sys_free(dump);
    return result;
}

int litl_dump(const char *path)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return -EDEADLK;
    int result = save(path && *path ? path : NULL);
    guard_leave(&guard);
    return result;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    static struct signal_echo echo;
    static atomic_bool warned;
    struct guard guard;

    (void)number, (void)context;
    if (!guard_enter(&guard))
        return;
    int result = control_preload.tracers && signals_is_echo(&echo, info->si_pid) ? 0 : save(NULL);
    if (result && result != -ENODATA)
        warn_once(&warned, "cannot save a dump beside the trace: %s", sys_error_text(-result));
    guard_leave(&guard);
}

void dump_listen(void)
{
    static atomic_bool warned;
    const char *text = settings_get(DUMP_SIGNAL_VARIABLE);
    uint64_t number;

    if (!text || control_preload.is_attached)
        return;
    if (signals_parse(text, &number))
        sigaction(
            (int)number,
            &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_RESTART | SA_SIGINFO},
            NULL);
    else if (!control_preload.tracers) /* or else liblitl-alloc has said so */
        warn_once(&warned, DUMP_SIGNAL_VARIABLE "=\"%.100s\" is not " SIGNALS_CHOICE "; using none",
                  text);
}
