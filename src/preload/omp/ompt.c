/* Turns OMPT's callbacks into spans. */
#include "config.h"

#include "preload/omp/ompt.h"

#include "preload/omp/spans.h"
#include "preload/runtime/address_map.h"
#include "preload/runtime/tracer.h"
#include "preload/unwind/stack.h"

void *ompt_callbacks[OMPT_CALLBACK_LIMIT], *ompt_other_callbacks[OMPT_CALLBACK_LIMIT];

#define PASS_ON(event, callback, ...)          \
    if (unlikely(ompt_other_callbacks[event])) \
    ((__typeof__(callback) *)ompt_other_callbacks[event])(__VA_ARGS__)

/* By task: where it was created, and the span of the team that it has forked. */
static struct address_map task_sites, forks;

static const struct tracer *marking_tracer; /* whose spans may outlast a part of a task; or null */

static int (*get_task_info)(int ancestor, int *flags, void **task, void **frame, void **region,
                            int *number);

/* `code` is the return address into the program, somewhere above the runtime's frames. */
static uint32_t find_site(struct caller caller, const void *code)
{
    if (!code || !omp_is_wanted())
        return STACK_NONE;
    for (int frames = 0; unlikely(runtime.options.call_sites) && frames < 12; frames++)
        if (!litl_private_step_out_(&caller))
            break;
        else if (caller.pc == (uintptr_t)code)
            return event_site(&caller);
    return stack_of_address((uintptr_t)code);
}
#define SITE(code) find_site(CALLER(), code)

/* A teams construct is reported as a league, and in that as a region for each team, which only its
 * first thread runs. The workers of the team's real regions see only a copy of their parent, so
 * they go by the task that forked that region. */
static atomic_int league_count;

static struct omp_span *begin_fork(struct omp_thread *thread, void *task, bool is_hidden,
                                   uint32_t site)
{
    const struct omp_span *outer = omp_find(thread, OMP_PARALLEL);
    struct omp_span *fork = is_hidden ? omp_open_hidden_fork(thread) : omp_open_fork(thread, site);
    bool is_in_league = outer && outer - 1 > thread->spans && outer[-1].ompt.is_hidden;

    fork->ompt.is_hidden = is_hidden;
    fork->ompt.forking_task = is_in_league ? outer[-1].ompt.forking_task : (uintptr_t)task;
    return fork;
}

static void on_parallel_begin(void *task, void *frame, void *region, unsigned threads, int flags,
                              const void *code)
{
    PASS_ON(OMPT_PARALLEL_BEGIN, on_parallel_begin, task, frame, region, threads, flags, code);
    struct omp_thread *thread = omp_thread();
    bool is_hidden = flags & OMPT_LEAGUE || (!code && league_count);
    struct omp_span *fork = thread ? begin_fork(thread, task, is_hidden, SITE(code)) : NULL;

    if (flags & OMPT_LEAGUE)
        league_count++;
    address_map_set(&forks, fork ? fork->ompt.forking_task : (uintptr_t)task, (uintptr_t)fork);
}

static void on_parallel_end(void *region, void *task, int flags, const void *code)
{
    struct omp_thread *thread = omp_thread();
    struct omp_span *fork = thread ? omp_find(thread, OMP_FORK) : NULL;

    if (flags & OMPT_LEAGUE)
        league_count--;
    if (fork) {
        address_map_set(&forks, fork->ompt.forking_task, 0);
        omp_close(thread, fork);
    }
    PASS_ON(OMPT_PARALLEL_END, on_parallel_end, region, task, flags, code);
}

static bool is_worker(const struct omp_thread *thread, const struct omp_span *region)
{
    return region == &thread->spans[1];
}

static void leave_last_team(struct omp_thread *thread)
{
    omp_close_if_joined(thread);
    omp_close(thread, &thread->spans[1]);
}

static struct omp_span *fork_of_ancestor(int ancestor)
{
    void *task = NULL;

