/* Each rank's time outside MPI, and the waits of its sends, receives and probes. */
#include "config.h"

#include "analysis/waits/mpi_waits.h"

#include "analysis/waits/collectives.h"
#include "analysis/waits/moved_sends.h"
#include "analysis/waits/windows.h"

/* A loop of polls with no more than this between them has no other work. */
#define SPIN_GAP_NS 1000

static void start_rank(struct search *search, struct waiter *waiter, const struct mpi_rank *rank,
                       int64_t time)
{
    waiter->rank = &search->rounds.messages.ranks.list.items[rank->index];
    if (!search->mains[rank->index]) {
        search->mains[rank->index] = waiter;
        waiter->is.is_rank = true;
        waiter->is.begin = waiter->is.left_mpi = time;
    }
}

/* A hook may come before on_call has heard of the call's begin. */
struct call_mark mpi_waits_mark(struct search *search, int64_t start)
{
    struct waiter *waiter = search->current;

    if (waiter->open && waiter->open->start != start)
        sync_call_close(search, waiter, MAX(start, waiter->open->start));
    leave_user_code(search, waiter, start);
    waiter->is.communicates = true;
    return mark_of(waiter, start);
}

struct sync_call *mpi_waits_call(struct search *search, const struct traced_call *call)
{
    struct waiter *waiter = search->current;

    mpi_waits_mark(search, call->start);
    return waiter->open
               ? waiter->open
               : sync_call_open(search, waiter, call->definition, call->stack, call->start);
}

static void drop_probe(struct search *search, struct waiter *waiter)
{
    struct sync_call *probe = waiter->probe;

    waiter->probe = NULL;
    sync_call_settle(search, probe);
}

static bool fits(int64_t posted, int64_t probed)
{
    return posted == probed || posted == MESSAGE_ANY;
}

