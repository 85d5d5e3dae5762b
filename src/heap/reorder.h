/* Pairs the allocations and frees of an address that a clock has put out of order.
 *
 * Each address alternates between the two. So a free of no block waits for a later allocation, and
 * a block that is handed out again waits for a later free. With a clock that orders threads, they
 * wait only for other threads' events of the same time. */
#ifndef HEAP_REORDER_H
#define HEAP_REORDER_H

#include "heap/ledger.h"

/* `count` is the figure that the mismatch has raised, or null. While any waits, the space has no
 * `heap_name`, which keeps its events off the ledger's fast path. */
void reorder_note_stray_free(struct space *space, uint64_t address, const litl_event_t *event,
                             uint64_t *count, bool is_repeated);
void reorder_note_missed_free(struct space *space, const litl_event_t *event, uint64_t blocks);

/* Whether a free or an allocation is the other half of a mismatch, which is then taken back. */
bool reorder_takes_free(struct space *space, uint64_t address, const litl_event_t *event);
bool reorder_takes_allocation(struct ledger *ledger, struct space *space,
                              const litl_event_t *event);

void reorder_forget(struct space *space);

/* Whether a mismatch may be the clock's doing, however far apart its halves are. A forked child
 * frees blocks that it did not allocate, so there only a sure cause counts. */
static inline bool reorder_distrusts_clock(const struct space *space)
{
    return space->has_threads &&
           (space->clock_order == CLOCK_CANNOT_ORDER ||
            (space->clock_order == CLOCK_MAY_ORDER && !space->process->has_parent));
}

#endif
