/* Takes the usual MPI calls whole, straight from a decoded window, and passes over the events that
 * waits do not need. It stops at anything else, and leaves that to messages_take. */
#include "config.h"

#include "analysis/messages/plain_pairs.h"
#include "analysis/messages/requests.h"
#include "analysis/waits/call_plans.h"
#include "analysis/waits/collectives.h"
#include "analysis/waits/moved_sends.h"

/* What stays the same while a window is taken. */
struct window {
    struct search *search;
    struct waiter *waiter;
    struct mpi_rank *rank;
    struct stream_reader *reader;
    const uint64_t *tags;
    const int64_t *times;
    struct call_plan *plans;
    size_t plan_count, limit;
    uint64_t stamp;
};

ALWAYS_INLINE const struct call_plan *plan_at(const struct window *window, size_t at)
{
    uint64_t tag = window->tags[at];

    return likely(tag < window->plan_count && window->plans[tag].stamp == window->stamp)
               ? &window->plans[tag]
               : call_plans_renew(window->search, window->waiter, window->reader, tag);
}

static __attribute__((noinline)) bool find_end(const struct window *window,
                                               const struct call_plan *begin, size_t at)
{
    const struct call_plan *end = plan_at(window, at);
    struct call_plan *own = &window->plans[begin - window->plans];

    if (end->kind != PLAN_END || end->name != begin->name)
        return false;
    own->end_tag = window->tags[at];
    own->end = end;
    return true;
}

/* Whether that event ends the call. If so, its plan is `begin->end`. */
ALWAYS_INLINE bool ends_at(const struct window *window, const struct call_plan *begin, size_t at)
{
    return likely(window->tags[at] == begin->end_tag) || find_end(window, begin, at);
}

/* These three are for the next event of the plan's shape. */
ALWAYS_INLINE void pass(const struct call_plan *plan)
{
    plan->shape->rows += plan->shape->stride;
}

ALWAYS_INLINE int64_t field_of(const struct call_plan *plan, enum mpi_field field)
{
    return (int64_t)plan->shape->rows[plan->places[field]];
}

ALWAYS_INLINE int64_t field_or(const struct call_plan *plan, enum mpi_field field,
                               int64_t otherwise)
{
    return plan->known >> field & 1 ? field_of(plan, field) : otherwise;
}

ALWAYS_INLINE struct sync_call *open_call(const struct window *window,
                                          const struct call_plan *begin, int64_t start)
{
    window->waiter->is.communicates = true;
    return sync_call_open(window->search, window->waiter, begin->definition,
                          begin->stack ? (uint32_t)begin->shape->rows[begin->stack - 1] : 0, start);
}

/* Null for MPI_PROC_NULL, and when out of memory. No call is open. */
ALWAYS_INLINE struct posting *post(const struct window *window, const struct call_plan *begin,
                                   int64_t start, bool is_receive, int64_t peer, int64_t tag)
{
    struct channels *channels = &window->search->rounds.messages.channels;
    struct waiter *waiter = window->waiter;
    int64_t comm = field_of(begin, MPI_FIELD_COMM);
    int64_t bytes = is_receive ? 0 : field_or(begin, MPI_FIELD_BYTES, 0);
    struct posting *posting;

    if (unlikely(peer == MPI_PEER_NONE) ||
        unlikely(!(posting = channels_new_posting(channels, window->rank))))
        return NULL;
    waiter->is.communicates = true;
    posting->side.bytes = bytes;
    posting->side.marks.flags = begin->flags;
    posting->side.marks.posted =
        (struct call_mark){waiter->index, waiter->call_count, start, waiter->is.useful};
    posting->side.comm = comm;
    posting->side.peer = peer;
    posting->side.tag = tag;
    posting->is_receive = is_receive;
    plain_place(channels, posting, is_receive);
    return posting;
}

static void take_pair(struct search *search, struct posting *send, struct posting *receive)
{
    struct channels *channels = &search->rounds.messages.channels;
    bool is_large = is_large_send(&send->side);

    receive_waits(search, &send->side.marks, is_large, &receive->side);
    send_waits(search, send->side.own,
               send_needs_of(&send->side.marks, is_large, &receive->side.marks));
    posting_free(channels, send);
    posting_free(channels, receive);
    sync_call_settle(search, send->side.own);
    sync_call_settle(search, receive->side.own);
}

