/* Shares the ranks among threads, and runs the rounds. No figure depends on the choices here. */
#include "config.h"

#include "analysis/common/arrays.h"
#include "analysis/heap/combine.h"
#include "analysis/heap/peaks.h"

#define STEPS_PER_THREAD 131072
#define THREAD_WORK 16384

/* The two earliest times at which processes have something for the job. */
struct outlook {
    int64_t first, second;
    uint64_t count;
};

/* Each round ends in waiting for the slowest thread, and an exchange takes longer among more
 * workers. Threads can swap ranks, but workers even out only by running ahead. */
static void choose_budget(struct round *round)
{
    const struct workers *workers = round->job->input->workers;
    uint64_t own = round->is_shared ? (uint64_t)STEPS_PER_THREAD * round->threads : STEPS_IN_CACHE;

    round->budget = MAX(own, workers ? STEPS_IN_CACHE * MIN(workers->count, 64) : 0);
    round->lead = (unsigned)((workers            ? 7
                              : round->is_shared ? 3
                                                 : 2) *
                             own / MAX(round->budget, 1));
}

void round_open(struct round *round, struct live_heap *job, struct process_replay *processes,
                size_t jobs)
{
    const struct rank_total *rank = NULL;
    size_t ranks = 0;

    VEC_FOR_EACH (heap, &job->own) {
        ranks += heap->rank_total != rank;
        rank = heap->rank_total;
    }
    /* With more groups than threads, a thread that is done early finds another. */
    size_t count = MAX(MIN(ranks, jobs > 1 ? 2 * jobs : 1), 1);
    *round = (struct round){job,
                            array_alloc(count, sizeof *round->groups),
                            .logs = array_alloc(job->process_count, sizeof *round->logs),
                            .is_shared = count > 1 || job->input->workers,
                            .has_jobs = jobs > 1,
                            .threads = (unsigned)MIN(jobs, count),
                            .thread_work = THREAD_WORK,
                            .search = peak_search_new()};
    if ((job->has_failed |= !round->groups || !round->logs || !round->search))
        return;
    round->group_count = count;
    choose_budget(round);
    for (struct rank_group *group = round->groups; group < round->groups + count; group++) {
        size_t chunks = trace_set_budget(job->input) / 2;

        group->turn.thread = (unsigned)(group - round->groups) % round->threads;
        group->context.report = &group->report;
        group->context.held = chunks - chunks / count; /* by the other groups */
    }
    rank = NULL;
    VEC_FOR_EACH (heap, &job->own) {
        ranks += heap->rank_total != rank;
        rank = heap->rank_total;
        struct rank_group *group = &round->groups[ranks % count];
        job->has_failed |= !vec_push(&group->members, &processes[heap->process->index]) ||
                           !vec_reserve(&group->due, group->members.count);
    }
}

void round_close(struct round *round)
{
    for (size_t i = 0; i < round->group_count; i++) {
        struct rank_group *group = &round->groups[i];

        read_context_free(&group->context);
        free(group->members.items);
        free(group->due.items);
        free(group->chosen.items);
        free(group->spare.items);
        free(group->ordered.items);
    }
    for (size_t i = 0; round->logs && i < round->job->process_count; i++)
        free(round->logs[i].bytes.items);
    free(round->groups);
    free(round->logs);
    peak_search_free(round->search);
}

bool round_uses_threads(const struct round *round, uint64_t amount)
{
    return amount >= round->thread_work && !round->job->watch && !round->busy &&
           MIN(round->job->input->jobs, round->group_count) > 1;
}

void round_share(struct round *round, size_t count, uint64_t amount, pool_task_fn *work,
                 void *context)
{
    struct live_heap *job = round->job;
    bool has_threads = round_uses_threads(round, amount);
    unsigned size = (unsigned)MIN(job->input->jobs, round->group_count);

    if (has_threads && (!round->pool || round->pool_size != size)) {
        thread_pool_end(round->pool);
        round->pool = thread_pool_start(round->pool_size = size);
    }
    thread_pool_run(has_threads ? round->pool : NULL, count, work, context);
    for (size_t i = 0; i < round->group_count; i++)
        job->has_failed |= round->groups[i].has_failed;
}

struct group_work {
    const struct round *round;
    void (*work)(const struct round *round, struct rank_group *group);
};

