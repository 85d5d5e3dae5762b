/* Turns MPI's calls into postings, and follows their requests. */
#include "config.h"

#include "analysis/messages/postings.h"

#include "analysis/messages/requests.h"
#include "format/mpi_events.h"

/* A call's `own` are its postings. */
enum { SEND, RECEIVE };

/* What one event has to work on. */
struct step {
    struct channels *channels;
    struct mpi_rank *rank;
    const litl_event_t *event;
    struct traced_call *call;
    const struct traced_call *outer; /* the call that an instant event is in; else the same */
};

static struct message_point point_of(const struct step *step)
{
    return (struct message_point){(const struct thread *)step->event->thread,
                                  event_definition(step->event),
                                  step->event->time,
                                  call_number(step->call, MPI_FIELD_REQUEST, -1),
                                  step->outer->start,
                                  step->outer->stack};
}

static void settle(const struct step *step, struct posting *posting, enum posting_state state)
{
    requests_settle(step->channels, step->rank, posting, state);
}

static uint64_t request_key(const struct step *step, int side)
{
    return requests_key(call_number(step->call, MPI_FIELD_REQUEST, -1), side == RECEIVE);
}

static void keep_request(const struct step *step, int side, struct posting *posting)
{
    requests_keep(step->channels, step->rank, request_key(step, side), posting);
}

static struct posting *post(const struct step *step, int side, unsigned peer, unsigned tag)
{
    const struct traced_call *call = step->call;
    struct posting *posting;

    if (call_number(call, peer, 0) == MPI_PEER_NONE ||
        !(posting = channels_new_posting(step->channels, step->rank)))
        return NULL;
    posting->is_receive = side == RECEIVE;
    posting->side.comm = call_number(call, MPI_FIELD_COMM, MESSAGE_ANY);
    posting->side.peer = call_number(call, peer, MESSAGE_ANY);
    posting->side.tag = call_number(call, tag, MESSAGE_ANY);
    posting->side.bytes = side == SEND ? call_number(call, MPI_FIELD_BYTES, 0) : 0;
    posting->side.posted = point_of(step);
    posting->side.completed = (struct message_point){0};
    posting->starts_in_pause = call->definition->operation == MPI_OP_SKIPPED;
    if (call->definition->operation >= MPI_OP_PARTITIONED_SEND)
        posting->partition =
            MAX(1, (uintptr_t)table_get(&step->rank->partitioned, request_key(step, 0)));
    if (step->channels->on_post && !posting->starts_in_pause)
        step->channels->on_post(step->channels->context, &posting->side, posting->is_receive,
                                step->outer);
    /* A matched probe in a pause has taken its place already. */
    if (!step->rank->is_cut && !call_has(call, MPI_FIELD_MESSAGE))
        channels_place(step->channels, posting);
    return posting;
}

uintptr_t postings_count_partitioned(struct channels *channels, struct mpi_rank *rank,
                                     const struct traced_call *call, bool is_send, uint64_t more)
{
    uint64_t key = key_with(key_with(is_send, (uint64_t)call_number(call, MPI_FIELD_COMM, 0)),
                            (uint64_t)call_number(call, MPI_FIELD_PEER, 0) << 32 |
                                (uint32_t)call_number(call, MPI_FIELD_TAG, 0));
    uintptr_t count = MAX(1, (uintptr_t)table_get(&rank->partitioned, key) + (uintptr_t)more);

    channels->has_failed |= !table_put(&rank->partitioned, key, (void *)count);
    return count;
}

/* Partitioned requests are paired when they are made, whatever the order of their starts. */
static void number_partitioned(const struct step *step)
{
    const char *name = step->call->definition->name;

    if (!strncmp(name, "MPI_P", 5))
        step->channels->has_failed |=
            !table_put(&step->rank->partitioned, request_key(step, 0),
                       (void *)postings_count_partitioned(step->channels, step->rank, step->call,
                                                          name[5] == 's', 1));
}

static void begin_call(const struct step *step)
{
    struct traced_call *call = step->call;
    unsigned operation = call->definition->operation;

    if (operation == MPI_OP_SEND || operation == MPI_OP_SENDRECV ||
        operation == MPI_OP_PARTITIONED_SEND)
        call->own[SEND] = (uintptr_t)post(step, SEND, MPI_FIELD_PEER, MPI_FIELD_TAG);
    if (operation == MPI_OP_SENDRECV)
        call->own[RECEIVE] = (uintptr_t)post(step, RECEIVE, MPI_FIELD_SOURCE, MPI_FIELD_RECV_TAG);
    else if (operation == MPI_OP_RECEIVE && call_has(call, MPI_FIELD_MESSAGE))
        call->own[RECEIVE] =
            (uintptr_t)table_remove(&step->rank->probed, call->values[MPI_FIELD_MESSAGE].u);
    if (call->own[RECEIVE] || operation == MPI_OP_SENDRECV)
        return;
    if (operation == MPI_OP_RECEIVE || operation == MPI_OP_MATCHED_PROBE ||
        operation == MPI_OP_PARTITIONED_RECEIVE)
        call->own[RECEIVE] = (uintptr_t)post(step, RECEIVE, MPI_FIELD_PEER, MPI_FIELD_TAG);
}

