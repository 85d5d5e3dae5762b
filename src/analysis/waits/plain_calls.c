/* Takes the usual MPI calls whole, straight from a decoded window, and passes over the events that
 * waits do not need. It stops at anything else, and leaves that to messages_take. */
#include "config.h"

#include "analysis/messages/requests.h"
#include "analysis/waits/collectives.h"
#include "analysis/waits/mpi_waits.h"
#include "base/cpu.h"

#define FIELD(name) (1u << MPI_FIELD_##name)
#define ENVELOPE (FIELD(COMM) | FIELD(PEER) | FIELD(TAG))

/* With any of these, a call is not a usual one. */
#define UNUSUAL                                                                       \
    (FIELD(ERROR) | FIELD(LATE) | FIELD(MESSAGE) | FIELD(INSIDE) | FIELD(TRUNCATED) | \
     FIELD(MEMBERS) | FIELD(PATH))

enum plan_kind {
    PLAN_GENERAL,
    PLAN_SKIP,
    PLAN_END,
    PLAN_COMPLETE,
    PLAN_SEND, /* this and the rest are begins */
    PLAN_RECEIVE,
    PLAN_SENDRECV,
    PLAN_COLLECTIVE,
    PLAN_WAIT,
    PLAN_OTHER
};

/* How to take the events of a layout, which the first three members tell from others. */
struct plan {
    const litl_field_t *fields;
    const char *name;
    enum layout_style style;

    uint8_t kind, flags, stack; /* the last is its place in a row, plus 1; or 0 */
    uint32_t known;
    const struct definition *definition;
    uint8_t places[MPI_FIELD_LIMIT];
};

struct plain_calls {
    struct plan plans[256];
    const struct plan *in_use; /* by the begin of the call that is being taken */
};

/* An event of the window. */
struct item {
    const struct plan *plan;
    struct shape *shape;
    const uint64_t *row;
    int64_t time;
};

bool plain_calls_open(struct search *search)
{
    if (cpu_wants_portable())
        return true;
    search->rounds.take_window = plain_calls_take;
    return (search->plain = calloc(1, sizeof *search->plain));
}

static enum plan_kind kind_of_begin(unsigned operation, uint32_t known)
{
    if (operation == MPI_OP_SEND)
        return (known & ENVELOPE) == ENVELOPE ? PLAN_SEND : PLAN_GENERAL;
    if (operation == MPI_OP_RECEIVE)
        return known & FIELD(COMM) ? PLAN_RECEIVE : PLAN_GENERAL;
    if (operation == MPI_OP_SENDRECV)
        return !(~known & (ENVELOPE | FIELD(SOURCE) | FIELD(RECV_TAG))) ? PLAN_SENDRECV
                                                                        : PLAN_GENERAL;
    if (mpi_is_collective(operation))
        return known & FIELD(COMM) && !(known & FIELD(REQUEST)) ? PLAN_COLLECTIVE : PLAN_GENERAL;
    return operation == MPI_OP_WAIT || operation == MPI_OP_TEST ? PLAN_WAIT
           : operation == MPI_OP_OTHER                          ? PLAN_OTHER
                                                                : PLAN_GENERAL;
}

static __attribute__((noinline)) void make_plan(struct search *search, struct plan *plan,
                                                const struct event_layout *layout)
{
    const litl_event_t *event = &layout->event;
    const struct definition *definition = event_definition(event);
    bool has_numbers = layout->style == LAYOUT_VALUES || layout->style == LAYOUT_CALL;
    const struct field_map *map;

    *plan = (struct plan){event->fields, event->name, layout->style, .definition = definition};
    if (definition ? definition->tracer < TRACER_MPI || definition->tracer > TRACER_PTHREAD
                   : role_of(event->name) != ROLE_PAUSED && role_of(event->name) != ROLE_RESUMED) {
        if (has_numbers || layout->style == LAYOUT_BYTES || layout->style == LAYOUT_ALLOC ||
            layout->style == LAYOUT_FREE)
            plan->kind = PLAN_SKIP;
        return;
    }
    if (!definition || definition->tracer != TRACER_MPI || !has_numbers ||
        !search_check(search,
                      (map = call_decoder_find(&search->rounds.messages.decoder, definition))) ||
        map->known & UNUSUAL)
        return;
    plan->known = map->known;
    for (size_t i = 0; i < map->count; i++)
        plan->places[map->moves[i].to] = map->moves[i].from;
    plan->stack = layout->style == LAYOUT_CALL ? (uint8_t)(event->field_count + 1) : 0;
    plan->flags = is_synchronous_send(definition->name) ? SIDE_SYNCHRONOUS : 0;
    if (event->kind == LITL_KIND_BEGIN)
        plan->kind = (uint8_t)kind_of_begin(definition->operation, map->known);
    else if (event->kind == LITL_KIND_END)
        plan->kind = PLAN_END;
    else if (event->kind == LITL_KIND_EVENT && definition->operation == MPI_OP_COMPLETE &&
             map->known & FIELD(REQUEST))
        plan->kind = PLAN_COMPLETE;
}

