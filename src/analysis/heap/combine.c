/* Sums that do not depend on order are added once, at the end. The rest follow from the processes'
 * changes, merged by time. */
#include "config.h"

#include "analysis/heap/combine.h"

#include "analysis/common/arrays.h"

/* A stable merge sort, in which each process's changes are one run. */
static void sort(struct change_ref *refs, struct change_ref *spare, size_t count)
{
    if (!count || refs->process == refs[count - 1].process)
        return;
    uint32_t middle = refs->process + (refs[count - 1].process - refs->process) / 2;
    size_t half = 0;

    for (size_t step = (size_t)1 << (class_of(count) - 1); step; step /= 2)
        if (half + step <= count && refs[half + step - 1].process <= middle)
            half += step;
    sort(refs, spare, half);
    sort(refs + half, spare, count - half);
    const struct change_ref *left = memcpy(spare, refs, half * sizeof *refs), *right = refs + half;
    const struct change_ref *left_end = left + half, *right_end = refs + count;
    while (left < left_end && right < right_end)
        *refs++ = right->key < left->key ? *right++ : *left++;
    memcpy(refs, left, (size_t)(left_end - left) * sizeof *refs);
}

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

static void apply_rare(struct live_heap *job, const struct process_heap *heap,
                       const struct heap_change *change)
{
    struct stack_place place = {(uint32_t)heap->process->index, change->stack};
    struct failure *failure = &job->failed_mappings;

    if (change->kind == LOGGED_NEW_STACK) {
        job->has_failed |=
            job->stack_order.count + 1 == UINT32_MAX || !vec_push(&job->stack_order, place);
    } else if (change->kind == LOGGED_RESIDENT) {
        job->resident += change->bytes;
        job->peak_resident = MAX(job->peak_resident, job->resident);
    } else if (change->kind == LOGGED_MAPPED) {
        job->mapped += change->bytes;
        job->peak_mapped = MAX(job->peak_mapped, job->mapped);
    } else if (change->kind != LOGGED_FAILURE || (failure = find_failure(job, heap, change))) {
        if (!failure->count++)
            failure->first_time = change->time;
        failure->largest = MAX(failure->largest, change->bytes);
    }
}

ALWAYS_INLINE void change_level(struct level *level, const struct heap_change *change,
                                const struct change_ref *ref)
{
    level->bytes += change->bytes;
    if (level_note_peak(level, change->step, change->time)) {
        level->peak_process = ref->process;
        level->peak_change = ref->index;
    }
}

void combine_changes(struct live_heap *job, struct change_ref *refs, struct change_ref *spare,
                     size_t count)
{
    sort(refs, spare, count);
    for (const struct change_ref *ref = refs; count--; ref++) {
        struct process_heap *heap = &job->process_heaps[ref->process];

        if (unlikely(ref->index == PROCESS_END)) {
            heap->is_gone = true;
            heap->rank_total->level.bytes -= heap->live.bytes;
            job->level.bytes -= heap->live.bytes;
            job->resident -= heap->resident;
            job->mapped -= heap->mappings.bytes;
        } else if (unlikely(heap->changes.items[ref->index].kind != LOGGED_BLOCKS)) {
            apply_rare(job, heap, &heap->changes.items[ref->index]);
        } else {
            change_level(&job->level, &heap->changes.items[ref->index], ref);
            change_level(&heap->rank_total->level, &heap->changes.items[ref->index], ref);
            job->highest = MAX(job->highest, job->level.bytes);
        }
    }
}

/* Takes back the changes that come after the peak. Equal times go by the order of processes. */
static void undo_to_peak(struct process_heap *heap, const struct level *level, bool is_job)
{
    size_t process = heap->process->index;

    for (size_t i = heap->changes.count; i-- > 0;) {
        const struct heap_change *change = &heap->changes.items[i];

        if (change->time != level->peak_time ? change->time < level->peak_time
            : process != level->peak_process ? process < level->peak_process
                                             : i <= level->peak_change)
            return;
        if (change->kind != LOGGED_BLOCKS)
            continue;
        struct stack_total *total = &heap->stack_totals.items[change->stack];
        struct at_peak *at_peak = is_job ? &total->at_peak : &total->at_own_peak;
        keep_at_peak(at_peak, level, total);
        amount_add(&at_peak->live, (struct amount){-change->blocks, -change->bytes});
    }
}

void combine_share_levels(const struct live_heap *job, struct process_heap *heap)
{
    if (heap->job.peak != job->level.peak)
        undo_to_peak(heap, &job->level, true);
    if (heap->rank.peak != heap->rank_total->level.peak)
        undo_to_peak(heap, &heap->rank_total->level, false);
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
    VEC_FOR_EACH (heap, &job->by_end) {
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
    job->stack_totals.count = job->stack_totals.capacity = job->by_end.count ? count : 0;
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
    const struct process_heap *repeated = NULL;

    if (job->stack_totals.count || job->has_failed || (job->has_failed = !gather_stack_totals(job)))
        return;
    for (size_t i = 0; i < job->process_count; i++) {
        const struct process_heap *heap = &job->process_heaps[i];

        if (heap->rank_total)
            counts_add(&heap->rank_total->counts, &heap->counts);
        job->step += heap->step;
        job->heap_events += heap->heap_events;
        for (size_t class = 0; class < CLASSES; class ++) {
            amount_add(&job->sizes[class], heap->sizes[class]);
            job->lifetimes[class] += heap->lifetimes[class];
        }
        if (heap->counts.repeated &&
            (!repeated || heap->first_repeated_time < repeated->first_repeated_time))
            repeated = heap;
    }
    job->first_repeated = repeated ? repeated->first_repeated : 0;
}
