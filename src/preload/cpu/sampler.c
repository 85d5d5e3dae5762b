/* Runs each thread's timer, and turns its signals into events that add up to its CPU clock. */
#include "config.h"

#include "preload/cpu/sampler.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "base/thread_id.h"
#include "format/cpu_events.h"
#include "preload/cpu/perf_clock.h"
#include "preload/cpu/sample_signal.h"
#include "preload/runtime/events.h"
#include "preload/runtime/tracer.h"
#include "preload/unwind/stack.h"
#include "record/gate.h"

/* Linux's clocks of the calling thread that advance by ticks. The C library has no names for them.
 */
enum { CLOCK_USER_AND_SYSTEM = -4, CLOCK_USER = -3, CLOCK_EXACT = -2 };

/* The program's handlers with SA_ONSTACK run on it too. Only the pages in use take memory. */
#define STACK_SIZE ((size_t)256 << 10)

/* Opening a perf event can take 20 ms, which a short thread or program should not pay. */
#define TICKS_BEFORE_PERF 4
#define TICKS_BETWEEN_TRIES 64
#define TICKS_OF_SILENCE 16

THREAD_LOCAL struct sampler *own_sampler;
struct sampler *_Atomic samplers;
atomic_bool sampling_is_on;

static int64_t tick, period, timer_period, perf_period;
static _Atomic int64_t process_covered;
static int64_t process_start;

static const litl_field_t time_field = {CPU_TIME_FIELD, LITL_FIELD_UINT};
#define TYPE(name, operation) \
    [operation] = {name, &time_field, 1, LITL_KIND_EVENT, TRACER_CPU, operation, 0}
static struct event_type types[] = {TYPE("cpu_sample", CPU_SAMPLE), TYPE("cpu_kernel", CPU_KERNEL),
                                    TYPE("cpu_unsampled", CPU_UNSAMPLED),
                                    TYPE("cpu_other_threads", CPU_OTHER_THREADS)};

/* The same clock, of any thread in the process. */
static clockid_t clock_of(uint32_t tid, clockid_t own)
{
    return (clockid_t)(~tid << 3 | ((unsigned)own & 7));
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};

    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int64_t system_time(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_stime.tv_sec * SECOND + usage.ru_stime.tv_usec * INT64_C(1000);
}

static bool is_wanted(void)
{
    return sampling_is_on && events_are_wanted();
}

static unsigned count_resumptions(void)
{
    return ((struct gate *)litl_gate_now_())->resumptions;
}

static void skip_to(struct sampler_state *state, int64_t now)
{
    state->covered = now;
    state->system_covered = system_time();
    state->ticks_covered = read_clock(CLOCK_USER);
}

/* No event may stand for time from a pause, so what may be from one is left out. */
static bool skip_pause(struct sampler_state *state, int64_t now)
{
    unsigned resumptions = count_resumptions();

    if (is_wanted() && state->resumptions == resumptions)
        return false;
    state->resumptions = resumptions;
    process_covered += now - state->covered;
    skip_to(state, now);
    return true;
}

static void cover(struct sampler_state *state, enum cpu_operation operation, int64_t time,
                  uint32_t stack)
{
    state->covered += time;
    process_covered += time;
    if (stack)
        event_put(&types[operation], (const uint64_t[]){(uint64_t)time, stack}, 2);
    else
        event_put(&types[operation], (const uint64_t[]){(uint64_t)time}, 1);
}

/* Records what it can explain of the time up to `now`: system time, and ticks in user mode that
 * brought no sample. Returns the rest, unless that is small enough to be chance. */
static int64_t cover_known(struct sampler_state *state, int64_t now)
{
    if (now - state->covered < tick)
        return 0;
    int64_t system = system_time() - state->system_covered;
    if ((system = MIN(system, now - state->covered)) > 0) {
        state->system_covered += system;
        cover(state, CPU_KERNEL, system, STACK_NONE);
    }
    if (now - state->covered <= 2 * timer_period)
        return 0;
    int64_t missed = read_clock(CLOCK_USER) - state->ticks_covered;
    if (missed > timer_period) {
        state->ticks_covered += missed;
        cover(state, CPU_UNSAMPLED, MIN(missed, now - state->covered), STACK_NONE);
    }
    return now - state->covered > 2 * timer_period ? now - state->covered : 0;
}

