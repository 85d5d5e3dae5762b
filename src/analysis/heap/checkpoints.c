/* Chooses when to copy a replay, and which copy to go on from. */
#include "config.h"

#include "analysis/heap/checkpoints.h"

#include "analysis/common/arrays.h"

#define SAMPLED_TIMES 1024

/* How many bytes a copy may have for each event that it can save. Making or restoring one takes
 * about as long for 50 bytes as replaying does for an event. */
#define BYTES_PER_EVENT_FOR_MANY 64
#define BYTES_PER_EVENT_AT_MOMENT 16
#define BYTES_PER_EVENT_AT_GUESS 2
#define CHEAP_BYTES ((size_t)1 << 20)

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

struct sampler {
    uint64_t interval, due; /* in events */
    size_t count;
    int64_t times[SAMPLED_TIMES];
};

/* It takes the events of a chunk to be evenly spaced. */
static void sample_stream(struct sampler *sampler, const struct process *process,
                          const struct stream *stream)
{
    struct catalog_entry entry = {.next = stream->first};

    while (entry.next && spill_read(&process->input->spill, entry.next, &entry, sizeof entry)) {
        uint64_t span = (uint64_t)entry.latest - (uint64_t)entry.earliest;

        for (; sampler->due < entry.count && sampler->count < SAMPLED_TIMES;
             sampler->due += sampler->interval)
            sampler->times[sampler->count++] =
                sync_time(&process->line,
                          (int64_t)((uint64_t)entry.earliest + span / entry.count * sampler->due));
        sampler->due -= MIN(entry.count, sampler->due);
    }
}

static void spread_times(struct checkpoints *checkpoints, const struct live_heap *job)
{
    struct sampler sampler = {0};

    VEC_FOR_EACH (heap, &job->by_end)
        sampler.interval += heap->process->event_count;
    sampler.interval = sampler.interval / SAMPLED_TIMES + 1;
    VEC_FOR_EACH (heap, &job->by_end)
        VEC_FOR_EACH (thread, &heap->process->threads)
            for (const struct stream *at = thread->streams; at && !heap->process->legacy;
                 at = at->sibling)
                sample_stream(&sampler, heap->process, at);
    qsort(sampler.times, sampler.count, sizeof *sampler.times, compare_times);
    checkpoints->time_count = MIN(sampler.count, CHECKPOINTS_MAX);
    for (size_t i = 0; i < checkpoints->time_count; i++)
        checkpoints->times[i] =
            sampler.times[(i + 1) * sampler.count / (checkpoints->time_count + 1)];
}

static bool plan(struct checkpoints *checkpoints, struct replay *whole, size_t budget,
                 bool counts_marks)
{
    if (whole->scope->input->workers || whole->live_heap.has_failed)
        return false;
    checkpoints->is_planned = true;
    checkpoints->process_count = whole->live_heap.process_count;
    checkpoints->stride = 1;
    checkpoints->budget = budget;
    for (size_t i = 0; i < checkpoints->process_count; i++)
        whole->processes[i].counts_marks = counts_marks;
    return true;
}

void checkpoints_plan_for_many(struct checkpoints *checkpoints, struct replay *whole)
{
    if ((checkpoints->is_for_many = plan(checkpoints, whole, CHECKPOINTS_BUDGET, true)))
        spread_times(checkpoints, &whole->live_heap);
}

void checkpoints_plan_for(struct checkpoints *checkpoints, struct replay *whole,
                          const struct moment *moment, const struct moment *other)
{
    const struct moment *const moments[] = {moment, other ? other : moment};

    if (!plan(checkpoints, whole, CHECKPOINTS_SMALL_BUDGET, other && other->kind == MOMENT_MARK))
        return;
    for (size_t i = 0; i < COUNT_OF(moments); i++) {
        if (moments[i]->kind == MOMENT_PEAK || moments[i]->kind == MOMENT_MARK) {
            spread_times(checkpoints, &whole->live_heap);
            return;
        }
        if (moments[i]->kind == MOMENT_TIME)
            checkpoints->times[checkpoints->time_count++] =
                filter_resolve(&moments[i]->time, whole->scope->input);
    }
    qsort(checkpoints->times, checkpoints->time_count, sizeof *checkpoints->times, compare_times);
    checkpoints->has_exact_times = true;
}

static void drop(struct checkpoints *checkpoints, struct checkpoint *checkpoint)
{
    for (size_t i = 0; checkpoint->processes && i < checkpoints->process_count; i++)
        process_copy_free(&checkpoint->processes[i], &checkpoints->pool);
    checkpoints->pool.used -= checkpoints->process_count * sizeof *checkpoint->processes;
    free(checkpoint->processes);
    array_copy_free(&checkpoint->stack_order, &checkpoints->pool);
    array_copy_free(&checkpoint->rank_levels, &checkpoints->pool);
}

