/* The waits of a process's threads for each other, in OpenMP and in POSIX's calls. They share a
 * clock, so the order of the events tells who came last. */
#include "config.h"

#include "analysis/waits/sync_calls.h"

/* Something that a thread has done for others. */
struct signal {
    struct waiter *waiter; /* null if there has been none */
    struct call_mark mark;
    int64_t time;
};

/* A team, lock, barrier or condition. An object's lasts only while it is held or waited for. */
struct meeting {
    uint64_t key;
    VEC(struct waiter *) waiting;
    struct waiter *holder;
    uint64_t depth;         /* of a nestable lock */
    struct signal signal;   /* the latest fork, release or wake */
    struct signal task_end; /* the latest */
};

struct step {
    struct search *search;
    struct waiter *waiter;
    const struct traced_call *call;
    int64_t time;
    bool is_begin, is_end;
};

static struct meeting *find_meeting(struct search *search, uint64_t key)
{
    struct meeting *meeting = table_get(&search->meetings, key);

    if (!meeting &&
        search_check(search, (meeting = table_add(&search->meetings, key, sizeof *meeting))))
        meeting->key = key;
    return meeting;
}

static void free_meeting(void *meeting)
{
    free(((struct meeting *)meeting)->waiting.items);
    free(meeting);
}

static void forget_if_unused(struct search *search, struct meeting *object)
{
    if (object->waiting.count || object->depth)
        return;
    free_meeting(table_remove(&search->meetings, object->key));
}

static struct waiter *waiter_in_field(const struct step *step, enum thread_field field)
{
    return call_has(step->call, field)
               ? table_get(&step->search->by_tid,
                           tid_key(step->waiter->thread->process, step->call->values[field].u))
               : NULL;
}

static struct signal signal_of(const struct step *step, struct waiter *waiter)
{
    return waiter ? (struct signal){waiter, mark_of(waiter, step->time), step->time}
                  : (struct signal){0};
}

static void open_call(const struct step *step, const struct traced_call *call, int64_t start)
{
    sync_call_open(step->search, step->waiter, call->definition, call->stack, start);
}

/* Only the path goes through the waits of threads. */
static void depend_on(const struct step *step, struct signal other)
{
    if (other.waiter && step->waiter->open && step->search->wants_path)
        sync_call_depend(step->search, step->waiter->open, &other.mark);
}

/* A thread that starts, or joins a team, goes on from another's work. */
static void take_over(const struct step *step, struct signal other)
{
    open_call(step, step->call, INT64_MIN);
    depend_on(step, other);
    sync_call_close(step->search, step->waiter, step->time);
}

static void start_waiting(const struct step *step, struct meeting *meeting)
{
    open_call(step, step->call, step->waiter->blamed_until = step->time);
    search_check(step->search, vec_push(&meeting->waiting, step->waiter));
}

/* False if it was not. */
static bool stop_waiting(const struct step *step, struct meeting *meeting)
{
    for (size_t i = 0; i < meeting->waiting.count; i++)
        if (meeting->waiting.items[i] == step->waiter) {
            meeting->waiting.items[i] = meeting->waiting.items[--meeting->waiting.count];
            return true;
        }
    return false;
}

/* The first to leave a barrier shows that all have come, and have run out of tasks. */
static void leave_barrier(const struct step *step, struct meeting *barrier, enum wait_kind kind)
{
    struct sync_call *last = step->waiter->open;

    if (!stop_waiting(step, barrier) || !last ||
        !search_check(step->search, vec_push(&barrier->waiting, step->waiter)))
        return;
    VEC_FOR_EACH (member, &barrier->waiting)
        last = member->open && member->open->start > last->start ? member->open : last;
    const struct call_mark mark = mark_of(last->waiter, last->start);
    VEC_FOR_EACH (member, &barrier->waiting) {
        if (!member->open || member->open == last)
            continue;
        if (step->search->wants_path)
            sync_call_depend(step->search, member->open, &mark);
        sync_call_wait(member->open, kind, arrival_of(&mark));
    }
    VEC_FOR_EACH (member, &barrier->waiting)
        if (kind == WAIT_OMP_BARRIER && member->idle.count && member != last->waiter)
            member->idle.items[member->idle.count - 1].cause = last->waiter;
    barrier->waiting.count = 0;
}

static void blame(const struct step *step, struct waiter *waiter, struct waiter *cause,
                  enum wait_kind kind)
{
    const struct sync_call *call = waiter->open;

    if (call && cause != waiter)
        totals_add(step->search,
                   &(struct wait_key){kind, waiter, cause, call->definition, call->stack},
                   waiter->blamed_until, step->time, UINT64_MAX);
    waiter->blamed_until = step->time;
}