    get_task_info(ancestor, NULL, &task, NULL, NULL, NULL);
    return (struct omp_span *)address_map_get(&forks, (uintptr_t)task);
}

static void begin_worker(struct omp_thread *thread, unsigned number, unsigned threads)
{
    struct omp_span *fork = fork_of_ancestor(1);

    if (!fork && league_count)
        fork = fork_of_ancestor(2);
    leave_last_team(thread);
    if (!fork)
        return;
    omp_open_parallel(thread, fork, number, threads);
    thread->arrival.time = 0;
    /* The primary reads the list only after the closing barrier. */
    thread->next_worker = atomic_exchange(&fork->ompt.workers, thread);
}

static void end_primary(struct omp_thread *thread, struct omp_span *region)
{
    struct omp_thread *worker = region[-1].ompt.workers;
    struct time_mark now = {0};

    if (worker)
        recorder.mark_time(&now);
    omp_close(thread, region);
    for (struct omp_thread *next; worker; worker = next) {
        next = worker->next_worker;
        atomic_store_explicit(&worker->joined_at, now.time ? now.time : 1, memory_order_release);
    }
}

static void on_implicit_task(int endpoint, void *region, void *task, unsigned threads,
                             unsigned number, int flags)
{
    struct omp_thread *thread = flags & OMPT_INITIAL_TASK ? NULL : omp_thread();
    struct omp_span *span;

    if (thread && endpoint != OMPT_BEGIN) {
        if ((span = omp_find(thread, OMP_PARALLEL)) && !is_worker(thread, span))
            end_primary(thread, span);
        else
            omp_close_if_joined(thread);
    } else if (thread && number) {
        begin_worker(thread, number, threads);
    } else if (thread && (span = omp_find(thread, OMP_FORK))) {
        omp_open_parallel(thread, span, 0, threads);
    }
    PASS_ON(OMPT_IMPLICIT_TASK, on_implicit_task, endpoint, region, task, threads, number, flags);
}

static void on_thread_end(void *data)
{
    if (omp_own_thread)
        leave_last_team(omp_own_thread);
    PASS_ON(OMPT_THREAD_END, on_thread_end, data);
}

/* A cancelled loop has no end, nor has a single construct that GCC compiled. */
static void close_work(struct omp_thread *thread)
{
    if (thread->top->event >= OMP_LOOP && thread->top->event <= OMP_WORKSHARE)
        omp_close(thread, thread->top);
}

static void on_barrier(struct omp_thread *thread, int endpoint, bool is_last, uint32_t site)
{
    struct omp_span *region = omp_find(thread, OMP_PARALLEL);

    if (!region)
        return;
    if (endpoint == OMPT_BEGIN) {
        close_work(thread);
        omp_open(thread, OMP_BARRIER, 0, site ? site : region->site);
        if (is_worker(thread, region))
            recorder.mark_time(&thread->arrival);
    } else if (!is_last) {
        omp_close(thread, omp_find(thread, OMP_BARRIER));
    } /* else it ends with the region */
}

static void on_wait(int kind, int endpoint, void *region, void *task, const void *code)
{
    struct omp_thread *thread = kind == OMPT_REDUCTION ? NULL : omp_thread();
    enum omp_event event = kind == OMPT_TASKWAIT ? OMP_TASKWAIT : OMP_TASKGROUP;
    uint32_t site = endpoint == OMPT_BEGIN ? SITE(code) : STACK_NONE;

    if (thread && kind != OMPT_TASKWAIT && kind != OMPT_TASKGROUP)
        on_barrier(thread, endpoint, !region, site);
    else if (thread && endpoint == OMPT_BEGIN)
        omp_open(thread, event, 0, site);
    else if (thread)
        omp_close(thread, omp_find(thread, event));
    PASS_ON(OMPT_SYNC_REGION_WAIT, on_wait, kind, endpoint, region, task, code);
}

