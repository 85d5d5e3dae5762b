/* Feeds each look to the processes' heaps, as a replay does. A look is short, so all the changes in
 * it can be sorted by time to find the peak. */
#include "config.h"

#include "analysis/heap/followed_heap.h"

#include "analysis/heap/kept_start.h"
#include "analysis/heap/plain_events.h"
#include "read/roles.h"

#define BATCH 1024

struct level_change {
    int64_t time;
    uint64_t bytes; /* a fall is a negative number */
    struct level *rank;
};

static struct rank_total *find_rank(struct followed_heap *job, const struct process *process)
{
    uint64_t key =
        process->info.rank >= 0 ? (uint64_t)process->info.rank : ~(uint64_t)process->index;
    struct rank_total *rank = table_get(&job->by_rank, key);

    if (!rank && vec_reserve(&job->ranks, job->ranks.count + 1) &&
        (rank = table_add(&job->by_rank, key, sizeof *rank))) {
        rank->process = process;
        job->ranks.items[job->ranks.count++] = rank;
    }
    return rank;
}

static bool open_heap(struct followed_heap *job, struct process_heap *heap, struct process *process,
                      int64_t from)
{
    process_heap_open(heap, process, roles_find_heap(process->input, job->scope.heap),
                      job->scope.filter, from);
    heap->skips_histograms = true;
    return !heap->has_failed && (heap->rank_total = find_rank(job, process));
}

static struct process_heap *add_heap(struct followed_heap *job, struct process *process,
                                     int64_t from)
{
    struct process_heap *heap =
        vec_reserve(&job->heaps, job->heaps.count + 1) ? malloc(sizeof *heap) : NULL;

    if (!heap)
        return NULL;
    job->heaps.items[job->heaps.count++] = heap;
    return open_heap(job, heap, process, from) ? heap : NULL;
}

static bool add_change(struct followed_heap *job, struct process_heap *heap, int64_t time,
                       uint64_t bytes)
{
    return vec_push(&job->changes, (struct level_change){time, bytes, &heap->rank_total->level});
}

static void enter_until(struct process_heap *heap, struct heap_events *events, int64_t last)
{
    struct heap_event items[BATCH];
    uint64_t old_addresses[BATCH];
    struct whole_event wholes[BATCH / 16];
    struct heap_batch batch = {items, old_addresses, wholes, BATCH,
                               .whole_capacity = COUNT_OF(wholes)};
    litl_event_t room = {0};

    do {
        heap_events_read(events, &batch, last, BATCH);
        for (size_t at = 0; at < batch.count &&
                            (at = plain_events_enter(heap, &batch, at, batch.count)) < batch.count;)
            process_heap_enter(heap, heap_batch_event(&batch, at++, heap->process, &room));
    } while (batch.has_more && batch.next <= last && !heap->has_failed);
}

static bool enter_events(struct followed_heap *job, struct followed *followed, int64_t last)
{
    struct process_heap *heap = followed->own;
    struct process *process = followed->process;
    struct heap_events events = {0};

    heap->has_threads = process->thread_numbers.count > 1;
    heap->clock_order = followed->lacks_buffers ? CLOCK_CANNOT_ORDER : gaps_clock_order(process);
    heap->has_failed |= !heap_events_open(&events, process, heap->name, INT64_MIN, &job->context);
    if (!heap->has_failed && heap->kept_from < process->info.kept_from) {
        enter_until(heap, &events, MIN(last, process->info.kept_from - 1));
        process_heap_start_over(heap);
        if (followed->time >= process->info.kept_from)
            heap->kept_from = process->info.kept_from;
    }
    struct amount before = heap->counts.allocated;
    uint64_t events_before = heap->heap_events;
    if (!heap->has_failed)
        enter_until(heap, &events, last);
    heap_events_close(&events);
    amount_add(&job->allocated, (struct amount){heap->counts.allocated.blocks - before.blocks,
                                                heap->counts.allocated.bytes - before.bytes});
    job->heap_events += heap->heap_events - events_before;
    return !heap->has_failed;
}

/* A process that is alone in its look finds the peaks itself. */
static bool enter_alone(struct followed_heap *job, struct followed *followed, int64_t last)
{
    struct process_heap *heap = followed->own;

    heap->logs_changes = heap->logs_blocks = false;
    heap->job = job->level;
    heap->rank = heap->rank_total->level;
    bool has_memory = enter_events(job, followed, last);
    job->level = heap->job;
    heap->rank_total->level = heap->rank;
    return has_memory;
}

static bool enter_with_log(struct followed_heap *job, struct followed *followed, int64_t last)
{
    struct process_heap *heap = followed->own;
    struct change_log *log = &heap->changes;

    heap->logs_changes = heap->logs_blocks = true;
    bool has_memory = enter_events(job, followed, last);
    for (size_t i = 0; has_memory && i < log->count; i++) {
        struct heap_change change = change_log_get(log, i);

        has_memory =
            change.kind != LOGGED_BLOCKS || add_change(job, heap, change.time, change.bytes);
    }
    change_log_take(log, log->count);
    change_log_drop(log, log->first);
    return has_memory;
}

static void take_out(struct followed_heap *job, struct process_heap *heap)
{
    job->level.bytes -= heap->is_gone ? 0 : heap->live.bytes;
    heap->rank_total->level.bytes -= heap->is_gone ? 0 : heap->live.bytes;
}

