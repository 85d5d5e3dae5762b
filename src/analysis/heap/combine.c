/* Sums that do not depend on order are added once, at the end. The rest follow from the processes'
 * changes, round by round. */
#include "config.h"

#include "analysis/heap/combine.h"

#include "analysis/heap/peaks.h"

static struct failure *find_failure(struct live_heap *job, const struct process_heap *heap,
                                    const struct heap_change *change)
{
    uint64_t key = (uint64_t)heap->process->index << 32 | change->stack;
    uintptr_t number = (uintptr_t)table_get(&job->failure_numbers, key);
    struct failure new = {.origin = {heap->process, change->name, change->stack, 0}};

    if (!number)
        job->has_failed |=
            !vec_push(&job->failures, new) ||
            !table_put(&job->failure_numbers, key, (void *)(number = job->failures.count));
    return number ? &job->failures.items[number - 1] : NULL;
}

static void apply_in_order(struct live_heap *job, const struct process_heap *heap,
                           const struct heap_change *change)
{
    struct stack_place place = {(uint32_t)heap->process->index, change->stack, change->time};
    struct failure *failure = &job->failed_mappings;

    if (change->kind == LOGGED_NEW_STACK) {
        job->has_failed |=
            job->stack_order.count + 1 == UINT32_MAX || !vec_push(&job->stack_order, place);
    } else if (change->kind != LOGGED_FAILURE || (failure = find_failure(job, heap, change))) {
        if (!failure->count++)
            failure->first_time = change->time;
        failure->largest = MAX(failure->largest, change->bytes);
    }
}

/* Each worker orders its own new stacks and failures. */
static void combine_ordered(struct round *round)
{
    struct live_heap *job = round->job;
    change_refs_t *all = &round->groups->ordered;

    for (size_t i = 1; i < round->group_count; i++)
        VEC_FOR_EACH (ref, &round->groups[i].ordered)
            job->has_failed |= !vec_push(all, ref);
    if (!all->count || (job->has_failed |= !vec_reserve(all, 2 * all->count)))
        return;
    changes_sort(all->items, all->items + all->count, all->count);
    VEC_FOR_EACH (ref, all) {
        const struct process_heap *heap = &job->process_heaps[ref.process];
        struct heap_change change = change_log_get(&heap->changes, ref.index);

        apply_in_order(job, heap, &change);
    }
}

/* The usual rank, in which one process is at work. */
static struct summit climb_alone(const struct round *round, const struct due *due, uint64_t level)
{
    const struct change_log log = due->process->heap->changes;
    uint64_t highest = 0;
    uint32_t index = 0;

    for (uint32_t i = 0; i < due->count; i++) {
        struct heap_change change = change_log_get(&log, i);

        if (change.kind == LOGGED_BLOCKS && (level += change.bytes) > highest) {
            highest = level;
            index = i;
        }
    }
    return highest ? (struct summit){highest, round_ref(round, due, index, 0, 0)}
                   : (struct summit){0};
}

static struct summit climb_together(const struct round *round, struct rank_group *group,
                                    const struct due *due, const struct due *end, uint64_t level)
{
    change_refs_t *refs = &group->spare;

    for (refs->count = 0; due < end; due++) {
        const struct process_heap *heap = due->process->heap;

        if ((group->has_failed |= !vec_reserve(refs, 2 * (refs->count + due->count + 1))))
            return (struct summit){0};
        for (uint32_t i = 0; i < due->count; i++) {
            struct heap_change change = change_log_get(&heap->changes, i);

            if (change.kind == LOGGED_BLOCKS)
                refs->items[refs->count++] = round_ref(round, due, i, change.bytes, 0);
        }
        if (due->ends)
            refs->items[refs->count++] = round_ref(round, due, PROCESS_END, -heap->live.bytes, 0);
    }
    changes_sort(refs->items, refs->items + refs->count, refs->count);
    return changes_climb(level, refs->items, refs->count);
}

/* Takes the processes of one rank from `first` on, and gives the next. */
static const struct due *combine_rank(const struct round *round, struct rank_group *group,
                                      const struct due *first)
{
    struct rank_total *rank = first->process->heap->rank_total;
    const struct due *due = first;
    uint64_t rise = 0, net = 0;

    for (; due < group->due.items + group->due.count && due->process->heap->rank_total == rank;
         due++) {
        rise += MIN(due->rise, UINT64_MAX - rise);
        net += due->net - (due->ends ? due->process->heap->live.bytes : 0);
        due->process->heap->is_gone |= due->ends;
    }
    if (round->sums.has_huge || level_may_peak(&rank->level, rise)) {
        struct summit summit = due == first + 1
                                   ? climb_alone(round, first, rank->level.bytes)
                                   : climb_together(round, group, first, due, rank->level.bytes);

        level_take_summit(&rank->level, round, &summit);
    }
    rank->level.bytes += net;
    return due;
}

/* A peak that is new lies among the changes that wait. Equal times go by the order of processes. */
static void mark_peak(const struct process_heap *heap, struct pending_peak *pending,
                      const struct level *own, const struct level *level)
{
    size_t process = heap->process->index;

    if (level->peak == own->peak || level->peak == pending->bytes)
        return;
    size_t count = process == level->peak_process
                       ? level->peak_change + 1
                       : change_log_count_before(&heap->changes, level->peak_time,
                                                 process < level->peak_process);
    *pending = (struct pending_peak){level->peak, heap->changes.first + count};
}

/* Notes what the stacks held at the peak, by taking back all later changes. That is long for a
 * process that is far ahead, so it waits a while for a higher peak to make it needless. Gives the
 * first position that it still needs. */
