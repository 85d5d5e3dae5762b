/* The table of MPI's messages. Those of some ranks need the events of their peers too, so a first
 * pass finds which ranks those are. */
#include "config.h"

#include "analysis/messages/messages.h"
#include "output/arrow/reading.h"

/* Each side has these columns. */
enum { SIDE_CALL, SIDE_TID, SIDE_START, SIDE_WAIT, SIDE_END, SIDE_STACK, SIDE_COLUMNS };
enum {
    SENDER = RANK_COLUMN + 1,
    RECEIVER,
    COMM,
    TAG,
    BYTES,
    STATUS,
    SEND,
    RECEIVE = SEND + SIDE_COLUMNS
};

static const struct column_spec columns[] = {
    [PROCESS_COLUMN] = {"process", COLUMN_INT32, true},
    [RANK_COLUMN] = {"rank", COLUMN_INT32, false},
    [SENDER] = {"sender", COLUMN_INT32, false},
    [RECEIVER] = {"receiver", COLUMN_INT32, false},
    [COMM] = {"comm", COLUMN_INT64, false},
    [TAG] = {"tag", COLUMN_INT64, false},
    [BYTES] = {"bytes", COLUMN_INT64, false},
    [STATUS] = {"status", COLUMN_NAME, true},
    [SEND + SIDE_CALL] = {"send_call", COLUMN_NAME, false},
    [SEND + SIDE_TID] = {"send_tid", COLUMN_INT64, false},
    [SEND + SIDE_START] = {"send_start_ns", COLUMN_INT64, false},
    [SEND + SIDE_WAIT] = {"send_wait_ns", COLUMN_INT64, false},
    [SEND + SIDE_END] = {"send_end_ns", COLUMN_INT64, false},
    [SEND + SIDE_STACK] = {"send_stack", COLUMN_INT64, false},
    [RECEIVE + SIDE_CALL] = {"receive_call", COLUMN_NAME, false},
    [RECEIVE + SIDE_TID] = {"receive_tid", COLUMN_INT64, false},
    [RECEIVE + SIDE_START] = {"receive_start_ns", COLUMN_INT64, false},
    [RECEIVE + SIDE_WAIT] = {"receive_wait_ns", COLUMN_INT64, false},
    [RECEIVE + SIDE_END] = {"receive_end_ns", COLUMN_INT64, false},
    [RECEIVE + SIDE_STACK] = {"receive_stack", COLUMN_INT64, false}};

static const char *const statuses[MESSAGE_STATUSES] = {
    [MESSAGE_MATCHED] = "matched",     [MESSAGE_RACED] = "raced",
    [MESSAGE_OUTSIDE] = "outside",     [MESSAGE_ALONE] = "alone",
    [MESSAGE_UNKNOWN] = "unknown",     [MESSAGE_UNCOUNTED] = "uncounted",
    [MESSAGE_CANCELLED] = "cancelled", [MESSAGE_FAILED] = "failed"};

struct messages_reading {
    struct table_reading reading;
    struct table chosen; /* by process */
    struct table peers;  /* by rank; the chosen ones too */
    struct call_decoder decoder;
    call_stack_t calls;
    struct messages messages;
    bool needs_all, is_matching, is_cut;
};

static void put_number(struct rows *rows, size_t column, int64_t value)
{
    if (value != MESSAGE_ANY)
        rows_put(rows, column, value);
}

static void put_rank(struct rows *rows, size_t column, int64_t rank)
{
    if (rank >= 0 && rank <= INT32_MAX)
        rows_put_index(rows, column, (int32_t)rank);
}

static void put_side(struct table_reading *reading, size_t first, const struct message_side *side)
{
    const struct message_point *posted = &side->posted, *completed = &side->completed;
    struct rows *rows = &reading->rows;

    if (posted->thread) {
        rows_put_name(rows, first + SIDE_CALL, posted->definition->name);
        rows_put_positive(rows, first + SIDE_TID, (int64_t)posted->thread->info.tid);
        reading_put_time(reading, first + SIDE_START, posted->time);
        if (posted->stack)
            rows_put(rows, first + SIDE_STACK,
                     reading_stack_base(reading, side->rank->process) + posted->stack);
    }
    if (completed->thread) {
        rows_put(rows, first + SIDE_WAIT, time_between(completed->call_start, completed->time));
        reading_put_time(reading, first + SIDE_END, completed->time);
    }
}

/* Widens the time that a message takes. A side that never completes lasts. */
static void take_times(struct time_window *life, const struct message_side *side)
{
    if (!side)
        return;
    life->from = MIN(life->from, side->posted.thread ? side->posted.time : INT64_MIN);
    life->last = MAX(life->last, side->completed.thread ? side->completed.time : INT64_MAX);
}

static void put_message(void *context, const struct message *message)
{
    struct messages_reading *self = context;
    struct table_reading *reading = &self->reading;
    struct rows *rows = &reading->rows;
    const struct message_side *send = message->send, *receive = message->receive;
    const struct message_side *own = send ? send : receive;
    const struct process *process = own->rank->process;
    struct time_window life = {INT64_MAX, INT64_MIN};

    take_times(&life, send);
    take_times(&life, receive);
    if (life.from > reading->last || life.last < reading->from ||
        !table_get(&self->chosen, (uintptr_t)process))
        return;
    rows_put_index(rows, PROCESS_COLUMN, (int32_t)reading_facts(reading, process)->number);
    rows_put_index(rows, RANK_COLUMN, process_rank(process));
    put_rank(rows, SENDER, send ? send->rank->number : own->peer);
    put_rank(rows, RECEIVER, receive ? receive->rank->number : own->peer);
    put_number(rows, COMM, own->comm);
    put_number(rows, TAG, own->tag);
    if (send || (own->completed.thread && message->status < MESSAGE_CANCELLED))
        rows_put(rows, BYTES, own->bytes);
    rows_put_index(rows, STATUS, (int32_t)message->status);
    if (send)
        put_side(reading, SEND, send);
    if (receive)
        put_side(reading, RECEIVE, receive);
    rows_end_row(rows);
}

