/* Starts and ends the timers of other threads, without a signal that could interrupt their calls.
 */
#include "config.h"

#include "preload/cpu/attached.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "base/counter.h"
#include "base/thread_id.h"
#include "preload/cpu/perf_clock.h"
#include "preload/cpu/sample_signal.h"
#include "preload/runtime/attachment.h"

/* The attaching thread has a fraction of a tick left to run, in which even one tick may land. */
#define TICKS_TO_RESUME_SLEEP 4

static atomic_uint users;
static atomic_bool is_adopting;

bool sampling_enter(void)
{
    if (!runtime.is_late)
        return true;
    users++;
    if (sampling_is_on)
        return true;
    users--;
    return false;
}

void sampling_leave(void)
{
    if (runtime.is_late)
        users--;
}

struct sampler *sampling_find_own(void)
{
    uint32_t tid = thread_id();
    struct sampler *sampler = own_sampler;

    if (sampler && sampler->state.tid == tid)
        return sampler;
    for (sampler = samplers; sampler && sampler->state.tid != tid;)
        sampler = sampler->next;
    return own_sampler = sampler;
}

void sampling_expect_adoption(void)
{
    is_adopting = sampling_is_on = true;
}

/* True also if the thread has just ended. */
static bool adopt(uint32_t tid, unsigned extra_ticks)
{
    struct sampler *sampler = sampler_take();

    if (!sampler)
        return false;
    if (sampler_adopt_thread(sampler, tid, extra_ticks))
        return true;
    sampler->state.tid = 0;
    sampler->is_taken = false;
    return errno == EINVAL;
}

bool sampling_adopt_threads(void)
{
    DIR *threads = opendir("/proc/self/task");
    bool has_all = threads;

    sample_signal_claim();
    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);

        if (tid && tid != thread_id())
            has_all &= adopt(tid, 0);
    }
    if (threads)
        closedir(threads);
    /* Last, since the others may take many ticks. */
    has_all &= adopt(thread_id(), attachment_caller_continues_sleep() ? TICKS_TO_RESUME_SLEEP : 0);
    is_adopting = false;
    return has_all;
}

bool sampling_has_adopted_caller(void)
{
    while (is_adopting)
        sched_yield();
    return sampling_find_own();
}

static void release(struct sampler *sampler)
{
    sampler->state.has_timer = false;
    sampler->state.tid = 0;
    sampler->is_taken = false;
}

/* A thread that does not leave in time may yet open a perf event, and then needs the handler. */
void sampling_end_all(void)
{
    int64_t start = clock_now();

    sampling_is_on = false;
    while (users && clock_now() - start < 5 * SECOND)
        sched_yield();
    bool is_quiet = !users || clock_now() - start < 5 * SECOND;
    for (struct sampler *sampler = samplers; sampler; sampler = sampler->next) {
        if (!sampler->state.tid)
            continue;
        if (sampler->state.has_timer)
            syscall(SYS_timer_delete, sampler->state.timer);
        perf_clock_close(sampler);
        if (is_quiet)
            release(sampler);
    }
    if (is_quiet)
        sample_signal_release();
}

void sampling_end_after_fork(void)
{
    users = 0;
    is_adopting = false;
    perf_clock_after_fork();
    for (struct sampler *sampler = samplers; sampler; sampler = sampler->next)
        release(sampler);
    sample_signal_release();
}