static void on_work(int kind, int endpoint, void *region, void *task, uint64_t count,
                    const void *code)
{
    struct omp_thread *thread =
        kind == OMPT_SINGLE_OTHER || kind == OMPT_SCOPE ? NULL : omp_thread();
    enum omp_event event = kind == OMPT_SECTIONS     ? OMP_SECTIONS
                           : kind == OMPT_SINGLE     ? OMP_SINGLE
                           : kind == OMPT_WORKSHARE  ? OMP_WORKSHARE
                           : kind == OMPT_DISTRIBUTE ? OMP_DISTRIBUTE
                           : kind == OMPT_TASKLOOP   ? OMP_TASKLOOP
                                                     : OMP_LOOP;

    /* An end may name another kind than its begin did. */
    if (thread && event != OMP_TASKLOOP)
        close_work(thread);
    if (thread && endpoint == OMPT_BEGIN)
        omp_open(thread, event, 0, SITE(code));
    else if (thread)
        omp_close(thread, omp_find(thread, event));
    PASS_ON(OMPT_WORK, on_work, kind, endpoint, region, task, count, code);
}

static void on_masked(int endpoint, void *region, void *task, const void *code)
{
    struct omp_thread *thread = omp_thread();

    if (thread && endpoint == OMPT_BEGIN)
        omp_open(thread, OMP_MASKED, 0, SITE(code));
    else if (thread)
        omp_close(thread, omp_find(thread, OMP_MASKED));
    PASS_ON(OMPT_MASKED, on_masked, endpoint, region, task, code);
}

static void on_task_create(void *parent, void *frame, void *task, int flags, int has_dependences,
                           const void *code)
{
    uint32_t site = SITE(code);

    address_map_set(&task_sites, (uintptr_t)task, site);
    if (flags & OMPT_EXPLICIT_TASK)
        omp_put_instant(OMP_TASK_CREATE, (uintptr_t)task, site);
    PASS_ON(OMPT_TASK_CREATE, on_task_create, parent, frame, task, flags, has_dependences, code);
}

/* A task runs on top of the one that it interrupts. An untied one leaves by a switch back to it. */
static void switch_task(struct omp_thread *thread, uintptr_t prior, int status, uintptr_t next)
{
    struct omp_span *span = omp_find(thread, OMP_TASK);

    /* If an untied task's parts end out of turn, the last one's end is not reported here. */
    if (span && span->object != prior && span->parent == prior) {
        omp_close(thread, span);
        span = omp_find(thread, OMP_TASK);
    }
    bool is_running = span && span->object == prior;
    bool is_switch = status == OMPT_SWITCH || status == OMPT_YIELD;
    if (is_switch && !(is_running && span->parent == next)) {
        span = omp_open(thread, OMP_TASK, next, (uint32_t)address_map_get(&task_sites, next));
        span->parent = prior;
        span->outer_spans = marking_tracer ? marking_tracer->mark_spans() : NULL;
    } else if (is_running && is_switch) {
        /* The task puts itself back in the queue, from inside its own function. */
        if (marking_tracer)
            marking_tracer->end_spans_since(span->outer_spans);
        omp_suspend_task(thread, span);
    } else if (is_running) {
        omp_close(thread, span);
    }
}

static void on_task_schedule(void *prior, int status, void *next)
{
    struct omp_thread *thread =
        status <= OMPT_DETACH || status == OMPT_SWITCH ? omp_thread() : NULL;

    if (thread)
        switch_task(thread, (uintptr_t)prior, status, (uintptr_t)next);
    PASS_ON(OMPT_TASK_SCHEDULE, on_task_schedule, prior, status, next);
}

static enum omp_event wait_for(int kind)
{
    return kind == OMPT_CRITICAL  ? OMP_CRITICAL_WAIT
           : kind == OMPT_ORDERED ? OMP_ORDERED_WAIT
                                  : OMP_LOCK_WAIT;
}