/* On a shared processor, a thread can run between ticks for long. Its sample then stands for more.
 */
static void record_sample(struct sampler *sampler, const ucontext_t *context, int64_t now)
{
    struct sampler_state *state = &sampler->state;
    int64_t time = runtime.options.cpu_system ? now - state->covered
                   : sampler->perf_page       ? period
                                              : timer_period;

    time += cover_known(state, now - time);
    cover(state, CPU_SAMPLE, time,
          runtime.options.depth ? stack_of_interrupted(context) : STACK_NONE);
}

/* A perf event has the kernel set a hardware timer at each context switch, which would slow a
 * thread that mostly switches by more than its samples do. */
static bool switches_rarely(struct sampler_state *state, int64_t now)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    int64_t switches = (int64_t)usage.ru_nvcsw + usage.ru_nivcsw;
    bool is_rare =
        (switches - state->switches_at_review - 8) * perf_period < 2 * (now - state->last_review);
    state->last_review = now;
    state->switches_at_review = switches;
    return is_rare;
}

static void keep_perf_running(struct sampler *sampler, const siginfo_t *cause, int64_t now)
{
    struct sampler_state *state = &sampler->state;

    state->ticks_since_perf = cause->si_code == SI_TIMER ? state->ticks_since_perf + 1 : 0;
    if (cause->si_code == POLL_HUP || state->ticks_since_perf > TICKS_OF_SILENCE || !is_wanted())
        perf_clock_close(sampler);
    if (!perf_period || sampler->perf_page || !state->has_timer || !is_wanted())
        return;
    state->ticks_since_perf = 0;
    if (now >= state->next_perf_try &&
        (!switches_rarely(state, now) || !perf_clock_open(sampler, perf_period)))
        state->next_perf_try = now + TICKS_BETWEEN_TRIES * tick;
}

void sampler_on_signal(struct sampler *sampler, const siginfo_t *cause, const ucontext_t *context)
{
    struct sampler_state *state = &sampler->state;

    /* In the recorder, nothing can be recorded. That time is left over for a later event. */
    if (litl_self_.busy == GUARD_BUSY || !tracers_allow_sample())
        return;
    int64_t now = read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (state->awaits_first_signal) {
        int64_t first_period = timer_period + state->extra_ticks * tick;
        int64_t unsampled = MIN(now - state->covered, first_period);

        state->awaits_first_signal = false;
        state->next_perf_try = now + TICKS_BEFORE_PERF * tick;
        skip_to(state, now - unsampled);
        state->ticks_covered -= first_period;
        state->extra_ticks = 0;
    }
    bool is_due = now > state->covered;

    if (cause->si_code == SI_TIMER) {
        state->ticks_covered += timer_period;
    } else {
        /* Signals that were held back come all at once, from a place that did not use the time. */
        is_due &= now - state->last_perf_sample > perf_period / 4;
        state->last_perf_sample = now;
    }
    if (!skip_pause(state, now) && is_due)
        record_sample(sampler, context, now);
    keep_perf_running(sampler, cause, now);
}

bool sampler_start_process(void)
{
    struct timespec resolution;

    if (clock_getres(CLOCK_USER, &resolution))
        return false;
    tick = MAX(resolution.tv_nsec, SECOND / 1000);
    /* The tick costs no interrupt, and its timer cannot overflow the queue of signals. */
    period = runtime.options.cpu_rate ? SECOND / (int64_t)runtime.options.cpu_rate : tick;
    timer_period = MAX(period, tick);
    /* The ticks come free, so perf adds only the rest. It runs a little fast, to fall out of step
     * with them and with a program's own round periods; the surplus samples are dropped. */
    int64_t lead = tick - period;
    perf_period = 0;
    if (lead > 0 && lead > tick / 8 && !runtime.options.cpu_system)
        perf_period = period * tick / lead * 987 / 1000;
    process_covered = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    process_start = runtime.is_late ? process_covered : 0;
    return true;
}