static void work_on_groups(void *context, size_t task, unsigned thread)
{
    const struct group_work *shared = context;
    const struct round *round = shared->round;

    (void)task;
    for (int takes_any = 0; takes_any < 2; takes_any++)
        for (struct rank_group *at = round->groups; at < round->groups + round->group_count; at++)
            /* The pool orders all else. */
            if ((takes_any || at->turn.thread == thread) &&
                !atomic_exchange_explicit(&at->is_claimed, true, memory_order_relaxed))
                shared->work(round, at);
}

void round_share_groups(struct round *round, uint64_t amount,
                        void (*work)(const struct round *round, struct rank_group *group))
{
    for (size_t i = 0; i < round->group_count; i++)
        atomic_store_explicit(&round->groups[i].is_claimed, false, memory_order_relaxed);
    round_share(round, round->threads, amount, work_on_groups, &(struct group_work){round, work});
}

static bool ends_before(const struct process_replay *process, int64_t time)
{
    return process->is_read && !process->heap->is_gone && !process->stops_at_mark &&
           process->next < time;
}

/* When it next has something for the job. False if that is not by `target`. */
static bool find_next(const struct process_replay *process, int64_t target, int64_t *time)
{
    const struct process_heap *heap = process->heap;

    *time = heap->changes.count ? change_log_entry(&heap->changes, 0)->time : process->next;
    return heap->changes.count || !process->is_read ? *time <= target
                                                    : ends_before(process, target);
}

static void outlook_add(struct outlook *sum, struct outlook part)
{
    sum->second = MIN(MIN(sum->second, part.second), MAX(sum->first, part.first));
    sum->first = MIN(sum->first, part.first);
    sum->count += part.count;
}

/* Makes the earliest of this worker's processes `alone`, for now. */
static struct outlook look_ahead(struct round *round, uint64_t *running)
{
    struct workers *workers = round->job->input->workers;
    struct outlook own = {INT64_MAX, INT64_MAX, 0}, all = own;
    int64_t time;

    round->alone = NULL;
    for (struct rank_group *at = round->groups; at < round->groups + round->group_count; at++)
        VEC_FOR_EACH (process, &at->members) {
            if (!find_next(process, round->target, &time))
                continue;
            if (!own.count || time < own.first) {
                round->alone = process;
                round->alone_group = at;
            }
            outlook_add(&own, (struct outlook){time, INT64_MAX, 1});
            *running += process->has_started && !process->is_read;
        }
    if (!workers)
        return own;
    if (live_heap_tell_all(round->job, &own, sizeof own))
        for (unsigned i = 0; i < workers->count && packet_take(&workers->from[i], &own, sizeof own);
             i++)
            outlook_add(&all, own);
    return all;
}

static void choose_limits(struct round *round, struct outlook outlook)
{
    uint64_t room = MIN((uint64_t)time_between(outlook.first, round->target), ROUND_LENGTH_MAX);
    uint64_t lead = (uint64_t)time_between(outlook.first, outlook.second);
    const struct process_replay *own = round->alone;

    /* A process that is alone for a while needs no log. That pays for a shorter round, unless it
     * leaves other threads idle. */
    uint64_t least = round->is_shared ? 2 * round->length
                                      : MIN(round->length, room) /
                                            MAX(4096 / (round->job->process_count + 16), 1);

    round->first = outlook.first;
    round->limit = (int64_t)((uint64_t)outlook.first + room);
    if (own && !own->is_read && !own->heap->changes.count && own->next == outlook.first &&
        (outlook.count == 1 || lead > least)) {
        round->alone_last =
            (int64_t)((uint64_t)outlook.first + (outlook.count == 1 ? room : MIN(lead - 1, room)));
    } else {
        round->alone = NULL;
        round->alone_group = NULL;
    }
}

