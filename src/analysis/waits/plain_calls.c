/* Takes the usual MPI calls whole, straight from a decoded window, and passes over the events that
 * waits do not need. It stops at anything else, and leaves that to messages_take. */
#include "config.h"

#include "analysis/messages/plain_pairs.h"
#include "analysis/messages/requests.h"
#include "analysis/waits/call_plans.h"
#include "analysis/waits/collectives.h"
#include "analysis/waits/message_waits.h"

/* Copies, which the compiler need not load again after each store. */
struct window {
    const uint64_t *tags;
    const int64_t *times;
    const struct call_plan *plans;
    size_t plan_count;
    uint64_t stamp;
    struct stream_reader *reader;
};

/* An event of the window. Its row is the next of its plan's shape. */
struct item {
    const struct call_plan *plan;
    int64_t time;
};

ALWAYS_INLINE struct item look_at(struct search *search, struct waiter *waiter,
                                  const struct window *window, size_t at)
{
    uint64_t tag = window->tags[at];

    return (struct item){
        likely(tag < window->plan_count && window->plans[tag].stamp == window->stamp)
            ? &window->plans[tag]
            : call_plans_renew(search, waiter, window->reader, tag),
        window->times[at]};
}

ALWAYS_INLINE void pass(struct item item)
{
    item.plan->shape->rows += item.plan->shape->stride;
}

ALWAYS_INLINE int64_t field_of(struct item item, enum mpi_field field)
{
    return (int64_t)item.plan->shape->rows[item.plan->places[field]];
}

ALWAYS_INLINE int64_t field_or(struct item item, enum mpi_field field, int64_t otherwise)
{
    return item.plan->known >> field & 1 ? field_of(item, field) : otherwise;
}

ALWAYS_INLINE struct sync_call *open_call(struct search *search, struct waiter *waiter,
                                          struct item begin)
{
    waiter->is.communicates = true;
    return sync_call_open(
        search, waiter, begin.plan->definition,
        begin.plan->stack ? (uint32_t)begin.plan->shape->rows[begin.plan->stack - 1] : 0,
        begin.time);
}

/* Null for MPI_PROC_NULL, and when out of memory. No call is open. */
ALWAYS_INLINE struct posting *post(struct search *search, struct waiter *waiter, struct item begin,
                                   bool is_receive, int64_t peer, int64_t tag)
{
    struct channels *channels = &search->rounds.messages.channels;
    struct posting *posting;

    if (unlikely(peer == MPI_PEER_NONE) ||
        unlikely(!(posting = channels_new_posting(channels, waiter->rank))))
        return NULL;
    waiter->is.communicates = true;
    posting->side.comm = field_of(begin, MPI_FIELD_COMM);
    posting->side.bytes = is_receive ? 0 : field_or(begin, MPI_FIELD_BYTES, 0);
    posting->side.marks.flags = begin.plan->flags;
    posting->side.marks.posted =
        (struct call_mark){waiter->index, waiter->call_count, begin.time, waiter->is.useful};
    posting->side.peer = peer;
    posting->side.tag = tag;
    posting->is_receive = is_receive;
    plain_place(channels, posting, is_receive);
    return posting;
}

static void take_pair(struct search *search, struct posting *send, struct posting *receive)
{
    struct channels *channels = &search->rounds.messages.channels;

    receive_waits(search, &send->side, &receive->side);
    send_waits(search, &send->side, &receive->side);
    posting_free(channels, send);
    posting_free(channels, receive);
    sync_call_settle(search, send->side.own);
    sync_call_settle(search, receive->side.own);
}

ALWAYS_INLINE void complete(struct search *search, struct waiter *waiter, struct posting *posting,
                            bool is_receive, struct item begin, int64_t time)
{
    struct channels *channels = &search->rounds.messages.channels;
    struct posting *partner;

    if (!posting || (!waiter->open && unlikely(!open_call(search, waiter, begin))))
        return;
    posting->side.completed.thread = waiter->thread;
    side_complete(&posting->side, is_receive, waiter->open, time);
    if (is_receive && (partner = plain_complete_receive(channels, posting)))
        take_pair(search, partner, posting);
    if (!is_receive && (partner = plain_complete_send(channels, posting)))
        take_pair(search, posting, partner);
}

/* This and the next three give false if it is not usual after all. */
ALWAYS_INLINE bool take_transfer(struct search *search, struct waiter *waiter, struct item begin,
                                 struct item end, bool is_receive)
{
    bool has_request = (begin.plan->known | end.plan->known) & FIELD(REQUEST);
    int64_t peer =
        is_receive ? field_or(begin, MPI_FIELD_PEER, MESSAGE_ANY) : field_of(begin, MPI_FIELD_PEER);
    int64_t tag =
        is_receive ? field_or(begin, MPI_FIELD_TAG, MESSAGE_ANY) : field_of(begin, MPI_FIELD_TAG);

    if (is_receive && !has_request && unlikely(peer == MESSAGE_ANY || tag == MESSAGE_ANY)) {
        if (peer == MPI_PEER_NONE || end.plan->known & FIELD(COMM))
            return false;
        peer = field_or(end, MPI_FIELD_PEER, peer);
        tag = field_or(end, MPI_FIELD_TAG, tag);
    }
    struct posting *posting = post(search, waiter, begin, is_receive, peer, tag);
    if (!has_request)
        complete(search, waiter, posting, is_receive, begin, end.time);
    else if (likely(posting))
        requests_keep(&search->rounds.messages.channels, waiter->rank,
                      requests_key(field_of(end.plan->known & FIELD(REQUEST) ? end : begin,
                                            MPI_FIELD_REQUEST),
                                   is_receive),
                      posting);
    return true;
}

