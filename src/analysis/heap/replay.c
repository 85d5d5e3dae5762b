/* Reads events for a live heap. */
#include "config.h"

#include "analysis/heap/replay.h"

#include <errno.h>

#include "analysis/common/arrays.h"
#include "analysis/filter/kept_window.h"
#include "analysis/heap/combine.h"
#include "analysis/heap/gather.h"
#include "analysis/heap/kept_start.h"
#include "analysis/heap/layout.h"
#include "analysis/heap/summary_replay.h"
#include "base/parallel.h"

#define QUIET_STEPS (1 << 20) /* a shorter replay shows no progress */

void replay_open(struct replay *replay, const struct heap_scope *scope, const struct moment *sought)
{
    struct trace_set *input = scope->input;
    struct live_heap *job = &replay->live_heap;
    size_t count = input->processes.count;
    unsigned jobs = scope_reclaim_jobs(scope);
    struct kept_window kept = kept_window(input, scope->filter);
    struct selection selection;

    selection_init(&selection, scope->filter, input, false);
    *replay = (struct replay){.scope = scope,
                              .sought = sought,
                              .origin = trace_set_origin(input),
                              .last = MIN(selection.last, kept.until - (kept.until != INT64_MAX &&
                                                                        kept.until != INT64_MIN)),
                              .kept_from = kept.from,
                              .is_before_kept = kept.from != INT64_MIN,
                              .processes = array_alloc(count, sizeof *replay->processes)};
    live_heap_open(job, input, scope->filter, scope->heap, scope->short_life);
    job->has_failed |= !replay->processes;
    replay->last = MIN(replay->last, job->last_end);
    replay->time = replay->first =
        MIN(MAX(MAX(replay->origin, kept.from), selection.from), replay->last);
    for (size_t i = 0; i < count && !job->has_failed; i++) {
        const struct process *process = input->processes.items[i];

        if (!job->process_heaps[i].process)
            continue;
        job->process_heaps[i].kept_from = kept.from;
        job->process_heaps[i].skips_histograms = scope->skips_histograms;
        replay->processes[i] = (struct process_replay){
            .heap = &job->process_heaps[i],
            .mark = sought && sought->kind == MOMENT_MARK ? sought : NULL,
            .reads_ahead = count == 1,
            .last = replay->last,
            .last_step = UINT64_MAX,
            .next = process->earliest == INT64_MAX ? INT64_MIN
                                                   : sync_time(&process->line, process->earliest)};
    }
    round_open(&replay->round, job, replay->processes, jobs);
}

void replay_close(struct replay *replay)
{
    for (size_t i = 0; replay->processes && i < replay->live_heap.process_count; i++)
        if (replay->processes[i].heap)
            process_replay_close(&replay->processes[i]);
    round_close(&replay->round);
    live_heap_close(&replay->live_heap);
    free(replay->processes);
    memset(replay, 0, sizeof *replay);
}

static void run_rounds(struct replay *replay, int64_t time)
{
    while (round_run(&replay->round, MIN(time, replay->last))) {
        scope_reclaim_jobs(replay->scope);
        replay->steps += replay->round.status.steps;
        if (replay->steps >= QUIET_STEPS)
            report_progress(&replay->scope->input->report, "replaying",
                            (uint64_t)time_between(replay->origin, replay->round.first),
                            (uint64_t)time_between(replay->origin, replay->last));
    }
}

void replay_until(struct replay *replay, int64_t time)
{
    if (replay->is_before_kept) {
        run_rounds(replay, replay->kept_from - 1);
        if (!replay->live_heap.has_failed)
            live_heap_start_over(&replay->live_heap, replay->kept_from);
        replay->is_before_kept = false;
    }
    run_rounds(replay, time);
    replay->time = MIN(time, replay->last);
}