void checkpoints_free(struct checkpoints *checkpoints)
{
    for (size_t i = 0; i < checkpoints->count; i++)
        drop(checkpoints, &checkpoints->taken[i]);
    piece_pool_free(&checkpoints->pool);
    memset(checkpoints, 0, sizeof *checkpoints);
}

static void thin_out(struct checkpoints *checkpoints)
{
    for (size_t i = 0; i < checkpoints->count; i++)
        if (i % 2)
            checkpoints->taken[i / 2] = checkpoints->taken[i];
        else
            drop(checkpoints, &checkpoints->taken[i]);
    checkpoints->count /= 2;
    checkpoints->stride = MIN(2 * checkpoints->stride, CHECKPOINTS_MAX / 4);
}

static bool take(struct checkpoints *checkpoints, const struct replay *whole)
{
    static const struct checkpoint no_checkpoint;
    static const struct process_copy no_copy;
    const struct live_heap *job = &whole->live_heap;
    struct checkpoint *new = &checkpoints->taken[checkpoints->count];
    const struct checkpoint *old = checkpoints->count ? new - 1 : &no_checkpoint;
    struct level *levels = array_alloc(job->rank_totals.count, sizeof *levels);
    struct piece_pool *pool = &checkpoints->pool;

    *new = (struct checkpoint){whole->time, job->level, job->resident, job->mapped,
                               .processes = array_alloc(job->process_count, sizeof no_copy)};
    pool->used += job->process_count * sizeof no_copy;
    for (size_t i = 0; levels && i < job->rank_totals.count; i++)
        levels[i] = job->rank_totals.items[i].level;
    bool has_memory =
        new->processes &&levels &&array_copy_make(&new->rank_levels, &old->rank_levels, levels,
                                                  job->rank_totals.count * sizeof *levels, pool) &&
        array_copy_make(&new->stack_order, &old->stack_order, job->stack_order.items,
                        job->stack_order.count * sizeof(struct stack_place), pool);
    for (size_t i = 0; has_memory && i < job->process_count; i++)
        has_memory =
            process_copy_make(&new->processes[i], old->processes ? &old->processes[i] : &no_copy,
                              &whole->processes[i], pool);
    free(levels);
    if (has_memory)
        checkpoints->count++;
    else
        drop(checkpoints, new);
    return has_memory;
}

static void take_if_it_pays(struct checkpoints *checkpoints, struct replay *whole)
{
    struct live_heap *job = &whole->live_heap;
    size_t size = job->stack_order.count * sizeof(struct stack_place);
    uint64_t steps = 0;

    for (size_t i = 0; i < job->process_count; i++) {
        size += process_copy_size(&whole->processes[i]);
        steps += job->process_heaps[i].step;
    }
    size += size / 32; /* for the pieces' own use */
    uint64_t saved = steps - checkpoints->steps;
    uint64_t worth = checkpoints->is_for_many       ? saved * BYTES_PER_EVENT_FOR_MANY + CHEAP_BYTES
                     : checkpoints->has_exact_times ? saved * BYTES_PER_EVENT_AT_MOMENT
                                                    : saved * BYTES_PER_EVENT_AT_GUESS;

    if (checkpoints->is_for_many)
        checkpoints->budget = MAX(checkpoints->budget, 3 * MIN(size, SIZE_MAX / 4));
    if (!saved || size > worth || size > checkpoints->budget || job->has_failed)
        return;
    while (checkpoints->pool.used > checkpoints->budget - size)
        thin_out(checkpoints);
    job->has_failed = !take(checkpoints, whole);
    checkpoints->steps = steps;
}

void checkpoints_advance(struct checkpoints *checkpoints, struct replay *whole, int64_t time)
{
    for (; checkpoints->next_time < checkpoints->time_count &&
           checkpoints->times[checkpoints->next_time] <= time;
         checkpoints->next_time += checkpoints->stride) {
        int64_t due = checkpoints->times[checkpoints->next_time];

        if (due < whole->time || due >= whole->last)
            continue;
        replay_until(whole, due);
        take_if_it_pays(checkpoints, whole);
    }
    replay_until(whole, time);
}

