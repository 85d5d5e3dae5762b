/* Lists sends and receives, and follows requests, by the rules of analysis/messages/postings.c. */
#include "config.h"

#include "carry/mpi_state.h"

#define REQUESTS_MAX (1 << 22)

static const struct series no_series = {NO_FIELD, .operation = NO_SERIES};

static __attribute__((noinline)) struct request_calls *grow_requests(struct carry_mpi *mpi,
                                                                     uint64_t number)
{
    struct pool *pool = &mpi->store->pool;
    size_t room = MAX(2 * (size_t)MIN(number, REQUESTS_MAX), 16), size = sizeof *mpi->requests;
    struct request_calls *requests = number < REQUESTS_MAX && room * size < mpi->store->limit
                                         ? pool_take_zeroed(pool, room * size)
                                         : NULL;

    if (!mpi_check(mpi, requests))
        return NULL;
    if (mpi->requests)
        memcpy(requests, mpi->requests, mpi->request_room * size);
    pool_give(pool, mpi->requests, mpi->request_room * size);
    mpi->requests = requests;
    mpi->request_room = room;
    return &requests[number];
}

/* Null when out of memory. It lasts until the next call. */
ALWAYS_INLINE struct request_calls *request_of(struct carry_mpi *mpi, int64_t number)
{
    return likely((uint64_t)number < mpi->request_room) ? &mpi->requests[number]
                                                        : grow_requests(mpi, (uint64_t)number);
}

static inline bool is_message(const struct listed_call *call)
{
    return call->series.operation <= MPI_OP_RECEIVE && call->series.operation >= MPI_OP_SEND;
}

/* Ends a chain of open calls. Any but a message has had its place since it began. */
ALWAYS_INLINE void settle_all(struct carry_mpi *mpi, struct listed_call **chain, uint64_t count)
{
    for (struct listed_call *call = *chain; call; call = call->with)
        mpi_settle(mpi, call, likely(is_message(call)) ? count : 1);
    *chain = NULL;
}

/* Keeps the step's events for as long as the call is open. */
ALWAYS_INLINE void hold(const struct call_step *step, struct listed_call *call)
{
    const struct carry_event *event = step->event, *first = step->begin ? step->begin : event;

    call->is_open = true;
    if (unlikely((step->begin && event->word_count) || first->word_count > COUNT_OF(call->words) ||
                 first->type != RECORD_NAMED || event->type != RECORD_NAMED)) {
        mpi_store_step(step, &call->stored);
        return;
    }
    call->is_unstored = true;
    call->code = step->begin ? event->code : 0;
    call->begin_code = first->code;
    call->begin_time = first->time;
    call->begin_number = first->number;
    call->word_count = first->word_count;
    /* Not a loop of that many, which the compiler would make a call of memcpy. */
    for (unsigned i = 0; i < COUNT_OF(call->words); i++)
        call->words[i] = i < first->word_count ? first->words[i] : 0;
}

/* The call may be null. */
ALWAYS_INLINE void start_request(const struct call_step *step, struct listed_call *call)
{
    struct request_calls *request = request_of(step->mpi, FIELD_OR(REQUEST, 0));

    if (unlikely(!request || !call)) {
        settle_all(step->mpi, &call, UNKNOWN_COUNT);
        return;
    }
    if (unlikely(request->started))
        settle_all(step->mpi, &request->started, UNKNOWN_COUNT);
    hold(step, request->started = call);
}

/* A receive that was cut short has an error, but took its message. */
ALWAYS_INLINE bool has_failed(const struct call_step *step)
{
    return unlikely(step->layout->places[MPI_FIELD_ERROR]) && !HAS_FIELD(TRUNCATED);
}

ALWAYS_INLINE struct listed_call *list_message(const struct call_step *step, unsigned operation,
                                               enum mpi_field peer_field, enum mpi_field tag_field,
                                               uint64_t count)
{
    int64_t peer = step_field(step, peer_field, MPI_COUNT_ANY), comm = FIELD_OR(COMM, NO_FIELD);

    return mpi_list(
        step,
        unlikely(peer == MPI_PEER_NONE || comm == NO_FIELD)
            ? no_series
            : series_of(operation, comm, step_field(step, tag_field, MPI_COUNT_ANY), peer),
        count);
}

