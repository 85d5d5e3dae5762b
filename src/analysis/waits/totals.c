/* Adds up the waits that the clocks can vouch for, by call site and by cause. */
#include "config.h"

#include "analysis/waits/packed_calls.h"
#include "analysis/waits/root_causes.h"

/* Rows can number ranks squared. Past this many, a short wait gets no new row for its cause. */
#define ROWS_MAX (1 << 18)

/* Past this many, a row is seldom in the cache, so waits are counted in batches. */
#define ROWS_CACHED 4096

struct row {
    struct wait_record record;
    uint64_t round; /* in which it was made */
};

const struct wait_name wait_names[WAIT_KINDS] = {
    [WAIT_LATE_SENDER] = {"late_sender", "late sender"},
    [WAIT_LATE_RECEIVER] = {"late_receiver", "late receiver"},
    [WAIT_BARRIER] = {"wait_at_barrier", "wait at barrier"},
    [WAIT_N_BY_N] = {"wait_at_nxn", "wait at NxN"},
    [WAIT_LATE_BROADCAST] = {"late_broadcast", "late broadcast"},
    [WAIT_EARLY_REDUCE] = {"early_reduce", "early reduce"},
    [WAIT_LATE_POST] = {"late_post", "late post"},
    [WAIT_EARLY_WAIT] = {"early_wait", "early wait"},
    [WAIT_WINDOW_LOCK] = {"window_lock", "window lock"},
    [WAIT_FINALIZE] = {"wait_at_finalize", "wait at finalize"},
    [WAIT_OMP_BARRIER] = {"omp_barrier", "OpenMP barrier"},
    [WAIT_OMP_TASKS] = {"omp_tasks", "OpenMP tasks"},
    [WAIT_OMP_LOCK] = {"omp_lock", "OpenMP lock"},
    [WAIT_MUTEX] = {"mutex", "mutex"},
    [WAIT_RWLOCK] = {"rwlock", "read-write lock"},
    [WAIT_SEMAPHORE] = {"semaphore", "semaphore"},
    [WAIT_CONDITION] = {"condition", "condition"},
    [WAIT_THREAD_BARRIER] = {"thread_barrier", "thread barrier"},
    [WAIT_JOIN] = {"join", "join"}};

static bool is_measured(const litl_process_info_t *info)
{
    return info->alignment == LITL_ALIGNED_OFFSET || info->alignment == LITL_ALIGNED_DRIFT;
}

static inline bool could_be_clock_error(struct search *search, const struct wait_key *key,
                                        uint64_t ns)
{
    if (!key->cause || key->cause->clock == key->waiter->clock)
        return false;
    const litl_process_info_t *own = &key->waiter->thread->process->info,
                              *other = &key->cause->thread->process->info;

    if (is_measured(own) && is_measured(other))
        return ns <= own->clock_error || ns - own->clock_error <= other->clock_error;
    search->totals.has_unknown_clocks |= key->waiter->is_wanted;
    return true;
}

static inline uint64_t row_key(const struct wait_key *key, const struct waiter *cause)
{
    return key_with((uintptr_t)key->definition->name, (uint64_t)key->kind << 56) ^
           ((uint64_t)key->stack << 32 | (cause ? cause->index : NO_THREAD));
}

/* A row of this round counts as new, or it would matter which wait came first. `row` is the key's
 * own, or null. */
ALWAYS_INLINE struct wait_record *find_row(struct search *search, const struct wait_key *key,
                                           uint64_t ns, struct row *row)
{
    struct table *rows = &key->waiter->rows;
    const struct waiter *cause = key->cause;

    if (unlikely(search->agreed.rows >= ROWS_MAX) && cause &&
        (!row || row->round == search->round) && ns <= search->agreed.ns / (ROWS_MAX / 16)) {
        search->totals.has_folded_rows = true;
        row = table_get(rows, row_key(key, cause = NULL));
    }
    if (likely(row))
        return &row->record;
    if (!search_check(search, (row = pool_get(&search->rows, sizeof *row)) &&
                                  table_put(rows, row_key(key, cause), row)))
        return NULL;
    *row = (struct row){{key->kind, key->waiter->thread, cause ? cause->thread : NULL,
                         key->definition->name, .stack = key->stack},
                        search->round};
    search->totals.rows++;
    return &row->record;
}

ALWAYS_INLINE void count_in_row(struct search *search, const struct wait_key *key, int64_t start,
                                uint64_t ns, struct row *own)
{
    struct wait_record *row = find_row(search, key, ns, own);

    if (!row)
        return;
    row->ns += ns;
    row->count++;
    if (ns > row->longest_ns || (ns == row->longest_ns && start < row->longest_start)) {
        row->longest_ns = ns;
        row->longest_start = start;
    }
}

