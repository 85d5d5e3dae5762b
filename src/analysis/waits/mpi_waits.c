/* Each rank's time outside MPI, and the waits of its sends, receives and probes.
 *
 * The `own` of a side's posting is the call that posted it. That of its completion is the call that
 * may have waited for it, held back until the side's fate is known. `extra` is a probe that did. */
#include "config.h"

#include "analysis/waits/call_queue.h"
#include "format/mpi_events.h"

/* A message of up to this size is taken to leave without help from its receiver. */
#define EAGER_BYTES 256

/* A partner that comes to complete its request within this time has only been posting others. */
#define PROGRESS_LEAST_NS 10000

static void start_rank(struct search *search, struct waiter *waiter, const struct mpi_rank *rank,
                       int64_t time)
{
    struct rank_state *state = &search->ranks[rank->index];

    if (!state->main) {
        state->main = waiter;
        waiter->is_rank = true;
        waiter->begin = waiter->left_mpi = time;
    }
}

/* A hook may come before on_call has heard of the call's begin. */
static inline void leave_user_code(struct search *search, struct waiter *waiter, int64_t time)
{
    if (!waiter->mpi_depth && waiter->is_rank && !waiter->has_finalized) {
        waiter->useful += search_clip(search, waiter, waiter->left_mpi, time).ns;
        waiter->left_mpi = time;
    }
}

struct sync_call *mpi_waits_call(struct search *search, const struct traced_call *call)
{
    struct waiter *waiter = search->current;

    if (waiter->open && waiter->open->start == call->start)
        return waiter->open;
    leave_user_code(search, waiter, call->start);
    search->has_mpi_threads |= !waiter->is_rank && waiter->has_mpi;
    return queue_open(search, waiter, call->definition, call->stack, call->start);
}

static void drop_probe(struct search *search, struct waiter *waiter)
{
    struct sync_call *probe = waiter->probe;

    waiter->probe = NULL;
    queue_settle(search, probe);
}

static bool fits(int64_t posted, int64_t probed)
{
    return posted == probed || posted == MESSAGE_ANY;
}

/* MPI_Ssend or MPI_Issend, which cannot end before the receive is posted. */
static bool is_synchronous(struct search *search, const struct message_side *send)
{
    const char *name = send->posted.definition->name;

    if (likely(name == search->standard_send))
        return false;
    if (!strncmp(name, "MPI_Ss", 6) || !strncmp(name, "MPI_Iss", 7))
        return true;
    search->standard_send = name;
    return false;
}

static void on_post(void *context, struct message_side *side, bool is_receive,
                    const struct traced_call *outer)
{
    struct search *search = context;
    struct waiter *waiter = search->current;
    struct sync_call *call = mpi_waits_call(search, outer);

    if (!call)
        return;
    side->posted.own = queue_hold(call);
    if (!is_receive)
        return;
    if (unlikely(outer->definition->operation == MPI_OP_MATCHED_PROBE)) {
        side->extra = strncmp(outer->definition->name, "MPI_I", 5) ? queue_expect(call) : NULL;
    } else if (unlikely(waiter->probe) && side->comm == waiter->probed_comm &&
               fits(side->peer, waiter->probed_peer) && fits(side->tag, waiter->probed_tag)) {
        side->extra = waiter->probe;
        waiter->probe = NULL;
    }
}

static void on_complete(void *context, struct message_side *side, bool is_receive,
                        const struct traced_call *outer)
{
    struct sync_call *call = mpi_waits_call(context, outer);

    if (!call)
        return;
    side->completed.own = queue_expect(call);
    call->needs_partner |= is_receive;
}

static void on_release(void *context, struct message_side *side)
{
    if (side->completed.own)
        queue_settle(context, side->completed.own);
    if (unlikely(side->extra))
        queue_settle(context, side->extra);
    queue_release(context, side->posted.own);
}

static inline void wait_for(struct search *search, struct sync_call *call, struct sync_call *other,
                            enum wait_kind kind)
{
    queue_depend(search, call, other);
    if (call->definition->operation != MPI_OP_TEST)
        queue_wait(call, kind, arrival_of(other));
}

/* Without a progress thread, a large message moves only while both ranks are inside MPI. So a call
 * may wait for its partner to come back from its work and complete a request that it had posted.
 * That is taken to be so if most of the time for which both were posted lies before then. */
static inline void wait_for_progress(struct search *search, const struct message_side *side,
                                     const struct message_side *partner, enum wait_kind kind)
{
    struct sync_call *call = side->completed.own, *other = partner->completed.own;
    const struct sync_call *posted = partner->posted.own;

    if (call && other && other->start <= side->completed.time &&
        ns_between(MAX(call->start, posted->start), other->start) >
            MAX(ns_between(other->start, side->completed.time), PROGRESS_LEAST_NS))
        wait_for(search, call, other, kind);
}