static void move_send(struct search *search, struct posting *send)
{
    struct channel *channel = send->channel;

    moved_send_put(search, channel, send);
    if (unlikely(!channel->recent_count))
        channel_forget_if_unused(&search->rounds.messages.channels, channel);
}

/* `call` is the thread's open one. */
ALWAYS_INLINE void complete(struct search *search, struct sync_call *call, struct posting *posting,
                            bool is_receive, int64_t time)
{
    struct channels *channels = &search->rounds.messages.channels;
    struct posting *partner;

    posting->side.completed.thread = call->waiter->thread;
    side_complete(&posting->side, is_receive, call, time);
    if (is_receive && (partner = plain_complete_receive(channels, posting)))
        take_pair(search, partner, posting);
    if (is_receive || !(partner = plain_complete_send(channels, posting)))
        return;
    if (partner == posting)
        move_send(search, posting);
    else
        take_pair(search, posting, partner);
}

/* Ends a blocking call that begins at `at`. Either posting may be null. */
static void complete_own(const struct window *window, const struct call_plan *begin, size_t at,
                         struct posting *send, struct posting *receive)
{
    struct sync_call *call = send || receive ? open_call(window, begin, window->times[at]) : NULL;
    int64_t end = window->times[at + 1];

    if (call && send)
        complete(window->search, call, send, false, end);
    if (call && receive)
        complete(window->search, call, receive, true, end);
    sync_call_close(window->search, window->waiter, end);
}

/* These three take a call of two events, and give false if it is not usual after all. */
ALWAYS_INLINE bool take_transfer(const struct window *window, const struct call_plan *begin,
                                 size_t at, bool is_receive)
{
    const struct call_plan *end = begin->end;
    bool has_request = (begin->known | end->known) & FIELD(REQUEST);
    int64_t request =
        has_request ? field_of(end->known & FIELD(REQUEST) ? end : begin, MPI_FIELD_REQUEST) : 0;
    int64_t peer =
        is_receive ? field_or(begin, MPI_FIELD_PEER, MESSAGE_ANY) : field_of(begin, MPI_FIELD_PEER);
    int64_t tag =
        is_receive ? field_or(begin, MPI_FIELD_TAG, MESSAGE_ANY) : field_of(begin, MPI_FIELD_TAG);

    if (is_receive && !has_request && unlikely(peer == MESSAGE_ANY || tag == MESSAGE_ANY)) {
        if (peer == MPI_PEER_NONE || end->known & FIELD(COMM))
            return false;
        peer = field_or(end, MPI_FIELD_PEER, peer);
        tag = field_or(end, MPI_FIELD_TAG, tag);
    }
    struct posting *posting = post(window, begin, window->times[at], is_receive, peer, tag);
    if (!has_request)
        complete_own(window, begin, at, is_receive ? NULL : posting, is_receive ? posting : NULL);
    else if (likely(posting))
        requests_keep(&window->search->rounds.messages.channels, window->rank,
                      requests_key(request, is_receive), posting);
    return true;
}

static __attribute__((noinline)) bool take_sendrecv(const struct window *window,
                                                    const struct call_plan *begin, size_t at)
{
    if ((begin->known | begin->end->known) & FIELD(REQUEST))
        return false;
    struct posting *send = post(window, begin, window->times[at], false,
                                field_of(begin, MPI_FIELD_PEER), field_of(begin, MPI_FIELD_TAG));
    struct posting *receive =
        post(window, begin, window->times[at], true, field_of(begin, MPI_FIELD_SOURCE),
             field_of(begin, MPI_FIELD_RECV_TAG));
    complete_own(window, begin, at, send, receive);
    return true;
}

static __attribute__((noinline)) bool take_collective(const struct window *window,
                                                      const struct call_plan *begin, size_t at)
{
    struct search *search = window->search;
    int64_t comm = field_of(begin, MPI_FIELD_COMM), start = window->times[at],
            end = window->times[at + 1];

    if (begin->end->known & FIELD(REQUEST) || comm < 0 ||
        search->rounds.is_out[window->rank->index])
        return false;
    struct part *part = collectives_begin(
        search, (struct group_name){comm, group_key(window->rank, MPI_FIELD_COMM, false, comm)},
        begin->definition->operation, field_or(begin, MPI_FIELD_ROOT, MPI_PEER_NONE),
        field_or(begin, MPI_FIELD_RECEIVED, 0), start);
    collectives_complete(search, part, open_call(window, begin, start), end);
    sync_call_close(search, window->waiter, end);
    return true;
}

