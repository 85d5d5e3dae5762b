/* The cpu tracer: follows threads, forks and execs, and the calls that would disturb sampling. */
#include "config.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/parse.h"
#include "base/thread_id.h"
#include "preload/cpu/attached.h"
#include "preload/cpu/perf_clock.h"
#include "preload/cpu/sample_signal.h"
#include "preload/runtime/hooks.h"
#include "preload/runtime/tracer.h"
#include "preload/runtime/unseen.h"

/* clang-format off */
/* Calls that may make the C library install its own handler of our signal. */
#define STARTING_THREADS(X)                                                              \
    X(timer_create) X(mq_notify) X(getaddrinfo_a) X(aio_read) X(aio_read64) X(aio_write) \
    X(aio_write64) X(aio_fsync) X(aio_fsync64) X(lio_listio) X(lio_listio64) X(pthread_cancel)

/* Calls that may leave no room for a signal, with the test of their arguments. Not pthread_kill:
 * libraries use two versions of it, and a hook serves only one. */
#define IS_QUEUED(number) ((int)(number) > SAMPLE_SIGNAL)
#define IS_QUOTA(resource) ((int)(resource) == RLIMIT_SIGPENDING)
#define FILLING_QUEUE(X)                                                 \
    X(raise, IS_QUEUED(a)) X(kill, IS_QUEUED(b)) X(killpg, IS_QUEUED(b)) \
    X(sigqueue, IS_QUEUED(b)) X(pthread_sigqueue, IS_QUEUED(b))          \
    X(setrlimit, IS_QUOTA(a)) X(setrlimit64, IS_QUOTA(a))                \
    X(prlimit, IS_QUOTA(b) && c) X(prlimit64, IS_QUOTA(b) && c)

#define EACH_HOOK(X) \
    X(pthread_create) X(thrd_create) X(sigaction) X(sigaltstack) STARTING_THREADS(X) FILLING_QUEUE(X)
/* clang-format on */

#define AS_NUMBER(name, ...) HOOK_##name,
enum { EACH_HOOK(AS_NUMBER) HOOK_COUNT };
static struct hook hooks[HOOK_COUNT];
static struct hook_set set;

/* Each of those takes at most four words. */
int four_words(long a, long b, long c, long d);
int c11_create(void *thread, int (*routine)(void *), void *argument);

static pthread_key_t end_key;

static struct sampler *find_own_sampler(void)
{
    return own_sampler && own_sampler->state.tid == thread_id() ? own_sampler : NULL;
}

static void note_no_samples(void)
{
    static atomic_bool given;

    unseen_note(&given, UNSEEN_CALLS, program_invocation_name,
                "has a thread whose CPU time cannot be sampled, for lack of",
                "a timer, memory or a large signal stack");
}

static void end_thread(void *sampler)
{
    int saved = errno;

    if (sampling_enter()) {
        if (sampler == find_own_sampler())
            sampler_end_thread(sampler);
        sampling_leave();
    }
    errno = saved;
}

static void start_thread(struct sampler *sampler)
{
    int saved = errno;
    struct guard guard;

    /* For a high key, glibc allocates, and that block is not the program's. */
    bool is_guarded = end_key >= 32 && recorder.guard_enter(&guard);
    bool will_end = sampler && !pthread_setspecific(end_key, sampler);
    if (is_guarded)
        recorder.guard_leave(&guard);
    if (!will_end || !sampler_start_thread(sampler))
        note_no_samples();
    errno = saved;
}

static void start_new_thread(struct sampler *sampler)
{
    bool is_on = sampling_enter();

    if (is_on && !(runtime.is_late && sampling_has_adopted_caller()))
        start_thread(sampler);
    else
        sampler->is_taken = false;
    if (is_on)
        sampling_leave();
}

/* The argument stays on the stack, where a snapshot finds it as it would in the C library. */
static void *run_posix_thread(void *sampler)
{
    volatile struct thread_start start = ((struct sampler *)sampler)->start;

    start_new_thread(sampler);
    start.argument = start.posix(start.argument);
    return start.argument;
}

static int run_c11_thread(void *sampler)
{
    volatile struct thread_start start = ((struct sampler *)sampler)->start;

    start_new_thread(sampler);
    volatile int result = start.c11(start.argument);
    return result;
}

static struct sampler *before_create(struct thread_start start)
{
    struct sampler *sampler = sampler_take();

    if (sampler)
        sampler->start = start;
    else
        note_no_samples();
    return sampler;
}

static int after_create(struct sampler *sampler, int failure)
{
    int saved = errno;

    if (sampler && failure)
        sampler->is_taken = false;
    if (sampling_enter()) {
        sample_signal_claim();
        sampling_leave();
    }
    errno = saved;
    return failure;
}

static int wrap_pthread_create(pthread_t *thread, const pthread_attr_t *settings,
                               void *(*routine)(void *), void *argument)
{
    struct sampler *sampler = before_create((struct thread_start){routine, NULL, argument});

    return after_create(sampler, HOOK_NEXT(hooks[HOOK_pthread_create], pthread_create)(
                                     thread, settings, sampler ? run_posix_thread : routine,
                                     sampler ? sampler : argument));
}

static int wrap_thrd_create(void *thread, int (*routine)(void *), void *argument)
{
    struct sampler *sampler = before_create((struct thread_start){NULL, routine, argument});

    return after_create(sampler, HOOK_NEXT(hooks[HOOK_thrd_create],
                                           c11_create)(thread, sampler ? run_c11_thread : routine,
                                                       sampler ? sampler : argument));
}