const struct process_replay *replay_last_at_mark(const struct replay *replay)
{
    const struct process_replay *last = NULL, *each = replay->processes;

    for (; each < replay->processes + replay->live_heap.process_count; each++)
        if (each->mark_step && (!last || each->mark_time >= last->mark_time))
            last = each;
    return last;
}

struct amount *replay_find_leaks(const struct replay *whole)
{
    struct amount *found = array_alloc(whole->live_heap.stack_totals.count, sizeof *found);
    int64_t of_all = replay_time_of_sought(whole, NULL);

    for (size_t i = 1;
         found && whole->live_heap.is_summary && i < whole->live_heap.stack_totals.count; i++)
        found[i] = replay_live(whole, &whole->live_heap.stack_totals.items[i]);
    for (size_t i = 0; found && i < whole->live_heap.own.count; i++) {
        const struct process_heap *heap = whole->live_heap.own.items[i];
        int64_t time = whole->processes[heap->process->index].mark_step
                           ? replay_time_of_sought(whole, heap)
                           : of_all;

        if (!replay_counts(whole, heap) || (heap->end < time && !replay_seeks_end(whole)))
            continue;
        for (size_t n = 0; n < heap->blocks.slots.count; n++) {
            const struct block *block = &heap->blocks.slots.items[n];

            if (block->address && block->time <= time)
                amount_add(&found[block->stack_total], live_heap_weigh(heap, block));
        }
    }
    return found;
}

struct free_space {
    struct replay *replay;
    struct layout *layouts; /* of the worker's own processes */
};

static int lay_out(void *context, size_t task, unsigned thread, struct report *report)
{
    struct free_space *space = context;
    struct live_heap *job = &space->replay->live_heap;
    struct process_heap *heap = job->own.items[task];
    struct layout layout;

    (void)thread;
    if (!replay_counts(space->replay, heap) || heap->has_unknown_blocks)
        return 0;
    bool has_memory = layout_build(&layout, job, heap);
    space->layouts[task] = (struct layout){.free = layout.free, .bytes = layout.bytes};
    layout_free(&layout);
    return has_memory ? 0 : report_no_memory(report);
}

static void find_free_space(struct replay *replay)
{
    struct live_heap *job = &replay->live_heap;
    struct free_space space = {replay, array_alloc(job->own.count, sizeof *space.layouts)};
    struct parallel parallel = {job->step < replay->round.thread_work ? 1 : job->input->jobs,
                                job->own.count, &space, lay_out, .finish = NULL};

    job->has_failed = !space.layouts || parallel_run(&parallel, &job->input->report);
    job->has_free_space = true;
    for (size_t i = 0; !job->has_failed && i < job->own.count; i++) {
        amount_add(&job->free, space.layouts[i].free);
        job->spanned += space.layouts[i].bytes;
    }
    free(space.layouts);
}

/* `is_moment` is whether it stands where the question is about. */
static void combine_all(struct replay *replay, bool is_moment)
{
    struct live_heap *job = &replay->live_heap;
    bool has_workers = job->input->workers;

    summary_replay_fill(replay);
    combine_totals(job);
    if (has_workers && replay->sought && replay->sought->kind == MOMENT_MARK && !job->has_failed)
        gather_marks(replay);
    if (has_workers && replay->scope->wants_leaks && !job->has_failed)
        job->has_failed = !(job->leaked = replay_find_leaks(replay));
    if (is_moment && replay->scope->wants_free_space && (has_workers || job->own.count > 1) &&
        !job->has_failed)
        find_free_space(replay);
    if (has_workers && !job->has_failed)
        gather_job(replay);
    combine_counts(job);
}

/* Messages come process by process, whichever thread has met them when. */
static int add_up(struct replay *replay, bool is_moment)
{
    struct live_heap *job = &replay->live_heap;
    struct report *report = &replay->scope->input->report;

    round_rest(&replay->round);
    if (!replay->is_added_up)
        combine_all(replay, is_moment);
    replay->is_added_up = true;
    for (size_t i = 0;
         replay->round.logs && !job->failure && live_heap_is_whole(job) && i < job->process_count;
         i++)
        job->has_failed |= report_log_replay(&replay->round.logs[i], report, 0) != 0;
    report_progress(report, NULL, 0, 0);
    return job->failure ? job->failure : job->has_failed ? report_no_memory(report) : 0;
}

