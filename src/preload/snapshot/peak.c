/* Counts the heap's bytes, and keeps the levels at which the next snapshots are due. */
#include "config.h"

#include "preload/snapshot/peak.h"

#include "preload/snapshot/take.h"

/* Threads gather small changes apart, so that they seldom write to one cache line. The slots are
 * not theirs alone, so a thread that ends takes nothing with it. */
#define SLOT_COUNT 64
#define SLOT_BYTES ((int64_t)8 << 10)

#define SMALLEST_BASE ((int64_t)1 << 20)
#define READ_PER_BASE 4

static struct slot {
    _Alignas(64) _Atomic int64_t bytes;
} slots[SLOT_COUNT];
static atomic_uint slots_given;
static THREAD_LOCAL struct slot *own_slot;

static _Alignas(64) _Atomic int64_t level;
static _Atomic int64_t due_before_fall, due_after_rise;
static int64_t last_read;
static atomic_bool needs_first; /* a forked child that has not grown has its parent's */

/* A snapshot reads all writable memory, of which the heap may be a small part. */
static int64_t one_step_above(int64_t from)
{
    int64_t percent = (int64_t)(runtime.options.snapshots >> PEAK_PERCENT_SHIFT);

    return from + MAX(MAX(from, last_read / READ_PER_BASE), SMALLEST_BASE) / 100 *
                      (percent ? percent : PEAK_PERCENT_USUAL);
}

/* A rise waits for two steps. So a program that ever frees comes to a fall first, when its newest
 * block has been filled and has an owner. */
static void set_levels(bool has_fallen)
{
    int64_t next = one_step_above(level);

    if (has_fallen)
        due_before_fall = next;
    due_after_rise = one_step_above(next);
}

void peak_start(void)
{
    needs_first = true;
    set_levels(true);
}

void peak_after_fork(void)
{
    needs_first = false;
    set_levels(true);
}

bool peak_is_due(enum snapshot_cause cause)
{
    return atomic_load(&level) >
           atomic_load(cause == CAUSE_PEAK ? &due_before_fall : &due_after_rise);
}

bool peak_is_due_at_exit(void)
{
    if (needs_first)
        due_before_fall = INT64_MIN;
    return peak_is_due(CAUSE_PEAK);
}

void peak_raise(enum snapshot_cause cause, size_t bytes_read)
{
    needs_first = false;
    last_read = (int64_t)bytes_read;
    set_levels(cause == CAUSE_PEAK);
}

/* The level falls only from a value that has been judged. So every thread that would free much
 * waits here until the snapshot is taken, and none can spoil it. */
static __attribute__((noinline)) void change_level(int64_t change, const void *block,
                                                   const struct caller *caller)
{
    level += atomic_exchange(&own_slot->bytes, 0);
    if (change > 0) {
        level += change;
        if (peak_is_due(CAUSE_GROWTH))
            snapshot_take_in_hook(CAUSE_GROWTH, block, caller);
        return;
    }
    for (bool may_take = true;;) {
        int64_t seen = level;

        if (may_take && seen > due_before_fall)
            may_take = snapshot_take_in_hook(CAUSE_PEAK, block, caller);
        else if (atomic_compare_exchange_weak(&level, &seen, seen + change))
            return;
    }
}

void peak_resize(ptrdiff_t change, const void *block, const struct caller *caller)
{
    if (unlikely(!own_slot))
        own_slot = &slots[slots_given++ % SLOT_COUNT];
    /* Relaxed: only the sum matters. */
    int64_t gathered = atomic_load_explicit(&own_slot->bytes, memory_order_relaxed) + change;

    if (likely(gathered > -SLOT_BYTES && gathered < SLOT_BYTES))
        atomic_fetch_add_explicit(&own_slot->bytes, change, memory_order_relaxed);
    else
        change_level(change, block, caller);
}
