/* Keeps the balance of each address whose events do not alternate. */
#include "config.h"

#include "analysis/heap/reorder.h"

/* Whether a mismatch may be the clock's doing, however far apart its halves are. A forked child
 * frees blocks that it did not allocate, so there only a sure cause counts. */
static bool distrusts_clock(const struct process_heap *heap)
{
    return heap->has_threads &&
           (heap->clock_order == CLOCK_CANNOT_ORDER ||
            (heap->clock_order == CLOCK_MAY_ORDER && !heap->process->has_parent));
}

void reorder_forget(struct process_heap *heap)
{
    table_free(&heap->mismatches, free);
    heap->open_mismatches = 0;
}

static void forget_if_stale(struct process_heap *heap, const litl_event_t *event)
{
    if (event->time != heap->mismatch_time && !distrusts_clock(heap))
        reorder_forget(heap);
    heap->mismatch_time = event->time;
}

/* Null if the process has only one thread, and when out of memory. */
static struct mismatch *open_mismatch(struct process_heap *heap, uint64_t address,
                                      const litl_event_t *event, int step)
{
    if (!heap->has_threads)
        return NULL;
    forget_if_stale(heap, event);
    struct mismatch *mismatch = table_get(&heap->mismatches, address);

    if (!mismatch && !(mismatch = table_add(&heap->mismatches, address, sizeof *mismatch))) {
        heap->has_failed = true;
        return NULL;
    }
    heap->open_mismatches += !mismatch->balance;
    if (mismatch->balance * step <= 0)
        *mismatch = (struct mismatch){.thread = event->thread};
    mismatch->balance += step;
    heap->event_name = NULL;
    return mismatch;
}

void reorder_note_stray_free(struct process_heap *heap, uint64_t address, const litl_event_t *event,
                             enum stray_count count, bool is_repeated)
{
    struct mismatch *mismatch = open_mismatch(heap, address, event, -1);

    if (mismatch && count && (!mismatch->count || mismatch->count == count)) {
        mismatch->count = count;
        mismatch->counted++;
        mismatch->repeated += is_repeated;
    }
}

void reorder_note_missed_free(struct process_heap *heap, const litl_event_t *event, uint64_t blocks)
{
    struct mismatch *mismatch = open_mismatch(heap, event->address, event, 1);

    if (mismatch)
        mismatch->counted += blocks;
}

static struct mismatch *settle(struct process_heap *heap, uint64_t address,
                               const litl_event_t *event, int step)
{
    forget_if_stale(heap, event);
    struct mismatch *mismatch = table_get(&heap->mismatches, address);

    if (!mismatch || mismatch->balance * step >= 0 ||
        (mismatch->thread == event->thread && !distrusts_clock(heap)))
        return NULL;
    mismatch->balance += step;
    heap->open_mismatches -= !mismatch->balance;
    heap->was_reordered = true;
    return mismatch;
}

bool reorder_takes_free(struct process_heap *heap, uint64_t address, const litl_event_t *event)
{
    struct mismatch *mismatch = settle(heap, address, event, -1);

    if (!mismatch)
        return false;
    uint64_t blocks = mismatch->counted / ((uint64_t)mismatch->balance + 1);
    mismatch->counted -= blocks;
    heap->counts.missed -= blocks;
    heap->counts.frees += blocks;
    return true;
}

bool reorder_takes_allocation(struct process_heap *heap, const litl_event_t *event)
{
    struct mismatch *mismatch = settle(heap, event->address, event, 1);

    if (mismatch && mismatch->counted) {
        mismatch->counted--;
        --*stray_count_in(&heap->counts, mismatch->count);
    }
    if (mismatch && mismatch->repeated) {
        mismatch->repeated--;
        heap->counts.repeated--;
    }
    return mismatch;
}