static uint64_t receiving_key(const struct carry_event *begin)
{
    return begin->number * 0x9e3779b97f4a7c15u + begin->thread->number;
}

void mpi_begin_receiving(const struct call_step *step)
{
    struct carry_mpi *mpi = step->mpi;
    struct request_calls *message =
        HAS_FIELD(MESSAGE) ? request_of(mpi, FIELD_OR(MESSAGE, 0)) : NULL;

    if (message && message->probed &&
        mpi_check(mpi, map_put(&mpi->receiving, &mpi->store->pool, receiving_key(step->event),
                               message->probed)))
        message->probed = NULL;
}

/* The probe has the place, and its receive only says when that ends. */
static __attribute__((noinline)) void take_matched(const struct call_step *step, unsigned operation)
{
    struct carry_mpi *mpi = step->mpi;
    struct listed_call *call;

    if (operation == MPI_OP_MATCHED_PROBE) {
        struct request_calls *message = request_of(mpi, FIELD_OR(MESSAGE, 0));

        if (!message ||
            !(call = list_message(step, MPI_OP_RECEIVE, MPI_FIELD_PEER, MPI_FIELD_TAG, 1)))
            return;
        settle_all(mpi, &message->probed, UNKNOWN_COUNT);
        hold(step, message->probed = call);
        return;
    }
    struct listed_call *probe =
        step->begin ? map_remove(&mpi->receiving, receiving_key(step->begin)) : NULL;
    if (has_failed(step) || !HAS_FIELD(REQUEST) || !(call = mpi_list(step, no_series, 0))) {
        settle_all(mpi, &probe, has_failed(step) ? UNKNOWN_COUNT : 1);
        return;
    }
    call->with = probe;
    start_request(step, call);
}

static __attribute__((noinline)) void take_unusual_message(const struct call_step *step,
                                                           unsigned operation)
{
    bool is_skipped = step->layout->operation == MPI_OP_SKIPPED, is_open = HAS_FIELD(REQUEST);
    uint64_t count = 1;
    struct listed_call *call;

    if (HAS_FIELD(MESSAGE)) {
        take_matched(step, operation);
        return;
    }
    if (has_failed(step)) {
        if (FIELD_OR(ERROR, 0) != MPI_LEFT_EARLY)
            return;
        is_open = false;
        count = UNKNOWN_COUNT;
    } else if (is_skipped) {
        count = FIELD_OR(COUNT, 0) > 0 ? (uint64_t)FIELD_OR(COUNT, 0) : UNKNOWN_COUNT;
    } else if (operation == MPI_OP_MATCHED_PROBE) {
        return;
    }
    if (operation == MPI_OP_PROBE || operation >= MPI_OP_PARTITIONED_SEND)
        call = mpi_list(step, no_series, 0);
    else
        call = list_message(
            step,
            operation == MPI_OP_SENDRECV || operation == MPI_OP_SEND ? MPI_OP_SEND : MPI_OP_RECEIVE,
            MPI_FIELD_PEER, MPI_FIELD_TAG, count);
    if (call && operation == MPI_OP_SENDRECV &&
        (call->with =
             list_message(step, MPI_OP_RECEIVE, MPI_FIELD_SOURCE, MPI_FIELD_RECV_TAG, count)))
        call->with->is_open = is_open;
    if (is_open)
        start_request(step, call);
}

void mpi_take_message(const struct call_step *step, unsigned operation)
{
    if (unlikely(operation > MPI_OP_RECEIVE || operation != step->layout->operation ||
                 step->layout->places[MPI_FIELD_ERROR] || HAS_FIELD(MESSAGE))) {
        take_unusual_message(step, operation);
        return;
    }
    struct listed_call *call = list_message(step, operation, MPI_FIELD_PEER, MPI_FIELD_TAG, 1);
    if (HAS_FIELD(REQUEST))
        start_request(step, call);
}

struct listed_call *mpi_take_call(const struct call_step *step, struct series series, bool stays)
{
    bool has_request = HAS_FIELD(REQUEST) && !HAS_FIELD(ERROR);
    struct listed_call *call =
        series.operation != NO_SERIES || has_request || stays ? mpi_list(step, series, 1) : NULL;

