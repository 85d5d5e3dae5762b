/* Runs an analysis's replays, and sums what they hold. */
#include "config.h"

#include "analysis/heap/heap_analysis.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/common/units.h"
#include "base/path.h"

struct replay *analysis_begin(struct heap_analysis *analysis, const struct moment *moment)
{
    analysis_close(analysis);
    analysis->has_whole = true;
    analysis->has_sought_mark = moment->kind == MOMENT_MARK;
    replay_open(&analysis->whole, &analysis->scope, analysis->moment = moment);
    return &analysis->whole;
}

struct replay *analysis_begin_visit(struct heap_analysis *analysis, const struct moment *moment)
{
    analysis_begin(analysis, moment);
    if (!analysis->whole.live_heap.is_summary)
        checkpoints_plan_for(&analysis->checkpoints, &analysis->whole, moment,
                             analysis->second_moment);
    return &analysis->whole;
}

int analysis_prepare(struct heap_analysis *analysis, const struct moment *moment,
                     const struct calls *calls)
{
    if (!analysis_begin(analysis, moment)->live_heap.is_summary)
        checkpoints_plan_for_many(&analysis->checkpoints, &analysis->whole);
    int result = analysis_finish(analysis, moment);

    if (result)
        return result;
    /* The symbols keep the names. The caller's locations stay as they are: they are numbered as
     * they are met, which breaks ties. */
    struct calls own = {.keeps_usual_wrappers = calls->keeps_usual_wrappers};
    VEC_FOR_EACH (pattern, &calls->skips)
        calls_check(&own, vec_push(&own.skips, pattern));
    FOR_EACH_STACK_TOTAL (at, &analysis->whole.live_heap)
        calls_site(&own, &at->origin);
    calls_free(&own);
    return own.has_failed ? report_no_memory(&analysis->scope.input->report) : 0;
}

static bool can_seek(const struct heap_analysis *analysis, const struct moment *moment)
{
    return analysis->is_finished && analysis->checkpoints.is_planned &&
           (analysis->checkpoints.is_for_many || moment == analysis->second_moment);
}

static bool has_whole_for(const struct heap_analysis *analysis, const struct moment *moment)
{
    return can_seek(analysis, moment) ||
           (analysis->has_whole && analysis->moment == moment &&
            (analysis->has_sought_mark || moment->kind != MOMENT_MARK));
}

int analysis_finish(struct heap_analysis *analysis, const struct moment *moment)
{
    if (!has_whole_for(analysis, moment))
        analysis_begin(analysis, moment);
    if (can_seek(analysis, moment))
        checkpoints_seek(&analysis->checkpoints, &analysis->whole, analysis->moment = moment);
    if (!analysis->is_finished && analysis->checkpoints.is_planned)
        checkpoints_advance(&analysis->checkpoints, &analysis->whole, INT64_MAX);
    analysis->state = &analysis->whole;
    analysis->is_finished = true;
    return replay_finish(&analysis->whole);
}

int analysis_visit(struct heap_analysis *analysis, const struct moment *moment, live_heap_fn *watch,
                   void *watcher)
{
    bool is_end = moment->kind == MOMENT_END;

    replay_close(&analysis->earlier);
    if (watch && is_end) {
        analysis_begin(analysis, moment)->live_heap.watch = watch;
        analysis->whole.live_heap.watcher = watcher;
    } else if (!watch && !has_whole_for(analysis, moment)) {
        analysis_begin_visit(analysis, moment);
    }
    int result = analysis_finish(analysis, moment);
    if (result || is_end)
        return result;
    live_heap_drop_blocks(&analysis->whole.live_heap);
    replay_open(&analysis->earlier, &analysis->scope, NULL);
    analysis->earlier.live_heap.watch = watch;
    analysis->earlier.live_heap.watcher = watcher;
    analysis->state = &analysis->earlier;
    if (!watch)
        checkpoints_restore(&analysis->checkpoints, &analysis->earlier, &analysis->whole);
    return replay_revisit(&analysis->earlier, &analysis->whole);
}

bool analysis_lay_out(struct heap_analysis *analysis, struct layout *layout,
                      struct process_heap *process_heap)
{
    if (!analysis->scope.input->workers)
        return layout_build(layout, &analysis->state->live_heap, process_heap);
    return lone_heap_replay(&analysis->lone, analysis->state, process_heap) &&
           layout_build(layout, &analysis->lone.job, &analysis->lone.heap);
}

void analysis_close(struct heap_analysis *analysis)
{
    lone_heap_close(&analysis->lone);
    replay_close(&analysis->whole);
    replay_close(&analysis->earlier);
    checkpoints_free(&analysis->checkpoints);
    analysis->has_whole = analysis->is_finished = false;
}

uint64_t analysis_elapsed(const struct heap_analysis *analysis, int64_t time)
{
    return time > analysis->whole.origin ? (uint64_t)time_between(analysis->whole.origin, time) : 0;
}

uint64_t analysis_elapsed_at_moment(const struct heap_analysis *analysis)
{
    return analysis_elapsed(analysis, replay_time_of_sought(&analysis->whole, NULL));
}

struct phrase analysis_when(const struct heap_analysis *analysis)
{
    const struct moment *moment = analysis->moment;
    struct phrase phrase;

    if (moment->kind == MOMENT_TIME)
        snprintf(phrase.text, sizeof phrase.text, "at %s",
                 TIME(analysis_elapsed_at_moment(analysis)));
    else
        snprintf(phrase.text, sizeof phrase.text, "at %.100s (%s)",
                 moment->kind == MOMENT_END    ? "the end"
                 : moment->kind == MOMENT_PEAK ? "the peak"
                                               : moment->text,
                 TIME(analysis_elapsed_at_moment(analysis)));
    return phrase;
}

struct holdings analysis_holdings(const struct heap_analysis *analysis, bool with_free_space)
{
    const struct live_heap *live_heap = &analysis->state->live_heap;
    struct holdings sum = {0};

    for (struct process_heap *process_heap = live_heap->process_heaps;
         process_heap < live_heap->process_heaps + live_heap->process_count; process_heap++) {
        struct layout layout;

        if (!replay_counts(analysis->state, process_heap))
            continue;
        amount_add(&sum.live, process_heap->live);
        sum.usable += process_heap->usable;
        sum.mapped += process_heap->mappings.bytes;
        sum.resident += process_heap->resident;
        sum.processes++;
        if (!with_free_space || process_heap->has_unknown_blocks)
            continue;
        sum.has_failed |= !layout_build(&layout, live_heap, process_heap);
        amount_add(&sum.free, layout.free);
        sum.spanned += layout.bytes;
        layout_free(&layout);
    }
    return sum;
}

struct phrase process_phrase(const struct process *process)
{
    const litl_process_info_t *info = &process->info;
    struct phrase phrase;
    char program[256];

    snprintf(program, sizeof program, "%.*s", (int)strcspn(info->command, " "), info->command);
    if (info->rank >= 0)
        snprintf(phrase.text, sizeof phrase.text, "rank %" PRId64, info->rank);
    else
        snprintf(phrase.text, sizeof phrase.text, "pid %" PRId64 " (%.60s)", info->pid,
                 path_base(program));
    return phrase;
}
