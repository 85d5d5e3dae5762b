/* Sorts MPI processes into jobs, and finds where their calls may be missing. */
#include "config.h"

#include "analysis/messages/ranks.h"

#include <errno.h>

#include "format/mpi_events.h"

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

static int64_t number_named(const litl_event_t *event, enum mpi_field field)
{
    for (uint32_t i = 0; i < event->field_count; i++)
        if (event->fields[i].type == LITL_FIELD_INT &&
            !strcmp(event->fields[i].name, mpi_field_name(field)))
            return event->values[i].i;
    return 0;
}

/* What decides how to pair comes before the first call that ends. */
static bool scan_counts(const struct process *process, struct cursor *cursor,
                        struct rank_finding *found)
{
    cursor_clear(cursor);
    VEC_FOR_EACH (thread, &process->threads)
        if (!cursor_add(cursor, thread, INT64_MIN, false))
            return false;
    for (const litl_event_t *event; (event = cursor_next(cursor));) {
        const struct definition *definition = event_definition(event);

        if (!definition || definition->tracer != TRACER_MPI)
            continue;
        if (definition->operation == MPI_OP_COUNT) {
            found->has_digests |= number_named(event, MPI_FIELD_DIGEST) != 0;
            found->is_uncounted |= number_named(event, MPI_FIELD_OPERATION) == MPI_OP_SKIPPED &&
                                   number_named(event, MPI_FIELD_COUNT);
            continue;
        }
        found->first_call = MIN(found->first_call, event->time);
        if (event->kind == LITL_KIND_END)
            break;
    }
    return true;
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

bool ranks_scan(rank_findings_t *findings, const struct trace_set *set, const struct filter *filter,
                size_t first, size_t end)
{
    struct report report = {.function = NULL};
    struct cursor cursor = {.wants_recorder_events = true, .report = &report};
    bool has_calls, is_fine = true;

    for (size_t i = first; is_fine && i < end; i++) {
        const struct process *process = set->processes.items[i];

        if (process->info.rank > INT32_MAX || !process_has_tracer(process, TRACER_MPI) ||
            (filter && !filter_wants_process(filter, process)))
            continue;
        struct rank_finding found = {i, .first_call = INT64_MAX,
                                     .is_uncounted = process->kept.is_attached,
                                     .mark = jobs_mark(process, i)};
        found.job_key =
            found.mark.rank < 0 ? i : hash_bytes(1, found.mark.facts, sizeof found.mark.facts);
        is_fine = scan(process, &cursor, &has_calls, &found.gap) &&
                  (!has_calls || !(process->kept.has_from || process->kept.is_attached) ||
                   scan_counts(process, &cursor, &found)) &&
                  !report.lacked_memory && (!has_calls || vec_push(findings, found));
    }
    cursor_free(&cursor);
    return is_fine;
}

static int compare_findings(const void *a, const void *b)
{
    const struct rank_finding *first = a, *second = b;

    if (first->job_key != second->job_key)
        return COMPARE(first->job_key, second->job_key);
    int order = COMPARE(MAX(first->mark.rank, 0), MAX(second->mark.rank, 0));
    return order ? order : COMPARE(first->process, second->process);
}

/* Takes processes of which the launcher has said the same. The list has room for them. */
static bool add_job(struct ranks *ranks, const struct trace_set *set,
                    const struct rank_finding *found, size_t count)
{
    struct job_mark *marks = malloc(count * sizeof *marks);
    uint32_t first = (uint32_t)ranks->list.count;
    uint64_t pair[2];
    bool is_one = true;

    if (!marks)
        return false;
    for (size_t i = 0; i < count; i++) {
        marks[i] = found[i].mark;
        is_one &= !i || MAX(marks[i].rank, 0) != MAX(marks[i - 1].rank, 0);
    }
    is_one &= jobs_find_two(marks, count, pair) != JOBS_TWO;
    free(marks);
    for (uint32_t i = 0; i < count; i++) {
        struct mpi_rank *rank = &ranks->list.items[ranks->list.count++];

        *rank = (struct mpi_rank){set->processes.items[found[i].process],
                                  first + i,
                                  is_one ? first : first + i,
                                  MAX(found[i].mark.rank, 0),
                                  .gap = found[i].gap,
                                  .is_uncounted = found[i].is_uncounted};
        ranks->has_uncounted |= rank->is_uncounted;
        ranks->has_digests |= found[i].has_digests;
        if (rank->process->kept.is_attached && found[i].first_call != INT64_MAX)
            ranks->all_seen = MAX(ranks->all_seen, found[i].first_call);
        if (!table_put(&ranks->by_process, (uintptr_t)rank->process, rank) ||
            !table_put(&ranks->by_number, (uint64_t)rank->job << 32 | (uint64_t)rank->number, rank))
            return false;
    }
    return true;
}

bool ranks_arrange(struct ranks *ranks, const struct trace_set *set, rank_findings_t *findings)
{
    const struct rank_finding *found = findings->items;
    bool is_fine = vec_reserve(&ranks->list, findings->count);

    ranks->all_seen = INT64_MIN;
    vec_sort(findings, compare_findings);
    for (size_t first = 0, end = 0; is_fine && first < findings->count; first = end) {
        while (end < findings->count && found[end].job_key == found[first].job_key)
            end++;
        is_fine = add_job(ranks, set, found + first, end - first);
    }
    return is_fine;
}

bool ranks_find(struct ranks *ranks, const struct trace_set *set, const struct filter *filter)
{
    rank_findings_t findings = {0};
    bool is_fine = ranks_scan(&findings, set, filter, 0, set->processes.count) &&
                   ranks_arrange(ranks, set, &findings);

    free(findings.items);
    return is_fine;
}

struct mpi_rank *ranks_peer(const struct ranks *ranks, const struct mpi_rank *own, int64_t number)
{
    return number < 0 || number > INT32_MAX
               ? NULL
               : table_get(&ranks->by_number, (uint64_t)own->job << 32 | (uint64_t)number);
}

void ranks_free(struct ranks *ranks)
{
    VEC_FOR_EACH (comm, &ranks->communicators)
        communicator_free(comm);
    for (size_t i = 0; i < ranks->list.count; i++) {
        free(ranks->list.items[i].first_requests.items);
        table_free(&ranks->list.items[i].requests, NULL);
        table_free(&ranks->list.items[i].probed, NULL);
        table_free(&ranks->list.items[i].partitioned, NULL);
    }
    table_free(&ranks->unfinished, communicator_free);
    table_free(&ranks->by_lister, NULL);
    table_free(&ranks->by_list, NULL);
    table_free(&ranks->by_id, NULL);
    table_free(&ranks->by_number, NULL);
    table_free(&ranks->by_process, NULL);
    free(ranks->communicators.items);
    free(ranks->list.items);
}
