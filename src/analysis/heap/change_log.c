/* Keeps changes in a ring, and beside it their steps and what does not fit an entry. */
#include "config.h"

#include "analysis/heap/change_log.h"

#include <string.h>

#define RING_MIN 4

/* Entries whose positions have the next bit set move to the new half. */
static bool double_ring(struct change_log *log)
{
    size_t old = log->ring ? log->mask + 1 : 0, size = MAX(2 * old, RING_MIN);
    struct log_entry *ring =
        size <= SIZE_MAX / sizeof *ring ? realloc(log->ring, size * sizeof *ring) : NULL;

    if (!ring)
        return false;
    size_t oldest = (size_t)log->first - log->kept, count = log->kept + log->count;
    size_t start = oldest & log->mask, part = MIN(count, old - start);
    if (oldest & old)
        memcpy(ring + old + start, ring + start, part * sizeof *ring);
    else
        memcpy(ring + old, ring, (count - part) * sizeof *ring);
    log->ring = ring;
    log->mask = size - 1;
    return true;
}

bool change_log_reserve(struct change_log *log, size_t count, uint64_t step, uint64_t last_step)
{
    while (!log->ring || log->kept + log->count + count > log->mask + 1)
        if (!double_ring(log))
            return false;
    if (log->anchors.count && last_step - log->anchor_step < ENTRY_STEPS)
        return true;
    log->anchor_step = step;
    return vec_push(&log->anchors, (struct step_anchor){log->first + log->count, step});
}

bool change_log_add(struct change_log *log, const struct heap_change *change, uint64_t step)
{
    bool is_free = change->blocks == UINT64_MAX;
    uint64_t size = is_free ? -change->bytes : change->bytes;
    uint32_t whole = log->first_whole + (uint32_t)log->wholes.count;

    if (!change_log_reserve(log, 1, step, step))
        return false;
    if (change->kind == LOGGED_NEW_STACK)
        change_log_put(log, ENTRY_NEW_STACK, change->time, change->stack, 0, step);
    else if (change->kind == LOGGED_BLOCKS && (is_free || change->blocks == 1) &&
             size <= ENTRY_SIZE_MAX)
        change_log_put(log, is_free ? ENTRY_FREE : ENTRY_ALLOC, change->time, change->stack, size,
                       step);
    else if (vec_push(&log->wholes, (struct whole_change){log->first + log->count, *change}))
        change_log_put(log, ENTRY_WHOLE, change->time, whole, 0, step);
    else
        return false;
    return true;
}

/* The last that is not after the position. */
static size_t find_anchor(const struct change_log *log, uint64_t position)
{
    size_t number = 0;

    while (number + 1 < log->anchors.count && log->anchors.items[number + 1].position <= position)
        number++;
    return number;
}

uint64_t change_log_step(const struct change_log *log, size_t index)
{
    return log->anchors.items[find_anchor(log, log->first + index)].step +
           change_log_entry(log, index)->tag / ENTRY_FORMS;
}

size_t change_log_count_before(const struct change_log *log, int64_t time, bool or_at)
{
    size_t count = 0;

    for (size_t end = log->count; count < end;) {
        size_t middle = count + (end - count) / 2;
        int64_t own = change_log_entry(log, middle)->time;

        if (own < time || (own == time && or_at))
            count = middle + 1;
        else
            end = middle;
    }
    return count;
}

#define drop_front(vec, dropped)                                             \
    ((dropped) ? memmove((vec)->items, (vec)->items + (dropped),             \
                         ((vec)->count -= (dropped)) * sizeof *(vec)->items) \
               : NULL)

void change_log_take(struct change_log *log, size_t count)
{
    log->first += count;
    log->kept += count;
    log->count -= count;
}

void change_log_drop(struct change_log *log, uint64_t position)
{
    size_t wholes = 0, anchors = find_anchor(log, position);

    log->kept = (size_t)(log->first - position);
    while (wholes < log->wholes.count && log->wholes.items[wholes].position < position)
        wholes++;
    log->first_whole += (uint32_t)wholes;
    drop_front(&log->wholes, wholes);
    drop_front(&log->anchors, anchors);
}

void change_log_free(struct change_log *log)
{
    free(log->ring);
    free(log->wholes.items);
    free(log->anchors.items);
    *log = (struct change_log){0};
}
