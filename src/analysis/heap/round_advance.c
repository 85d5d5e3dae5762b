/* Replays a round's worth of events. What lags most goes first, and a thread or worker whose
 * processes have little to do at that time runs ahead, as far as their logs may grow. So each has
 * the same work in a round, however the events lie in time. */
#include "config.h"

#include <pthread.h>

#include "analysis/heap/combine.h"

#define STEPS_MIN 128        /* that a process may always have in its log */
#define STEPS_EACH 1024      /* in a turn, to pay for bringing a process into the cache */
#define TURNS_PER_THREAD 16  /* in a round; the last is how long the others may have to wait */
#define LONG_PROCESS 1000000 /* events */

struct turns {
    struct round *round;
    uint64_t budget, backlog_max; /* the first for the worker, the second for each group */
    bool has_threads, is_shared;  /* the second also among workers */
    pthread_mutex_t lock;         /* guards the rest, and each group's `turn` */
    uint64_t spent;
};

static bool has_events_by(const struct process_replay *process, int64_t time)
{
    return !process->is_read && process->next <= time;
}

/* Finds how far all of its processes have come, and how much waits in their logs. */
static void survey(const struct turns *turns, struct rank_group *group, int64_t last)
{
    group->stop = (struct round_stop){last, NO_PROCESS};
    group->backlog = 0;
    VEC_FOR_EACH (process, &group->members) {
        if (has_events_by(process, last))
            round_stop_lower(
                &group->stop,
                (struct round_stop){process->next, (uint32_t)process->heap->process->index});
        group->backlog += change_log_size(&process->heap->changes);
    }
    group->can_go_on =
        group->stop.process != NO_PROCESS &&
        (group->backlog < turns->backlog_max || group->stop.time <= turns->round->first);
}

static void run_process(const struct round *round, struct rank_group *group,
                        struct process_replay *process, int64_t until, uint64_t steps)
{
    const struct live_heap *job = round->job;
    struct process_heap *heap = process->heap;
    struct report_log *log = &round->logs[heap->process->index];
    uint64_t before = heap->step;

    if (!heap->changes.count)
        combine_share_levels(job, heap);
    if (!process->has_started && round->has_jobs && heap->process->event_count >= LONG_PROCESS &&
        !(group->reader && group->reader->ahead)) {
        process->reads_ahead = true;
        group->reader = process;
    }
    heap->logs_blocks = process != round->alone;
    heap->watch = job->watch;
    heap->watcher = job->watcher;
    process->until = until;
    process->until_step = heap->step + steps;
    report_log_attach(log, &group->report, &job->input->report);
    process_replay_run(process, &group->context);
    report_log_end(log, &group->report, 0);
    group->has_failed |= heap->has_failed || heap->changes.count >= PROCESS_END;
    group->steps += heap->step - before;
    process->recent_steps += heap->step - before;
}

static uint64_t steps_of_turn(const struct turns *turns, const struct rank_group *group)
{
    const struct round *round = turns->round;
    uint64_t each = MAX(turns->budget / (turns->has_threads ? round->threads : 1), 1);

    if (group == round->alone_group)
        return each;
    if (!turns->is_shared)
        return MAX(each / round->group_count, 1);
    return MAX(MAX(each / TURNS_PER_THREAD, 1),
               MIN(group->active * STEPS_EACH, turns->budget / round->group_count));
}

static uint64_t choose_stride(uint64_t stride, uint64_t steps, uint64_t wanted)
{
    if (steps > wanted)
        return stride - stride / (steps > 2 * wanted ? 2 : 8);
    return MIN(stride + 1 + stride / (steps < wanted / 2 ? 1 : 8), ROUND_LENGTH_MAX);
}

