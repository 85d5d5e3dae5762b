/* Calls at which threads meet. Each has its wait counted once its partners are known, and is
 * replayed, in its thread's order, once theirs have been: that gives its time on an ideal network
 * and its critical path. */
#ifndef ANALYSIS_WAITS_CALL_QUEUE_H
#define ANALYSIS_WAITS_CALL_QUEUE_H

#include "analysis/waits/search.h"

/* When a partner came. */
struct arrival {
    int64_t time;
    struct waiter *waiter; /* null if none has */
};

/* One with no definition is a join: it stands for the latest of the calls that it depends on. */
struct sync_call {
    struct sync_call *next; /* in its thread's queue */
    struct waiter *waiter;
    const struct definition *definition;
    int64_t start, end; /* the second is INT64_MAX while it is open */
    uint32_t stack, users;
    uint32_t unknown;    /* partners; being open counts as one */
    uint32_t unreplayed; /* calls that it depends on */
    bool is_entered, is_queued;
    bool
        needs_partner; /* it is more than the end of a send, which seldom depends on its receiver */
    uint8_t kind;      /* of its wait for `late`; that for `late_receiver` comes on top */
    struct arrival late, late_receiver;

    /* At its start, once it is entered. Until then `ideal` is its thread's useful time. */
    uint64_t ideal;
    struct hop *path;
    struct edge *dependents;

    /* The most of each among the calls that it depends on. */
    uint64_t gate_ideal;
    struct arrival gate;
    struct hop *gate_path;
};

/* Makes it the thread's open call, and ends any other. These three give null when out of memory. */
struct sync_call *queue_open(struct search *search, struct waiter *waiter,
                             const struct definition *definition, uint32_t stack, int64_t start);

/* Something to depend on for where a thread is at `time`. The caller must release it. */
struct sync_call *queue_mark(struct search *search, struct waiter *waiter,
                             const struct definition *definition, int64_t time);

/* It has one unknown partner. The caller must release it. */
struct sync_call *queue_join(struct search *search);

/* Ends the thread's open call, if it has one. */
void queue_close(struct search *search, struct waiter *waiter, int64_t end);

static inline struct sync_call *queue_hold(struct sync_call *call)
{
    call->users++;
    return call;
}

static inline void queue_release(struct search *search, struct sync_call *call)
{
    if (call && !--call->users) {
        hop_release(&search->tree, call->path);
        pool_put(&search->calls, call);
    }
}

/* Holds a call back until as many calls of queue_settle. */
static inline struct sync_call *queue_expect(struct sync_call *call)
{
    call->unknown++;
    return queue_hold(call);
}

void queue_settle(struct search *search, struct sync_call *call);

/* For a call that is open or held back: it could not end before `other` began. */
void queue_depend(struct search *search, struct sync_call *call, struct sync_call *other);

/* For the same: it waited until then, unless another partner is later. */
static inline void queue_wait(struct sync_call *call, enum wait_kind kind, struct arrival arrival)
{
    struct arrival *late = kind == WAIT_LATE_RECEIVER ? &call->late_receiver : &call->late;

    if (arrival.time <= call->start || arrival.waiter == call->waiter ||
        (late->waiter && arrival.time <= late->time))
        return;
    *late = arrival;
    call->kind = kind == WAIT_LATE_RECEIVER ? call->kind : (uint8_t)kind;
}

static inline struct arrival arrival_of(const struct sync_call *call)
{
    return (struct arrival){call->start, call->waiter};
}

/* Replays all that is left. */
void queue_finish(struct search *search);

#endif