ALWAYS_INLINE struct item look_at(struct search *search, const struct stream_reader *reader,
                                  uint32_t at)
{
    static const struct plan general;
    uint64_t tag = reader->tags[at];
    const struct event_layout *layout = &reader->layouts[tag];
    struct plan *plan = &search->plain->plans[tag % COUNT_OF(search->plain->plans)];
    struct item item = {plan, &reader->shapes[tag], reader->shapes[tag].rows, reader->times[at]};

    if (likely(plan->fields == layout->event.fields && plan->name == layout->event.name &&
               plan->style == layout->style))
        return item;
    if (at != reader->at && plan == search->plain->in_use)
        item.plan = &general;
    else
        make_plan(search, plan, layout);
    return item;
}

ALWAYS_INLINE void pass(const struct item *item)
{
    item->shape->rows += item->shape->stride;
}

ALWAYS_INLINE int64_t field_of(const struct item *item, enum mpi_field field)
{
    return (int64_t)item->row[item->plan->places[field]];
}

ALWAYS_INLINE int64_t field_or(const struct item *item, enum mpi_field field, int64_t otherwise)
{
    return item->plan->known >> field & 1 ? field_of(item, field) : otherwise;
}

ALWAYS_INLINE struct sync_call *open_call(struct search *search, struct waiter *waiter,
                                          const struct item *begin)
{
    waiter->is.communicates = true;
    return sync_call_open(search, waiter, begin->plan->definition,
                          begin->plan->stack ? (uint32_t)begin->row[begin->plan->stack - 1] : 0,
                          begin->time);
}

/* Null for MPI_PROC_NULL, and when out of memory. */
ALWAYS_INLINE struct posting *post(struct search *search, struct waiter *waiter,
                                   const struct item *begin, bool is_receive, int64_t peer,
                                   int64_t tag)
{
    struct channels *channels = &search->rounds.messages.channels;
    struct posting *posting;

    if (unlikely(peer == MPI_PEER_NONE) ||
        !(posting = channels_new_posting(channels, waiter->rank)))
        return NULL;
    waiter->is.communicates = true;
    posting->is_receive = is_receive;
    posting->side.comm = field_of(begin, MPI_FIELD_COMM);
    posting->side.peer = peer;
    posting->side.tag = tag;
    posting->side.bytes = is_receive ? 0 : field_or(begin, MPI_FIELD_BYTES, 0);
    posting->side.marks.flags = begin->plan->flags;
    posting->side.marks.posted = mark_of(waiter, begin->time);
    channels_place(channels, posting);
    return posting;
}

ALWAYS_INLINE void complete(struct search *search, struct waiter *waiter, struct posting *posting,
                            const struct item *begin, int64_t time)
{
    if (!posting || (!waiter->open && !open_call(search, waiter, begin)))
        return;
    posting->side.completed.thread = waiter->thread;
    side_complete(&posting->side, posting->is_receive, waiter->open, time);
    channels_settle(&search->rounds.messages.channels, posting, POSTING_DONE);
}

/* False if it is not usual after all. */
ALWAYS_INLINE bool take_transfer(struct search *search, struct waiter *waiter,
                                 const struct item *begin, const struct item *end, bool is_receive)
{
    bool has_request = (begin->plan->known | end->plan->known) & FIELD(REQUEST);
    int64_t peer = field_or(begin, MPI_FIELD_PEER, MESSAGE_ANY);
    int64_t tag = field_or(begin, MPI_FIELD_TAG, MESSAGE_ANY);

    if (is_receive && !has_request && unlikely(peer == MESSAGE_ANY || tag == MESSAGE_ANY)) {
        if (peer == MPI_PEER_NONE || end->plan->known & FIELD(COMM))
            return false;
        peer = field_or(end, MPI_FIELD_PEER, peer);
        tag = field_or(end, MPI_FIELD_TAG, tag);
    }
    struct posting *posting = post(search, waiter, begin, is_receive, peer, tag);
    if (!has_request)
        complete(search, waiter, posting, begin, end->time);
    else if (posting)
        requests_keep(&search->rounds.messages.channels, waiter->rank,
                      requests_key(field_of(end->plan->known & FIELD(REQUEST) ? end : begin,
                                            MPI_FIELD_REQUEST),
                                   is_receive),
                      posting);
    return true;
}

static bool take_sendrecv(struct search *search, struct waiter *waiter, const struct item *begin,
                          const struct item *end)
{
    if ((begin->plan->known | end->plan->known) & FIELD(REQUEST))
        return false;
    struct posting *send = post(search, waiter, begin, false, field_of(begin, MPI_FIELD_PEER),
                                field_of(begin, MPI_FIELD_TAG));
    struct posting *receive = post(search, waiter, begin, true, field_of(begin, MPI_FIELD_SOURCE),
                                   field_of(begin, MPI_FIELD_RECV_TAG));
    complete(search, waiter, send, begin, end->time);
    complete(search, waiter, receive, begin, end->time);
    return true;
}

