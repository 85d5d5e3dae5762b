/* Sorts MPI processes into jobs, finds where their calls may be missing, and parses members. */
#include "config.h"

#include "analysis/messages/ranks.h"

#include <errno.h>

#include "format/mpi_events.h"
#include "read/jobs.h"

#define COMMUNICATOR_MAX (1 << 24)

static const char *field_name(unsigned field)
{
    return mpi_field_name(field);
}

struct call_decoder mpi_decoder(void)
{
    _Static_assert(MPI_FIELD_LIMIT <= CALL_FIELDS_MAX, "a call has a bit for each field");
    return (struct call_decoder){field_name, MPI_FIELD_LIMIT,
                                 .text_fields = 1u << MPI_FIELD_MEMBERS | 1u << MPI_FIELD_PATH};
}

bool process_has_tracer(const struct process *process, enum tracer_id tracer)
{
    for (size_t i = 0; i < process->definitions.capacity; i++) {
        const struct definition *each = process->definitions.slots[i].value;

        if (each && each->tracer && (!tracer || each->tracer == tracer))
            return true;
    }
    return false;
}

static bool lacks_calls_anywhere(const struct process *process)
{
    VEC_FOR_EACH (unseen, &process->outcome.unseen)
        if (unseen.cause == UNSEEN_CALLS)
            return true;
    return process->info.gaps & LITL_GAP_DAMAGED ||
           (!process->is_intact && process->input->report.trouble);
}

/* A forked child has its parent's definitions and rank, so only an event shows who called MPI. A
 * loss is marked after it, and began after its thread's previous event. */
static bool scan(const struct process *process, struct cursor *cursor, bool *has_calls,
                 int64_t *gap)
{
    uint64_t lost = process->info.lost;

    *has_calls = false;
    cursor->report->trouble = 0;
    *gap = lacks_calls_anywhere(process) ? INT64_MIN : INT64_MAX;
    VEC_FOR_EACH (thread, &process->threads) {
        int64_t previous = INT64_MIN;

        cursor_clear(cursor);
        if (!cursor_add(cursor, thread, INT64_MIN, false))
            return false;
        for (const litl_event_t *event; (lost || !*has_calls) && (event = cursor_next(cursor));
             previous = event->time) {
            *has_calls |= event_definition(event) && event_definition(event)->tracer == TRACER_MPI;
            if (event->kind == LITL_KIND_LOST) {
                lost -= MIN(lost, event->values->u);
                *gap = MIN(*gap, previous);
            }
        }
    }
    /* What could not be read may have been calls. */
    *has_calls |= cursor->report->trouble != 0;
    *gap = lost || cursor->report->trouble ? INT64_MIN : *gap;
    return true;
}

static uint64_t job_key(const struct process *process)
{
    struct job_mark mark = jobs_mark(process, 0);

    return mark.rank < 0 ? process->index : hash_bytes(1, mark.facts, sizeof mark.facts);
}

/* Until the list is sorted, `postings` holds the job's key. */
static int compare_ranks(const void *a, const void *b)
{
    const struct mpi_rank *first = a, *second = b;

    if (first->postings != second->postings)
        return COMPARE(first->postings, second->postings);
    return first->number != second->number ? COMPARE(first->number, second->number)
                                           : COMPARE(first->process->index, second->process->index);
}

/* Takes the processes from `first` up to `end`, of which the launcher has said the same. */
static bool add_job(struct ranks *ranks, size_t first, size_t end)
{
    struct mpi_rank *list = ranks->list.items;
    struct job_mark *marks = malloc((end - first) * sizeof *marks);
    uint64_t pair[2];
    bool is_one = true;

    if (!marks)
        return false;
    for (size_t i = first; i < end; i++) {
        marks[i - first] = jobs_mark(list[i].process, i);
        is_one &= i == first || list[i].number != list[i - 1].number;
    }
    is_one &= jobs_find_two(marks, end - first, pair) != JOBS_TWO;
    free(marks);
    for (struct mpi_rank *rank = list + first; rank < list + end; rank++) {
        rank->index = (uint32_t)(rank - list);
        rank->job = is_one ? (uint32_t)first : rank->index;
        rank->postings = 0;
        if (!table_put(&ranks->by_process, (uintptr_t)rank->process, rank) ||
            !table_put(&ranks->by_number, (uint64_t)rank->job << 32 | (uint64_t)rank->number, rank))
            return false;
    }
    return true;
}