static void on_post(void *context, struct message_side *side, bool is_receive,
                    const struct traced_call *outer)
{
    struct search *search = context;
    struct waiter *waiter = search->current;
    const char *name = side->posted.definition->name;
    struct sync_call *call;

    side->marks.posted = mpi_waits_mark(search, outer->start);
    if (!is_receive) {
        if (name != search->standard_send && is_synchronous_send(name))
            side->marks.flags |= SIDE_SYNCHRONOUS;
        else
            search->standard_send = name;
    } else if (unlikely(outer->definition->operation == MPI_OP_MATCHED_PROBE)) {
        if ((strncmp(outer->definition->name, "MPI_I", 5) != 0 ||
             continues_spin(waiter, outer->start)) &&
            (call = mpi_waits_call(search, outer)))
            side->extra = sync_call_expect(call);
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

    if (call)
        side_complete(side, is_receive, call, side->completed.time);
}

static void on_release(void *context, struct message_side *side)
{
    if (side->marks.flags & SIDE_MOVED)
        moved_send_settle(context, side);
    else if (side->own)
        sync_call_settle(context, side->own);
    if (unlikely(side->extra))
        sync_call_settle(context, side->extra);
}

/* Outside the time that all ranks have kept, a side need have no partner. */
static bool is_in_kept_part(const struct search *search, const struct message_side *side)
{
    return side->marks.posted.start < search->kept.until &&
           (!(side->marks.flags & SIDE_COMPLETED) ||
            side->marks.completed_time >= search->kept.from);
}

/* Where the traces end early, what is left over may find its partner later. */
static bool may_go_on(const struct search *search, const struct message_side *receive)
{
    return search->rounds.is_last && search->kept.until < INT64_MAX &&
           !(receive && receive->marks.flags & SIDE_COMPLETED);
}

void mpi_waits_take_message(void *context, const struct message *message)
{
    struct search *search = context;
    const struct message_side *send = message->send, *receive = message->receive;

    if (unlikely((send ? send : receive)->marks.flags & SIDE_OF_WINDOW)) {
        window_epochs_take_message(search, message);
        return;
    }
    if (unlikely(message->status != MESSAGE_MATCHED)) {
        bool is_kept =
            message->status > MESSAGE_RACED && is_in_kept_part(search, send ? send : receive);

        search->totals.unpaired +=
            is_kept && message->status == MESSAGE_UNKNOWN && !may_go_on(search, receive);
        search->totals.uncounted += is_kept && message->status == MESSAGE_UNCOUNTED;
        search->totals.raced += message->status == MESSAGE_RACED && !message->is_receive_elsewhere;
    }
    if (unlikely(!send || !receive))
        return;
    if (!message->is_receive_elsewhere && unlikely(receive->extra))
        wait_for(search, receive->extra, &send->marks.posted, WAIT_LATE_SENDER);
    if (!message->is_receive_elsewhere && receive->own)
        receive_waits(search, &send->marks, is_large_send(send), receive);
    if (message->is_send_elsewhere || !send->own)
        return;
    struct send_needs needs = send_needs_of(&send->marks, is_large_send(send), &receive->marks);
    if (send->marks.flags & SIDE_MOVED)
        moved_send_waits(search, send, needs);
    else
        send_waits(search, send->own, needs);
}

/* A blocking probe, or the last of a spin, does the waiting for the receive that follows it. */
static void end_probe(struct search *search, struct waiter *waiter, const struct traced_call *call)
{
    if (waiter->probe)
        drop_probe(search, waiter);
    if (!strncmp(call->definition->name, "MPI_I", 5) &&
        (call_has(call, MPI_FIELD_INSIDE) || !continues_spin(waiter, call->start)))
        return;
    if (!mpi_waits_call(search, call))
        return;
    waiter->probe = sync_call_expect(waiter->open);
    waiter->probed_comm = call_number(call, MPI_FIELD_COMM, -1);
    waiter->probed_peer = call_number(call, MPI_FIELD_PEER, -1);
    waiter->probed_tag = call_number(call, MPI_FIELD_TAG, -1);
}

/* The span of a run of polls also has what ran between them. */
static void end_polls(struct search *search, struct waiter *waiter, const struct traced_call *call,
                      int64_t end)
{
    uint64_t whole = ns_between(call->start, end), inside = call->values[MPI_FIELD_INSIDE].u;
    uint64_t kept = search_useful_ns(search, call->start, end);
    uint64_t between = whole - MIN(whole, inside);

    waiter->has_spun =
        between <= inside ||
        between / (uint64_t)MAX(call_number(call, MPI_FIELD_COUNT, 1), 1) <= SPIN_GAP_NS;
    waiter->spin_start = call->start;
    waiter->spin_end = end;
    if (kept < whole)
        inside = (uint64_t)((double)MIN(inside, whole) * ((double)kept / (double)whole));
    waiter->is.useful += kept - MIN(kept, inside);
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
        sync_call_close(search, waiter, time);
    if (--waiter->is.mpi_depth || waiter->is.has_finalized)
        return;
    waiter->is.left_mpi = time;
    if (unlikely(call_has(call, MPI_FIELD_INSIDE)))
        end_polls(search, waiter, call, time);
    if (unlikely(operation == MPI_OP_INIT) && !waiter->is.useful)
        waiter->is.begin = time;
}

static void on_call(void *context, const struct mpi_rank *rank, const litl_event_t *event,
                    const struct traced_call *call)
{
    struct search *search = context;
    struct waiter *waiter = search->current;
    unsigned operation = call->definition->operation;

    if (unlikely(!waiter->rank))
        start_rank(search, waiter, rank, event->time);
    if (unlikely(rank->is_cut | rank->is_uncounted))
        search->rounds.is_out[rank->index] = true;
    if (event->kind == LITL_KIND_BEGIN) {
        leave_user_code(search, waiter, event->time);
        waiter->is.mpi_depth++;
        waiter->entered.definition = call->definition;
        waiter->entered.stack = call->stack;
        waiter->entered.start = call->start;
        if (unlikely(operation == MPI_OP_INIT))
            waiter->is.useful = 0;
        if (unlikely(operation == MPI_OP_FINALIZE) && waiter->is.is_rank) {
            waiter->is.has_finalized = true;
            waiter->is.end = event->time;
        }
    }
    if (unlikely(operation == MPI_OP_SKIPPED || operation == MPI_OP_COUNT))
        collectives_skip(search, call);
    if (unlikely(operation == MPI_OP_COUNT))
        windows_take_count(search, call);
    if (operation >= MPI_OP_BARRIER || operation == MPI_OP_FINALIZE ||
        (search->collectives->requests.count && operation >= MPI_OP_REQUEST_FREE))
        collectives_take(search, event, (struct traced_call *)call);
    if (unlikely(operation >= MPI_OP_WIN_FREE && operation <= MPI_OP_WIN_WAIT))
        windows_take(search, event, call);
    if (event->kind == LITL_KIND_END && call->has_begin)
        end_call(search, waiter, call, event->time);
}

void mpi_waits_set_hooks(struct search *search)
{
    struct messages *messages = &search->rounds.messages;

    messages->on_call = on_call;
    messages->channels.on_post = on_post;
    messages->channels.on_complete = on_complete;
    messages->channels.on_release = on_release;
}

void mpi_waits_finish(struct search *search)
{
    VEC_FOR_EACH (waiter, &search->own)
        if (waiter->probe)
            drop_probe(search, waiter);
}