static void add_peer(struct messages_reading *self, int64_t rank)
{
    if (rank >= 0 && !table_get(&self->peers, (uint64_t)rank))
        reading_check(&self->reading, table_put(&self->peers, (uint64_t)rank, self));
}

/* Gives whether any events are left. */
static bool find_peers(struct messages_reading *self)
{
    struct table_reading *reading = &self->reading;

    for (size_t i = 0; i < STEP_EVENTS; i++) {
        const litl_event_t *event = cursor_next_mixed(&reading->cursor);

        if (!event) {
            if (!reading_next_thread(reading))
                return false;
            add_peer(self, reading->process->info.rank);
            if (process_has_tracer(reading->process, TRACER_MPI))
                reading_open_thread(reading, INT64_MIN);
            break;
        }
        if (!event_definition(event) || event_definition(event)->tracer != TRACER_MPI)
            continue;
        self->calls.count = 0;
        const struct traced_call *call = call_decode(&self->decoder, &self->calls, event);
        if (!reading_check(reading, call))
            break;
        add_peer(self, call_number(call, MPI_FIELD_PEER, -1));
        add_peer(self, call_number(call, MPI_FIELD_SOURCE, -1));
    }
    return true;
}

static void list_calls(struct table_reading *reading, const struct process *process)
{
    for (size_t i = 0; i < process->definitions.capacity; i++) {
        const struct definition *each = process->definitions.slots[i].value;

        if (!each || each->tracer != TRACER_MPI)
            continue;
        dictionary_known(rows_dictionary(&reading->rows, SEND + SIDE_CALL), each->name);
        dictionary_known(rows_dictionary(&reading->rows, RECEIVE + SIDE_CALL), each->name);
    }
}

static void start_matching(struct messages_reading *self)
{
    struct table_reading *reading = &self->reading;
    struct filter filter = {0};

    for (size_t i = 0; !self->needs_all && i < self->peers.capacity; i++) {
        struct table_slot peer = self->peers.slots[i];

        if (peer.value)
            reading_check(reading, vec_push(&filter.ranks.numbers,
                                            (struct filter_range){peer.key, peer.key}));
    }
    self->is_matching = true;
    pthread_mutex_lock(&reading->trace->lock);
    reading_check(
        reading, !messages_open(&self->messages, &reading->trace->set, &filter, put_message, self));
    pthread_mutex_unlock(&reading->trace->lock);
    filter_free(&filter);
    cursor_clear(&reading->cursor);
    reading->cursor.has_few_streams = false;
    VEC_FOR_EACH (rank, &self->messages.ranks.list) {
        list_calls(reading, rank.process);
        VEC_FOR_EACH (thread, &rank.process->threads)
            reading_check(reading, cursor_add(&reading->cursor, thread, INT64_MIN, false));
    }
}

static bool match(struct messages_reading *self)
{
    struct table_reading *reading = &self->reading;

    for (size_t i = 0; i < STEP_EVENTS; i++) {
        const litl_event_t *event = cursor_next_mixed(&reading->cursor);

        if (unlikely(reading->report.trouble) && !self->is_cut) {
            self->is_cut = true;
            messages_cut(&self->messages);
        }
        if (!event) {
            messages_finish(&self->messages);
            reading_check(reading, !self->messages.channels.has_failed);
            return false;
        }
        if (!reading_check(reading, !messages_take(&self->messages, event)))
            break;
    }
    return true;
}

static bool step(struct table_reading *reading)
{
    struct messages_reading *self = (struct messages_reading *)reading;

    if (self->is_matching)
        return match(self);
    if (self->needs_all || !find_peers(self))
        start_matching(self);
    return self->chosen.count;
}

static void start(struct table_reading *reading)
{
    struct messages_reading *self = (struct messages_reading *)reading;
    const struct trace_set *set = &reading->trace->set;

    self->decoder = mpi_decoder();
    self->needs_all = 2 * reading->processes.count > set->processes.count;
    /* After an attach, what can be paired depends on when the last of all ranks was reached. */
    VEC_FOR_EACH (process, &set->processes)
        self->needs_all |= process->kept.is_attached;
    VEC_FOR_EACH (process, &reading->processes)
        if (process_has_tracer(process, TRACER_MPI)) {
            self->needs_all |= process->info.rank < 0;
            reading_check(reading, table_put(&self->chosen, (uintptr_t)process, self));
        }
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        dictionary_index(rows_dictionary(&reading->rows, STATUS), statuses[i]);
}

static void close_messages(struct table_reading *reading)
{
    struct messages_reading *self = (struct messages_reading *)reading;

    if (self->is_matching)
        messages_free(&self->messages);
    call_decoder_free(&self->decoder);
    free(self->calls.items);
    table_free(&self->chosen, NULL);
    table_free(&self->peers, NULL);
}

const struct table_kind messages_table = {
    "messages",     columns,      COUNT_OF(columns),      .size = sizeof(struct messages_reading),
    .start = start, .step = step, .close = close_messages};