/* Takes what has become known of a receive. False if it has turned out to be no message. */
static bool learn(const struct step *step, struct posting *posting, bool is_sendrecv)
{
    const struct traced_call *call = step->call;
    struct message_side *side = &posting->side;
    bool was_wild =
        side->comm == MESSAGE_ANY || side->peer == MESSAGE_ANY || side->tag == MESSAGE_ANY;

    side->bytes = call_number(call, is_sendrecv ? MPI_FIELD_RECEIVED : MPI_FIELD_BYTES, 0);
    if (!was_wild)
        return true;
    side->comm = call_number(call, MPI_FIELD_COMM, side->comm);
    side->peer = call_number(call, is_sendrecv ? MPI_FIELD_SOURCE : MPI_FIELD_PEER, side->peer);
    side->tag = call_number(call, is_sendrecv ? MPI_FIELD_RECV_TAG : MPI_FIELD_TAG, side->tag);
    if (side->peer == MPI_PEER_NONE)
        return false;
    if (posting->channel && !step->rank->is_cut)
        channels_place(step->channels, posting);
    return true;
}

/* A receive that was cut short has an error, but took its message. */
static bool has_failed(const struct step *step)
{
    return call_has(step->call, MPI_FIELD_ERROR) && !call_has(step->call, MPI_FIELD_TRUNCATED);
}

static void complete(const struct step *step, struct posting *posting, bool is_sendrecv)
{
    posting->side.completed = point_of(step);
    posting->ends_in_pause =
        step->call->definition->operation == MPI_OP_SKIPPED || call_has(step->call, MPI_FIELD_LATE);
    if (step->channels->on_complete && !posting->starts_in_pause && !posting->ends_in_pause)
        step->channels->on_complete(step->channels->context, &posting->side, posting->is_receive,
                                    step->outer);
    settle(step, posting,
           !posting->is_receive || learn(step, posting, is_sendrecv) ? POSTING_DONE : POSTING_NONE);
}

static void end_probe(const struct step *step, struct posting *posting)
{
    if (call_has(step->call, MPI_FIELD_MESSAGE) && learn(step, posting, false))
        requests_keep_in(step->channels, step->rank, &step->rank->probed,
                         step->call->values[MPI_FIELD_MESSAGE].u, posting);
    else
        settle(step, posting, POSTING_NONE);
}

/* Also ends an instant that starts a persistent request. */
static void end_call(const struct step *step)
{
    const struct traced_call *call = step->call;
    unsigned operation = call->definition->operation;
    bool is_sendrecv = operation == MPI_OP_SENDRECV;

    for (int side = SEND; side <= RECEIVE; side++) {
        struct posting *posting = (struct posting *)call->own[side];

        if (!posting)
            continue;
        if (!call_has(call, MPI_FIELD_MESSAGE) || operation == MPI_OP_MATCHED_PROBE)
            posting->horizon = MAX(posting->horizon, step->rank->postings);
        if (has_failed(step))
            settle(step, posting,
                   call->values[MPI_FIELD_ERROR].i == MPI_LEFT_EARLY ||
                           call_has(call, MPI_FIELD_MESSAGE)
                       ? POSTING_DOUBTFUL
                       : POSTING_FAILED);
        else if (operation == MPI_OP_MATCHED_PROBE)
            end_probe(step, posting);
        else if (call_has(call, MPI_FIELD_REQUEST))
            keep_request(step, side, posting);
        else
            complete(step, posting, is_sendrecv);
    }
}

static void end_request(const struct step *step, unsigned operation)
{
    for (int side = SEND; side <= RECEIVE; side++) {
        struct posting *posting =
            requests_find(step->rank, request_key(step, side), operation == MPI_OP_CANCEL);

        if (!posting)
            continue;
        if (operation == MPI_OP_CANCEL) {
            posting->may_be_cancelled = true;
        } else if (operation == MPI_OP_REQUEST_FREE) {
            settle(step, posting, posting->may_be_cancelled ? POSTING_DOUBTFUL : POSTING_DONE);
        } else if (operation == MPI_OP_CANCELLED) {
            if (step->call->definition->operation != MPI_OP_SKIPPED)
                posting->side.completed = point_of(step);
            settle(step, posting, POSTING_CANCELLED);
        } else if (has_failed(step)) {
            settle(step, posting, POSTING_DOUBTFUL);
        } else {
            complete(step, posting, false);
        }
    }
}

