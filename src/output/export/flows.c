/* Matches the messages of the whole trace, and marks the events of those that matter. */
#include "config.h"

#include "output/export/flows.h"

#include "format/mpi_events.h"

#define STRETCH_EVENTS 4096 /* on average, at most */
#define FETCHED_BYTES_MAX ((size_t)128 << 10)

struct stretch {
    struct table marks;
    bool is_fetched;
};

/* The instants of one wait, or one MPI_Startall, may differ only in their requests. */
static uint64_t mark_key(const struct message_point *point, bool is_receive)
{
    uint64_t key = key_with(key_with(is_receive, (uintptr_t)point->thread), (uint64_t)point->time);

    return key_with(key_with(key, (uintptr_t)point->definition),
                    point->definition->kind == LITL_KIND_EVENT ? (uint64_t)point->request : 0);
}

static uint64_t event_key(const litl_event_t *event, bool is_receive)
{
    struct message_point point = {(const struct thread *)event->thread, module_definition(event),
                                  event->time, .request = -1};

    for (uint32_t i = 0; event->kind == LITL_KIND_EVENT && i < event->field_count; i++)
        if (!strcmp(event->fields[i].name, mpi_field_name(MPI_FIELD_REQUEST)))
            point.request = event->values[i].i;
    return mark_key(&point, is_receive);
}

static struct flow_marks *marks_of(const struct flows *flows, const void *thread)
{
    return &flows->marks[((const struct thread *)thread)->process->index];
}

/* Null when out of memory. */
static struct table *stretch_of(struct flows *flows, const struct message_point *point)
{
    struct flow_marks *marks = marks_of(flows, point->thread);
    uint64_t number = (uint64_t)point->time >> marks->shift;
    struct stretch *stretch = table_get(&marks->stretches, number);

    out_check(&flows->export->out,
              stretch || (stretch = table_add(&marks->stretches, number, sizeof *stretch)));
    return stretch ? &stretch->marks : NULL;
}

/* 0 if the event has none, or it has been taken. */
static uint64_t take_mark(struct flows *flows, const litl_event_t *event, bool is_receive)
{
    const struct flow_marks *marks = marks_of(flows, event->thread);
    struct stretch *stretch = table_get(&marks->stretches, (uint64_t)event->time >> marks->shift);

    if (!stretch)
        return 0;
    if (unlikely(!stretch->is_fetched)) { /* all at once, so that the misses overlap */
        stretch->is_fetched = true;
        prefetch_bytes(stretch->marks.slots,
                       MIN(stretch->marks.capacity * sizeof(struct table_slot), FETCHED_BYTES_MAX));
    }
    return (uintptr_t)table_remove(&stretch->marks, event_key(event, is_receive));
}

static unsigned choose_shift(const struct process *process)
{
    uint64_t length = ((uint64_t)process->latest - (uint64_t)process->earliest) /
                      (process->event_count / STRETCH_EVENTS + 1);

    return 63 - (unsigned)__builtin_clzll(length | 1);
}

static bool is_chosen(struct flows *flows, const struct thread *thread,
                      const struct definition *definition)
{
    litl_event_t named = {.kind = definition->kind, .name = definition->name};

    return filter_wants_thread(flows->export->filter, thread) &&
           selection_admit(flows->selection, &named);
}

/* Spans from before the window are moved to its first moment, so that does not count. */
static bool is_shown(struct flows *flows, const struct message_point *point)
{
    return point->thread && point->time > flows->selection->from &&
           point->time <= flows->selection->last &&
           is_chosen(flows, point->thread, point->definition);
}