static bool take_process(struct followed_heap *job, struct followed *followed,
                         const struct selection *range, bool is_alone)
{
    struct process_heap *heap = followed->own;

    if (heap && followed->has_restarted) {
        take_out(job, heap);
        process_heap_close(heap);
        if (!open_heap(job, heap, followed->process, range->from))
            return false;
    }
    if (heap ? heap->is_gone : !followed->process->threads.count)
        return true;
    if (!heap && !(followed->own = heap = add_heap(job, followed->process, range->from)))
        return false;
    if (!(is_alone ? enter_alone : enter_with_log)(job, followed, range->last))
        return false;
    if (!followed->is_done || followed->time > range->last)
        return true;
    heap->is_gone = true;
    process_heap_drop_blocks(heap);
    change_log_free(&heap->changes);
    return add_change(job, heap, MAX(followed->time, trace_set_end_time(followed->process)),
                      -heap->live.bytes);
}

static bool apply_changes(struct followed_heap *job)
{
    size_t count = job->changes.count;

    if (!count || !vec_reserve(&job->order, 2 * count))
        return !count;
    for (size_t i = 0; i < count; i++)
        job->order.items[i] =
            (struct radix_item){job->changes.items[i].time, &job->changes.items[i]};
    const struct radix_item *sorted = radix_sort(job->order.items, job->order.items + count, count);
    for (size_t i = 0; i < count; i++) {
        const struct level_change *change = sorted[i].value;

        job->level.bytes += change->bytes;
        change->rank->bytes += change->bytes;
        level_note_peak(&job->level, 1, change->time);
        level_note_peak(change->rank, 1, change->time);
    }
    job->changes.count = 0;
    return true;
}

bool followed_heap_take(struct followed_heap *job, const struct follower *follower)
{
    struct selection range;
    bool has_memory = true;

    if (!follower->news.count)
        return true;
    selection_init(&range, job->scope.filter, follower->set, false);
    job->context.report = &follower->set->report;
    VEC_FOR_EACH (followed, &follower->news)
        if (has_memory &&
            (followed->own || filter_wants_process(job->scope.filter, followed->process)))
            has_memory = take_process(job, followed, &range, follower->news.count == 1);
    return has_memory && apply_changes(job) && !follower->set->report.lacked_memory;
}

static int compare_live(const void *a, const void *b)
{
    const struct rank_row *first = a, *second = b;
    int order = larger_first(first->live, second->live);

    return order ? order : COMPARE(first->number, second->number);
}

static void add_heap_to_sums(const struct process_heap *heap, struct heap_summary *summary,
                             struct shares *sites)
{
    amount_add(&heap->rank_total->counts.allocated, heap->counts.allocated);
    summary->counts.failed += heap->counts.failed;
    for (size_t i = 1; i < heap->stack_totals.count; i++) {
        const struct stack_total *total = &heap->stack_totals.items[i];
        struct amount live = heap->is_gone ? (struct amount){0} : total->live;

        shares_add(sites, &total->origin,
                   (uint64_t[SHARE_VALUES]){live.bytes, live.blocks, total->allocated.bytes,
                                            total->allocated.blocks});
    }
    if (heap->is_gone)
        return;
    amount_add(&summary->holdings.live, heap->live);
    summary->holdings.resident += heap->resident;
    summary->holdings.processes++;
}

bool followed_heap_sum(const struct followed_heap *job, struct heap_summary *summary,
                       struct shares *sites)
{
    int64_t origin = trace_set_origin(job->scope.input);
    struct table rows = {0};

    *summary = (struct heap_summary){
        .counts.allocated = job->allocated,
        .peak = job->level.peak,
        .peak_time =
            job->level.peak ? (uint64_t)MAX(time_between(origin, job->level.peak_time), 0) : 0,
        .ranks = array_alloc(job->ranks.count, sizeof *summary->ranks)};
    bool has_memory = summary->ranks;
    VEC_FOR_EACH (rank, &job->ranks)
        rank->counts.allocated = (struct amount){0};
    VEC_FOR_EACH (heap, &job->heaps)
        add_heap_to_sums(heap, summary, sites);
    VEC_FOR_EACH (heap, &job->heaps) {
        const struct rank_total *rank = heap->rank_total;
        struct rank_row *row = table_get(&rows, (uintptr_t)rank);

        if (heap->is_gone || !has_memory)
            continue;
        if (!row) {
            row = &summary->ranks[summary->rank_count];
            *row = (struct rank_row){heap->process, summary->rank_count++, rank->level.peak,
                                     rank->level.bytes, .allocated = rank->counts.allocated};
            has_memory = table_put(&rows, (uintptr_t)rank, row);
        }
        row->peak_resident = MAX(row->peak_resident, heap->highest_resident);
    }
    table_free(&rows, NULL);
    if (has_memory)
        qsort(summary->ranks, summary->rank_count, sizeof *summary->ranks, compare_live);
    shares_sort(sites);
    return has_memory && !sites->calls->has_failed;
}

void followed_heap_free(struct followed_heap *job)
{
    VEC_FOR_EACH (heap, &job->heaps) {
        process_heap_close(heap);
        free(heap);
    }
    free(job->heaps.items);
    free(job->ranks.items);
    free(job->changes.items);
    free(job->order.items);
    table_free(&job->by_rank, free);
    read_context_free(&job->context);
    *job = (struct followed_heap){.scope = job->scope};
}
