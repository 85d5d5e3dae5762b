/* What the ways of taking MPI's calls share.
 *
 * The `own` of a side is the call that may have waited for it, held back until the side's fate is
 * known. `extra` is a probe that did. */
#ifndef ANALYSIS_WAITS_MPI_WAITS_H
#define ANALYSIS_WAITS_MPI_WAITS_H

#include "analysis/waits/sync_calls.h"

/* For the flags of a side's marks. */
enum { SIDE_SYNCHRONOUS = 1, SIDE_COMPLETED = 2, SIDE_OF_WINDOW = 4, SIDE_MOVED = 8 };

/* MPI_Ssend or MPI_Issend, which cannot end before the receive is posted. */
static inline bool is_synchronous_send(const char *name)
{
    return !strncmp(name, "MPI_Ss", 6) || !strncmp(name, "MPI_Iss", 7);
}

/* It may be called again for the same time. */
static inline void leave_user_code(struct search *search, struct waiter *waiter, int64_t time)
{
    if (!waiter->is.mpi_depth && waiter->is.is_rank && !waiter->is.has_finalized) {
        waiter->is.useful += unlikely(search->is_clipped)
                                 ? search_useful_ns(search, waiter->is.left_mpi, time)
                                 : ns_between(waiter->is.left_mpi, time);
        waiter->is.left_mpi = time;
    }
}

/* The call is the open one of its thread. */
static inline void side_complete(struct message_side *side, bool is_receive, struct sync_call *call,
                                 int64_t time)
{
    side->own = sync_call_expect(call);
    side->marks.flags |= SIDE_COMPLETED;
    side->marks.completed =
        (struct call_mark){call->waiter->index, call->number, call->start, call->useful};
    side->marks.completed_time = time;
    call->needs_partner |= is_receive;
}

/* For a call of the current thread that began at this time, and starts something. */
struct call_mark mpi_waits_mark(struct search *search, int64_t start);

/* The current thread's open call, which it opens for this one if need be. Null when out of memory.
 */
struct sync_call *mpi_waits_call(struct search *search, const struct traced_call *call);

#endif