static void add_arrow(struct flows *flows, const struct message *message)
{
    const struct message_point *start = &message->send->posted, *end = &message->receive->completed;
    uint64_t from = mark_key(start, false), to = mark_key(end, true);
    struct table *starts = stretch_of(flows, start), *ends = stretch_of(flows, end);
    struct export *export = flows->export;

    if (!starts || !ends)
        return;
    if (message->status == MESSAGE_RACED) {
        export->omitted[OMITTED_RACES]++;
    } else if (end->time <= start->time || table_get(starts, from) || table_get(ends, to)) {
        export->omitted[OMITTED_BACKWARDS]++;
    } else {
        export_remember(export, starts, from, (uintptr_t)++flows->arrows);
        export_remember(export, ends, to, (uintptr_t)flows->arrows);
    }
}

static void omit(struct flows *flows, const struct message_point *point, bool is_receive)
{
    struct table *stretch;

    if (flows->style == FLOWS_BY_ORDER && is_shown(flows, point) &&
        (stretch = stretch_of(flows, point)))
        export_remember(flows->export, stretch, mark_key(point, is_receive), 1);
}

static bool is_carried(const struct message_point *point)
{
    return point->thread && (point->time <= point->thread->process->info.kept_from ||
                             point->time >= point->thread->process->info.kept_until);
}

static bool is_partly_outside(const struct flows *flows, const struct message *message)
{
    const struct message_side *send = message->send, *receive = message->receive;
    const struct mpi_rank *peer = send && message->status == MESSAGE_ALONE
                                      ? ranks_peer(&flows->messages.ranks, send->rank, send->peer)
                                      : NULL;

    return message->status == MESSAGE_OUTSIDE || (send && is_carried(&send->posted)) ||
           (receive && (is_carried(&receive->posted) || is_carried(&receive->completed))) ||
           (peer && mpi_rank_may_lack_receipt(peer, send->posted.time));
}

static void on_message(void *context, const struct message *message)
{
    struct flows *flows = context;
    const struct message_side *send = message->send, *receive = message->receive;
    bool has_start = send && is_shown(flows, &send->posted);
    bool has_end = receive && is_shown(flows, &receive->completed);

    if (message->status == MESSAGE_CANCELLED &&
        (has_end || (send && is_shown(flows, &send->completed))))
        return;
    if (has_start && has_end && flows->style == FLOWS_AS_ARROWS) {
        add_arrow(flows, message);
        return;
    }
    /* The record of a completion needs that of its request. */
    if (has_start && has_end &&
        (receive->completed.definition->kind == LITL_KIND_END || is_shown(flows, &receive->posted)))
        return;
    if ((has_start || has_end) && message->status < MESSAGE_CANCELLED)
        flows->export->omitted[message->is_due_to_wildcard                    ? OMITTED_WILDCARDS
                               : message->status == MESSAGE_UNKNOWN           ? OMITTED_PARTNERS
                               : message->status == MESSAGE_UNCOUNTED         ? OMITTED_UNCOUNTED
                               : is_partly_outside(flows, message)            ? OMITTED_NOT_KEPT
                               : send && receive && receive->completed.thread ? OMITTED_OTHER_ENDS
                                                                              : OMITTED_RECEIPTS]++;
    if (send)
        omit(flows, &send->posted, false);
    if (receive) {
        omit(flows, &receive->posted, true);
        omit(flows, &receive->completed, true);
    }
}

bool flows_is_collective(unsigned operation)
{
    return (operation >= MPI_OP_BARRIER && operation <= MPI_OP_EXSCAN) ||
           operation == MPI_OP_COMM_CREATE || operation == MPI_OP_WIN_CREATE ||
           operation == MPI_OP_WIN_FREE || operation == MPI_OP_WIN_FENCE;
}

static uint64_t collective_key(const struct mpi_rank *rank, int64_t comm)
{
    return key_with(key_with(0, rank->index), (uint64_t)comm);
}

struct collective_count *flows_collectives(const struct flows *flows, const struct mpi_rank *rank,
                                           int64_t comm)
{
    return table_get(&flows->collectives, collective_key(rank, comm));
}

