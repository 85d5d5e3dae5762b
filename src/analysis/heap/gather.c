/* Sends worker 0 the figures of each process, and the sums of each worker. */
#include "config.h"

#include "analysis/heap/gather.h"

#include "analysis/common/arrays.h"

struct worker_figures {
    uint64_t step, heap_events, spanned;
    struct amount free, sizes[CLASSES];
    uint64_t lifetimes[CLASSES];
    struct failure failed_mappings;
};

/* Its messages follow. */
struct process_figures {
    uint64_t index, message_size, step;
    struct level rank;
    struct amount live;
    struct counts counts;
    uint64_t usable, resident, highest_resident, mapped, first_repeated;
    int64_t first_repeated_time;
    bool was_paused, is_gone, has_threads, was_reordered;
};

struct mark_figures {
    uint64_t index, count, step;
    int64_t time;
};

static void put_figures(const struct replay *replay, struct packet *to)
{
    const struct live_heap *job = &replay->live_heap;
    struct worker_figures sums = {job->step, job->heap_events, job->spanned, job->free,
                                  .failed_mappings = job->failed_mappings};

    memcpy(sums.sizes, job->sizes, sizeof sums.sizes);
    memcpy(sums.lifetimes, job->lifetimes, sizeof sums.lifetimes);
    packet_put(to, &sums, sizeof sums);
    VEC_FOR_EACH (heap, &job->own) {
        const struct report_log *log = &replay->round.logs[heap->process->index];
        struct process_figures figures = {heap->process->index,
                                          log->bytes.count,
                                          heap->step,
                                          heap->rank_total->level,
                                          heap->live,
                                          heap->counts,
                                          heap->usable,
                                          heap->resident,
                                          heap->highest_resident,
                                          heap->mappings.bytes,
                                          heap->first_repeated,
                                          heap->first_repeated_time,
                                          heap->was_paused,
                                          heap->is_gone,
                                          heap->has_threads,
                                          heap->was_reordered ||
                                              process_has_stepped_back(heap->process)};

        packet_put(to, &figures, sizeof figures);
        packet_put(to, log->bytes.items, log->bytes.count);
        to->has_failed |= log->has_failed;
    }
}

static void add_sums(struct live_heap *job, const struct worker_figures *sums)
{
    struct failure *failed = &job->failed_mappings;

    job->step += sums->step;
    job->heap_events += sums->heap_events;
    job->spanned += sums->spanned;
    amount_add(&job->free, sums->free);
    for (size_t i = 0; i < CLASSES; i++) {
        amount_add(&job->sizes[i], sums->sizes[i]);
        job->lifetimes[i] += sums->lifetimes[i];
    }
    if (sums->failed_mappings.count &&
        (!failed->count || sums->failed_mappings.first_time < failed->first_time))
        failed->first_time = sums->failed_mappings.first_time;
    failed->count += sums->failed_mappings.count;
    failed->largest = MAX(failed->largest, sums->failed_mappings.largest);
}

static void take_figures(struct replay *replay, struct packet *from)
{
    struct live_heap *job = &replay->live_heap;
    struct worker_figures sums;
    struct process_figures figures;

    if (packet_take(from, &sums, sizeof sums))
        add_sums(job, &sums);
    while (!job->has_failed && packet_take(from, &figures, sizeof figures)) {
        struct process_heap *heap = &job->process_heaps[figures.index];
        struct report_log *log = &replay->round.logs[figures.index];

        heap->rank_total->level = figures.rank;
        heap->step = figures.step;
        heap->live = figures.live;
        heap->counts = figures.counts;
        heap->usable = figures.usable;
        heap->resident = figures.resident;
        heap->highest_resident = figures.highest_resident;
        heap->mappings.bytes = figures.mapped;
        heap->first_repeated = figures.first_repeated;
        heap->first_repeated_time = figures.first_repeated_time;
        heap->was_paused = figures.was_paused;
        heap->is_gone = figures.is_gone;
        heap->has_threads = figures.has_threads;
        heap->was_reordered = figures.was_reordered;
        job->has_failed = !vec_reserve(&log->bytes, (size_t)figures.message_size);
        if (!job->has_failed)
            packet_take(from, log->bytes.items, log->bytes.count = (size_t)figures.message_size);
    }
}