int replay_finish(struct replay *replay)
{
    bool is_whole = live_heap_is_whole(&replay->live_heap);
    bool has_time = replay->sought && replay->sought->kind == MOMENT_TIME;
    int result = kept_window_check(replay->scope->input, replay->scope->filter,
                                   has_time ? &replay->sought->time : NULL);

    if (result)
        return result;
    if (!replay->is_added_up)
        replay_until(replay, INT64_MAX);
    replay->is_at_end = true;
    result = add_up(replay, !replay->sought || replay->sought->kind == MOMENT_END);
    if (result)
        return result;
    if (is_whole && !replay->live_heap.heap_events)
        return replay_report_no_heap(replay);
    if (replay->sought && replay->sought->kind == MOMENT_MARK && !replay_last_at_mark(replay))
        return replay_report_no_mark(replay);
    return 0;
}

int64_t replay_time_of_sought(const struct replay *whole, const struct process_heap *heap)
{
    const struct moment *moment = whole->sought;
    const struct process_replay *own = heap ? &whole->processes[heap->process->index] : NULL;

    if (!moment || moment->kind == MOMENT_END)
        return whole->last;
    if (moment->kind == MOMENT_PEAK)
        return whole->live_heap.level.peak ? whole->live_heap.level.peak_time : whole->first;
    if (moment->kind == MOMENT_TIME)
        return MIN(filter_resolve(&moment->time, whole->scope->input), whole->last);
    if (!own || !own->mark_step)
        own = replay_last_at_mark(whole);
    return own ? own->mark_time : whole->last;
}

bool replay_seeks_end(const struct replay *whole)
{
    if (!whole->sought)
        return true;
    return whole->sought->kind != MOMENT_PEAK && whole->sought->kind != MOMENT_MARK &&
           replay_time_of_sought(whole, NULL) == whole->last;
}

/* Sets where each process stops: at the event of the peak or the last mark, or at its own mark. */
static void set_stops(struct replay *replay, const struct replay *whole, int64_t time)
{
    const struct level *level = &whole->live_heap.level;
    bool is_peak = whole->sought->kind == MOMENT_PEAK;
    size_t stopper =
        is_peak ? level->peak_process : (size_t)(replay_last_at_mark(whole) - whole->processes);

    for (size_t i = 0; i < replay->live_heap.process_count; i++) {
        struct process_replay *process = &replay->processes[i];

        if (!process->heap)
            continue;
        process->stops_at_mark = whole->processes[i].mark_step;
        process->last = time - (i > stopper && time > INT64_MIN);
        if (process->stops_at_mark)
            process->last_step = whole->processes[i].mark_step;
        else if (is_peak && i == stopper)
            process->last_step = level->peak_step;
    }
}

int replay_revisit(struct replay *replay, const struct replay *whole)
{
    struct report *report = &replay->scope->input->report;
    litl_message_fn *function = report->function;
    int64_t time = replay_time_of_sought(whole, NULL);
    bool is_peak = whole->sought->kind == MOMENT_PEAK;

    report->function = NULL; /* the first reading has told of all trouble */
    if (is_peak && !whole->live_heap.level.peak_step) { /* no event has raised it */
        if (replay->is_before_kept)
            replay_until(replay, replay->kept_from - 1);
    } else {
        if (!replay->live_heap.has_failed && (is_peak || whole->sought->kind == MOMENT_MARK))
            set_stops(replay, whole, time);
        replay_until(replay, time);
    }
    replay->time = time;
    replay->is_at_end = replay_seeks_end(whole);
    int result = add_up(replay, true);
    report->function = function;
    return result;
}