/* A sample on top of such a handler could overflow its stack. One with SA_NODEFER may leave by a
 * jump that restores no mask, and would block us for good. */
static bool holds_samples_back(const struct sigaction *action)
{
    return (action->sa_flags & (SA_ONSTACK | SA_NODEFER)) == SA_ONSTACK;
}

static int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction changed;

    if (action && holds_samples_back(action)) {
        changed = *action;
        sample_signal_set(&changed.sa_mask, true);
        action = &changed;
    }
    int result = HOOK_NEXT(hooks[HOOK_sigaction], sigaction)(number, action, old);
    if (!result && old && holds_samples_back(old))
        sample_signal_set(&old->sa_mask, false);
    return result;
}

/* The program never sees our stack, and its own takes the place of ours. */
static int wrap_sigaltstack(const stack_t *stack, stack_t *old)
{
    bool is_on = stack && sampling_enter();
    struct sampler *sampler = is_on ? find_own_sampler() : NULL;
    int saved = errno;

    if (sampler)
        sampler_suspend(sampler);
    errno = saved;
    int result = HOOK_NEXT(hooks[HOOK_sigaltstack], sigaltstack)(stack, old);
    saved = errno;
    if (!result && old && own_sampler && old->ss_sp == own_sampler->stack.ss_sp)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (sampler)
        sampler_resume(sampler);
    if (is_on)
        sampling_leave();
    errno = saved;
    return result;
}

#define WRAP_STARTING(name)                                                               \
    static int wrap_##name(long a, long b, long c, long d)                                \
    {                                                                                     \
        return after_create(NULL, HOOK_NEXT(hooks[HOOK_##name], four_words)(a, b, c, d)); \
    }
STARTING_THREADS(WRAP_STARTING)

#define WRAP_FILLING(name, may_fill)                                  \
    static int wrap_##name(long a, long b, long c, long d)            \
    {                                                                 \
        if (may_fill)                                                 \
            perf_clock_forbid();                                      \
        return HOOK_NEXT(hooks[HOOK_##name], four_words)(a, b, c, d); \
    }
FILLING_QUEUE(WRAP_FILLING)

/* A sample in malloc would then deadlock. */
static bool probes_may_allocate(void)
{
    const char *backing = getenv("LITL_BUFFER_BACKING");

    return backing && parse_is_word(backing, "malloc");
}

static bool prepare_hooks(void)
{
    if (set.hooks)
        return true;
    if (pthread_key_create(&end_key, end_thread))
        return false;
        /* Filled in here, so that a process without this tracer has no relocations for them. */
#define FILL(function, ...) \
    hooks[HOOK_##function] = (struct hook){#function, .wrapper = wrap_##function};
    EACH_HOOK(FILL)
    set.hooks = hooks;
    set.count = HOOK_COUNT;
    return true;
}

static void start(void)
{
    static atomic_bool given;

    sampling_is_on = !runtime.is_late;
    if (set.hooks && !runtime.is_late)
        return;
    if (!runtime.is_late && probes_may_allocate()) {
        unseen_note(&given, UNSEEN_CALLS, program_invocation_name,
                    "cannot have its CPU time sampled with", "LITL_BUFFER_BACKING=malloc");
        return;
    }
    if (!sampler_start_process() || !prepare_hooks()) {
        note_no_samples();
        return;
    }
    litl_private_add_hooks_(&set);
    if (runtime.is_late) {
        sampling_expect_adoption();
        return;
    }
    start_thread(sampler_take());
    sample_signal_unblock();
}

static void after_attach(void)
{
    if (sampling_is_on && !sampling_adopt_threads())
        note_no_samples();
}

static void before_detach(void)
{
    if (!sampling_is_on)
        return;
    sampler_end_program(NULL);
    sampling_end_all();
}

static void stop(void)
{
    if (runtime.is_late && sampling_is_on)
        sampling_end_after_fork();
    sampling_is_on = false;
}

/* The child inherits neither timers nor perf events, and its clocks start again. */
static void after_fork(void)
{
    if (!samplers || runtime.is_late)
        return;
    perf_clock_after_fork();
    for (struct sampler *sampler = samplers; sampler; sampler = sampler->next)
        sampler->is_taken = sampler == own_sampler;
    sampler_start_process();
    start_thread(own_sampler ? own_sampler : sampler_take());
}

static void before_exit(const struct caller *caller)
{
    struct sampler *sampler = find_own_sampler();
    int saved = errno;

    (void)caller;
    if (samplers && sampler == own_sampler && (sampling_is_on || !runtime.is_late))
        sampler_end_program(sampler);
    errno = saved;
}

/* The new program has no handler, and a signal would kill it. */
static bool before_exec(void)
{
    struct sampler *sampler = find_own_sampler();

    if (sampler)
        sampler_suspend(sampler);
    before_exit(NULL);
    return sampler;
}

static void after_failed_exec(void)
{
    int saved = errno;

    sampler_resume(own_sampler);
    errno = saved;
}

const struct tracer cpu_tracer = {.name = "cpu",
                                  .id = TRACER_CPU,
                                  .start = start,
                                  .stop = stop,
                                  .after_fork = after_fork,
                                  .before_exec = before_exec,
                                  .after_failed_exec = after_failed_exec,
                                  .before_exit = before_exit,
                                  .after_attach = after_attach,
                                  .before_detach = before_detach};