/* A process that is alone finds the job's peak itself. Gives whether any worker has had one. */
static bool agree_on_status(struct round *round)
{
    struct live_heap *job = round->job;
    struct workers *workers = job->input->workers;
    bool was_alone = round->alone;
    struct {
        struct round_status status;
        bool has_level;
        struct level level;
        uint64_t highest;
    } news;

    if (was_alone)
        combine_take_levels(job, round->alone->heap);
    memset(&news, 0, sizeof news);
    news.status = round->status;
    news.has_level = was_alone;
    news.level = job->level;
    news.highest = job->highest;
    if (!workers || !live_heap_tell_all(job, &news, sizeof news))
        return was_alone;
    round->status.steps = 0;
    for (unsigned i = 0; i < workers->count && packet_take(&workers->from[i], &news, sizeof news);
         i++) {
        round_stop_lower(&round->status.stop, news.status.stop);
        round->status.steps += news.status.steps;
        if (news.has_level) {
            /* The step of an older peak is known only here, if at all. */
            if (news.level.peak != job->level.peak)
                job->level = news.level;
            job->level.bytes = news.level.bytes;
            job->highest = news.highest;
            was_alone = true;
        }
    }
    return was_alone;
}

/* A process's changes and its end, before the stop and maybe at its time. */
static struct due take_changes(const struct round *round, struct process_replay *process)
{
    struct round_stop stop = round->status.stop;
    size_t count = change_log_count_before(&process->heap->changes, stop.time,
                                           process->heap->process->index <= stop.process);

    return (struct due){process, count,
                        .ends = ends_before(process, round->target) &&
                                (process->next < stop.time ||
                                 (process->next == stop.time && stop.process == NO_PROCESS))};
}

static void sum_group(const struct round *round, struct rank_group *group)
{
    peaks_begin(group);
    group->due.count = 0;
    VEC_FOR_EACH (process, &group->members) {
        struct due due = take_changes(round, process);

        if (due.count || due.ends) {
            peaks_add(round, group, &due);
            group->due.items[group->due.count++] = due;
        }
    }
}

static void sum_changes(struct round *round, bool was_alone)
{
    uint64_t length = round_offset(round, round->status.stop.time);

    round->shift = class_of(length / (was_alone ? 1 : SLICES_MAX));
    round->slices = (unsigned)(length >> round->shift) + 1;
    round_share_groups(round, was_alone ? 0 : round->status.steps, sum_group);
    round->sums = (struct change_sums){0};
    for (size_t i = 0; i < round->group_count; i++)
        change_sums_add(&round->sums, round->groups[i].sums);
    if (!was_alone)
        round->length = length;
    else if (round->status.steps <= round->job->process_count + 16)
        round->length = MIN(2 * round->length + 1, ROUND_LENGTH_MAX);
}

void round_rest(struct round *round)
{
    if (round->busy)
        process_replay_set_thread(round->busy, false);
    round->busy = NULL;
}

/* Threads cannot share one process by ranks. So while one has had nearly all the events, because
 * the others are not running or are far ahead, a second thread decodes for it. */
static void choose_busy(struct round *round)
{
    struct rank_group *end = round->groups + round->group_count;
    struct process_replay *most = NULL;
    uint64_t steps = 0;

    if (round->busy && !round->busy->ahead)
        round_rest(round);
    for (struct rank_group *group = round->groups; group < end; group++)
        VEC_FOR_EACH (process, &group->members) {
            steps += process->recent_steps;
            most = !most || process->recent_steps > most->recent_steps ? process : most;
        }
    if (!most || steps < round->budget)
        return;
    if (!most->ahead || most->recent_steps < steps - steps / 8) {
        round_rest(round);
    } else if (most != round->busy && round->job->input->jobs > 1) {
        round_rest(round);
        thread_pool_end(round->pool);
        round->pool = NULL;
        process_replay_set_thread(round->busy = most, true);
    }
    for (struct rank_group *group = round->groups; group < end; group++)
        VEC_FOR_EACH (process, &group->members)
            process->recent_steps = 0;
}

static bool run_round(struct round *round, int64_t target)
{
    struct live_heap *job = round->job;
    uint64_t running = 0;

    if (job->has_failed)
        return false;
    round->target = target;
    struct outlook outlook = look_ahead(round, &running);
    if (!outlook.count)
        return false;
    choose_limits(round, outlook);
    if (round->has_jobs)
        choose_busy(round);
    round_advance(round, running, outlook.count > 1 ? round->status.steps : 0);
    bool was_alone = agree_on_status(round);
    if (!job->has_failed)
        sum_changes(round, was_alone);
    if (!job->has_failed)
        combine_round(round);
    return !job->has_failed;
}

bool round_run(struct round *round, int64_t target)
{
    if (run_round(round, target))
        return true;
    thread_pool_end(round->pool);
    round->pool = NULL;
    return false;
}
