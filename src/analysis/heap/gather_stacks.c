/* Sums the stack totals of equal stacks over all workers, so that worker 0 gets a few for each
 * stack of the job, and not one for each process that has it.
 *
 * A site is shown by its heaviest stack total, and ties go by the order of first use. So for each
 * figure, the first total that has any of it and the first that has the most stay as they are. The
 * rest become one. Each stack is summed by the worker that its hash chooses. */
#include "config.h"

#include "analysis/common/arrays.h"
#include "analysis/heap/gather.h"
#include "read/stack_hash.h"

enum { LIVE, ALLOCATED, AT_PEAK, AT_OWN_PEAK, SHORT_LIVED, ELSEWHERE, GROWN, LEAKED, AMOUNTS };
#define FIGURE_COUNT ((size_t)2 * AMOUNTS)

/* A stack total, or a failure. In a packet, the text of its type follows. */
struct record {
    uint64_t hash; /* equal if the stacks and types are, and both processes have ranks or neither */
    int64_t time;
    uint32_t process, number; /* with the time, these give the order */
    uint32_t stack, flags, longest_growth;
    bool is_kept;
    const char *type;
    uint64_t type_size;
    struct amount
        amounts[AMOUNTS]; /* a failure has its count and its largest request in the first */
};
typedef VEC(struct record) records_t;

/* The records of one hash, by their places from 1. */
struct equal_stacks {
    size_t lowest; /* of the lowest process */
    size_t first[FIGURE_COUNT], most[FIGURE_COUNT];
    size_t sum;
};

static uint64_t figure_of(const struct record *record, size_t figure)
{
    return figure % 2 ? record->amounts[figure / 2].bytes : record->amounts[figure / 2].blocks;
}

static struct record new_record(struct live_heap *job, struct table *hashes,
                                const struct origin *origin, int64_t time, size_t number)
{
    uint64_t hash = origin->flags * 2 + (origin->process->info.rank >= 0);

    job->has_failed |= !stack_hash(hashes, origin->process, origin->stack, &hash);
    return (struct record){origin->type ? hash_string(hash, origin->type) : hash,
                           time,
                           (uint32_t)origin->process->index,
                           (uint32_t)number,
                           origin->stack,
                           origin->flags,
                           .type = origin->type,
                           .type_size = origin->type ? strlen(origin->type) + 1 : 0};
}

static void list_totals(struct replay *replay, struct table *hashes, const uint64_t whole[2],
                        records_t *records)
{
    struct live_heap *job = &replay->live_heap;

    job->has_failed |= !vec_reserve(records, job->stack_totals.count);
    for (size_t i = 1; i < job->stack_totals.count && !job->has_failed; i++) {
        const struct stack_total *total = &job->stack_totals.items[i];
        size_t rank = job->process_heaps[total->process_heap].rank_total->process->index;
        struct record *record = &records->items[records->count++];

        *record = new_record(job, hashes, &total->origin, job->stack_order.items[i - 1].time, i);
        record->is_kept = rank == whole[0] || rank == whole[1];
        record->longest_growth = total->longest_growth;
        memcpy(record->amounts,
               (struct amount[AMOUNTS]){
                   replay_live(replay, total), total->allocated, live_heap_at_peak(job, total),
                   live_heap_at_own_peak(job, total), total->short_lived, total->freed_elsewhere,
                   total->grown, job->leaked ? job->leaked[i] : (struct amount){0}},
               sizeof record->amounts);
    }
}

