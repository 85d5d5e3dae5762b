/* Chooses each round's stretch of time, so that its changes fit in the cache, and the changes that
 * can be combined after it. No figure depends on these choices. */
#include "config.h"

#include "analysis/heap/replay.h"

#define STEPS_MIN 128 /* for one process in one round */
#define LENGTH_MAX (UINT64_MAX >> 2)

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

/* The processes share a budget of changes. It grows with the job, as does the cost of planning. */
static uint64_t steps_for_each(const struct round *round, size_t process_count)
{
    uint64_t budget = MAX(round->budget, round->budget * process_count / 2048);

    return MAX(budget / MAX(round->count, 1), MIN(round->budget, STEPS_MIN));
}

bool replay_plan_round(struct replay *replay, int64_t target)
{
    struct round *round = &replay->round;
    struct live_heap *job = &replay->live_heap;
    int64_t time, first = INT64_MAX, second = INT64_MAX;
    size_t count = 0;

    round->target = target = MIN(target, replay->last);
    for (size_t i = 0; i < job->process_count && !job->has_failed; i++)
        if (job->process_heaps[i].rank_total && find_next(&replay->processes[i], target, &time)) {
            round->due[count++] = &replay->processes[i];
            second = MIN(second, MAX(first, time));
            first = MIN(first, time);
        }
    uint64_t length = MIN(round->length, (uint64_t)time_between(first, target));
    round->first = first;
    round->last = (int64_t)((uint64_t)first + length);
    /* A process that is alone for a while needs no log, which pays for a shorter round. */
    uint64_t lead = (uint64_t)time_between(first, second);
    bool is_alone = count == 1 || lead > length / MAX(4096 / (job->process_count + 16), 1);
    if (is_alone)
        round->last = count == 1 ? target : second - 1;
    round->count = 0;
    for (size_t i = 0; i < count; i++)
        if (find_next(round->due[i], target, &time) && time <= round->last)
            round->due[round->count++] = round->due[i];
    round->steps = steps_for_each(round, job->process_count);
    for (size_t i = 0; i < round->count; i++) {
        struct process_replay *process = round->due[i];
        struct process_heap *heap = process->heap;

        combine_share_levels(job, heap);
        heap->logs_blocks = !is_alone || heap->changes.count;
        heap->watch = job->watch;
        heap->watcher = job->watcher;
        process->until = round->last;
        process->until_step = heap->step + round->steps - MIN(heap->changes.count, round->steps);
    }
    return round->count;
}

/* The one that has stopped earliest within the round, or null. Nothing later can be combined. */
static const struct process_replay *find_slowest(const struct round *round)
{
    const struct process_replay *slowest = NULL;

    for (size_t i = 0; i < round->count; i++) {
        const struct process_replay *process = round->due[i];

        if (!process->is_read && process->next <= round->last &&
            (!slowest || process->next < slowest->next))
            slowest = process;
    }
    return slowest;
}

/* Lists a process's changes and its end, before `last` and maybe at it. An end comes after all
 * events of the same time. False when out of memory. */
static bool list_changes(struct round *round, struct process_replay *process, int64_t last,
                         bool takes_last, bool takes_last_end)
{
    const struct heap_change *changes = process->heap->changes.items;
    uint32_t number = (uint32_t)process->heap->process->index;
    size_t count = process->heap->changes.count;
    uint64_t first = (uint64_t)round->first;

    while (count &&
           (changes[count - 1].time > last || (changes[count - 1].time == last && !takes_last)))
        count--;
    if (count >= PROCESS_END || !vec_reserve(&round->refs, 2 * (round->refs.count + count + 1)))
        return false;
    struct change_ref *refs = round->refs.items + round->refs.count;
    for (uint32_t i = 0; i < count; i++)
        refs[i] = (struct change_ref){2 * ((uint64_t)changes[i].time - first), number, i};
    round->refs.count += process->combined = count;
    if (ends_before(process, round->target) &&
        (process->next < last || (process->next == last && takes_last_end)))
        round->refs.items[round->refs.count++] =
            (struct change_ref){2 * ((uint64_t)process->next - first) + 1, number, PROCESS_END};
    return true;
}

void replay_combine_round(struct replay *replay)
{
    struct round *round = &replay->round;
    struct live_heap *job = &replay->live_heap;
    const struct process_replay *slowest = find_slowest(round);
    int64_t last = slowest ? slowest->next : round->last;
    bool is_short = true;

    round->refs.count = 0;
    for (size_t i = 0; i < round->count; i++) {
        struct process_replay *process = round->due[i];
        uint64_t used = round->steps - (process->until_step - process->heap->step);

        if (!process->heap->logs_blocks)
            combine_take_levels(job, process->heap);
        is_short &=
            used <= (process->heap->logs_blocks ? round->steps / 4 : job->process_count + 16);
        job->has_failed |=
            process->heap->has_failed ||
            !list_changes(round, process, last, !slowest || process <= slowest, !slowest);
    }
    if (job->has_failed)
        return;
    combine_changes(job, round->refs.items, round->refs.items + round->refs.count,
                    round->refs.count);
    /* Also those that were not due: they may have run ahead of a new peak in an earlier round. */
    for (size_t i = 0; i < job->process_count; i++) {
        struct process_heap *heap = &job->process_heaps[i];
        size_t combined = replay->processes[i].combined;

        if (!heap->changes.count)
            continue;
        combine_share_levels(job, heap);
        memmove(heap->changes.items, heap->changes.items + combined,
                (heap->changes.count -= combined) * sizeof *heap->changes.items);
        replay->processes[i].combined = 0;
        if (!heap->changes.count && replay->processes[i].is_read) {
            free(heap->changes.items);
            memset(&heap->changes, 0, sizeof heap->changes);
        }
    }
    if (slowest)
        round->length = MIN((uint64_t)time_between(round->first, last) / 2, LENGTH_MAX);
    else if (is_short)
        round->length = MIN(2 * round->length + 1, LENGTH_MAX);
}
