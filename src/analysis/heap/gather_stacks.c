/* Sums the stack totals of equal stacks over all workers, so that worker 0 gets a few for each
 * stack of the job, and not one for each process that has it.
 *
 * A site is shown by its heaviest stack total, and ties go by the order of first use. So for each
 * figure, the first total that has any of it and the first that has the most stay as they are. The
 * rest become one. Each stack is summed by the worker that its hash chooses. */
#include "config.h"

#include "analysis/common/arrays.h"
#include "analysis/heap/gather.h"
#include "analysis/heap/stack_records.h"
#include "read/stacks.h"

enum { LIVE, ALLOCATED, AT_PEAK, AT_OWN_PEAK, SHORT_LIVED, ELSEWHERE, GROWN, LEAKED, AMOUNTS };
#define FIGURE_COUNT ((size_t)2 * AMOUNTS)
_Static_assert(AMOUNTS == RECORD_AMOUNTS, "a record has them all");

/* The records of one hash, by their places from 1. */
struct equal_stacks {
    size_t lowest; /* of the lowest process */
    size_t first[FIGURE_COUNT], most[FIGURE_COUNT];
    size_t sum;
};

static uint64_t figure_of(const struct stack_record *record, size_t figure)
{
    return figure % 2 ? record->amounts[figure / 2].bytes : record->amounts[figure / 2].blocks;
}

static void list_totals(struct replay *replay, struct table *hashes, stack_records_t *records)
{
    struct live_heap *job = &replay->live_heap;

    job->has_failed |= !vec_reserve(records, job->stack_totals.count);
    for (size_t i = 1; i < job->stack_totals.count && !job->has_failed; i++) {
        const struct stack_total *total = &job->stack_totals.items[i];
        enum rank_detail detail = job->process_heaps[total->process_heap].rank_total->detail;
        struct stack_record *record = &records->items[records->count++];

        *record = stack_record_new(&total->origin, stack_record_hash(job, hashes, &total->origin),
                                   job->stack_order.items[i - 1].time, i);
        record->longest_growth = total->longest_growth;
        memcpy(record->amounts,
               (struct amount[AMOUNTS]){
                   replay_live(replay, total), total->allocated, live_heap_at_peak(job, total),
                   live_heap_at_own_peak(job, total), total->short_lived, total->freed_elsewhere,
                   total->grown, job->leaked ? job->leaked[i] : (struct amount){0}},
               sizeof record->amounts);
        record->is_kept =
            detail == RANK_WHOLE || (detail == RANK_AT_PEAK && record->amounts[AT_OWN_PEAK].bytes);
    }
}

static bool find_leaders(struct table *stacks, const stack_records_t *records)
{
    for (size_t place = 1; place <= records->count; place++) {
        const struct stack_record *record = &records->items[place - 1];
        struct equal_stacks *equal = table_get(stacks, record->hash);

        if (record->flags & ORIGIN_IS_SUM)
            continue;
        if (!equal && !(equal = table_add(stacks, record->hash, sizeof *equal)))
            return false;
        if (!equal->lowest || record->process < records->items[equal->lowest - 1].process)
            equal->lowest = place;
        for (size_t i = 0; i < FIGURE_COUNT; i++)
            if (figure_of(record, i) >
                (equal->most[i] ? figure_of(&records->items[equal->most[i] - 1], i) : 0)) {
                equal->first[i] = equal->first[i] ? equal->first[i] : place;
                equal->most[i] = place;
            }
    }
    return true;
}

static bool is_leader(const struct equal_stacks *equal, size_t place)
{
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        if (equal->first[i] == place || equal->most[i] == place)
            return true;
    return equal->lowest == place;
}

/* Leaves the leaders, and one sum in the place of the first of the others. */
static bool sum_equal_stacks(stack_records_t *records)
{
    struct table stacks = {0};
    bool has_memory = find_leaders(&stacks, records);
    size_t count = 0;

    for (size_t place = 1; has_memory && place <= records->count; place++) {
        const struct stack_record *record = &records->items[place - 1];
        struct equal_stacks *equal = table_get(&stacks, record->hash);

        if (record->is_kept || is_leader(equal, place)) {
            records->items[count++] = *record;
        } else if (!equal->sum) {
            records->items[count] = *record;
            records->items[count].flags |= ORIGIN_IS_SUM;
            records->items[count].time = INT64_MAX;
            equal->sum = ++count;
        } else {
            struct stack_record *sum = &records->items[equal->sum - 1];

            sum->longest_growth = MAX(sum->longest_growth, record->longest_growth);
            for (size_t i = 0; i < AMOUNTS; i++)
                amount_add(&sum->amounts[i], record->amounts[i]);
        }
    }
    records->count = count;
    table_free(&stacks, free);
    return has_memory;
}

