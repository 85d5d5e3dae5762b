/* Opens perf events, and keeps them from ever finding the queue of signals full.
 *
 * A timer owns its place in the queue, and a perf event does not: if the user's quota of pending
 * signals is used up, the kernel sends SIGIO instead, which kills. So an event sends a limited
 * number, and is opened only while half of the quota would stay free if none were taken. */
#include "config.h"

#include "preload/cpu/perf_clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/cpu.h"
#include "preload/cpu/sample_signal.h"

#define SIGNALS_OF_EVENT 512

static atomic_bool is_forbidden;
static atomic_uint open_count;

/* Elsewhere, the signal may be put off until a tick, which can come in a system call. */
#if (defined(__x86_64__) || defined(__i386__) || defined(__aarch64__)) && \
    __has_include(<linux/perf_event.h>)

#include <linux/perf_event.h>

/* A real-time kernel leaves the signal to a thread of its own, which may run at any time. */
static bool signals_at_once(void)
{
    struct utsname system;

    return !uname(&system) && !strstr(system.version, "PREEMPT_RT") &&
           !strstr(system.version, "PREEMPT RT");
}

/* System calls, here and below, are neither hooked nor points of cancellation. */
static bool queue_has_room(unsigned events)
{
    char text[4096], *at;
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    long size = syscall(SYS_read, fd, text, sizeof text - 1);
    syscall(SYS_close, fd);
    text[MAX(size, 0)] = '\0';
    if (!(at = strstr(text, "\nSigQ:")))
        return false;
    uint64_t pending = strtoull(at + strlen("\nSigQ:"), &at, 10);
    return *at == '/' &&
           pending + (uint64_t)events * SIGNALS_OF_EVENT <= strtoull(at + 1, NULL, 10) / 2;
}

static int open_event(int64_t period)
{
    /* Old headers and kernels lack it. It matters only if another thread forks just now. */
    const unsigned long close_on_exec = 8;
    const struct perf_event_attr settings = {.type = PERF_TYPE_SOFTWARE,
                                             .size = PERF_ATTR_SIZE_VER0,
                                             .config = PERF_COUNT_SW_TASK_CLOCK,
                                             .sample_period = (uint64_t)period,
                                             .disabled = true,
                                             .exclude_kernel = true,
                                             .exclude_hv = true};
    long fd = syscall(SYS_perf_event_open, &settings, 0, -1, -1, close_on_exec);

    if (fd < 0 && errno == EINVAL)
        fd = syscall(SYS_perf_event_open, &settings, 0, -1, -1, 0ul);
    if (fd < 0 && errno != EMFILE && errno != ENFILE && errno != ENOMEM)
        is_forbidden = true;
    return (int)fd;
}

static void start_event(struct sampler *sampler, int64_t period)
{
    int fd = signals_at_once() && queue_has_room(open_count) ? open_event(period) : -1;

    if (fd < 0)
        return;
    void *page = mapping_by_system_call(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
    if (page != MAP_FAILED) {
        open_count++;
        sampler->perf_page = page;
        if (syscall(SYS_fcntl, fd, F_SETOWN_EX,
                    &(struct f_owner_ex){F_OWNER_TID, (pid_t)sampler->state.tid}) ||
            syscall(SYS_fcntl, fd, F_SETSIG, SAMPLE_SIGNAL) ||
            syscall(SYS_fcntl, fd, F_SETFL, O_ASYNC) || is_forbidden ||
            syscall(SYS_ioctl, fd, PERF_EVENT_IOC_REFRESH, SIGNALS_OF_EVENT))
            perf_clock_close(sampler);
    }
    syscall(SYS_close, fd);
}

#else

static void start_event(struct sampler *sampler, int64_t period)
{
    (void)sampler, (void)period;
}

#endif

bool perf_clock_open(struct sampler *sampler, int64_t period)
{
    if (is_forbidden || cpu_wants_portable())
        return false;
    /* Counted meanwhile, so that threads which open at once see each other. */
    open_count++;
    start_event(sampler, period);
    open_count--;
    return sampler->perf_page;
}

void perf_clock_close(struct sampler *sampler)
{
    void *page = atomic_exchange(&sampler->perf_page, NULL);

    if (page) {
        syscall(SYS_munmap, page, 1ul);
        open_count--;
    }
}

void perf_clock_forbid(void)
{
    if (!atomic_exchange(&is_forbidden, true))
        for (struct sampler *sampler = samplers; sampler; sampler = sampler->next)
            perf_clock_close(sampler);
}

void perf_clock_after_fork(void)
{
    for (struct sampler *sampler = samplers; sampler; sampler = sampler->next)
        sampler->perf_page = NULL;
    open_count = 0;
}
