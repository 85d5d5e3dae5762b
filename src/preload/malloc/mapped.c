/* Keeps the mapped ranges in an array, joining neighbours as the kernel does. The highest comes
 * first, since the kernel hands addresses out downward. */
#include "config.h"

#include "preload/malloc/mapped.h"

#include <errno.h>

#include "preload/malloc/order.h"
#include "preload/runtime/unseen.h"

static struct mapped few[16], *ranges = few;
static size_t count, room = COUNT_OF(few);
static _Atomic uintptr_t holder;
static THREAD_LOCAL bool is_inside;

static void note_lost_track(void)
{
    static atomic_bool given;

    unseen_note(&given, UNSEEN_MAPPINGS, program_invocation_name,
                "has mappings of which the recorder lost track", NULL);
}

/* A guard would double the system calls of a mapping, so a handler may interrupt the holder. */
static bool lock(void)
{
    if (is_inside) {
        note_lost_track();
        return false;
    }
    is_inside = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (!HAS_THREADS || order_try_lock(&holder))
        return true;
    is_inside = false;
    note_lost_track();
    return false;
}

static void unlock(void)
{
    atomic_store_explicit(&holder, 0, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    is_inside = false;
}

/* How many ranges end after the address. */
static size_t count_above(uintptr_t address)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (ranges[middle].end > address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool insert(size_t at, struct mapped range)
{
    if (count == room) {
        struct mapped *old = ranges, *more = runtime_pages(8 * room * sizeof *more);

        if (!more)
            return false;
        ranges = memcpy(more, old, count * sizeof *more);
        runtime_free_pages(old == few ? NULL : old, room * sizeof *old);
        room *= 8;
    }
    memmove(ranges + at + 1, ranges + at, (count - at) * sizeof *ranges);
    ranges[at] = range;
    count++;
    return true;
}

static void erase(size_t at)
{
    memmove(ranges + at, ranges + at + 1, (--count - at) * sizeof *ranges);
}

static bool joins(struct mapped low, struct mapped high)
{
    return low.end == high.start && low.segment == high.segment;
}

static struct mapped overlap(struct mapped whole, struct mapped range)
{
    return (struct mapped){MAX(whole.start, range.start), MIN(whole.end, range.end), whole.segment};
}

static bool cut(size_t at, struct mapped piece)
{
    struct mapped whole = ranges[at];

    if (piece.start == whole.start && piece.end == whole.end)
        erase(at);
    else if (piece.start == whole.start)
        ranges[at].start = piece.end;
    else
        ranges[at].end = piece.start;
    return piece.start == whole.start || piece.end == whole.end ||
           insert(at, (struct mapped){piece.end, whole.end, whole.segment});
}

void mapped_add(struct mapped range)
{
    bool is_added = true;

    if (range.start >= range.end || !lock())
        return;
    size_t at = count_above(range.start);
    /* What the C library has unmapped for the program, or a pause has hidden, is still here. */
    for (; is_added && at && ranges[at - 1].start < range.end; at = count_above(range.start))
        is_added = cut(at - 1, overlap(ranges[at - 1], range));
    if (at < count && joins(ranges[at], range)) {
        range.start = ranges[at].start;
        erase(at);
    }
    if (at && joins(range, ranges[at - 1]))
        ranges[at - 1].start = range.start;
    else
        is_added &= insert(at, range);
    unlock();
    if (!is_added)
        note_lost_track();
}

bool mapped_take(struct mapped range, struct mapped *piece)
{
    if (range.start >= range.end || !lock())
        return false;
    size_t above = count_above(range.start);
    while (above && range.segment && ranges[above - 1].segment != range.segment)
        above--;
    bool is_found = above && ranges[above - 1].start < range.end, is_kept = true;
    if (is_found) {
        *piece = overlap(ranges[above - 1], range);
        is_kept = cut(above - 1, *piece);
    }
    unlock();
    if (!is_kept)
        note_lost_track();
    return is_found;
}

void mapped_forget(void)
{
    if (lock()) {
        count = 0;
        unlock();
    }
}

/* Another thread may have been halfway through a change, so the child cannot trust the array. */
void mapped_after_fork(void)
{
    if (holder && !is_inside) {
        size_t sorted = 0;

        for (size_t i = 0; i < count; i++)
            if (ranges[i].start < ranges[i].end &&
                (!sorted || ranges[i].end <= ranges[sorted - 1].start))
                ranges[sorted++] = ranges[i];
        count = sorted;
        holder = 0;
    }
}
