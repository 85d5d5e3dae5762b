/* The tracer `pages`. It runs whenever `malloc` does, and then takes plain samples from the hooks
 * of a large process. When it is asked for by name, its samples are detailed, and it has threads.
 */
#include "config.h"

#include "preload/runtime/tracer.h"

#include <unistd.h>

#include "preload/pages/sampling.h"
#include "preload/pages/watcher.h"
#include "preload/runtime/resident.h"

static atomic_bool is_on, has_ended;
static atomic_bool was_large; /* until then, a plain process pays one comparison for a reading */
static bool is_detailed;
static pid_t pid;

/* A snapshot, for one, is in a guard already. */
static void in_guard(void (*function)(void))
{
    struct guard guard;
    bool has_entered = recorder.guard_enter(&guard);

    function();
    if (has_entered)
        recorder.guard_leave(&guard);
}

static void reset(void)
{
    pid = getpid();
    was_large = has_ended = false;
    page_sampling_reset(is_detailed);
}

static void prepare(struct preload *trace)
{
    (void)trace;
    is_detailed = runtime.options.tracers >> TRACER_PAGES & 1;
    reset();
}

/* An attachment ends at such calls, and so needs no more hooks. */
static void start(void)
{
    is_on = is_detailed || runtime.options.page_samples;
    if (is_detailed && !runtime.is_late)
        watcher_add_hooks();
}

static void start_watcher(void)
{
    if (is_on && is_detailed)
        in_guard(watcher_start);
}

/* Tracers may start inside an allocator's call of mmap, and starting a thread allocates. */
__attribute__((constructor)) static void on_load(void)
{
    if (runtime_is_ready() && runtime_is_tracing() && !runtime.is_late)
        start_watcher();
}

static void stop_watcher(void)
{
    watcher_stop(false);
}

static void stop(void)
{
    is_on = false;
    if (is_detailed)
        in_guard(stop_watcher);
}

static void after_fork(void)
{
    reset();
    watcher_after_fork();
    if (is_on && is_detailed)
        resident_hurry();
}

static void after_resident_reading(uint64_t bytes, bool is_before_release)
{
    struct guard guard;

    if (!is_on || has_ended || !(is_detailed || was_large || bytes >= SCHEDULE_FLOOR) ||
        !recorder.guard_enter(&guard))
        return;
    was_large = true;
    watcher_start_if_forked();
    page_sampling_offer(bytes, is_before_release ? BEFORE_RELEASE : ON_READING, NULL);
    recorder.guard_leave(&guard);
}

static bool wants_last_sample(void)
{
    return is_on && (is_detailed || was_large) && pid == getpid();
}

/* False if it could not be taken. Call in a guard. */
static bool take_last_sample(void)
{
    return page_sampling_offer(resident_read(), AT_END, NULL);
}

static void before_process_change(void)
{
    if (is_detailed)
        in_guard(watcher_suspend);
}

static void after_process_change(void)
{
    if (is_detailed)
        in_guard(watcher_resume);
}

/* A search of PATH tries one exec after another, and only the first gets a sample. The kernel would
 * end the threads in the middle of a write. */
static bool before_exec(void)
{
    static pid_t sampled_in;
    struct guard guard;

    if (!wants_last_sample() || !recorder.guard_enter(&guard))
        return false;
    watcher_suspend();
    if (sampled_in != pid && was_large)
        take_last_sample();
    sampled_in = pid;
    recorder.guard_leave(&guard);
    return true;
}

/* The watcher has descriptors even if the program has used up its own. */
static void before_exit(const struct caller *caller)
{
    struct guard guard;

    (void)caller;
    if (!wants_last_sample() || !recorder.guard_enter(&guard))
        return;
    if (!atomic_exchange(&has_ended, true))
        watcher_stop(!take_last_sample());
    recorder.guard_leave(&guard);
}

static void sample_and_stop_watcher(void)
{
    watcher_stop(!atomic_exchange(&has_ended, true));
}

/* This thread may open no file, so a plain attachment has no last sample. */
static void before_detach(void)
{
    in_guard(sample_and_stop_watcher);
}

/* Samples open files, which is the first thing that a sandbox forbids. */
static void before_seccomp(void)
{
    if (!pid)
        page_sampling_end_plain();
    else if (pid == getpid())
        in_guard(page_sampling_end_plain);
}

const struct tracer pages_tracer = {.name = "pages",
                                    .id = TRACER_MALLOC,
                                    .prepare = prepare,
                                    .start = start,
                                    .stop = stop,
                                    .after_fork = after_fork,
                                    .after_resident_reading = after_resident_reading,
                                    .before_process_change = before_process_change,
                                    .after_process_change = after_process_change,
                                    .before_exec = before_exec,
                                    .after_failed_exec = after_process_change,
                                    .before_exit = before_exit,
                                    .after_attach = start_watcher,
                                    .before_detach = before_detach,
                                    .before_seccomp = before_seccomp};
