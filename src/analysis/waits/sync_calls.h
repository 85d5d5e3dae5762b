/* Calls that may wait. Once its partners are known, each has its wait counted and goes to the
 * replay. A call that only starts something is none of these: a mark stands for it. */
#ifndef ANALYSIS_WAITS_SYNC_CALLS_H
#define ANALYSIS_WAITS_SYNC_CALLS_H

#include "analysis/waits/call_replay.h"
#include "format/mpi_events.h"

/* When a partner came. */
struct arrival {
    int64_t time;
    uint32_t thread; /* NO_THREAD if none has */
};

struct dependency {
    struct dependency *next;
    struct call_mark from;
};

struct sync_call {
    struct waiter *waiter;
    const struct definition *definition;
    struct dependency *dependencies; /* of this round; `edges` counts the others */
    int64_t start, end;              /* the second is INT64_MAX while it is open */
    int64_t held_since; /* the start; or that of the spin of which it is the last poll */
    uint64_t useful;
    uint32_t stack, number, edges;
    uint32_t unknown;   /* partners; being open counts as one. 0 in a spare one */
    bool is_in_run;     /* it comes before MPI_Finalize */
    bool is_poll;       /* so it never waits */
    bool is_given_up;   /* the replay has it already */
    bool needs_partner; /* it is more than a send, which seldom depends on its receiver */
    uint8_t kind;       /* of its wait for `late`; that for `late_receiver` comes on top */
    struct arrival late, late_receiver;
};

/* For the files of this header. */
void sync_call_finish(struct search *search, struct sync_call *call);
void sync_call_end_spin(struct sync_call *call);
void sync_call_put_edge(struct search *search, struct sync_call *call,
                        const struct call_mark *mark);

/* In place of its last sync_call_settle, for a call that has not been given up: its start is one of
 * the `total` marks of a join, and it has an edge from that. */
void sync_call_settle_in_join(struct search *search, struct sync_call *call, uint64_t key,
                              uint32_t total);

/* Whether a poll that starts then is one more of the thread's latest spin. */
static inline bool continues_spin(const struct waiter *waiter, int64_t start)
{
    return waiter->has_spun && ns_between(waiter->spin_end, start) <=
                                   ns_between(waiter->spin_start, waiter->spin_end) / 16;
}

/* Holds a call back until as many calls of sync_call_settle. */
static inline struct sync_call *sync_call_expect(struct sync_call *call)
{
    call->unknown++;
    return call;
}

static inline void sync_call_settle(struct search *search, struct sync_call *call)
{
    if (!--call->unknown)
        sync_call_finish(search, call);
}

/* Ends the thread's open call, if it has one. */
static inline void sync_call_close(struct search *search, struct waiter *waiter, int64_t end)
{
    struct sync_call *call = waiter->open;

    if (!call)
        return;
    waiter->open = NULL;
    call->end = end;
    sync_call_settle(search, call);
}

/* Makes it the thread's open call, and ends any other. Null when out of memory. */
static inline struct sync_call *sync_call_open(struct search *search, struct waiter *waiter,
                                               const struct definition *definition, uint32_t stack,
                                               int64_t start)
{
    if (unlikely(waiter->open))
        sync_call_close(search, waiter, MAX(start, waiter->open->start));
    struct sync_call *call = pool_get(&search->calls, sizeof *call);

    if (!search_check(search, call))
        return NULL;
    call->waiter = waiter;
    call->definition = definition;
    call->start = call->held_since = start;
    call->end = INT64_MAX;
    call->useful = waiter->is.useful;
    call->stack = stack;
    call->number = waiter->call_count++;
    call->dependencies = NULL;
    call->edges = 0;
    call->unknown = 1;
    call->kind = 0;
    call->is_in_run = !waiter->is.has_finalized;
    call->is_given_up = call->needs_partner = false;
    /* Not as a chain: a copy of what has just been stored would stall. */
    call->late = (struct arrival){start, NO_THREAD};
    call->late_receiver = (struct arrival){start, NO_THREAD};
    call->is_poll = definition->operation == MPI_OP_TEST && definition->tracer == TRACER_MPI;
    if (unlikely(waiter->has_spun))
        sync_call_end_spin(call);
    search->totals.calls++;
    return waiter->open = call;
}

/* Where a thread is at `time`. A place behind an open call could depend on the very thread that
 * asks, so then it is that call's start. */
static inline struct call_mark mark_of(const struct waiter *waiter, int64_t time)
{
    const struct sync_call *open = waiter->open;

    return open ? (struct call_mark){waiter->index, open->number, open->start, open->useful}
                : (struct call_mark){waiter->index, waiter->call_count, time, waiter->is.useful};
}

static inline struct arrival arrival_of(const struct call_mark *mark)
{
    return (struct arrival){mark->start, mark->thread};
}

/* Counts a dependency of a call that is open or held back. False if it is too late for one. */
static inline bool sync_call_add_edge(struct sync_call *call)
{
    call->edges += !call->is_given_up;
    return !call->is_given_up;
}

/* For such a call: it could not end before the mark. */
static inline void sync_call_depend(struct search *search, struct sync_call *call,
                                    const struct call_mark *mark)
{
    struct dependency *each;

    if (unlikely(mark->thread == call->waiter->index || call->is_given_up))
        return;
    if (unlikely(!search->has_one_replayer) &&
        search->waiters[mark->thread].replayer != call->waiter->replayer) {
        sync_call_put_edge(search, call, mark);
    } else if (search_check(search, (each = pool_get(&search->dependencies, sizeof *each)))) {
        *each = (struct dependency){call->dependencies, *mark};
        call->dependencies = each;
    }
}

/* For the same: it waited until then, unless another partner is later. */
static inline void sync_call_wait(struct sync_call *call, enum wait_kind kind,
                                  struct arrival arrival)
{
    struct arrival *late = kind == WAIT_LATE_RECEIVER ? &call->late_receiver : &call->late;

    /* No branch, since none could foresee who is later. */
    bool is_later = arrival.time > late->time;

    if (unlikely(arrival.thread == call->waiter->index))
        return;
    if (unlikely(arrival.time == late->time))
        is_later =
            late->thread != NO_THREAD && (arrival.thread < late->thread ||
                                          (arrival.thread == late->thread && kind < call->kind));
    late->time = MAX(late->time, arrival.time);
    late->thread ^= (late->thread ^ arrival.thread) & -(uint32_t)is_later;
    if (kind != WAIT_LATE_RECEIVER)
        call->kind ^= (uint8_t)((call->kind ^ kind) & -(uint32_t)is_later);
}

/* Between rounds: gives up on the partners of old calls, and finds `unsettled_from`. */
void sync_calls_review(struct search *search);

#endif