/* Each holder of a lock answers for the time that it had it. */
static void hand_over(const struct step *step, struct meeting *lock, struct waiter *holder,
                      enum wait_kind kind)
{
    VEC_FOR_EACH (waiter, &lock->waiting)
        if (lock->holder || kind != WAIT_OMP_LOCK)
            blame(step, waiter, lock->holder, kind);
        else
            waiter->blamed_until = step->time;
    if (lock->holder && lock->waiting.count)
        lock->signal = signal_of(step, lock->holder);
    lock->holder = holder;
}

static void take_omp_lock(const struct step *step, struct meeting *lock)
{
    if (step->call->definition->operation != OMP_OP_ACQUIRE) {
        if (!step->is_begin && lock->holder == step->waiter && !--lock->depth)
            hand_over(step, lock, NULL, WAIT_OMP_LOCK);
    } else if (step->is_begin) {
        start_waiting(step, lock);
    } else {
        if (lock->holder != step->waiter) {
            hand_over(step, lock, step->waiter, WAIT_OMP_LOCK);
            depend_on(step, lock->signal);
            lock->depth = 0;
        }
        lock->depth++;
        stop_waiting(step, lock);
        sync_call_close(step->search, step->waiter, step->time);
    }
}

static bool may_run_tasks(const struct traced_call *call)
{
    return call &&
           (is_omp(call->definition, OMP_OP_BARRIER) || is_omp(call->definition, OMP_OP_TASKWAIT));
}

/* A task interrupts the wait that it runs in. */
static void take_task(const struct step *step, struct meeting *team)
{
    struct waiter *waiter = step->waiter;
    const call_stack_t *calls = &waiter->thread_calls;
    const struct traced_call *outer =
        calls->count > step->is_begin ? &calls->items[calls->count - 1 - step->is_begin] : NULL;
    bool is_in_wait = may_run_tasks(outer) && waiter->idle.count;

    if (step->is_end) {
        team->task_end = signal_of(step, waiter);
        if (is_in_wait)
            open_call(step, outer, step->time);
    } else if (is_in_wait && waiter->open) {
        waiter->idle.items[waiter->idle.count - 1].ns +=
            ns_between(waiter->open->start, step->time);
        sync_call_close(step->search, waiter, step->time);
    }
}

static void take_team_wait(const struct step *step, struct meeting *team)
{
    struct waiter *waiter = step->waiter;
    const struct traced_call *call = step->call;
    enum wait_kind kind =
        call->definition->operation == OMP_OP_BARRIER ? WAIT_OMP_BARRIER : WAIT_OMP_TASKS;

    if (step->is_begin) {
        search_check(step->search, vec_push(&waiter->idle, (struct idle_time){0}));
        if (kind == WAIT_OMP_BARRIER)
            start_waiting(step, team);
        else
            open_call(step, call, step->time);
        return;
    }
    if (kind == WAIT_OMP_BARRIER) {
        leave_barrier(step, team, kind);
    } else if (waiter->open && team->task_end.waiter) {
        depend_on(step, team->task_end);
        sync_call_wait(waiter->open, kind, arrival_of(&team->task_end.mark));
    }
    if (waiter->idle.count && waiter->open) {
        struct idle_time idle = waiter->idle.items[waiter->idle.count - 1];

        totals_add(step->search,
                   &(struct wait_key){kind, waiter, idle.cause, call->definition, call->stack},
                   call->start, waiter->open->start, idle.ns);
    }
    waiter->idle.count -= waiter->idle.count > 0;
    sync_call_close(step->search, waiter, step->time);
}

static void take_omp(const struct step *step)
{
    const struct process *process = step->waiter->thread->process;
    unsigned operation = step->call->definition->operation;
    bool names_team = operation == OMP_OP_FORK || operation == OMP_OP_PARALLEL;
    const struct traced_call *region =
        names_team ? step->call : team_region(&step->waiter->thread_calls);
    struct meeting *meeting;

    if (operation >= OMP_OP_ACQUIRE && operation <= OMP_OP_HELD) {
        if ((meeting = find_meeting(step->search, object_key(process, step->call)))) {
            take_omp_lock(step, meeting);
            forget_if_unused(step->search, meeting);
        }
    } else if (!region || !(meeting = find_meeting(step->search, team_key(process, region)))) {
        return;
    } else if (operation == OMP_OP_FORK) {
        meeting->signal = signal_of(step, step->waiter);
    } else if (operation == OMP_OP_PARALLEL && step->is_begin) {
        take_over(step, meeting->signal);
    } else if (operation == OMP_OP_TASK) {
        take_task(step, meeting);
    } else if (may_run_tasks(step->call) && (step->is_begin || step->is_end)) {
        take_team_wait(step, meeting);
    }
}