struct sampler *sampler_take(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    struct sampler *sampler = samplers;

    while (sampler && (sampler->is_taken || atomic_exchange(&sampler->is_taken, true)))
        sampler = sampler->next;
    if (sampler)
        return sampler;
    uint8_t *pages = runtime_pages(page + STACK_SIZE + sizeof *sampler);
    if (!pages)
        return NULL;
    syscall(SYS_mprotect, pages, page, PROT_NONE);
    sampler = (struct sampler *)(pages + page + STACK_SIZE);
    sampler->stack = (stack_t){.ss_sp = pages + page, .ss_size = STACK_SIZE};
    sampler->is_taken = true;
    sampler->next = samplers;
    while (!atomic_compare_exchange_weak(&samplers, &sampler->next, sampler))
        ;
    return sampler;
}

/* By system calls, since timer_create may allocate, and old C libraries keep it in librt. */
static void start_timer(struct sampler_state *state)
{
    const struct {
        union sigval value;
        int signal, how, tid, unused[12];
    } event = {.signal = SAMPLE_SIGNAL, .how = SIGEV_THREAD_ID, .tid = (int)state->tid};
    int64_t first = state->extra_ticks ? timer_period + state->extra_ticks * tick : period;
    clockid_t clock = runtime.options.cpu_system ? CLOCK_USER_AND_SYSTEM : CLOCK_USER;

    if (syscall(SYS_timer_create, clock_of(state->tid, clock), &event, &state->timer))
        return;
    state->has_timer = true;
    syscall(SYS_timer_settime, state->timer, 0,
            (long[]){(long)(period / SECOND), (long)(period % SECOND), (long)(first / SECOND),
                     (long)(first % SECOND)},
            NULL);
}

void sampler_resume(struct sampler *sampler)
{
    if (!sampler->state.has_timer && sample_stack_prepare(sampler))
        start_timer(&sampler->state);
}

void sampler_suspend(struct sampler *sampler)
{
    struct sampler_state *state = &sampler->state;

    if (!state->has_timer)
        return;
    /* First, so that a last signal opens no perf event. */
    state->has_timer = false;
    atomic_signal_fence(memory_order_seq_cst);
    syscall(SYS_timer_delete, state->timer);
    perf_clock_close(sampler);
    sample_signal_discard();
}

bool sampler_start_thread(struct sampler *sampler)
{
    int64_t now = read_clock(CLOCK_THREAD_CPUTIME_ID);
    struct sampler_state *state = &sampler->state;

    *state = (struct sampler_state){.tid = thread_id(),
                                    .resumptions = count_resumptions(),
                                    .next_perf_try = now + TICKS_BEFORE_PERF * tick};
    /* An exec keeps the clocks. */
    if (now > tick)
        skip_to(state, now);
    own_sampler = sampler;
    sample_signal_claim();
    sampler_resume(sampler);
    return state->has_timer;
}

bool sampler_adopt_thread(struct sampler *sampler, uint32_t tid, unsigned extra_ticks)
{
    sampler->state = (struct sampler_state){.tid = tid,
                                            .awaits_first_signal = true,
                                            .extra_ticks = extra_ticks,
                                            .covered = read_clock(clock_of(tid, CLOCK_EXACT))};
    start_timer(&sampler->state);
    return sampler->state.has_timer;
}

static void cover_thread(struct sampler_state *state)
{
    bool was_busy = state->is_busy;

    state->is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    int64_t now = read_clock(CLOCK_THREAD_CPUTIME_ID);
    int64_t rest =
        state->awaits_first_signal || skip_pause(state, now) ? 0 : cover_known(state, now);
    if (rest)
        cover(state, CPU_UNSAMPLED, rest, STACK_NONE);
    atomic_signal_fence(memory_order_seq_cst);
    state->is_busy = was_busy;
}

void sampler_end_thread(struct sampler *sampler)
{
    sampler_suspend(sampler);
    cover_thread(&sampler->state);
    own_sampler = NULL;
    sampler->state.tid = 0;
    sampler->is_taken = !sample_stack_release(sampler);
}

void sampler_end_program(struct sampler *sampler)
{
    if (sampler)
        cover_thread(&sampler->state);
    int64_t now = read_clock(CLOCK_PROCESS_CPUTIME_ID), rest = now - process_covered;
    /* Each thread may be a few ticks behind. */
    if (is_wanted() && !count_resumptions() && rest > 4 * timer_period + (now - process_start) / 64)
        cover(&(struct sampler_state){0}, CPU_OTHER_THREADS, rest, STACK_NONE);
}