static bool find_leaders(struct table *stacks, const records_t *records)
{
    for (size_t place = 1; place <= records->count; place++) {
        const struct record *record = &records->items[place - 1];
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
static bool sum_equal_stacks(records_t *records)
{
    struct table stacks = {0};
    bool has_memory = find_leaders(&stacks, records);
    size_t count = 0;

    for (size_t place = 1; has_memory && place <= records->count; place++) {
        const struct record *record = &records->items[place - 1];
        struct equal_stacks *equal = table_get(&stacks, record->hash);

        if (record->is_kept || is_leader(equal, place)) {
            records->items[count++] = *record;
        } else if (!equal->sum) {
            records->items[count] = *record;
            records->items[count].flags |= ORIGIN_IS_SUM;
            records->items[count].time = INT64_MAX;
            equal->sum = ++count;
        } else {
            struct record *sum = &records->items[equal->sum - 1];

            sum->longest_growth = MAX(sum->longest_growth, record->longest_growth);
            for (size_t i = 0; i < AMOUNTS; i++)
                amount_add(&sum->amounts[i], record->amounts[i]);
        }
    }
    records->count = count;
    table_free(&stacks, free);
    return has_memory;
}

static int compare_records(const void *a, const void *b)
{
    const struct record *first = a, *second = b;
    int order = COMPARE(first->flags & ORIGIN_IS_SUM, second->flags & ORIGIN_IS_SUM);

    order = order ? order : COMPARE(first->time, second->time);
    order = order ? order : COMPARE(first->process, second->process);
    return order ? order : COMPARE(first->number, second->number);
}

/* Sends them to the first `receivers` workers, and replaces them with those that arrive, in order.
 */
static void exchange_records(struct live_heap *job, records_t *records, unsigned receivers)
{
    struct workers *workers = job->input->workers;
    struct record record;

    for (const struct record *at = records->items; records->count; records->count--, at++) {
        packet_put(&workers->to[(at->hash >> 16) % receivers], at, sizeof *at);
        packet_put(&workers->to[(at->hash >> 16) % receivers], at->type, (size_t)at->type_size);
    }
    if (!live_heap_exchange(job))
        return;
    for (struct packet *from = workers->from; from < workers->from + workers->count; from++)
        while (!job->has_failed && packet_take(from, &record, sizeof record)) {
            size_t size = (size_t)record.type_size;

            record.type =
                size ? trace_set_intern(job->input, packet_view(from, size), size - 1) : NULL;
            job->has_failed = (size && !record.type) || !vec_push(records, record);
        }
    vec_sort(records, compare_records);
}

static struct origin origin_of(const struct live_heap *job, const struct record *record)
{
    return (struct origin){job->input->processes.items[record->process], record->type,
                           record->stack, record->flags};
}

/* Only the lowest process with each stack has to be opened, for all to be named. */
static bool borrow_stacks(const struct live_heap *job, const records_t *records)
{
    struct table stacks = {0};
    bool has_memory = find_leaders(&stacks, records);

    for (size_t i = 0; has_memory && i < records->count; i++) {
        const struct equal_stacks *equal = table_get(&stacks, records->items[i].hash);
        struct origin own = origin_of(job, &records->items[i]);
        struct origin lender = origin_of(job, &records->items[equal->lowest - 1]);

        has_memory =
            stacks_borrow(own.process, own.stack, stacks_find(lender.process, lender.stack));
    }
    table_free(&stacks, free);
    return has_memory;
}

static bool take_totals(struct live_heap *job, const records_t *records, bool has_leaks)
{
    free(job->leaked);
    job->leaked = has_leaks ? array_alloc(records->count + 1, sizeof *job->leaked) : NULL;
    if ((has_leaks && !job->leaked) || !vec_reserve(&job->stack_totals, records->count + 1))
        return false;
    job->stack_totals.items[0] = (struct stack_total){0};
    job->stack_totals.count = records->count + 1;
    for (size_t i = 1; i <= records->count; i++) {
        const struct record *record = &records->items[i - 1];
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
                                 .origin = origin_of(job, record)};
        if (has_leaks)
            job->leaked[i] = amounts[LEAKED];
    }
    return borrow_stacks(job, records);
}

static void gather_failures(struct live_heap *job, struct table *hashes, records_t *records)
{
    records->count = 0;
    VEC_FOR_EACH (failure, &job->failures) {
        struct record record =
            new_record(job, hashes, &failure.origin, failure.first_time, records->count);

        record.amounts[0] = (struct amount){failure.count, failure.largest};
        job->has_failed |= !vec_push(records, record);
    }
    exchange_records(job, records, 1);
    job->failures.count = 0;
    VEC_FOR_EACH (record, records)
        job->has_failed |= !vec_push(
            &job->failures, (struct failure){origin_of(job, &record), record.amounts->blocks,
                                             record.amounts->bytes, record.time});
    job->has_failed = job->has_failed || !borrow_stacks(job, records);
}

void gather_stacks(struct replay *replay, const uint64_t whole[2])
{
    struct live_heap *job = &replay->live_heap;
    const unsigned receivers[] = {job->input->workers->count, 1};
    struct table hashes = {0};
    records_t records = {0};

    list_totals(replay, &hashes, whole, &records);
    for (size_t i = 0; i < COUNT_OF(receivers) && !job->has_failed; i++) {
        job->has_failed = !sum_equal_stacks(&records);
        exchange_records(job, &records, receivers[i]);
    }
    job->has_failed = job->has_failed || !take_totals(job, &records, job->leaked);
    if (!job->has_failed)
        gather_failures(job, &hashes, &records);
    table_free(&hashes, free);
    free(records.items);
}
