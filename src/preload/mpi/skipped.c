/* A send or receive is counted on its channel once its fate is known. Until then it is kept under
 * its request's number, which a blocking call borrows. */
#include "config.h"

#include "preload/mpi/skipped.h"

#include "preload/mpi/attached.h"
#include "preload/mpi/requests.h"

#define MOST_COUNTS 16384
#define MOST_REQUESTS 16384
#define ABSENT INT32_MIN

struct event {
    uint32_t set;
    const uint64_t *words;
};

struct count {
    int64_t comm, other; /* the second is a tag or a window */
    int peer;
    uint8_t operation;
    bool is_doubtful;
    uint64_t calls;
};

/* What has happened to one request number. */
struct history {
    /* To the request that the trace has open under it. */
    bool was_asked_to_cancel;
    uint8_t ending; /* an operation, or 0 */
    int peer, tag, error;

    /* The latest to start, while it has not ended. */
    struct start {
        bool is_open, was_asked_to_cancel;
        uint8_t operation;
        int64_t comm;
        int peer, tag, source, receive_tag;
    } start;
};

/* With the lock. */
static struct kept {
    uint16_t index[2 * MOST_COUNTS]; /* by hash: a place in `counts`, plus 1 */
    struct count counts[MOST_COUNTS];
    struct history requests[MOST_REQUESTS];
} * kept;
static size_t count_total, request_limit, late_ends, late_starts;
static bool has_given_up, has_said_so;

static __thread struct {
    uint32_t depth;        /* of the open calls whose begin was skipped */
    uint32_t number_depth; /* that of the one with `number`, or 0 */
    uint32_t number;
    bool is_borrowed;

    /* A signal has paused recording inside a call. */
    bool has_late_end;
    uint16_t late_call;
    uint32_t late_set;
    uint64_t late_words[6];
} thread;

static int64_t value_of(struct event event, enum mpi_field field, int64_t otherwise)
{
    return event.set >> field & 1
               ? (int64_t)event.words[__builtin_popcount(event.set & ((1u << field) - 1))]
               : otherwise;
}
#define VALUE(field) value_of(event, MPI_FIELD_##field, ABSENT)

static uint16_t *index_of(const struct count *key)
{
    size_t at = handle_hash((uintptr_t)(key->comm + key->other * 8191) * 31 + key->operation) +
                handle_hash((uintptr_t)key->peer);

    for (;; at++) {
        uint16_t *place = &kept->index[at % COUNT_OF(kept->index)];
        const struct count *count = *place ? &kept->counts[*place - 1] : NULL;

        if (!count ||
            (count->comm == key->comm && count->other == key->other && count->peer == key->peer &&
             count->operation == key->operation && count->is_doubtful == key->is_doubtful))
            return place;
    }
}

static void add_count(struct count key)
{
    if (key.comm == ABSENT || key.peer == MPI_PEER_NONE)
        return;
    uint16_t *place = index_of(&key);
    if (!*place && (has_given_up |= count_total == MOST_COUNTS))
        return;
    if (!*place) {
        kept->counts[count_total] = key;
        *place = (uint16_t)++count_total;
    }
    kept->counts[*place - 1].calls++;
}

static struct history *history_of(int64_t number)
{
    if (number < 0 || (has_given_up |= number >= MOST_REQUESTS))
        return NULL;
    request_limit = MAX(request_limit, (size_t)number + 1);
    return &kept->requests[number];
}

static void end_request(int64_t number, uint8_t ending, int peer, int tag, int error)
{
    struct history *history = history_of(number);

    if (history && !history->start.is_open && !history->ending)
        *history =
            (struct history){history->was_asked_to_cancel, ending, peer, tag, .error = error};
    if (!history || !history->start.is_open)
        return;
    struct start *start = &history->start;
    bool is_doubtful =
        error != ABSENT || (ending == MPI_OP_REQUEST_FREE && start->was_asked_to_cancel);
    start->is_open = false;
    if (ending == MPI_OP_CANCELLED)
        return;
    if (start->operation == MPI_OP_SEND || start->operation == MPI_OP_SENDRECV)
        add_count(
            (struct count){start->comm, start->tag, start->peer, MPI_OP_SEND, is_doubtful, 0});
    if (start->operation == MPI_OP_RECEIVE || start->operation == MPI_OP_SENDRECV)
        add_count((struct count){start->comm, tag == ABSENT ? start->receive_tag : tag,
                                 peer == ABSENT ? start->source : peer, MPI_OP_RECEIVE, is_doubtful,
                                 0});
}

static void end_with_status(int64_t number, uint8_t ending, struct event event)
{
    end_request(number, ending, (int)value_of(event, MPI_FIELD_SOURCE, VALUE(PEER)),
                (int)value_of(event, MPI_FIELD_RECV_TAG, VALUE(TAG)),
                VALUE(TRUNCATED) == ABSENT ? (int)VALUE(ERROR) : ABSENT);
}

