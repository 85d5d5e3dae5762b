/* The teams and objects at which a process's threads meet, for OpenMP's calls and POSIX's alike. */
#ifndef ANALYSIS_WAITS_MEETINGS_H
#define ANALYSIS_WAITS_MEETINGS_H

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

static inline struct meeting *find_meeting(struct search *search, uint64_t key)
{
    struct meeting *meeting = table_get(&search->meetings, key);

    if (!meeting &&
        search_check(search, (meeting = table_add(&search->meetings, key, sizeof *meeting))))
        meeting->key = key;
    return meeting;
}

static inline void free_meeting(void *meeting)
{
    free(((struct meeting *)meeting)->waiting.items);
    free(meeting);
}

static inline void forget_if_unused(struct search *search, struct meeting *object)
{
    if (object->waiting.count || object->depth)
        return;
    free_meeting(table_remove(&search->meetings, object->key));
}

static inline struct waiter *waiter_in_field(const struct step *step, enum thread_field field)
{
    return call_has(step->call, field)
               ? table_get(&step->search->by_tid,
                           tid_key(step->waiter->thread->process, step->call->values[field].u))
               : NULL;
}

static inline struct signal signal_of(const struct step *step, struct waiter *waiter)
{
    return waiter ? (struct signal){waiter, mark_of(waiter, step->time), step->time}
                  : (struct signal){0};
}

static inline void open_call(const struct step *step, const struct traced_call *call, int64_t start)
{
    sync_call_open(step->search, step->waiter, call->definition, call->stack, start);
}

/* Only the path goes through the waits of threads. */
static inline void depend_on(const struct step *step, struct signal other)
{
    if (other.waiter && step->waiter->open && step->search->wants_path)
        sync_call_depend(step->search, step->waiter->open, &other.mark);
}

/* A thread that starts, or joins a team, goes on from another's work. */
static inline void take_over(const struct step *step, struct signal other)
{
    open_call(step, step->call, INT64_MIN);
    depend_on(step, other);
    sync_call_close(step->search, step->waiter, step->time);
}

static inline void start_waiting(const struct step *step, struct meeting *meeting)
{
    open_call(step, step->call, step->waiter->blamed_until = step->time);
    search_check(step->search, vec_push(&meeting->waiting, step->waiter));
}

/* False if it was not. */
static inline bool stop_waiting(const struct step *step, struct meeting *meeting)
{
    for (size_t i = 0; i < meeting->waiting.count; i++)
        if (meeting->waiting.items[i] == step->waiter) {
            meeting->waiting.items[i] = meeting->waiting.items[--meeting->waiting.count];
            return true;
        }
    return false;
}

/* The first to leave a barrier shows that all have come, and have run out of tasks. */
static inline void leave_barrier(const struct step *step, struct meeting *barrier,
                                 enum wait_kind kind)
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

static inline void blame(const struct step *step, struct waiter *waiter, struct waiter *cause,
                         enum wait_kind kind)
{
    const struct sync_call *call = waiter->open;

    if (call && cause != waiter)
        totals_add_whole(step->search,
                         &(struct wait_key){kind, waiter, cause, call->definition, call->stack},
                         waiter->blamed_until, step->time);
    waiter->blamed_until = step->time;
}

/* Each holder of a lock answers for the time that it had it. */
static inline void hand_over(const struct step *step, struct meeting *lock, struct waiter *holder,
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

/* omp_waits.c. */
void omp_waits_take(const struct step *step);

#endif
