/* Keeps the balance of each address whose events do not alternate. */
#include "config.h"

#include "heap/reorder.h"

struct mismatch {
    int64_t balance; /* allocations that lack their free; negative for the reverse */
    const litl_thread_info_t *thread;
    uint64_t *count;            /* of stray frees */
    uint64_t counted, repeated; /* what it has added to the figures */
};

void reorder_forget(struct space *space)
{
    table_free(&space->mismatches, free);
    space->open_mismatches = 0;
}

static void forget_if_stale(struct space *space, const litl_event_t *event)
{
    if (event->time != space->mismatch_time && !reorder_distrusts_clock(space))
        reorder_forget(space);
    space->mismatch_time = event->time;
}

static struct mismatch *open_mismatch(struct space *space, uint64_t address,
                                      const litl_event_t *event, int step)
{
    forget_if_stale(space, event);
    struct mismatch *mismatch = table_get(&space->mismatches, address);

    if (!mismatch)
        must(table_put(&space->mismatches, address, mismatch = must_alloc(1, sizeof *mismatch)));
    space->open_mismatches += !mismatch->balance;
    if (mismatch->balance * step <= 0)
        *mismatch = (struct mismatch){.thread = event->thread};
    mismatch->balance += step;
    space->heap_name = NULL;
    return mismatch;
}

void reorder_note_stray_free(struct space *space, uint64_t address, const litl_event_t *event,
                             uint64_t *count, bool is_repeated)
{
    struct mismatch *mismatch =
        space->has_threads ? open_mismatch(space, address, event, -1) : NULL;

    if (mismatch && count && (!mismatch->count || mismatch->count == count)) {
        mismatch->count = count;
        mismatch->counted++;
        mismatch->repeated += is_repeated;
    }
}

void reorder_note_missed_free(struct space *space, const litl_event_t *event, uint64_t blocks)
{
    if (space->has_threads)
        open_mismatch(space, event->address, event, 1)->counted += blocks;
}

static struct mismatch *settle(struct space *space, uint64_t address, const litl_event_t *event,
                               int step)
{
    forget_if_stale(space, event);
    struct mismatch *mismatch = table_get(&space->mismatches, address);

    if (!mismatch || mismatch->balance * step >= 0 ||
        (mismatch->thread == event->thread && !reorder_distrusts_clock(space)))
        return NULL;
    mismatch->balance += step;
    space->open_mismatches -= !mismatch->balance;
    space->was_reordered = true;
    return mismatch;
}

bool reorder_takes_free(struct space *space, uint64_t address, const litl_event_t *event)
{
    struct mismatch *mismatch = settle(space, address, event, -1);

    if (!mismatch)
        return false;
    uint64_t blocks = mismatch->counted / ((uint64_t)mismatch->balance + 1);
    mismatch->counted -= blocks;
    space->member->counts.missed -= blocks;
    space->member->counts.frees += blocks;
    return true;
}

bool reorder_takes_allocation(struct ledger *ledger, struct space *space, const litl_event_t *event)
{
    struct mismatch *mismatch = settle(space, event->address, event, 1);

    if (mismatch && mismatch->counted) {
        mismatch->counted--;
        --*mismatch->count;
    }
    if (mismatch && mismatch->repeated) {
        mismatch->repeated--;
        space->member->counts.repeated--;
        if (!ledger_counts(ledger).repeated)
            ledger->first_repeated = 0;
    }
    return mismatch;
}