/* Of each worker's processes, only the last at the mark matters, and the one that has it most. */
void gather_marks(struct replay *replay)
{
    struct live_heap *job = &replay->live_heap;
    struct workers *workers = job->input->workers;
    const struct process_replay *chosen[] = {replay_last_at_mark(replay), NULL};
    struct mark_figures marks[COUNT_OF(chosen)], mark;
    size_t count = 0;

    VEC_FOR_EACH (heap, &job->own)
        if (!chosen[1] ||
            replay->processes[heap->process->index].mark_count > chosen[1]->mark_count)
            chosen[1] = &replay->processes[heap->process->index];
    for (size_t i = 0; i < COUNT_OF(chosen); i++)
        if (chosen[i])
            marks[count++] = (struct mark_figures){(uint64_t)(chosen[i] - replay->processes),
                                                   chosen[i]->mark_count, chosen[i]->mark_step,
                                                   chosen[i]->mark_time};
    if (!live_heap_tell_all(job, marks, count * sizeof mark))
        return;
    for (unsigned i = 0; i < workers->count; i++)
        while (packet_take(&workers->from[i], &mark, sizeof mark)) {
            replay->processes[mark.index].mark_count = mark.count;
            replay->processes[mark.index].mark_step = mark.step;
            replay->processes[mark.index].mark_time = mark.time;
        }
}

/* The ranks that an imbalance is about: see `struct spread`. */
static void find_largest(struct replay *replay)
{
    struct live_heap *job = &replay->live_heap;
    uint64_t *live = array_alloc(job->rank_totals.count, sizeof *live), most[2] = {0};
    struct rank_total *largest[2] = {0};
    bool has_ranks = false, is_first = true;

    if (!live) {
        job->has_failed = true;
        return;
    }
    VEC_FOR_EACH (heap, &job->by_end) {
        has_ranks |= heap->process->info.rank >= 0;
        if (replay_counts(replay, heap))
            live[heap->rank_total - job->rank_totals.items] += heap->live.bytes;
    }
    for (size_t i = 0; i < job->rank_totals.count; i++) {
        struct rank_total *rank = &job->rank_totals.items[i];
        const uint64_t bytes[] = {rank->level.peak, live[i]};

        if (has_ranks && rank->process->info.rank < 0)
            continue;
        for (size_t n = 0; n < COUNT_OF(bytes); n++)
            if (is_first || bytes[n] > most[n]) {
                most[n] = bytes[n];
                largest[n] = rank;
            }
        is_first = false;
    }
    if (!is_first)
        largest[0]->detail = largest[1]->detail = RANK_WHOLE;
    free(live);
}

static int compare_peaks(const void *a, const void *b)
{
    const struct rank_total *first = *(struct rank_total *const *)a,
                            *second = *(struct rank_total *const *)b;
    int order = larger_first(first->level.peak, second->level.peak);

    return order ? order : COMPARE(first, second);
}

static void find_highest(struct live_heap *job, size_t count)
{
    VEC(struct rank_total *) ranks = {0};

    for (size_t i = 0; count && i < job->rank_totals.count; i++)
        job->has_failed |= !vec_push(&ranks, &job->rank_totals.items[i]);
    vec_sort(&ranks, compare_peaks);
    for (size_t i = 0; i < MIN(ranks.count, count); i++)
        ranks.items[i]->detail = RANK_AT_PEAK;
    free(ranks.items);
}

/* Worker 0 tells the others of which of their ranks it wants more than sums. */
static void choose_detail(struct replay *replay)
{
    struct live_heap *job = &replay->live_heap;
    struct workers *workers = job->input->workers;
    struct {
        uint64_t process, detail;
    } order;

    if (!workers->index) {
        find_highest(job, replay->sought ? replay->scope->detailed_ranks : 0);
        find_largest(replay);
        VEC_FOR_EACH (rank, &job->rank_totals) {
            order.process = rank.process->index;
            order.detail = rank.detail;
            packet_put(
                &workers->to[workers_owner(workers, rank.process->index, job->process_count)],
                &order, rank.detail ? sizeof order : 0);
        }
    }
    if (live_heap_exchange(job))
        while (packet_take(workers->from, &order, sizeof order))
            job->process_heaps[order.process].rank_total->detail = (enum rank_detail)order.detail;
}

void gather_job(struct replay *replay)
{
    struct live_heap *job = &replay->live_heap;
    struct workers *workers = job->input->workers;

    if (workers->index && !job->has_failed)
        put_figures(replay, workers->to);
    if (!live_heap_exchange(job))
        return;
    for (unsigned i = 1; !workers->index && i < workers->count; i++)
        take_figures(replay, &workers->from[i]);
    choose_detail(replay);
    if (!job->has_failed)
        gather_stacks(replay);
    live_heap_drop_blocks(job);
}