ALWAYS_INLINE bool take_collective(struct search *search, struct waiter *waiter,
                                   const struct item *begin, const struct item *end)
{
    int64_t comm = field_of(begin, MPI_FIELD_COMM);

    if (end->plan->known & FIELD(REQUEST) || comm < 0 || search->rounds.is_out[waiter->rank->index])
        return false;
    struct part *part = collectives_begin(
        search, (struct group_name){comm, group_key(waiter->rank, MPI_FIELD_COMM, false, comm)},
        begin->plan->definition->operation, field_or(begin, MPI_FIELD_ROOT, MPI_PEER_NONE),
        field_or(begin, MPI_FIELD_RECEIVED, 0), mark_of(waiter, begin->time));
    collectives_complete(search, part, open_call(search, waiter, begin), end->time);
    return true;
}

ALWAYS_INLINE bool take_completion(struct search *search, struct waiter *waiter,
                                   const struct item *begin, const struct item *item)
{
    int64_t request = field_of(item, MPI_FIELD_REQUEST);
    struct posting *receive = requests_find(waiter->rank, requests_key(request, true), true);

    if (unlikely(search->collectives->requests.count) ||
        (receive &&
         unlikely(!receive->channel || receive->side.peer == MESSAGE_ANY ||
                  receive->side.tag == MESSAGE_ANY || receive->side.comm == MESSAGE_ANY)))
        return false;
    for (int is_receive = 0; is_receive < 2; is_receive++)
        complete(search, waiter,
                 requests_find(waiter->rank, requests_key(request, is_receive), false), begin,
                 item->time);
    return true;
}

/* Hands over a wait of which some completions have been taken. The general way finds its call open.
 */
static __attribute__((noinline)) void hand_over(struct search *search, struct event_layout *layout,
                                                const struct item *begin)
{
    struct shape shape = *begin->shape;

    shape.rows = (uint64_t *)begin->row;
    search->rounds.take_event(search, layout_fill(layout, &shape, begin->time));
}

/* Takes a call from its begin on, and gives the place after what it has taken. */
ALWAYS_INLINE uint32_t take_call(struct search *search, struct waiter *waiter,
                                 struct stream_reader *reader, const struct item *begin,
                                 uint32_t limit)
{
    uint32_t first = reader->at, at = first + 1;
    enum plan_kind kind = begin->plan->kind;
    struct item end;

    search->plain->in_use = begin->plan;
    end = look_at(search, reader, at);
    leave_user_code(search, waiter, begin->time);
    while (kind == PLAN_WAIT && end.plan->kind == PLAN_COMPLETE &&
           take_completion(search, waiter, begin, &end)) {
        pass(&end);
        if (++at == limit)
            break;
        end = look_at(search, reader, at);
    }
    if (end.plan->kind != PLAN_END || end.plan->name != begin->plan->name ||
        !(kind == PLAN_SEND      ? take_transfer(search, waiter, begin, &end, false)
          : kind == PLAN_RECEIVE ? take_transfer(search, waiter, begin, &end, true)
          : kind == PLAN_COLLECTIVE
              ? take_collective(search, waiter, begin, &end)
              : kind != PLAN_SENDRECV || take_sendrecv(search, waiter, begin, &end))) {
        if (at == first + 1)
            return first;
        pass(begin);
        hand_over(search, &reader->layouts[reader->tags[first]], begin);
        return at;
    }
    pass(begin);
    pass(&end);
    sync_call_close(search, waiter, end.time);
    waiter->is.left_mpi = waiter->is.end = end.time;
    return at + 1;
}

void plain_calls_take(void *context, struct stream_reader *reader, size_t count)
{
    struct search *search = context;
    struct waiter *waiter = search_waiter(search, reader->thread);
    const struct mpi_rank *rank = waiter->rank;
    uint32_t limit = reader->at + (uint32_t)count;
    bool may_call = rank && !rank->is_cut && !rank->was_paused && rank->gap == INT64_MAX &&
                    !waiter->is.mpi_depth && !waiter->is.has_finalized && !waiter->open &&
                    !waiter->probe;

    while (reader->at < limit && likely(waiter->is.has_spans)) {
        const struct item item = look_at(search, reader, reader->at);

        if (item.plan->kind == PLAN_SKIP) {
            pass(&item);
            reader->at++;
            continue;
        }
        if (item.plan->kind < PLAN_SEND || !may_call || reader->at + 1 == limit)
            return;
        uint32_t at = take_call(search, waiter, reader, &item, limit);
        if (at == reader->at)
            return;
        reader->at = at;
        may_call = !waiter->is.mpi_depth;
    }
}