static uint64_t settle_peak(struct process_heap *heap, struct pending_peak *pending,
                            struct level *own, const struct level *level)
{
    const struct change_log log = heap->changes;

    if (!pending->bytes)
        return log.first;
    if (log.count && pending->position + log.count / 2 > log.first)
        return MIN(pending->position, log.first);
    for (uint64_t at = pending->position; at < log.first + log.count; at++) {
        struct heap_change change = change_log_get(&log, (size_t)(at - log.first));

        if (change.kind != LOGGED_BLOCKS)
            continue;
        struct stack_total *total = &heap->stack_totals.items[change.stack];
        struct at_peak *at_peak = own == &heap->job ? &total->at_peak : &total->at_own_peak;
        keep_at_peak(at_peak, level, total);
        amount_add(&at_peak->live, (struct amount){-change.blocks, -change.bytes});
    }
    *own = *level;
    pending->bytes = 0;
    return log.first;
}

static void pass_changes(const struct live_heap *job, struct process_replay *process, size_t count)
{
    struct process_heap *heap = process->heap;
    const struct level *rank = &heap->rank_total->level;

    mark_peak(heap, &heap->pending_of_job, &heap->job, &job->level);
    mark_peak(heap, &heap->pending_of_rank, &heap->rank, rank);
    change_log_take(&heap->changes, count);
    uint64_t for_job = settle_peak(heap, &heap->pending_of_job, &heap->job, &job->level);
    uint64_t for_rank = settle_peak(heap, &heap->pending_of_rank, &heap->rank, rank);
    change_log_drop(&heap->changes, MIN(for_job, for_rank));
    if (!heap->changes.count && process->is_read)
        change_log_free(&heap->changes);
}

static void combine_group(const struct round *round, struct rank_group *group)
{
    const struct due *due, *end = group->due.items + group->due.count;

    for (due = group->due.items; due < end;)
        due = combine_rank(round, group, due);
    /* Also those that were not due: they may have run ahead of a new peak. */
    due = group->due.items;
    VEC_FOR_EACH (process, &group->members) {
        size_t count = due < end && due->process == process ? due++->count : 0;

        if (process->heap->changes.count)
            pass_changes(round->job, process, count);
    }
}

void combine_round(struct round *round)
{
    struct live_heap *job = round->job;
    uint64_t peak = job->level.peak;

    combine_ordered(round);
    peaks_find(round);
    bool is_long = job->level.peak != peak;
    for (size_t i = 0; i < round->group_count; i++)
        is_long |= round->groups[i].has_rank_peak;
    if (!job->has_failed)
        round_share_groups(round, is_long ? round->sums.count / 2 : 0, combine_group);
}

void combine_share_levels(const struct live_heap *job, struct process_heap *heap)
{
    heap->job = job->level;
    heap->rank = heap->rank_total->level;
    heap->highest = job->highest;
}

static void take_level(struct level *level, const struct level *own, size_t process)
{
    uint32_t peak_process = own->peak != level->peak ? (uint32_t)process : level->peak_process;

    *level = *own;
    level->peak_process = peak_process;
}

void combine_take_levels(struct live_heap *job, const struct process_heap *heap)
{
    take_level(&job->level, &heap->job, heap->process->index);
    take_level(&heap->rank_total->level, &heap->rank, heap->process->index);
    job->highest = heap->highest;
}

/* Puts them in the order of their first use, and makes the blocks point there. They are moved over
 * process by process and then sorted in place, so that they are never all in memory twice. */
static bool gather_stack_totals(struct live_heap *job)
{
    size_t count = job->stack_order.count + 1, filled = 1;

    for (size_t number = 1; number < count; number++)
        live_heap_stack_total(job, number)->number = (uint32_t)number;
    VEC_FOR_EACH (heap, &job->own) {
        struct stack_total *own = heap->stack_totals.items;
        size_t added = heap->stack_totals.count - 1;

        for (size_t i = 0; added + 1 < count && i < heap->blocks.slots.count; i++)
            heap->blocks.slots.items[i].stack_total =
                own[heap->blocks.slots.items[i].stack_total].number;
        if (job->stack_totals.items) {
            memcpy(job->stack_totals.items + filled, own + 1, added * sizeof *own);
            free(own);
        } else if (!(job->stack_totals.items = realloc(own, count * sizeof *own))) {
            return false;
        }
        filled += added;
        memset(&heap->stack_totals, 0, sizeof heap->stack_totals);
    }
    job->stack_totals.count = job->stack_totals.capacity = job->own.count ? count : 0;
    for (struct stack_total *all = job->stack_totals.items; --filled;)
        while (all[filled].number != filled) {
            struct stack_total moving = all[filled];

            all[filled] = all[moving.number];
            all[moving.number] = moving;
        }
    return true;
}

void combine_totals(struct live_heap *job)
{
    if (job->has_failed || (job->has_failed = !gather_stack_totals(job)))
        return;
    VEC_FOR_EACH (heap, &job->own) {
        job->step += heap->step;
        job->heap_events += heap->heap_events;
        for (size_t class = 0; class < CLASSES; class ++) {
            amount_add(&job->sizes[class], heap->sizes[class]);
            job->lifetimes[class] += heap->lifetimes[class];
        }
    }
}

void combine_counts(struct live_heap *job)
{
    const struct process_heap *repeated = NULL;

    for (size_t i = 0; i < job->process_count; i++) {
        const struct process_heap *heap = &job->process_heaps[i];

        if (heap->rank_total)
            counts_add(&heap->rank_total->counts, &heap->counts);
        if (heap->counts.repeated &&
            (!repeated || heap->first_repeated_time < repeated->first_repeated_time))
            repeated = heap;
    }
    job->first_repeated = repeated ? repeated->first_repeated : 0;
}