static void take_start(unsigned operation, bool is_call, struct event event)
{
    int64_t number = VALUE(REQUEST);
    bool is_both = operation == MPI_OP_SENDRECV;

    if (VALUE(MESSAGE) != ABSENT) { /* its probe took the place */
        end_request(VALUE(MESSAGE), MPI_OP_COMPLETE, ABSENT, ABSENT, ABSENT);
        operation = MPI_OP_OTHER;
    } else if (operation == MPI_OP_MATCHED_PROBE && VALUE(COMM) != ABSENT) {
        operation = MPI_OP_RECEIVE;
    } else if (mpi_is_counted_collective(operation)) {
        add_count((struct count){VALUE(COMM), VALUE(WINDOW), ABSENT, .operation = operation});
    }
    bool borrows = number == ABSENT && operation >= MPI_OP_SEND && operation <= MPI_OP_SENDRECV;
    if (borrows) {
        const struct request *request = request_allocate();

        number = request ? (int64_t)request->number : MOST_REQUESTS;
    }
    struct history *history = history_of(number);
    if (!history)
        return;
    history->start = (struct start){true,
                                    false,
                                    (uint8_t)operation,
                                    VALUE(COMM),
                                    (int)VALUE(PEER),
                                    (int)VALUE(TAG),
                                    (int)(is_both ? VALUE(SOURCE) : VALUE(PEER)),
                                    (int)(is_both ? VALUE(RECV_TAG) : VALUE(TAG))};
    if (!is_call || (has_given_up |= thread.number_depth && borrows) || thread.number_depth)
        return;
    thread.number_depth = thread.depth;
    thread.number = (uint32_t)number;
    thread.is_borrowed = borrows;
}

static void take_begin(const struct call_type *type, bool is_call, struct event event)
{
    unsigned operation = type->operation;
    struct history *history;

    /* These are paired by the order in which they were made. */
    if (operation == MPI_OP_PARTITIONED_SEND || operation == MPI_OP_PARTITIONED_RECEIVE)
        has_given_up = true;
    else if (operation >= MPI_OP_REQUEST_FREE && operation <= MPI_OP_CANCELLED)
        end_with_status(VALUE(REQUEST), (uint8_t)operation, event);
    else if (operation == MPI_OP_CANCEL && (history = history_of(VALUE(REQUEST))))
        *(history->start.is_open ? &history->start.was_asked_to_cancel
                                 : &history->was_asked_to_cancel) = true;
    else if (type->form != PERSISTENT && operation != MPI_OP_WAIT)
        take_start(operation, is_call, event);
}

static void take_end(unsigned operation, struct event event)
{
    if (thread.number_depth == thread.depth + 1) {
        thread.number_depth = 0;
        if (thread.is_borrowed || VALUE(ERROR) != ABSENT)
            end_with_status(thread.number, MPI_OP_COMPLETE, event);
        if (thread.is_borrowed)
            request_free_number(thread.number);
    } else if (operation == MPI_OP_MATCHED_PROBE && VALUE(MESSAGE) != ABSENT) {
        add_count(
            (struct count){VALUE(COMM), VALUE(TAG), (int)VALUE(PEER), .operation = MPI_OP_RECEIVE});
    }
    has_given_up |= operation == MPI_OP_START && VALUE(ERROR) != ABSENT;
}

/* Whether another thread's events may name a number that this call's end gives. */
static bool gives_number(unsigned call)
{
    return call_types[call].form == IMMEDIATE || call_types[call].operation == MPI_OP_MATCHED_PROBE;
}

static void keep_late_end(unsigned call, struct event event)
{
    size_t count = (size_t)__builtin_popcount(event.set);

    if (thread.has_late_end || count > COUNT_OF(thread.late_words)) {
        has_given_up = true;
        return;
    }
    thread.has_late_end = true;
    thread.late_call = (uint16_t)call;
    thread.late_set = event.set;
    for (size_t i = 0; i < count; i++)
        thread.late_words[i] = event.words[i];
    late_ends++;
    late_starts += gives_number(call);
}

void skipped_take(unsigned number, litl_kind_t kind, uint32_t set, const uint64_t *words)
{
    const struct call_type type = event_call_type(number);
    const struct event event = {set, words};
    bool is_late = kind == LITL_KIND_END && !thread.depth;

    if (calls_are_attached) /* the counts before the pause are not known either */
        return;
    if (!is_late)
        thread.depth += (kind == LITL_KIND_BEGIN) - (kind == LITL_KIND_END);
    /* MPI_Abort is among these, and may come from a signal handler. */
    if (!is_late && !set && thread.number_depth <= thread.depth)
        return;
    tables_lock();
    if (!kept && !has_given_up)
        has_given_up = !(kept = tables_allocate(sizeof *kept));
    if (is_late)
        keep_late_end(number, event);
    else if (!has_given_up && kind == LITL_KIND_END)
        take_end(type.operation, event);
    else if (!has_given_up)
        take_begin(&type, kind == LITL_KIND_BEGIN, event);
    if (!(attention & ATTEND_SKIPPED))
        attention |= ATTEND_SKIPPED;
    tables_unlock();
}

