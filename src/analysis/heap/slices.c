/* Sums up the changes of processes by slices of time, and puts changes in order. */
#include "config.h"

#include "analysis/heap/peaks.h"

/* Sums of smaller changes cannot overflow in a round. */
static bool is_huge(uint64_t bytes)
{
    return (bytes + ((uint64_t)1 << 32)) >> 33;
}

/* GAUGES for none. */
ALWAYS_INLINE enum gauge change_gauge(const struct heap_change *change)
{
    return likely(change->kind == LOGGED_BLOCKS) ? GAUGE_BLOCKS
           : change->kind == LOGGED_RESIDENT     ? GAUGE_RESIDENT
           : change->kind == LOGGED_MAPPED       ? GAUGE_MAPPED
                                                 : GAUGES;
}

static uint64_t held_in(const struct process_heap *heap, enum gauge gauge)
{
    return gauge == GAUGE_BLOCKS     ? heap->live.bytes
           : gauge == GAUGE_RESIDENT ? heap->resident
                                     : heap->mappings.bytes;
}

ALWAYS_INLINE uint32_t round_slice(const struct round *round, int64_t time)
{
    return (uint32_t)MIN(round_offset(round, time) >> round->shift, round->slices - 1);
}

ALWAYS_INLINE int64_t round_slice_last(const struct round *round, uint32_t slice)
{
    return slice + 1 == round->slices
               ? INT64_MAX
               : (int64_t)((uint64_t)round->first + ((uint64_t)(slice + 1) << round->shift) - 1);
}

void peaks_begin(struct rank_group *group)
{
    for (size_t gauge = 0; gauge < GAUGES; gauge++)
        if (group->used[gauge])
            memset(group->cells + gauge * SLICES_MAX, 0,
                   group->used[gauge] * sizeof(struct slice_sum));
    memset(group->used, 0, sizeof group->used);
    group->sums = (struct change_sums){0};
    group->ordered.count = 0;
    group->has_rank_peak = false;
}

ALWAYS_INLINE void add_to_cell(struct rank_group *group, enum gauge gauge, uint32_t slice,
                               struct slice_sum part)
{
    struct slice_sum *cell = &group->cells[gauge * SLICES_MAX + slice];

    cell->net += part.net;
    cell->rise += part.rise;
    cell->count += part.count;
    group->used[gauge] = MAX(group->used[gauge], slice + 1);
}

static void add_one(struct rank_group *group, enum gauge gauge, uint32_t slice, uint64_t bytes)
{
    add_to_cell(group, gauge, slice, (struct slice_sum){bytes, (int64_t)bytes > 0 ? bytes : 0, 1});
    group->sums.gauges |= 1u << gauge;
    group->sums.has_huge |= is_huge(bytes);
}

static void add_rare(const struct round *round, struct rank_group *group, const struct due *due,
                     uint32_t index)
{
    struct heap_change change = change_log_get(&due->process->heap->changes, index);

    if (change_gauge(&change) != GAUGES)
        add_one(group, change_gauge(&change), round_slice(round, change.time), change.bytes);
    else
        group->has_failed |= !vec_push(&group->ordered, round_ref(round, due, index, 0, 0));
}

