/* Chooses each round's stretch of time, so that its changes take little memory, and replays it. No
 * figure depends on these choices. */
#include "config.h"

#include "analysis/common/arrays.h"
#include "analysis/heap/combine.h"
#include "analysis/heap/peaks.h"

#define STEPS_MIN 128        /* for one process in one round */
#define STEPS_IN_CACHE 32768 /* for a round on one thread */
#define STEPS_PER_THREAD 262144
#define THREAD_WORK 16384
#define LENGTH_MAX (UINT64_MAX >> 2)

/* The two earliest times at which processes have something for the job. */
struct outlook {
    int64_t first, second;
    uint64_t count;
};

/* Each round ends in waiting for the slowest thread. A few ranks need long ones to even out, and an
 * exchange takes longer among more workers. */
static uint64_t choose_budget(const struct round *round, size_t ranks, size_t threads)
{
    const struct workers *workers = round->job->input->workers;
    uint64_t each =
        MAX(MIN(2 * threads * STEPS_PER_THREAD / MAX(ranks, 1), STEPS_PER_THREAD), STEPS_IN_CACHE);

    if (!round->is_shared)
        return STEPS_IN_CACHE;
    return MAX(each * threads, workers ? STEPS_IN_CACHE * MIN(workers->count, 64) : 0);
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
                            .thread_work = THREAD_WORK,
                            .search = peak_search_new()};
    if ((job->has_failed |= !round->groups || !round->logs || !round->search))
        return;
    round->group_count = count;
    round->budget = choose_budget(round, ranks, MIN(jobs, count));
    for (struct rank_group *group = round->groups; group < round->groups + count; group++) {
        size_t chunks = trace_set_budget(job->input) / 2;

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

void round_share(struct round *round, size_t count, uint64_t amount, pool_task_fn *work)
{
    struct live_heap *job = round->job;
    bool has_threads = amount >= round->thread_work && !job->watch;
    unsigned size = (unsigned)MIN(job->input->jobs, round->group_count);

    if (has_threads && (!round->pool || round->pool_size != size)) {
        thread_pool_end(round->pool);
        round->pool = thread_pool_start(round->pool_size = size);
    }
    thread_pool_run(has_threads ? round->pool : NULL, count, work, round);
    for (size_t i = 0; i < round->group_count; i++)
        job->has_failed |= round->groups[i].has_failed;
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

    *time = heap->changes.count ? heap->changes.items->time : process->next;
    return heap->changes.count || !process->is_read ? *time <= target
                                                    : ends_before(process, target);
}

static void outlook_add(struct outlook *sum, struct outlook part)
{
    sum->second = MIN(MIN(sum->second, part.second), MAX(sum->first, part.first));
    sum->first = MIN(sum->first, part.first);
    sum->count += part.count;
}

static struct outlook look_ahead(struct round *round)
{
    struct workers *workers = round->job->input->workers;
    struct outlook own = {INT64_MAX, INT64_MAX, 0}, all = own;
    int64_t time;

    for (size_t i = 0; i < round->group_count; i++) {
        struct rank_group *group = &round->groups[i];

        group->due.count = 0;
        VEC_FOR_EACH (process, &group->members)
            if (find_next(process, round->target, &time)) {
                group->due.items[group->due.count++] = (struct due){.process = process};
                outlook_add(&own, (struct outlook){time, INT64_MAX, 1});
            }
    }
    if (!workers)
        return own;
    if (live_heap_tell_all(round->job, &own, sizeof own))
        for (unsigned i = 0; i < workers->count && packet_take(&workers->from[i], &own, sizeof own);
             i++)
            outlook_add(&all, own);
    return all;
}

static void choose_stretch(struct round *round, struct outlook outlook)
{
    uint64_t room = MIN((uint64_t)time_between(outlook.first, round->target), LENGTH_MAX);
    uint64_t length = MIN(round->length, room);
    uint64_t lead = (uint64_t)time_between(outlook.first, outlook.second);

    /* A process that is alone for a while needs no log. That pays for a shorter round, unless it
     * leaves other threads idle. */
    uint64_t least = round->is_shared ? 2 * round->length
                                      : length / MAX(4096 / (round->job->process_count + 16), 1);

    round->is_alone = outlook.count == 1 || lead > least;
    if (round->is_alone)
        length = outlook.count == 1 ? room : MIN(lead - 1, room);
    round->first = outlook.first;
    round->last = (int64_t)((uint64_t)outlook.first + length);
    round->shift = class_of(length / (round->is_alone ? 1 : SLICES_MAX));
    round->slices = (unsigned)(length >> round->shift) + 1;
}

/* The processes share a budget of changes. It grows with the job, as does the cost of planning. */
static void choose_processes(struct round *round)
{
    uint64_t budget =
        MAX(round->budget, MIN(round->budget, STEPS_IN_CACHE) * round->job->own.count / 2048);
    size_t count = 0;
    int64_t time;

    for (struct rank_group *group = round->groups; group < round->groups + round->group_count;
         group++) {
        size_t kept = 0;

        for (size_t i = 0; i < group->due.count; i++)
            if (find_next(group->due.items[i].process, round->target, &time) && time <= round->last)
                group->due.items[kept++] = group->due.items[i];
        count += group->due.count = kept;
    }
    round->steps = MAX(budget / MAX(count, 1), MIN(round->budget, STEPS_MIN));
}

/* A process's changes and its end, before `last` and maybe at it. */
static void take_changes(const struct round *round, struct due *due, int64_t last, uint32_t stopped)
{
    const struct process_heap *heap = due->process->heap;
    bool takes_last = heap->process->index <= stopped;

    for (due->count = heap->changes.count; due->count; due->count--) {
        int64_t time = heap->changes.items[due->count - 1].time;

        if (time < last || (time == last && takes_last))
            break;
    }
    due->ends =
        ends_before(due->process, round->target) &&
        (due->process->next < last || (due->process->next == last && stopped == NO_PROCESS));
}

static void status_add(struct round_status *sum, struct round_status part)
{
    if (part.stop != sum->stop ? part.stop < sum->stop : part.stopped < sum->stopped) {
        sum->stop = part.stop;
        sum->stopped = part.stopped;
    }
    sum->gauges |= part.gauges;
    sum->has_huge |= part.has_huge;
    sum->changes += part.changes;
    sum->steps += part.steps;
    sum->fill = MAX(sum->fill, part.fill);
}

static struct round_status status_new(const struct round *round)
{
    return (struct round_status){.stop = round->last, .stopped = NO_PROCESS};
}

static void run_process(const struct round *round, struct rank_group *group,
                        struct process_replay *process)
{
    const struct live_heap *job = round->job;
    struct process_heap *heap = process->heap;
    struct report_log *log = &round->logs[heap->process->index];
    struct round_status status = status_new(round);
    uint64_t waiting = MIN(heap->changes.count, round->steps), before = heap->step;

    combine_share_levels(job, heap);
    heap->logs_blocks = !round->is_alone || heap->changes.count;
    heap->watch = job->watch;
    heap->watcher = job->watcher;
    /* Where one has had to stop, the changes of the rest would only have to wait. */
    process->until = group->status.stop - (group->status.stopped < heap->process->index &&
                                           group->status.stop > round->first);
    process->until_step = heap->step + round->steps - waiting;
    report_log_attach(log, &group->report, &job->input->report);
    process_replay_run(process, &group->context);
    report_log_end(log, &group->report, 0);
    group->has_failed |= heap->has_failed || heap->changes.count >= PROCESS_END;
    if (!process->is_read && process->next <= round->last) {
        status.stop = process->next;
        status.stopped = (uint32_t)heap->process->index;
    }
    status.steps = heap->step - before;
    status.fill = (waiting + status.steps) * 1024 / round->steps;
    status_add(&group->status, status);
}

/* The changes are summed up while they are in the cache, in the hope that no process stops early.
 */
static void run_group(void *context, size_t task, unsigned thread)
{
    const struct round *round = context;
    struct rank_group *group = &round->groups[task];

    (void)thread;
    group->status = status_new(round);
    peaks_begin(group);
    for (struct due *due = group->due.items; due < group->due.items + group->due.count; due++) {
        run_process(round, group, due->process);
        take_changes(round, due, round->last, NO_PROCESS);
        peaks_add(round, group, due);
    }
}

static void cut_group_short(void *context, size_t task, unsigned thread)
{
    const struct round *round = context;
    struct rank_group *group = &round->groups[task];

    (void)thread;
    peaks_begin(group);
    for (struct due *due = group->due.items; due < group->due.items + group->due.count; due++) {
        take_changes(round, due, round->status.stop, round->status.stopped);
        peaks_add(round, group, due);
    }
}

/* A process that is alone finds the job's peak itself. */
static void agree_on_status(struct round *round)
{
    struct live_heap *job = round->job;
    struct workers *workers = job->input->workers;
    struct {
        struct round_status status;
        bool has_level;
        struct level level;
        uint64_t highest;
    } news;

    memset(&news, 0, sizeof news);
    round->status = status_new(round);
    for (const struct rank_group *at = round->groups; at < round->groups + round->group_count;
         at++) {
        status_add(&round->status, at->status);
        if (at->due.count && !at->due.items->process->heap->logs_blocks) {
            combine_take_levels(job, at->due.items->process->heap);
            news.has_level = true;
        }
    }
    news.status = round->status;
    news.level = job->level;
    news.highest = job->highest;
    if (!workers || !live_heap_tell_all(job, &news, sizeof news))
        return;
    round->status = status_new(round);
    for (unsigned i = 0; i < workers->count && packet_take(&workers->from[i], &news, sizeof news);
         i++) {
        status_add(&round->status, news.status);
        if (news.has_level) {
            /* The step of an older peak is known only here, if at all. */
            if (news.level.peak != job->level.peak)
                job->level = news.level;
            job->level.bytes = news.level.bytes;
            job->highest = news.highest;
        }
    }
}

/* It aims at logs that are half full. */
static void choose_length(struct round *round)
{
    uint64_t fill = round->status.fill, done = round_offset(round, round->status.stop);

    if (round->status.stopped != NO_PROCESS)
        round->length = done / 2;
    else if (round->is_alone ? round->status.steps <= round->job->process_count + 16 : fill <= 256)
        round->length = MIN(2 * round->length + 1, LENGTH_MAX);
    else if (!round->is_alone && fill != 512)
        round->length = fill < 512 ? MIN(round->length + round->length / 4, LENGTH_MAX)
                                   : round->length - round->length / 8;
}

static bool run_round(struct round *round, int64_t target)
{
    struct live_heap *job = round->job;

    if (job->has_failed)
        return false;
    round->target = target;
    struct outlook outlook = look_ahead(round);
    if (!outlook.count)
        return false;
    choose_stretch(round, outlook);
    choose_processes(round);
    round_share(round, round->group_count, round->is_alone ? 0 : round->usual_steps, run_group);
    agree_on_status(round);
    if (!job->has_failed && round->status.stopped != NO_PROCESS)
        round_share(round, round->group_count, round->status.changes, cut_group_short);
    if (!job->has_failed)
        combine_round(round);
    choose_length(round);
    if (!round->is_alone)
        round->usual_steps = round->status.steps;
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