    if (has_request)
        start_request(step, call);
    else if (stays && call)
        hold(step, call);
    return stays && !has_request ? call : NULL;
}

static void free_persistent(struct carry_mpi *mpi, struct request_calls *request)
{
    settle_all(mpi, &request->made, 1);
    mpi_unstore(mpi, &request->starts);
}

/* Partitioned ones are paired by the order in which they were made. Any keeps its communicator. */
void mpi_take_persistent(const struct call_step *step)
{
    struct request_calls *request = HAS_FIELD(REQUEST) && !has_failed(step)
                                        ? request_of(step->mpi, FIELD_OR(REQUEST, 0))
                                        : NULL;
    unsigned partitioned = step->layout->partitioned;
    const struct series series = series_of(partitioned ? partitioned : NO_SERIES, FIELD_OR(COMM, 0),
                                           FIELD_OR(TAG, 0), FIELD_OR(PEER, 0));

    if (request)
        free_persistent(step->mpi, request);
    if (request && (request->made = mpi_list(step, series, 1)))
        hold(step, request->made);
}

/* The count lies behind the making of the request, and before its next start. */
void mpi_count_starts(const struct call_step *step, int64_t number, uint64_t count)
{
    struct request_calls *request = request_of(step->mpi, number);

    if (!request || !request->made || request->made->series.operation == NO_SERIES)
        return;
    request->start_count = request->starts ? count_sum(request->start_count, count) : count;
    mpi_store_count(step->mpi, &request->starts, step->event,
                    &(struct series_count){request->made->series, .count = request->start_count},
                    number);
}

/* Takes what has become known of a receive's wildcards. */
static __attribute__((noinline)) void learn(const struct call_step *step, struct listed_call *call)
{
    for (; call; call = call->with) {
        if (call->series.operation != MPI_OP_RECEIVE ||
            (call->series.peer != MPI_COUNT_ANY && call->series.other != MPI_COUNT_ANY))
            continue;
        call->series.peer = (int32_t)FIELD_OR(PEER, call->series.peer);
        call->series.other = FIELD_OR(TAG, call->series.other);
        if (call->series.peer == MPI_PEER_NONE)
            call->series = no_series;
    }
}

static __attribute__((noinline)) void end_unusually(const struct call_step *step, unsigned how,
                                                    struct request_calls *request)
{
    struct carry_mpi *mpi = step->mpi;
    struct listed_call *call = request->started;

    if (how == MPI_OP_CANCEL) {
        if (call && !call->may_be_cancelled) {
            call->may_be_cancelled = true;
            mpi_store_step(step, &call->stored);
        }
    } else if (how == MPI_OP_REQUEST_FREE) {
        settle_all(mpi, &request->started, call && call->may_be_cancelled ? UNKNOWN_COUNT : 1);
        free_persistent(mpi, request);
    } else if (how == MPI_OP_CANCELLED || has_failed(step)) {
        settle_all(mpi, &request->started, how == MPI_OP_CANCELLED ? 0 : UNKNOWN_COUNT);
    } else {
        learn(step, call);
        settle_all(mpi, &request->started, 1);
        if (step->layout->operation == MPI_OP_SKIPPED)
            settle_all(mpi, &request->probed, 1);
        if (call)
            mpi_count_starts(step, FIELD_OR(REQUEST, 0), 1);
    }
}

void mpi_end_request(const struct call_step *step, unsigned how)
{
    struct carry_mpi *mpi = step->mpi;
    uint64_t number = (uint64_t)FIELD_OR(REQUEST, -1);

    if (unlikely(number >= mpi->request_room))
        return;
    struct request_calls *request = &mpi->requests[number];
    struct listed_call *call = request->started;
    if (unlikely(step->layout->operation != MPI_OP_COMPLETE ||
                 step->layout->places[MPI_FIELD_ERROR] || !call || call->with ||
                 call->series.operation == NO_SERIES || call->series.peer == MPI_COUNT_ANY ||
                 call->series.other == MPI_COUNT_ANY)) {
        end_unusually(step, how, request);
        return;
    }
    request->started = NULL;
    mpi_settle(mpi, call, 1);
}