static __attribute__((noinline)) bool take_sendrecv(struct search *search, struct waiter *waiter,
                                                    struct item begin, struct item end)
{
    if ((begin.plan->known | end.plan->known) & FIELD(REQUEST))
        return false;
    struct posting *send = post(search, waiter, begin, false, field_of(begin, MPI_FIELD_PEER),
                                field_of(begin, MPI_FIELD_TAG));
    struct posting *receive = post(search, waiter, begin, true, field_of(begin, MPI_FIELD_SOURCE),
                                   field_of(begin, MPI_FIELD_RECV_TAG));
    complete(search, waiter, send, false, begin, end.time);
    complete(search, waiter, receive, true, begin, end.time);
    return true;
}

ALWAYS_INLINE bool take_collective(struct search *search, struct waiter *waiter, struct item begin,
                                   struct item end)
{
    int64_t comm = field_of(begin, MPI_FIELD_COMM);

    if (end.plan->known & FIELD(REQUEST) || comm < 0 || search->rounds.is_out[waiter->rank->index])
        return false;
    struct part *part = collectives_begin(
        search, (struct group_name){comm, group_key(waiter->rank, MPI_FIELD_COMM, false, comm)},
        begin.plan->definition->operation, field_or(begin, MPI_FIELD_ROOT, MPI_PEER_NONE),
        field_or(begin, MPI_FIELD_RECEIVED, 0), mark_of(waiter, begin.time));
    collectives_complete(search, part, open_call(search, waiter, begin), end.time);
    return true;
}

ALWAYS_INLINE bool take_completion(struct search *search, struct waiter *waiter, struct item begin,
                                   struct item item)
{
    int64_t request = field_of(item, MPI_FIELD_REQUEST);
    struct posting *receive = requests_find(waiter->rank, requests_key(request, true), true);

    if (receive && unlikely(!receive->is_plain) &&
        (!receive->channel || receive->side.peer == MESSAGE_ANY ||
         receive->side.tag == MESSAGE_ANY || receive->side.comm == MESSAGE_ANY))
        return false;
    complete(search, waiter, requests_find(waiter->rank, requests_key(request, false), false),
             false, begin, item.time);
    if (receive)
        complete(search, waiter, requests_find(waiter->rank, requests_key(request, true), false),
                 true, begin, item.time);
    return true;
}

/* Takes a call from its begin on, and gives the place after what it has taken. */
ALWAYS_INLINE size_t take_call(struct search *search, struct waiter *waiter,
                               const struct window *window, struct item begin, size_t first,
                               size_t limit)
{
    size_t at = first + 1;
    enum plan_kind kind = begin.plan->kind;
    struct item end = look_at(search, waiter, window, at);

    leave_user_code(search, waiter, begin.time);
    if (kind == PLAN_WAIT && likely(!search->collectives->requests.count))
        while (end.plan->kind == PLAN_COMPLETE && take_completion(search, waiter, begin, end)) {
            pass(end);
            if (unlikely(++at == limit))
                break;
            end = look_at(search, waiter, window, at);
        }
    if (unlikely(end.plan->kind != PLAN_END || end.plan->name != begin.plan->name ||
                 !(kind == PLAN_SEND      ? take_transfer(search, waiter, begin, end, false)
                   : kind == PLAN_RECEIVE ? take_transfer(search, waiter, begin, end, true)
                   : kind == PLAN_COLLECTIVE
                       ? take_collective(search, waiter, begin, end)
                       : kind != PLAN_SENDRECV || take_sendrecv(search, waiter, begin, end)))) {
        if (at == first + 1)
            return first;
        /* Some completions of a wait have been taken. The general way finds its call open. */
        search->rounds.take_event(search, layout_fill(&window->reader->layouts[window->tags[first]],
                                                      begin.plan->shape, begin.time));
        return at;
    }
    pass(begin);
    pass(end);
    sync_call_close(search, waiter, end.time);
    waiter->is.left_mpi = waiter->is.end = end.time;
    return at + 1;
}

void plain_calls_take(void *context, struct stream_reader *reader, size_t count)
{
    struct search *search = context;
    struct waiter *waiter = search_waiter(search, reader->thread);
    const struct mpi_rank *rank = waiter->rank;
    size_t at = reader->at, limit = at + count;
    bool may_call = rank && !rank->is_cut && !rank->was_paused && rank->gap == INT64_MAX &&
                    !waiter->is.has_finalized && !waiter->open && !waiter->probe;

    if (!waiter->is.has_spans)
        return;
    call_plans_begin(search, waiter);
    const struct window *window =
        &(struct window){reader->tags,        reader->times,      waiter->plans.items,
                         waiter->plans.count, search->plan_stamp, reader};
    for (size_t next; at < limit; at = next) {
        const struct item item = look_at(search, waiter, window, at);

        if (item.plan->kind == PLAN_SKIP) {
            pass(item);
            next = at + 1;
        } else if (unlikely(item.plan->kind < PLAN_SEND || !may_call || waiter->is.mpi_depth ||
                            at + 1 == limit) ||
                   (next = take_call(search, waiter, window, item, at, limit)) == at) {
            break;
        }
    }
    reader->at = (uint32_t)at;
}