/* A field that is ABSENT is left out. False if recording has been paused again. */
static bool put_fields(unsigned event, litl_kind_t kind, const int64_t values[MPI_FIELD_LIMIT],
                       uint32_t set)
{
    FIELDS(fields);

    for (enum mpi_field field = 0; field < MPI_FIELD_LIMIT; field++)
        if (set >> field & 1 && values[field] != ABSENT)
            fields_add(&fields, field, values[field]);
    return put_unless_paused(event, kind, fields.set, fields.words, fields.count, NULL);
}

#define BIT(field) (1u << MPI_FIELD_##field)
#define AT(field) [MPI_FIELD_##field]
#define PUT(set, ...)                                                                         \
    put_fields(EVENT_SKIPPED, LITL_KIND_EVENT, (const int64_t[MPI_FIELD_LIMIT]){__VA_ARGS__}, \
               BIT(OPERATION) | (set))

static bool put_count(const struct count *count)
{
    return PUT(
        BIT(COMM) | BIT(PEER) | (count->operation <= MPI_OP_RECEIVE ? BIT(TAG) : BIT(WINDOW)) |
            (count->is_doubtful ? 0 : BIT(COUNT)),
        AT(OPERATION) = count->operation, AT(COMM) = count->comm, AT(PEER) = count->peer,
        AT(TAG) = count->other, AT(WINDOW) = count->other, AT(COUNT) = (int64_t)count->calls);
}

/* Forgets each part once it is recorded. */
static bool put_history(struct history *history, int64_t number)
{
    const struct start start = history->start;

    if (history->was_asked_to_cancel &&
        !PUT(BIT(REQUEST), AT(OPERATION) = MPI_OP_CANCEL, AT(REQUEST) = number))
        return false;
    history->was_asked_to_cancel = false;
    if (history->ending &&
        !PUT(BIT(REQUEST) | BIT(PEER) | BIT(TAG) | BIT(ERROR), AT(OPERATION) = history->ending,
             AT(REQUEST) = number, AT(PEER) = history->peer, AT(TAG) = history->tag,
             AT(ERROR) = history->error))
        return false;
    history->ending = 0;
    if (!start.is_open)
        return true;
    if (!PUT(BIT(REQUEST) | BIT(COMM) | BIT(PEER) | BIT(TAG) |
                 (start.operation == MPI_OP_SENDRECV ? BIT(SOURCE) | BIT(RECV_TAG) : 0),
             AT(OPERATION) = start.operation, AT(REQUEST) = number, AT(COMM) = start.comm,
             AT(PEER) = start.peer, AT(TAG) = start.tag, AT(SOURCE) = start.source,
             AT(RECV_TAG) = start.receive_tag))
        return false;
    *history =
        (struct history){.was_asked_to_cancel = start.was_asked_to_cancel &&
                                                !PUT(BIT(REQUEST), AT(OPERATION) = MPI_OP_CANCEL,
                                                     AT(REQUEST) = number)};
    return !history->was_asked_to_cancel;
}

static bool put_late_end(void)
{
    const struct event event = {thread.late_set, thread.late_words};
    int64_t values[MPI_FIELD_LIMIT];

    for (enum mpi_field field = 0; field < MPI_FIELD_LIMIT; field++)
        values[field] = value_of(event, field, 1);
    if (!put_fields(thread.late_call, LITL_KIND_END, values, event.set | BIT(LATE)))
        return false;
    thread.has_late_end = false;
    late_ends--;
    late_starts -= gives_number(thread.late_call);
    return true;
}

static bool put_all(void)
{
    if (thread.has_late_end && !put_late_end())
        return false;
    if ((has_given_up |= late_starts && request_limit))
        return has_said_so = has_said_so ||
                             put_unless_paused(EVENT_SKIPPED, LITL_KIND_EVENT, 0, NULL, 0, NULL);
    for (size_t i = 0; i < request_limit; i++)
        if (!put_history(&kept->requests[i], (int64_t)i))
            return false;
    request_limit = 0;
    /* Backwards, so that the search for each still passes those that came before it. */
    for (; count_total && put_count(&kept->counts[count_total - 1]); count_total--)
        *index_of(&kept->counts[count_total - 1]) = 0;
    return !count_total;
}

bool skipped_flush(void)
{
    tables_lock();
    bool is_done = put_all();
    if (is_done && !late_ends)
        attention &= ~(unsigned)ATTEND_SKIPPED;
    tables_unlock();
    return is_done;
}
