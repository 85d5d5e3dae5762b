/* What last_state_events.c has gathered by the end of the events, for blocked.c to judge. */
#ifndef ANALYSIS_WAITS_LAST_STATE_H
#define ANALYSIS_WAITS_LAST_STATE_H

#include "analysis/spans/spans.h"
#include "analysis/waits/members.h"
#include "analysis/waits/rounds.h"
#include "analysis/waits/thread_calls.h"
#include "analysis/waits/where.h"

/* A send, receive, probe or collective that has begun and not ended. */
struct operation {
    const struct mpi_rank *rank;
    const struct thread *thread;
    int64_t request; /* -1 if it blocks */
    enum { OPERATION_SEND, OPERATION_RECEIVE, OPERATION_COLLECTIVE } kind;
    bool is_open; /* false for a send that has ended, but was not received */
    bool is_answered;
    bool is_uncounted; /* so it may have been answered before the trace */
    struct group_name group;
    int64_t peer, tag; /* of a collective, the first is its root */
    uint64_t number;   /* of a collective in its group */
    unsigned code;     /* an enum mpi_operation */
};

struct thread_state {
    struct thread_place place;
    struct spans spans;
    VEC(struct entered_span) by_slot;
    call_stack_t mpi_calls, thread_calls;          /* the open ones */
    const struct mpi_rank *rank;                   /* null unless it has called MPI */
    struct entered_span first_sample, last_sample; /* in a process that was attached to */
    bool has_events, is_running, is_over;
};

struct member_state {
    uint64_t entered;
    unsigned code; /* of its latest collective */
};

struct lock_state {
    uint64_t holder; /* its tid */
    uint64_t depth;
};

struct placed_misfit {
    struct code_misfit misfit;
    size_t process;
    uint64_t serial;
};

/* Each worker has one, with a place for every thread. */
struct last_state {
    struct rounds rounds;
    struct filter filter; /* borrowed, for its table of names */
    VEC(struct placed_misfit) misfits;
    uint64_t misfits_met;
    struct thread_state *threads, *current;
    size_t thread_count;
    struct table by_thread, by_tid;
    VEC(struct operation) operations;
    bool *is_behind; /* by rank: others have received what it is not yet seen to send */
    struct table members, requests, locks, joins;
    struct call_decoder thread_decoder;
    bool has_spans, has_failed;
};

/* The value under a key, which is zeroed if it is new. Null when out of memory. */
static inline void *last_state_entry(struct last_state *state, struct table *table, uint64_t key,
                                     size_t size)
{
    void *value = table_get(table, key);

    value = value ? value : table_add(table, key, size);
    state->has_failed |= !value;
    return value;
}

/* last_state_events.c: the hooks of the rounds, whose context is the state; and, after the last
 * event, what fills in a thread's place. */
message_fn last_state_take_message;
mpi_call_fn last_state_take_call;
void last_state_take_event(void *context, const litl_event_t *recorded);
void last_state_list_spans(struct last_state *state, struct thread_state *thread);

/* older_calls.c. The first takes an event of the cpu tracer. The second adds to the thread's place
 * the MPI call that it was inside before an attach, and gives false when out of memory. */
void older_call_take(struct thread_state *thread, const litl_event_t *event);
bool older_call_add(struct thread_state *thread, struct calls *calls);

/* last_state_codes.c, for a filter that has codes. The second leaves all misfits in worker 0's
 * filter, in one exchange, and gives false if that has failed. */
const litl_event_t *last_state_apply_codes(struct last_state *state, const litl_event_t *recorded);
bool last_state_gather_misfits(struct last_state *state);

/* Adds the other workers' to worker 0's, in one exchange. False if that has failed. */
bool last_state_gather(struct last_state *state, struct calls *calls);

/* Sorts the threads, and numbers their groups. */
void group_places(struct last_state *state, struct where *where);

/* Fills in whom each thread awaits, and the cycle. False when out of memory. */
bool blocked_judge(struct last_state *state, struct where *where);

#endif
