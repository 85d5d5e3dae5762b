/* What each side of a matched message has waited for. */
#ifndef ANALYSIS_WAITS_MESSAGE_WAITS_H
#define ANALYSIS_WAITS_MESSAGE_WAITS_H

#include "analysis/waits/mpi_waits.h"

/* A message of up to this size is taken to leave without help from its receiver. */
#define EAGER_BYTES 256

/* A partner that comes to complete its request within this time has only been posting others. */
#define PROGRESS_LEAST_NS 10000

ALWAYS_INLINE void wait_for(struct search *search, struct sync_call *call,
                            const struct call_mark *mark, enum wait_kind kind)
{
    sync_call_depend(search, call, mark);
    sync_call_wait(call, kind, arrival_of(mark));
}

/* Without a progress thread, a large message moves only while both ranks are inside MPI. So a call
 * may wait for its partner to come back from its work and complete a request that it had posted.
 * That is taken to be so if most of the time for which both were posted lies before then. */
ALWAYS_INLINE bool waits_for_progress(const struct side_marks *side,
                                      const struct side_marks *partner)
{
    if (unlikely(!(partner->flags & SIDE_COMPLETED)))
        return false;
    int64_t back = partner->completed.start;
    int64_t since = MIN(MAX(side->completed.start, partner->posted.start), back);
    uint64_t before = (uint64_t)back - (uint64_t)since;
    uint64_t after = (uint64_t)side->completed_time - (uint64_t)back;

    /* No branch, since none could foresee these. */
    return (back <= side->completed_time) & (before > MAX(after, PROGRESS_LEAST_NS));
}

/* For a receive that has an `own`. A thread's later mark implies its earlier one. */
ALWAYS_INLINE void receive_waits(struct search *search, const struct side_marks *sent,
                                 bool is_large, const struct message_side *receive)
{
    if (is_large && waits_for_progress(&receive->marks, sent)) {
        if (unlikely(sent->posted.thread != sent->completed.thread))
            wait_for(search, receive->own, &sent->posted, WAIT_LATE_SENDER);
        wait_for(search, receive->own, &sent->completed, WAIT_LATE_SENDER);
    } else {
        wait_for(search, receive->own, &sent->posted, WAIT_LATE_SENDER);
    }
}

/* What a completed send has waited for. Either may be null. */
struct send_needs {
    const struct call_mark *last, *other;
};

ALWAYS_INLINE struct send_needs send_needs_of(const struct side_marks *sent, bool is_large,
                                              const struct side_marks *received)
{
    bool is_synchronous = sent->flags & SIDE_SYNCHRONOUS;
    bool needs_post = is_synchronous | ((received->posted.start > sent->completed.start) &
                                        (received->posted.start <= sent->completed_time));

    if (!((is_large || is_synchronous) && waits_for_progress(sent, received)))
        return (struct send_needs){needs_post ? &received->posted : NULL, NULL};
    return (struct send_needs){&received->completed,
                               unlikely(received->posted.thread != received->completed.thread) &&
                                       needs_post
                                   ? &received->posted
                                   : NULL};
}

ALWAYS_INLINE void send_waits(struct search *search, struct sync_call *call,
                              struct send_needs needs)
{
    if (unlikely(needs.other))
        wait_for(search, call, needs.other, WAIT_LATE_RECEIVER);
    if (needs.last)
        wait_for(search, call, needs.last, WAIT_LATE_RECEIVER);
}

static inline bool is_large_send(const struct message_side *send)
{
    return send->bytes > EAGER_BYTES;
}

#endif
