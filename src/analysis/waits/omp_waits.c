/* The waits in OpenMP's barriers, tasks and locks. */
#include "config.h"

#include "analysis/waits/meetings.h"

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

void omp_waits_take(const struct step *step)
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