/* Where a clock has stepped back, the events after a time are known only by reading up to it. */
static size_t count_usable(const struct checkpoints *checkpoints, const struct live_heap *job)
{
    VEC_FOR_EACH (heap, &job->by_end)
        if (heap->process->legacy || process_has_stepped_back(heap->process))
            return 0;
    return checkpoints->count;
}

static bool count_marks(const struct process_copy *copy, const struct moment *mark, uint64_t *count)
{
    const struct array_copy *saved = &copy->arrays[COPIED_MARK_COUNTS];
    struct mark_count *counts = array_copy_restore(saved, 0);
    bool has_memory = counts;

    if (has_memory)
        *count = mark_counts_sum(counts, saved->size / sizeof *counts, mark);
    free(counts);
    return has_memory;
}

/* Reads on from the last checkpoint before the occurrence. False when out of memory. */
static bool find_mark(const struct checkpoints *checkpoints, size_t usable,
                      struct process_replay *replay, const struct moment *mark, uint64_t occurrence)
{
    const struct process_heap *heap = replay->heap;
    struct report silent = {0}; /* the first reading has told of all trouble */
    struct cursor cursor = {.report = &silent};
    int64_t from = INT64_MIN;
    uint64_t step = 0, count = 0, by_then;
    bool has_memory = true;

    for (const struct checkpoint *at = checkpoints->taken; at < checkpoints->taken + usable; at++) {
        const struct process_copy *copy = &at->processes[heap->process->index];

        if (!(has_memory = count_marks(copy, mark, &by_then)) || by_then >= occurrence)
            break;
        from = at->time + 1;
        step = copy->step;
        count = by_then;
    }
    VEC_FOR_EACH (thread, &heap->process->threads)
        has_memory = has_memory && cursor_add(&cursor, thread, from, false);
    for (const litl_event_t *event;
         has_memory && count < occurrence && (event = cursor_next_mixed(&cursor));) {
        replay->mark_step = ++step;
        replay->mark_time = event->time;
        count += event_is_mark(event) && process_heap_takes_mark(heap, event->time) &&
                 moment_matches(mark, event);
    }
    cursor_free(&cursor);
    return has_memory && !silent.lacked_memory;
}

void checkpoints_seek(const struct checkpoints *checkpoints, struct replay *whole,
                      const struct moment *moment)
{
    size_t usable = count_usable(checkpoints, &whole->live_heap);

    whole->sought = moment;
    for (size_t i = 0; i < checkpoints->process_count; i++) {
        struct process_replay *replay = &whole->processes[i];

        replay->mark_count = replay->mark_step = 0;
        if (moment->kind != MOMENT_MARK)
            continue;
        replay->mark_count =
            mark_counts_sum(replay->marks.counts.items, replay->marks.counts.count, moment);
        uint64_t occurrence =
            moment->occurrence == MOMENT_LAST ? replay->mark_count : moment->occurrence;
        if (occurrence && occurrence <= replay->mark_count)
            whole->live_heap.has_failed |=
                !find_mark(checkpoints, usable, replay, moment, occurrence);
    }
}

/* At a peak or a mark, some events of that very time are not taken. */
static bool is_before_sought(const struct replay *whole, int64_t time)
{
    int64_t sought = replay_time_of_sought(whole, NULL);

    for (size_t i = 0; i < whole->live_heap.process_count; i++)
        if (whole->processes[i].mark_step)
            sought = MIN(sought, whole->processes[i].mark_time);
    return whole->sought->kind == MOMENT_TIME ? time <= sought : time < sought;
}

void checkpoints_restore(const struct checkpoints *checkpoints, struct replay *replay,
                         const struct replay *whole)
{
    struct live_heap *job = &replay->live_heap;
    size_t count = count_usable(checkpoints, &whole->live_heap);

    while (count && !is_before_sought(whole, checkpoints->taken[count - 1].time))
        count--;
    if (!count || job->has_failed)
        return;
    const struct checkpoint *checkpoint = &checkpoints->taken[count - 1];
    struct level *levels = array_copy_restore(&checkpoint->rank_levels, 0);

    replay->time = checkpoint->time;
    replay->is_before_kept = false;
    job->level = checkpoint->level;
    job->resident = checkpoint->resident;
    job->mapped = checkpoint->mapped;
    for (size_t i = 0; levels && i < job->rank_totals.count; i++)
        job->rank_totals.items[i].level = levels[i];
    job->has_failed =
        !levels || !array_copy_restore_vec(&checkpoint->stack_order, &job->stack_order);
    free(levels);
    for (size_t i = 0; !job->has_failed && i < job->process_count; i++)
        job->has_failed =
            !process_copy_restore(&checkpoint->processes[i], &replay->processes[i], replay->time);
}