/* Brings the group's processes to one time, in about `wanted` steps. */
static void take_turn(const struct turns *turns, struct rank_group *group, uint64_t wanted)
{
    const struct round *round = turns->round;
    struct round_stop start = group->stop;
    uint64_t stride = MIN(group->stride, (uint64_t)time_between(start.time, round->limit));
    int64_t goal = (int64_t)((uint64_t)start.time + stride), until = goal;
    bool is_full = false;

    group->active = 0;
    VEC_FOR_EACH (process, &group->members)
        group->active += process->heap->changes.count || has_events_by(process, goal);
    uint64_t most = MAX(turns->backlog_max / MAX(group->active, 1), MIN(turns->budget, STEPS_MIN));
    VEC_FOR_EACH (process, &group->members) {
        if (!has_events_by(process, until))
            continue;
        uint64_t room = most - MIN(change_log_size(&process->heap->changes), most);
        if (room)
            run_process(round, group, process, until, MIN(room, wanted));
        is_full |= !room && process->heap->process->index == start.process;
        /* Where one has had to stop, the changes of the rest would only have to wait. */
        if (has_events_by(process, until))
            until = MAX(process->next, start.time);
    }
    if (until < goal)
        group->stride = MAX((uint64_t)time_between(start.time, until), stride / 2);
    else if (stride == group->stride)
        group->stride = choose_stride(stride, group->steps, wanted);
    survey(turns, group, round->limit);
    group->can_go_on &= !is_full && !group->has_failed;
}

static bool lags_more(const struct rank_group *group, const struct rank_group *other)
{
    return !other || round_stop_precedes(group->stop, other->stop);
}

/* A group stays with the thread that has it in its cache, until that is well ahead. */
static struct rank_group *choose_group(const struct turns *turns, unsigned thread)
{
    const struct round *round = turns->round;
    struct rank_group *any = NULL, *own = NULL;

    for (struct rank_group *at = round->groups; at < round->groups + round->group_count; at++) {
        if (at->turn.is_taken || !at->can_go_on)
            continue;
        if (at == round->alone_group)
            return at;
        any = lags_more(at, any) ? at : any;
        own = at->turn.thread == thread && lags_more(at, own) ? at : own;
    }
    return turns->has_threads && own && own->backlog < turns->backlog_max / 2 ? own : any;
}

static void take_turns(void *context, size_t task, unsigned thread)
{
    struct turns *turns = context;
    const struct round *round = turns->round;

    (void)task;
    pthread_mutex_lock(&turns->lock);
    for (struct rank_group *group; (group = choose_group(turns, thread));) {
        uint64_t wanted = steps_of_turn(turns, group);

        if (turns->spent && turns->spent + wanted / 2 >= turns->budget)
            break;
        group->turn = (struct group_turn){true, turns->has_threads ? thread : group->turn.thread};
        turns->spent += wanted;
        pthread_mutex_unlock(&turns->lock);
        group->steps = 0;
        if (group == round->alone_group) {
            run_process(round, group, round->alone, round->alone_last, wanted);
            survey(turns, group, round->alone_last);
            group->can_go_on = false;
        } else {
            take_turn(turns, group, wanted);
        }
        pthread_mutex_lock(&turns->lock);
        turns->spent += group->steps - wanted;
        group->turn.is_taken = false;
        if (group == round->alone_group && !turns->has_threads)
            break; /* running ahead would take no idle time */
    }
    pthread_mutex_unlock(&turns->lock);
}

void round_advance(struct round *round, uint64_t running, uint64_t amount)
{
    bool has_threads = round_uses_threads(round, amount);
    bool is_shared = has_threads || round->job->input->workers;
    /* The budget grows with the job, as does the cost of planning. */
    uint64_t each = MIN(round->budget, STEPS_MIN / 2);
    uint64_t budget = MAX(is_shared ? round->budget : MIN(round->budget, STEPS_IN_CACHE),
                          each * MAX(running, round->job->own.count / 4));
    struct turns turns = {
        round,       budget,    MAX(round->budget * round->lead, 2 * budget) / round->group_count,
        has_threads, is_shared, .lock = PTHREAD_MUTEX_INITIALIZER};

    for (size_t i = 0; i < round->group_count; i++)
        survey(&turns, &round->groups[i], round->limit);
    round_share(round, round->threads, amount, take_turns, &turns);
    round->status = (struct round_status){{round->limit, NO_PROCESS}, .steps = turns.spent};
    for (size_t i = 0; i < round->group_count; i++)
        round_stop_lower(&round->status.stop, round->groups[i].stop);
}