static void hide_collectives(struct flows *flows, struct collective_count *count, uint64_t calls)
{
    call_ranges_t *hidden = &count->hidden;
    const struct call_range range = {count->seen, count->seen + calls};

    if (hidden->count && hidden->items[hidden->count - 1].end == range.first)
        hidden->items[hidden->count - 1].end = range.end;
    else
        out_check(&flows->export->out, vec_push(hidden, range));
    count->seen = range.end;
}

static void count_collective(void *context, const struct mpi_rank *rank, const litl_event_t *event,
                             const struct traced_call *call)
{
    struct flows *flows = context;
    unsigned operation = call->definition->operation;
    bool is_skipped = operation == MPI_OP_SKIPPED || operation == MPI_OP_COUNT;

    if (is_skipped)
        operation = (unsigned)call_number(call, MPI_FIELD_OPERATION, 0);
    /* It numbers some that are never shown, since the counts of a kept part do. */
    if (event->kind != (call->has_begin ? LITL_KIND_END : LITL_KIND_EVENT) || rank->is_cut ||
        rank->is_uncounted || !mpi_is_counted_collective(operation))
        return;
    int64_t comm = call_number(call, MPI_FIELD_COMM, -1);
    struct collective_count *count = flows_collectives(flows, rank, comm);
    if (!count)
        count = table_add(&flows->collectives, collective_key(rank, comm), sizeof *count);
    if (!out_check(&flows->export->out, count))
        return;
    if (is_skipped || !flows_is_collective(operation) ||
        call->start < rank->process->info.kept_from ||
        !is_chosen(flows, (const struct thread *)event->thread, call->definition)) {
        hide_collectives(flows, count,
                         is_skipped ? (uint64_t)call_number(call, MPI_FIELD_COUNT, 0) : 1);
        return;
    }
    count->seen++;
    if (call->start <= flows->selection->from)
        count->first = count->seen;
    if (event->time <= flows->selection->last)
        count->end = count->seen;
}

/* The timeline's own readings tell of damage. */
static void pass_notes(void *context, litl_severity_t severity, const char *text)
{
    if (severity == LITL_NOTE)
        report_note(context, "%s", text);
}

void flows_find(struct flows *flows, struct export *export, struct selection *selection,
                enum flow_style style)
{
    struct report report = {pass_notes, .context = &export->input->report};

    *flows =
        (struct flows){export, selection, style,
                       .marks = calloc(export->input->processes.count + 1, sizeof *flows->marks)};
    if (!out_check(&export->out, flows->marks))
        return;
    VEC_FOR_EACH (process, &export->input->processes)
        flows->marks[process->index].shift = choose_shift(process);
    int result = messages_open(&flows->messages, export->input, export->filter, on_message, flows);
    flows->messages.on_call = style == FLOWS_BY_ORDER ? count_collective : NULL;
    out_check(&export->out, !result && !messages_read(&flows->messages, &report, &export->signal));
}

uint64_t flows_take_arrow(struct flows *flows, const litl_event_t *event, bool *is_end)
{
    *is_end =
        event->kind == LITL_KIND_END || module_definition(event)->operation == MPI_OP_COMPLETE;
    return flows->style == FLOWS_AS_ARROWS ? take_mark(flows, event, *is_end) : 0;
}

bool flows_omit(struct flows *flows, const litl_event_t *event, bool is_receive)
{
    return take_mark(flows, event, is_receive);
}

static void free_stretch(void *stretch)
{
    table_free(&((struct stretch *)stretch)->marks, NULL);
    free(stretch);
}

static void free_count(void *count)
{
    free(((struct collective_count *)count)->hidden.items);
    free(count);
}

void flows_free(struct flows *flows)
{
    messages_free(&flows->messages);
    for (size_t i = 0; flows->marks && i < flows->export->input->processes.count; i++)
        table_free(&flows->marks[i].stretches, free_stretch);
    free(flows->marks);
    table_free(&flows->collectives, free_count);
}