static void on_acquire(int kind, unsigned hint, unsigned method, uint64_t lock, const void *code)
{
    PASS_ON(OMPT_MUTEX_ACQUIRE, on_acquire, kind, hint, method, lock, code);
    struct omp_thread *thread = kind == OMPT_ATOMIC ? NULL : omp_thread();

    if (thread && !thread->is_testing_lock && kind != OMPT_TEST_LOCK && kind != OMPT_TEST_NESTABLE)
        omp_open(thread, wait_for(kind), (uintptr_t)lock, SITE(code));
    else if (thread)
        thread->is_testing_lock = false;
}

static void note_acquired(int kind, uint64_t lock, struct caller caller, const void *code)
{
    struct omp_thread *thread = kind == OMPT_ATOMIC ? NULL : omp_thread();

    if (!thread)
        return;
    if (thread->top->event != wait_for(kind)) /* after a test */
        omp_open(thread, wait_for(kind), (uintptr_t)lock, find_site(caller, code));
    if (wait_for(kind) == OMP_LOCK_WAIT)
        omp_close(thread, thread->top);
    else
        omp_enter_section(thread, thread->top);
}

static void on_acquired(int kind, uint64_t lock, const void *code)
{
    note_acquired(kind, lock, CALLER(), code);
    PASS_ON(OMPT_MUTEX_ACQUIRED, on_acquired, kind, lock, code);
}

static void on_released(int kind, uint64_t lock, const void *code)
{
    struct omp_thread *thread = kind == OMPT_ATOMIC ? NULL : omp_thread();

    if (thread && wait_for(kind) == OMP_LOCK_WAIT)
        omp_put_instant(OMP_UNLOCK, (uintptr_t)lock, SITE(code));
    else if (thread)
        omp_close(thread, omp_find(thread, kind == OMPT_CRITICAL ? OMP_CRITICAL : OMP_ORDERED));
    PASS_ON(OMPT_MUTEX_RELEASED, on_released, kind, lock, code);
}

static void on_nest_lock(int endpoint, uint64_t lock, const void *code)
{
    if (endpoint == OMPT_BEGIN)
        note_acquired(OMPT_NESTABLE, lock, CALLER(), code);
    else
        omp_put_instant(OMP_UNLOCK, (uintptr_t)lock, SITE(code));
    PASS_ON(OMPT_NEST_LOCK, on_nest_lock, endpoint, lock, code);
}

void ompt_prepare_callbacks(ompt_lookup_fn *lookup)
{
    for (unsigned i = 0; i < tracer_count; i++)
        if (tracers[i] && tracers[i]->mark_spans && runtime.options.tracers >> tracers[i]->id & 1)
            marking_tracer = tracers[i];
    get_task_info = lookup("ompt_get_task_info");
    ompt_callbacks[OMPT_THREAD_END] = on_thread_end;
    ompt_callbacks[OMPT_PARALLEL_BEGIN] = on_parallel_begin;
    ompt_callbacks[OMPT_PARALLEL_END] = on_parallel_end;
    ompt_callbacks[OMPT_IMPLICIT_TASK] = on_implicit_task;
    ompt_callbacks[OMPT_SYNC_REGION_WAIT] = on_wait;
    ompt_callbacks[OMPT_WORK] = on_work;
    ompt_callbacks[OMPT_MASKED] = on_masked;
    ompt_callbacks[OMPT_TASK_CREATE] = on_task_create;
    ompt_callbacks[OMPT_TASK_SCHEDULE] = on_task_schedule;
    ompt_callbacks[OMPT_MUTEX_ACQUIRE] = on_acquire;
    ompt_callbacks[OMPT_MUTEX_ACQUIRED] = on_acquired;
    ompt_callbacks[OMPT_MUTEX_RELEASED] = on_released;
    ompt_callbacks[OMPT_NEST_LOCK] = on_nest_lock;
}
