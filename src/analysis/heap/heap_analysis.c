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
    replay_open(&analysis->whole, &analysis->scope, analysis->moment = moment);
    return &analysis->whole;
}

int analysis_finish(struct heap_analysis *analysis, const struct moment *moment)
{
    if (!analysis->has_whole || analysis->moment != moment)
        analysis_begin(analysis, moment);
    analysis->state = &analysis->whole;
    return replay_finish(&analysis->whole);
}

int analysis_visit(struct heap_analysis *analysis, const struct moment *moment, live_heap_fn *watch,
                   void *watcher)
{
    bool is_end = moment->kind == MOMENT_END;

    if (watch && is_end) {
        analysis_begin(analysis, moment)->live_heap.watch = watch;
        analysis->whole.live_heap.watcher = watcher;
    }
    int result = analysis_finish(analysis, moment);
    if (result || is_end)
        return result;
    live_heap_drop_blocks(&analysis->whole.live_heap);
    replay_open(&analysis->earlier, &analysis->scope, NULL);
    analysis->earlier.live_heap.watch = watch;
    analysis->earlier.live_heap.watcher = watcher;
    analysis->state = &analysis->earlier;
    return replay_revisit(&analysis->earlier, &analysis->whole);
}

void analysis_close(struct heap_analysis *analysis)
{
    replay_close(&analysis->whole);
    replay_close(&analysis->earlier);
    analysis->has_whole = false;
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
        if (!with_free_space || process_heap->sample_interval)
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