/* Releases are not recorded, so a lock changes hands when a thread that waited gets it, or when a
 * new one finds another holder. */
static void take_pthread_lock(const struct step *step, struct meeting *lock)
{
    unsigned operation = step->call->definition->operation;
    enum wait_kind kind = operation == PTHREAD_OP_MUTEX ? WAIT_MUTEX : WAIT_RWLOCK;
    struct waiter *holder = waiter_in_field(step, THREAD_FIELD_HOLDER);

    if (step->is_begin) {
        if (holder != lock->holder && (holder || !lock->waiting.count))
            hand_over(step, lock, holder, kind);
        start_waiting(step, lock);
    } else if (call_has(step->call, THREAD_FIELD_ERROR)) {
        blame(step, step->waiter, lock->holder, kind);
    } else {
        hand_over(step, lock, operation == PTHREAD_OP_READ_LOCK ? lock->holder : step->waiter,
                  kind);
        depend_on(step, lock->signal);
    }
}

static void end_wait_for_wake(const struct step *step, const struct meeting *object)
{
    bool was_woken =
        object->signal.time > step->call->start && !call_has(step->call, THREAD_FIELD_ERROR);
    const struct signal wake = was_woken ? object->signal : (struct signal){0};

    depend_on(step, wake);
    blame(step, step->waiter, wake.waiter,
          step->call->definition->operation == PTHREAD_OP_CONDITION ? WAIT_CONDITION
                                                                    : WAIT_SEMAPHORE);
}

static void take_object(const struct step *step, struct meeting *object)
{
    unsigned operation = step->call->definition->operation;

    if (operation == PTHREAD_OP_WAKE)
        object->signal = signal_of(step, step->waiter);
    else if (!step->is_begin && !step->is_end)
        return;
    else if (operation <= PTHREAD_OP_WRITE_LOCK)
        take_pthread_lock(step, object);
    else if (step->is_begin)
        start_waiting(step, object);
    else if (operation == PTHREAD_OP_BARRIER)
        leave_barrier(step, object, WAIT_THREAD_BARRIER);
    else
        end_wait_for_wake(step, object);
    if (step->is_end) {
        stop_waiting(step, object);
        sync_call_close(step->search, step->waiter, step->time);
    }
}

static void take_pthread(const struct step *step)
{
    unsigned operation = step->call->definition->operation;
    struct meeting *object;

    if (operation == PTHREAD_OP_START) {
        take_over(step, signal_of(step, waiter_in_field(step, THREAD_FIELD_CREATOR)));
    } else if (operation == PTHREAD_OP_JOIN && step->is_begin) {
        open_call(step, step->call, step->waiter->blamed_until = step->time);
    } else if (operation == PTHREAD_OP_JOIN && step->is_end) {
        struct waiter *joined = waiter_in_field(step, THREAD_FIELD_THREAD);

        if (ns_between(step->call->start, step->time) > JOIN_WITHOUT_WAIT_NS) {
            depend_on(step, signal_of(step, joined));
            blame(step, step->waiter, joined, WAIT_JOIN);
            if (joined && !joined->is.has_finalized)
                joined->is.end = step->time;
        }
        sync_call_close(step->search, step->waiter, step->time);
    } else if (operation >= PTHREAD_OP_MUTEX && operation <= PTHREAD_OP_WAKE &&
               (object = find_meeting(step->search,
                                      object_key(step->waiter->thread->process, step->call)))) {
        take_object(step, object);
        forget_if_unused(step->search, object);
    }
}

void thread_waits_take(struct search *search, struct waiter *waiter, const litl_event_t *event)
{
    const struct traced_call *call =
        call_decode(&search->thread_decoder, &waiter->thread_calls, event);

    /* What MPI waits for inside a call is that call's time. */
    if (!search_check(search, call) || waiter->is.mpi_depth)
        return;
    const struct step step = {search,
                              waiter,
                              call,
                              event->time,
                              event->kind == LITL_KIND_BEGIN,
                              event->kind == LITL_KIND_END && call->has_begin};

    if (call->definition->tracer == TRACER_OMP)
        take_omp(&step);
    else
        take_pthread(&step);
}

void thread_waits_free(struct search *search)
{
    table_free(&search->meetings, free_meeting);
    call_decoder_free(&search->thread_decoder);
}