bool ranks_find(struct ranks *ranks, const struct trace_set *set, const struct filter *filter)
{
    struct report report = {.function = NULL};
    struct cursor cursor = {.wants_recorder_events = true, .report = &report};
    bool has_calls, is_fine = true;

    VEC_FOR_EACH (process, &set->processes) {
        struct mpi_rank rank = {process, .number = MAX(process->info.rank, 0)};

        if (!is_fine || rank.number > INT32_MAX || !process_has_tracer(process, TRACER_MPI) ||
            (filter && !filter_wants_process(filter, process)))
            continue;
        rank.postings = job_key(process);
        is_fine = scan(process, &cursor, &has_calls, &rank.gap) && !report.lacked_memory &&
                  (!has_calls || vec_push(&ranks->list, rank));
    }
    cursor_free(&cursor);
    vec_sort(&ranks->list, compare_ranks);
    for (size_t first = 0, end = 0; is_fine && first < ranks->list.count; first = end) {
        while (end < ranks->list.count &&
               ranks->list.items[end].postings == ranks->list.items[first].postings)
            end++;
        is_fine = add_job(ranks, first, end);
    }
    return is_fine;
}

struct mpi_rank *ranks_peer(const struct ranks *ranks, const struct mpi_rank *own, int64_t number)
{
    return number < 0 || number > INT32_MAX
               ? NULL
               : table_get(&ranks->by_number, (uint64_t)own->job << 32 | (uint64_t)number);
}

static uint64_t communicator_key(const struct mpi_rank *own, int64_t id)
{
    return key_with(key_with(0, own->job), (uint64_t)id);
}

struct communicator *ranks_communicator(const struct ranks *ranks, const struct mpi_rank *own,
                                        int64_t id)
{
    return table_get(&ranks->by_id, communicator_key(own, id));
}

static int32_t take_number(const char **text)
{
    int64_t number = **text >= '0' && **text <= '9' ? 0 : -1;

    for (; **text >= '0' && **text <= '9' && number < INT32_MAX; ++*text)
        number = 10 * number + (**text - '0');
    return number < INT32_MAX ? (int32_t)number : -1;
}

struct rank_run rank_run_take(const char **text)
{
    *text += **text == ',';
    if (**text == 'x') {
        ++*text;
        return (struct rank_run){MPI_PEER_OUTSIDE, 0, 1};
    }
    int32_t first = take_number(text);
    int32_t last = **text == '-' ? (++*text, take_number(text)) : first;
    int32_t step = **text == ':' ? (++*text, take_number(text)) : 1;

    if (first < 0 || last < 0 || step <= 0 || abs(last - first) >= COMMUNICATOR_MAX)
        return (struct rank_run){0};
    return (struct rank_run){first, last < first ? -step : step, abs(last - first) / step + 1};
}

bool ranks_add_members(struct ranks *ranks, const struct mpi_rank *own,
                       const struct traced_call *call)
{
    int64_t id = call_number(call, MPI_FIELD_COMM, -1), size = call_number(call, MPI_FIELD_SIZE, 0),
            remote_size = call_number(call, MPI_FIELD_REMOTE_SIZE, 0);
    struct communicator *comm = ranks_communicator(ranks, own, id);

    if (id < 0 || size < 1 || size > COMMUNICATOR_MAX || (uint64_t)remote_size > COMMUNICATOR_MAX)
        return true;
    if (!comm) {
        if (!vec_reserve(&ranks->communicators, ranks->communicators.count + 1) ||
            !(comm = table_add(&ranks->by_id, communicator_key(own, id), sizeof *comm)))
            return false;
        *comm = (struct communicator){(uint32_t)ranks->communicators.count, id, own, size,
                                      .remote_size = remote_size};
        ranks->communicators.items[ranks->communicators.count++] = comm;
    }
    if (comm->definer != own || call_number(call, MPI_FIELD_FIRST, 0) != comm->listed)
        return true;
    for (const char *text = call_text(call, MPI_FIELD_MEMBERS); *text;) {
        struct rank_run run = rank_run_take(&text);

        if (!run.count || run.count > comm->size + comm->remote_size - comm->listed)
            break;
        if (!vec_push(&comm->runs, run))
            return false;
        comm->listed += run.count;
    }
    return true;
}

void ranks_free(struct ranks *ranks)
{
    VEC_FOR_EACH (comm, &ranks->communicators)
        free(comm->runs.items);
    for (size_t i = 0; i < ranks->list.count; i++) {
        free(ranks->list.items[i].first_requests.items);
        table_free(&ranks->list.items[i].requests, NULL);
        table_free(&ranks->list.items[i].probed, NULL);
        table_free(&ranks->list.items[i].partitioned, NULL);
    }
    table_free(&ranks->by_id, free);
    table_free(&ranks->by_number, NULL);
    table_free(&ranks->by_process, NULL);
    free(ranks->communicators.items);
    free(ranks->list.items);
}
