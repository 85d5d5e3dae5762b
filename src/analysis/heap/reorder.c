/* Keeps the balance of each address whose events do not alternate. */
#include "config.h"

#include "analysis/heap/reorder.h"

struct mismatch {
    int64_t balance; /* allocations that lack their free; negative for the reverse */
    const litl_thread_info_t *thread;
    uint64_t *count;            /* of stray frees */
    uint64_t counted, repeated; /* what it has added to the figures */
};

static void forget_if_stale(struct process_heap *process_heap, const litl_event_t *event)
{
    if (event->time != process_heap->mismatch_time && !reorder_distrusts_clock(process_heap))
        live_heap_forget_mismatches(process_heap);
    process_heap->mismatch_time = event->time;
}

static struct mismatch *open_mismatch(struct process_heap *process_heap, uint64_t address,
                                      const litl_event_t *event, int step)
{
    forget_if_stale(process_heap, event);
    struct mismatch *mismatch = table_get(&process_heap->mismatches, address);

    if (!mismatch)
        must(table_put(&process_heap->mismatches, address,
                       mismatch = must_alloc(1, sizeof *mismatch)));
    process_heap->open_mismatches += !mismatch->balance;
    if (mismatch->balance * step <= 0)
        *mismatch = (struct mismatch){.thread = event->thread};
    mismatch->balance += step;
    process_heap->heap_name = NULL;
    return mismatch;
}

void reorder_note_stray_free(struct process_heap *process_heap, uint64_t address,
                             const litl_event_t *event, uint64_t *count, bool is_repeated)
{
    struct mismatch *mismatch =
        process_heap->has_threads ? open_mismatch(process_heap, address, event, -1) : NULL;

    if (mismatch && count && (!mismatch->count || mismatch->count == count)) {
        mismatch->count = count;
        mismatch->counted++;
        mismatch->repeated += is_repeated;
    }
}

void reorder_note_missed_free(struct process_heap *process_heap, const litl_event_t *event,
                              uint64_t blocks)
{
    if (process_heap->has_threads)
        open_mismatch(process_heap, event->address, event, 1)->counted += blocks;
}

static struct mismatch *settle(struct process_heap *process_heap, uint64_t address,
                               const litl_event_t *event, int step)
{
    forget_if_stale(process_heap, event);
    struct mismatch *mismatch = table_get(&process_heap->mismatches, address);

    if (!mismatch || mismatch->balance * step >= 0 ||
        (mismatch->thread == event->thread && !reorder_distrusts_clock(process_heap)))
        return NULL;
    mismatch->balance += step;
    process_heap->open_mismatches -= !mismatch->balance;
    process_heap->was_reordered = true;
    return mismatch;
}

bool reorder_takes_free(struct process_heap *process_heap, uint64_t address,
                        const litl_event_t *event)
{
    struct mismatch *mismatch = settle(process_heap, address, event, -1);

    if (!mismatch)
        return false;
    uint64_t blocks = mismatch->counted / ((uint64_t)mismatch->balance + 1);
    mismatch->counted -= blocks;
    process_heap->member->counts.missed -= blocks;
    process_heap->member->counts.frees += blocks;
    return true;
}

bool reorder_takes_allocation(struct live_heap *live_heap, struct process_heap *process_heap,
                              const litl_event_t *event)
{
    struct mismatch *mismatch = settle(process_heap, event->address, event, 1);

    if (mismatch && mismatch->counted) {
        mismatch->counted--;
        --*mismatch->count;
    }
    if (mismatch && mismatch->repeated) {
        mismatch->repeated--;
        process_heap->member->counts.repeated--;
        if (!live_heap_counts(live_heap).repeated)
            live_heap->first_repeated = 0;
    }
    return mismatch;
}