static inline bool may_be_wild(const struct posting *receive)
{
    return unlikely(!receive->is_plain) &&
           (!receive->channel || receive->side.peer == MESSAGE_ANY ||
            receive->side.tag == MESSAGE_ANY || receive->side.comm == MESSAGE_ANY);
}

/* Takes the completions that follow the begin of a wait or test, and gives the place after them. */
static __attribute__((noinline)) size_t
take_completions(const struct window *window, const struct call_plan *begin, size_t first)
{
    struct search *search = window->search;
    struct sync_call *call = NULL;
    size_t at = first + 1;

    for (const struct call_plan *plan;
         at < window->limit && (plan = plan_at(window, at))->kind == PLAN_COMPLETE; at++) {
        int64_t request = field_of(plan, MPI_FIELD_REQUEST);
        struct request_postings own = requests_find_both(window->rank, request);

        if (own.receive && may_be_wild(own.receive))
            break;
        pass(plan);
        if (!own.send && !own.receive)
            continue;
        if (!call && unlikely(!(call = open_call(window, begin, window->times[first]))))
            return at + 1;
        requests_remove_both(window->rank, request);
        if (own.send)
            complete(search, call, own.send, false, window->times[at]);
        if (own.receive)
            complete(search, call, own.receive, true, window->times[at]);
    }
    return at;
}

/* Takes the call that begins at `*at`, and moves that to its end. Or it gives false, and leaves
 * `*at` where the general way has to go on. */
ALWAYS_INLINE bool take_call(const struct window *window, const struct call_plan *begin, size_t *at)
{
    struct search *search = window->search;
    size_t first = *at, end = first + 1;

    if (begin->kind == PLAN_WAIT && likely(!search->collectives->requests.count) &&
        (end = take_completions(window, begin, first)) > first + 1) {
        *at = end;
        if (likely(end < window->limit && ends_at(window, begin, end))) {
            sync_call_close(search, window->waiter, window->times[end]);
            return true;
        }
        /* The general way finds the call open. */
        search->rounds.take_event(search, layout_fill(&window->reader->layouts[window->tags[first]],
                                                      begin->shape, window->times[first]));
        return false;
    }
    if (unlikely(!ends_at(window, begin, end) ||
                 !(begin->kind == PLAN_SEND      ? take_transfer(window, begin, first, false)
                   : begin->kind == PLAN_RECEIVE ? take_transfer(window, begin, first, true)
                   : begin->kind == PLAN_COLLECTIVE
                       ? take_collective(window, begin, first)
                       : begin->kind != PLAN_SENDRECV || take_sendrecv(window, begin, first))))
        return false;
    *at = end;
    return true;
}

void plain_calls_take(void *context, struct stream_reader *reader, size_t count)
{
    struct search *search = context;
    struct waiter *waiter = search_waiter(search, reader->thread);
    struct mpi_rank *rank = waiter->rank;
    size_t at = reader->at, limit = at + count;
    bool may_call = rank && !rank->is_cut && !rank->was_paused && rank->gap == INT64_MAX &&
                    !waiter->is.has_finalized && !waiter->open && !waiter->probe &&
                    !waiter->is.mpi_depth;
    size_t begins_limit = may_call ? limit - 1 : 0;
    bool is_all_useful = waiter->is.is_rank && !search->is_clipped;

    if (!waiter->is.has_spans)
        return;
    call_plans_begin(search, waiter);
    const struct window *window = &(struct window){search,
                                                   waiter,
                                                   rank,
                                                   reader,
                                                   reader->tags,
                                                   reader->times,
                                                   waiter->plans.items,
                                                   waiter->plans.count,
                                                   limit,
                                                   search->plan_stamp};
    for (; at < limit; at++) {
        const struct call_plan *plan = plan_at(window, at);

        if (plan->kind == PLAN_SKIP) {
            pass(plan);
            continue;
        }
        if (unlikely(plan->kind < PLAN_SEND || at >= begins_limit))
            break;
        if (likely(is_all_useful)) {
            waiter->is.useful += ns_between(waiter->is.left_mpi, window->times[at]);
            waiter->is.left_mpi = window->times[at];
        } else {
            leave_user_code(search, waiter, window->times[at]);
        }
        if (unlikely(!take_call(window, plan, &at)))
            break;
        pass(plan);
        pass(plan->end);
        waiter->is.left_mpi = waiter->is.end = window->times[at];
    }
    reader->at = (uint32_t)at;
}