/* The instants come before the real call, so other threads' postings may overtake them until now.
 */
static void end_starts(const struct step *step, struct mpi_thread *own)
{
    if (own->started.count &&
        step->rank->postings - own->started.items[0]->number > own->started.count)
        VEC_FOR_EACH (posting, &own->started)
            posting->horizon = step->rank->postings;
    own->started.count = 0;
    step->rank->is_cut |= call_has(step->call, MPI_FIELD_ERROR); /* some may have started */
}

static void post_skipped(const struct step *step, int side, unsigned peer, unsigned tag)
{
    struct posting *posting = post(step, side, peer, tag);
    int64_t count = call_number(step->call, MPI_FIELD_COUNT, 0);

    if (!posting)
        return;
    if (call_has(step->call, MPI_FIELD_REQUEST)) {
        keep_request(step, side, posting);
    } else {
        posting->places = (uint64_t)MAX(count, 1);
        settle(step, posting, count > 0 ? POSTING_DONE : POSTING_DOUBTFUL);
    }
}

static void take_skipped(const struct step *step)
{
    int64_t operation = call_number(step->call, MPI_FIELD_OPERATION, -1);
    uint64_t request = (uint64_t)call_number(step->call, MPI_FIELD_REQUEST, -1);
    struct posting *probed;

    step->rank->was_paused = true;
    step->rank->is_cut |= operation < 0;
    if (operation == MPI_OP_SEND || operation == MPI_OP_SENDRECV)
        post_skipped(step, SEND, MPI_FIELD_PEER, MPI_FIELD_TAG);
    if (operation == MPI_OP_SENDRECV)
        post_skipped(step, RECEIVE, MPI_FIELD_SOURCE, MPI_FIELD_RECV_TAG);
    if (operation == MPI_OP_RECEIVE)
        post_skipped(step, RECEIVE, MPI_FIELD_PEER, MPI_FIELD_TAG);
    if (operation >= MPI_OP_CANCEL && operation <= MPI_OP_CANCELLED)
        end_request(step, (unsigned)operation);
    if (operation == MPI_OP_COMPLETE && (probed = table_remove(&step->rank->probed, request)))
        complete(step, probed, false);
}

void postings_take(struct messages *messages, const litl_event_t *event, struct traced_call *call)
{
    const struct step *step = &(struct step){&messages->channels, messages->latest->rank, event,
                                             call, messages_outer(messages, call)};
    unsigned operation = call->definition->operation;
    litl_kind_t kind = event->kind;

    if (unlikely(step->rank->was_paused)) {
        step->rank->is_paused &= kind != LITL_KIND_BEGIN || operation == MPI_OP_PCONTROL;
        /* A pause has come and gone as the call began, and so it was not counted. */
        step->rank->is_cut |= kind == LITL_KIND_END && !call->has_begin;
    }
    if (operation >= MPI_OP_SEND && operation <= MPI_OP_PARTITIONED_RECEIVE) {
        if (kind != LITL_KIND_END)
            begin_call(step);
        for (int side = SEND; kind == LITL_KIND_EVENT && side <= RECEIVE; side++)
            if (call->own[side] && step->outer->definition->operation == MPI_OP_START)
                messages->channels.has_failed |=
                    !vec_push(&messages->latest->started, (struct posting *)call->own[side]);
        if (kind != LITL_KIND_BEGIN)
            end_call(step);
    } else if (operation >= MPI_OP_CANCEL && operation <= MPI_OP_CANCELLED) {
        /* Not at the end, since another thread may have the number by then. */
        if (kind != LITL_KIND_END)
            end_request(step, operation);
    } else if (operation == MPI_OP_PERSISTENT_INIT && kind == LITL_KIND_END) {
        number_partitioned(step);
    } else if (operation == MPI_OP_START) {
        end_starts(step, messages->latest);
    } else if (operation == MPI_OP_PCONTROL) {
        if (!call_number(call, MPI_FIELD_LEVEL, 1))
            step->rank->is_paused = step->rank->was_paused = true;
    } else if (operation == MPI_OP_SKIPPED) {
        take_skipped(step);
    } else if (operation == MPI_OP_COUNT) {
        counts_take(step->channels, step->rank, call);
    } else if (operation == MPI_OP_COMM_MEMBERS) {
        messages->channels.has_failed |= !ranks_add_members(&messages->ranks, step->rank, call);
    }
}