void totals_end_batch(struct search *search)
{
    struct row *rows[COUNT_OF(search->batch)];
    uint64_t made = search->totals.rows;
    size_t count = search->batch_count;

    for (size_t i = 0; i < count; i++) {
        const struct wait_key *key = &search->batch[i].key;

        if ((rows[i] = table_get(&key->waiter->rows, row_key(key, key->cause)))) {
            __builtin_prefetch(&rows[i]->record.ns, 1);
            __builtin_prefetch(&rows[i]->round, 1);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const struct batched_wait *wait = &search->batch[i];

        if (!rows[i] && search->totals.rows != made)
            rows[i] = table_get(&wait->key.waiter->rows, row_key(&wait->key, wait->key.cause));
        count_in_row(search, &wait->key, wait->start, wait->ns, rows[i]);
    }
    search->batch_count = 0;
}

ALWAYS_INLINE void add(struct search *search, const struct wait_key *key, int64_t start,
                       int64_t end, uint64_t ns, int64_t chain_end)
{
    struct stretch stretch = search_clip(search, key->cause ? key->cause : key->waiter, start, end);
    uint64_t whole = ns_between(start, end);

    if (ns < whole)
        stretch.ns = stretch.ns == whole
                         ? ns
                         : (uint64_t)((double)stretch.ns * ((double)ns / (double)whole));
    if (!stretch.ns)
        return;
    if (could_be_clock_error(search, key, whole)) {
        search->totals.uncertain_ns += key->waiter->is_wanted ? stretch.ns : 0;
        return;
    }
    /* A chain may lead through a thread that is not wanted. */
    if (key->cause && ns >= whole)
        root_causes_add(search, key->waiter, key->cause, stretch.start, MIN(stretch.end, chain_end),
                        false);
    if (!key->waiter->is_wanted)
        return;
    if (likely(search->agreed.rows < ROWS_CACHED)) {
        count_in_row(search, key, stretch.start, stretch.ns,
                     table_get(&key->waiter->rows, row_key(key, key->cause)));
    } else {
        table_prefetch(&key->waiter->rows, row_key(key, key->cause));
        search->batch[search->batch_count++] =
            (struct batched_wait){*key, stretch.start, stretch.ns};
        if (search->batch_count == COUNT_OF(search->batch))
            totals_end_batch(search);
    }
    search->totals.ns += stretch.ns;
    if (key->cause && ns < whole)
        root_causes_charge(search, key->cause, stretch);
}

void totals_add(struct search *search, const struct wait_key *key, int64_t start, int64_t end,
                uint64_t ns)
{
    add(search, key, start, end, ns, INT64_MAX);
}

void totals_add_whole(struct search *search, const struct wait_key *key, int64_t start, int64_t end)
{
    add(search, key, start, end, UINT64_MAX, INT64_MAX);
}

void totals_add_deadlocked(struct search *search, const struct wait_key *key, int64_t start,
                           int64_t end, int64_t deadlock_time)
{
    add(search, key, start, end, UINT64_MAX, deadlock_time);
}

void totals_add_spin(struct search *search, const struct wait_key *key, int64_t start, int64_t end)
{
    struct stretch stretch = search_clip(search, key->cause, start, end);

    if (stretch.ns && !could_be_clock_error(search, key, ns_between(start, end)))
        root_causes_add(search, key->waiter, key->cause, stretch.start, stretch.end, true);
}

void totals_put_rows(const struct search *search, struct packet *packet)
{
    VEC_FOR_EACH (waiter, &search->own)
        for (size_t i = 0; i < waiter->rows.capacity; i++) {
            const struct row *row = waiter->rows.slots[i].value;

            if (!row)
                continue;
            const struct waiter *cause =
                table_get(&search->by_thread, (uintptr_t)row->record.cause);
            PUT_RECORD(packet, row->record);
            PUT_RECORD(packet, cause ? cause->index : NO_THREAD);
            packed_put_call(packet, waiter->thread, row->record.call);
        }
}

void totals_take_rows(struct search *search, struct packet *packet)
{
    struct waits *result = search->result;
    uint32_t cause;

    for (struct wait_record row;
         packet_take(packet, &row, sizeof row) && packet_take(packet, &cause, sizeof cause) &&
         search_check(search,
                      packed_take_call(packet, search->rounds.set, &row.thread, &row.call));) {
        row.cause = cause == NO_THREAD ? NULL : search->waiters[cause].thread;
        result->ns += row.ns;
        result->kind_ns[row.kind] += row.ns;
        search_check(search, vec_push(&result->list, row));
    }
}

static int compare_threads(const struct thread *a, const struct thread *b)
{
    if (!a || !b)
        return COMPARE(!a, !b);
    if (a->process->info.rank != b->process->info.rank)
        return COMPARE(a->process->info.rank, b->process->info.rank);
    return a->process != b->process ? COMPARE(a->process->index, b->process->index)
                                    : COMPARE(a->number, b->number);
}

static int compare_waits(const void *a, const void *b)
{
    const struct wait_record *first = a, *second = b;
    int order = larger_first(first->ns, second->ns);

    order = order ? order : compare_threads(first->thread, second->thread);
    order = order ? order : COMPARE(first->longest_start, second->longest_start);
    order = order ? order : compare_threads(first->cause, second->cause);
    order = order ? order : COMPARE(first->kind, second->kind);
    order = order ? order : COMPARE(first->stack, second->stack);
    return order ? order : strcmp(first->call, second->call);
}

static int compare_causes(const void *a, const void *b)
{
    const struct wait_cause *first = a, *second = b;

    return first->ns != second->ns ? larger_first(first->ns, second->ns)
                                   : compare_threads(first->thread, second->thread);
}

void totals_sort(struct waits *waits)
{
    vec_sort(&waits->list, compare_waits);
    vec_sort(&waits->causes, compare_causes);
}
