/* Adds up the waits that the clocks can vouch for, by call site and by cause. */
#include "config.h"

#include "analysis/waits/search.h"

/* Rows can number ranks squared. Past this many, a short wait gets no new row for its cause. */
#define ROWS_MAX (1 << 18)

const struct wait_name wait_names[WAIT_KINDS] = {
    [WAIT_LATE_SENDER] = {"late_sender", "late sender"},
    [WAIT_LATE_RECEIVER] = {"late_receiver", "late receiver"},
    [WAIT_BARRIER] = {"wait_at_barrier", "wait at barrier"},
    [WAIT_N_BY_N] = {"wait_at_nxn", "wait at NxN"},
    [WAIT_LATE_BROADCAST] = {"late_broadcast", "late broadcast"},
    [WAIT_EARLY_REDUCE] = {"early_reduce", "early reduce"},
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

static bool could_be_clock_error(struct search *search, const struct wait_key *key, uint64_t ns)
{
    if (!key->cause || key->cause->clock == key->waiter->clock)
        return false;
    const litl_process_info_t *own = &key->waiter->thread->process->info,
                              *other = &key->cause->thread->process->info;

    if (is_measured(own) && is_measured(other))
        return ns <= own->clock_error || ns - own->clock_error <= other->clock_error;
    search->has_unknown_clocks |= key->waiter->is_wanted;
    return true;
}

static struct wait_record *find_row(struct search *search, const struct wait_key *key,
                                    const struct waiter *cause, uint64_t ns)
{
    struct waits *result = search->result;
    uint64_t hash = key_with(
        key_with(key_with(0, (uintptr_t)key->waiter), (uint64_t)key->stack << 32 | key->kind),
        (uintptr_t)cause);
    uintptr_t place = (uintptr_t)table_get(&search->rows,
                                           hash = key_with(hash, (uintptr_t)key->definition->name));

    if (likely(place))
        return &result->list.items[place - 1];
    if (cause && result->list.count >= ROWS_MAX && ns <= result->ns / (ROWS_MAX / 16)) {
        search->has_folded_rows = true;
        return find_row(search, key, NULL, ns);
    }
    const struct wait_record row = {key->kind, key->waiter->thread, cause ? cause->thread : NULL,
                                    key->definition->name, .stack = key->stack};
    return search_check(search, vec_push(&result->list, row) &&
                                    table_put(&search->rows, hash, (void *)result->list.count))
               ? &result->list.items[result->list.count - 1]
               : NULL;
}

void totals_add(struct search *search, const struct wait_key *key, int64_t start, int64_t end,
                uint64_t ns)
{
    struct waits *result = search->result;
    struct stretch stretch = search_clip(search, key->cause ? key->cause : key->waiter, start, end);
    uint64_t whole = ns_between(start, end);

    if (ns < whole)
        stretch.ns = stretch.ns == whole
                         ? ns
                         : (uint64_t)((double)stretch.ns * ((double)ns / (double)whole));
    if (!stretch.ns)
        return;
    if (could_be_clock_error(search, key, whole)) {
        result->uncertain_ns += key->waiter->is_wanted ? stretch.ns : 0;
        return;
    }
    /* A chain may lead through a thread that is not wanted. */
    if (key->cause && ns >= whole)
        root_causes_add(search, key->waiter, key->cause, stretch.start, stretch.end);
    if (!key->waiter->is_wanted)
        return;
    struct wait_record *row = find_row(search, key, key->cause, stretch.ns);
    if (!row)
        return;
    row->ns += stretch.ns;
    row->count++;
    if (stretch.ns > row->longest_ns) {
        row->longest_ns = stretch.ns;
        row->longest_start = stretch.start;
    }
    result->ns += stretch.ns;
    result->kind_ns[key->kind] += stretch.ns;
    if (key->cause && ns < whole)
        root_causes_charge(search, key->cause, stretch);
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
    return order ? order : COMPARE(first->longest_start, second->longest_start);
}

static int compare_causes(const void *a, const void *b)
{
    const struct wait_cause *first = a, *second = b;

    return first->ns != second->ns ? larger_first(first->ns, second->ns)
                                   : compare_threads(first->thread, second->thread);
}

void totals_finish(struct search *search)
{
    struct waits *result = search->result;

    root_causes_finish(search);
    for (struct waiter *each = search->waiters; each < search->waiters + search->waiter_count;
         each++) {
        each->cause.thread = each->thread;
        if (each->cause.ns && search_check(search, vec_push(&result->causes, each->cause)))
            each->cause.stretches.items = NULL;
    }
    vec_sort(&result->list, compare_waits);
    vec_sort(&result->causes, compare_causes);
}