/* Only the lowest process with each stack has to be opened, for all to be named. */
static bool borrow_stacks(const struct live_heap *job, const stack_records_t *records)
{
    struct table stacks = {0};
    bool has_memory = find_leaders(&stacks, records);

    for (size_t i = 0; has_memory && i < records->count; i++) {
        const struct equal_stacks *equal = table_get(&stacks, records->items[i].hash);
        struct origin own = stack_record_origin(job, &records->items[i]);
        struct origin lender = stack_record_origin(job, &records->items[equal->lowest - 1]);

        has_memory =
            stacks_borrow(own.process, own.stack, stacks_find(lender.process, lender.stack));
    }
    table_free(&stacks, free);
    return has_memory;
}

static bool take_totals(struct live_heap *job, const stack_records_t *records, bool has_leaks)
{
    free(job->leaked);
    job->leaked = has_leaks ? array_alloc(records->count + 1, sizeof *job->leaked) : NULL;
    if ((has_leaks && !job->leaked) || !vec_reserve(&job->stack_totals, records->count + 1))
        return false;
    job->stack_totals.items[0] = (struct stack_total){0};
    job->stack_totals.count = records->count + 1;
    for (size_t i = 1; i <= records->count; i++) {
        const struct stack_record *record = &records->items[i - 1];
        const struct amount *amounts = record->amounts;
        const struct level *rank = &job->process_heaps[record->process].rank_total->level;

        job->stack_totals.items[i] =
            (struct stack_total){.live = amounts[LIVE],
                                 .allocated = amounts[ALLOCATED],
                                 .at_peak = {job->level.peak, amounts[AT_PEAK]},
                                 .at_own_peak = {rank->peak, amounts[AT_OWN_PEAK]},
                                 .short_lived = amounts[SHORT_LIVED],
                                 .freed_elsewhere = amounts[ELSEWHERE],
                                 .grown = amounts[GROWN],
                                 .longest_growth = record->longest_growth,
                                 .process_heap = record->process,
                                 .number = (uint32_t)i,
                                 .origin = stack_record_origin(job, record)};
        if (has_leaks)
            job->leaked[i] = amounts[LEAKED];
    }
    return borrow_stacks(job, records);
}

/* A failure has its count and its largest request in the first amount. */
static void gather_failures(struct live_heap *job, struct table *hashes, stack_records_t *records)
{
    records->count = 0;
    VEC_FOR_EACH (failure, &job->failures) {
        struct stack_record record =
            stack_record_new(&failure.origin, stack_record_hash(job, hashes, &failure.origin),
                             failure.first_time, records->count);

        record.amounts[0] = (struct amount){failure.count, failure.largest};
        job->has_failed |= !vec_push(records, record);
    }
    stack_records_exchange(job, records, 1);
    job->failures.count = 0;
    VEC_FOR_EACH (record, records)
        job->has_failed |=
            !vec_push(&job->failures,
                      (struct failure){stack_record_origin(job, &record), record.amounts->blocks,
                                       record.amounts->bytes, record.time});
    job->has_failed = job->has_failed || !borrow_stacks(job, records);
}

void gather_stacks(struct replay *replay)
{
    struct live_heap *job = &replay->live_heap;
    const unsigned receivers[] = {job->input->workers->count, 1};
    struct table hashes = {0};
    stack_records_t records = {0};

    list_totals(replay, &hashes, &records);
    for (size_t i = 0; i < COUNT_OF(receivers) && !job->has_failed; i++) {
        job->has_failed = !sum_equal_stacks(&records);
        stack_records_exchange(job, &records, receivers[i]);
    }
    job->has_failed = job->has_failed || !take_totals(job, &records, job->leaked);
    if (!job->has_failed)
        gather_failures(job, &hashes, &records);
    table_free(&hashes, free);
    free(records.items);
}