void peaks_add(const struct round *round, struct rank_group *group, struct due *due)
{
    const struct process_heap *heap = due->process->heap;
    const struct change_log log = heap->changes;
    uint64_t sizes = 0, total = 0;
    int64_t top = 0;

    for (size_t i = 0, count = due->count; i < count;) {
        struct heap_change change = change_log_get(&log, i);
        uint32_t slice = round_slice(round, change.time);
        int64_t last = round_slice_last(round, slice), rise = 0;
        uint64_t net = 0;
        size_t first = i;

        if (unlikely(change.kind != LOGGED_BLOCKS)) {
            add_rare(round, group, due, (uint32_t)i++);
            continue;
        }
        do {
            net += change.bytes;
            rise = MAX(rise, (int64_t)net);
            sizes |= change.bytes + ((uint64_t)1 << 32);
            if (++i == count)
                break;
            change = change_log_get(&log, i);
        } while (change.time <= last && change.kind == LOGGED_BLOCKS);
        add_to_cell(group, GAUGE_BLOCKS, slice, (struct slice_sum){net, (uint64_t)rise, i - first});
        top = MAX(top, (int64_t)(total + (uint64_t)rise));
        total += net;
    }
    due->net = total;
    due->rise = sizes >> 33 ? UINT64_MAX : (uint64_t)top;
    group->sums.has_huge |= sizes >> 33 != 0;
    group->sums.gauges |= (unsigned)(sizes != 0) << GAUGE_BLOCKS;
    group->sums.count += due->count;
    group->has_rank_peak |= level_may_peak(&heap->rank_total->level, due->rise);
    for (enum gauge gauge = 0; due->ends && gauge < GAUGES; gauge++)
        add_one(group, gauge, round_slice(round, due->process->next), -held_in(heap, gauge));
}

bool peaks_choose(const struct round *round, struct rank_group *group, const bool is_chosen[CELLS])
{
    size_t places[CELLS], count = 0;

    for (size_t cell = 0; cell < CELLS; cell++) {
        places[cell] = count;
        count += is_chosen[cell] ? (size_t)group->cells[cell].count : 0;
    }
    if (!vec_reserve(&group->chosen, count))
        return false;
    group->chosen.count = count;
    for (const struct due *due = group->due.items;
         count && due < group->due.items + group->due.count; due++) {
        const struct process_heap *heap = due->process->heap;
        uint32_t slice = 0;
        int64_t last = 0;
        bool is_in_run = false;

        for (uint32_t i = 0; i < due->count; i++) {
            struct heap_change change = change_log_get(&heap->changes, i);
            enum gauge gauge = change_gauge(&change);

            /* As peaks_add has counted them, even if a damaged file's times go back. */
            if (!is_in_run || change.time > last || gauge != GAUGE_BLOCKS) {
                slice = round_slice(round, change.time);
                last = round_slice_last(round, slice);
                is_in_run = gauge == GAUGE_BLOCKS;
            }
            uint32_t cell = gauge * SLICES_MAX + slice;
            if (gauge != GAUGES && is_chosen[cell])
                group->chosen.items[places[cell]++] = round_ref(round, due, i, change.bytes, cell);
        }
        for (enum gauge gauge = 0; due->ends && gauge < GAUGES; gauge++) {
            uint32_t cell = gauge * SLICES_MAX + round_slice(round, due->process->next);

            if (is_chosen[cell])
                group->chosen.items[places[cell]++] =
                    round_ref(round, due, PROCESS_END, -held_in(heap, gauge), cell);
        }
    }
    return true;
}

ALWAYS_INLINE bool comes_before(const struct change_ref *a, const struct change_ref *b)
{
    return a->key < b->key || (a->key == b->key && a->process < b->process);
}

/* A stable merge sort, in which each process's changes are one run. */
void changes_sort(struct change_ref *refs, struct change_ref *spare, size_t count)
{
    if (count < 2 || refs->process == refs[count - 1].process)
        return;
    size_t half = count / 2;
    while (half < count && refs[half].process == refs[half - 1].process)
        half++;
    if (half == count)
        for (half = count / 2; refs[half].process == refs[half - 1].process;)
            half--;
    changes_sort(refs, spare, half);
    changes_sort(refs + half, spare, count - half);
    const struct change_ref *left = memcpy(spare, refs, half * sizeof *refs), *right = refs + half;
    const struct change_ref *left_end = left + half, *right_end = refs + count;
    while (left < left_end && right < right_end) {
        bool takes_right = comes_before(right, left);

        *refs++ = *(takes_right ? right : left);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(refs, left, (size_t)(left_end - left) * sizeof *refs);
}

struct summit changes_climb(uint64_t level, const struct change_ref *refs, size_t count)
{
    struct summit summit = {0};

    for (; count--; refs++)
        if ((level += refs->bytes) > summit.bytes && refs->index != PROCESS_END)
            summit = (struct summit){level, *refs};
    return summit;
}