static void on_message(void *context, const struct message *message)
{
    struct search *search = context;

    if (unlikely(message->status != MESSAGE_MATCHED)) {
        search->unpaired += message->status == MESSAGE_UNKNOWN;
        search->raced += message->status == MESSAGE_RACED;
        if (message->status != MESSAGE_RACED)
            return;
    }
    const struct message_side *send = message->send, *receive = message->receive;
    struct sync_call *sent = send->posted.own, *posted = receive->posted.own;
    struct sync_call *sending = send->completed.own;

    if (!sent || !posted)
        return;
    if (unlikely(receive->extra))
        wait_for(search, receive->extra, sent, WAIT_LATE_SENDER);
    if (receive->completed.own)
        wait_for(search, receive->completed.own, sent, WAIT_LATE_SENDER);
    if (sending && ((posted->start > sending->start && posted->start <= send->completed.time) ||
                    is_synchronous(search, send)))
        wait_for(search, sending, posted, WAIT_LATE_RECEIVER);
    if (send->bytes > EAGER_BYTES || is_synchronous(search, send))
        wait_for_progress(search, send, receive, WAIT_LATE_RECEIVER);
    if (send->bytes > EAGER_BYTES)
        wait_for_progress(search, receive, send, WAIT_LATE_SENDER);
}

/* A blocking probe does the waiting for the receive that follows it. */
static void end_probe(struct search *search, struct waiter *waiter, const struct traced_call *call)
{
    if (waiter->probe)
        drop_probe(search, waiter);
    if (!strncmp(call->definition->name, "MPI_I", 5) || !mpi_waits_call(search, call))
        return;
    waiter->probe = queue_expect(waiter->open);
    waiter->probed_comm = call_number(call, MPI_FIELD_COMM, -1);
    waiter->probed_peer = call_number(call, MPI_FIELD_PEER, -1);
    waiter->probed_tag = call_number(call, MPI_FIELD_TAG, -1);
}

/* The span of a run of polls also has what ran between them. */
static void end_polls(struct search *search, struct waiter *waiter, const struct traced_call *call,
                      int64_t end)
{
    uint64_t whole = ns_between(call->start, end), inside = call->values[MPI_FIELD_INSIDE].u;
    uint64_t kept = search_clip(search, waiter, call->start, end).ns;

    if (kept < whole)
        inside = (uint64_t)((double)MIN(inside, whole) * ((double)kept / (double)whole));
    waiter->useful += kept - MIN(kept, inside);
}

static inline void end_call(struct search *search, struct waiter *waiter,
                            const struct traced_call *call, int64_t time)
{
    unsigned operation = call->definition->operation;

    if (unlikely(operation == MPI_OP_PROBE))
        end_probe(search, waiter, call);
    else if (unlikely(waiter->probe) && operation != MPI_OP_OTHER)
        drop_probe(search, waiter);
    if (waiter->open && waiter->open->start == call->start)
        queue_close(search, waiter, time);
    if (--waiter->mpi_depth || waiter->has_finalized)
        return;
    waiter->left_mpi = time;
    if (unlikely(call_has(call, MPI_FIELD_INSIDE)))
        end_polls(search, waiter, call, time);
    if (unlikely(operation == MPI_OP_INIT) && !waiter->useful)
        waiter->begin = time;
}

static void on_call(void *context, const struct mpi_rank *rank, const litl_event_t *event,
                    const struct traced_call *call)
{
    struct search *search = context;
    struct waiter *waiter = search->current;
    unsigned operation = call->definition->operation;

    if (unlikely(!waiter->has_mpi)) {
        waiter->has_mpi = true;
        start_rank(search, waiter, rank, event->time);
        search->has_mpi_threads |= !waiter->is_rank && waiter->open;
    }
    if (unlikely(rank->is_cut))
        collectives_drop_rank(search, rank);
    if (event->kind == LITL_KIND_BEGIN) {
        leave_user_code(search, waiter, event->time);
        waiter->mpi_depth++;
        waiter->entered.definition = call->definition;
        waiter->entered.stack = call->stack;
        waiter->entered.start = call->start;
        if (unlikely(operation == MPI_OP_INIT))
            waiter->useful = 0;
        if (unlikely(operation == MPI_OP_FINALIZE) && waiter->is_rank) {
            waiter->has_finalized = true;
            waiter->end = event->time;
        }
    }
    if (unlikely(operation == MPI_OP_SKIPPED))
        collectives_skip(search, rank, call);
    if (operation >= MPI_OP_BARRIER || operation == MPI_OP_FINALIZE ||
        (search->collective_requests.count && operation >= MPI_OP_REQUEST_FREE))
        collectives_take(search, rank, event, (struct traced_call *)call);
    if (event->kind == LITL_KIND_END && call->has_begin)
        end_call(search, waiter, call, event->time);
}

bool mpi_waits_open(struct search *search, const struct trace_set *set)
{
    struct messages *messages = &search->messages;

    if (messages_open(messages, set, NULL, on_message, search) ||
        !(search->ranks = array_alloc(messages->ranks.list.count, sizeof *search->ranks)))
        return false;
    messages->on_call = on_call;
    messages->channels.on_post = on_post;
    messages->channels.on_complete = on_complete;
    messages->channels.on_release = on_release;
    return true;
}

void mpi_waits_finish(struct search *search)
{
    messages_finish(&search->messages);
    collectives_finish(search);
    for (size_t i = 0; i < search->waiter_count; i++)
        if (search->waiters[i].probe)
            drop_probe(search, &search->waiters[i]);
}
