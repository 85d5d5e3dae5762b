/* Steps through a replay. */
#include "config.h"

#include "analysis/heap/history.h"

#include "analysis/heap/gather_flames.h"

#define STEPS_PER_FLAME_MAX 10
#define STEP_FLAME_NODES 900
#define MAIN_FLAME_NODES 8000
#define MARK_FLAME_NODES 48000 /* for all marks together */
#define STACKS_PER_STEP 4000   /* that are worth visiting for its flame graph */

struct stepper {
    struct heap_history *history;
    struct heap_analysis *analysis;
    struct calls *calls;
    size_t next_mark;
    struct flame_gatherer gatherer;

    /* The highest peak of the stretches so far, and what each stack total held then. */
    struct level peak;
    VEC(struct amount) at_peak;
};

static size_t take_flame(struct stepper *stepper, const struct replay *replay, const char *kind,
                         bool is_at_peak, size_t max_nodes)
{
    const struct live_heap *live_heap = &replay->live_heap;
    struct live_heap *shared = live_heap->input->workers && !replay->is_added_up
                                   ? &stepper->analysis->whole.live_heap
                                   : NULL;
    struct flames *flames = &stepper->history->flames;

    for (size_t number = 1; number <= live_heap_stack_count(live_heap); number++) {
        const struct stack_total *total = live_heap_stack_total(live_heap, number);
        uint64_t bytes =
            (is_at_peak ? live_heap_at_peak(live_heap, total) : replay_live(replay, total)).bytes;

        if (shared)
            flame_gatherer_add(&stepper->gatherer, shared, number, bytes);
        else
            flames_count(flames, stepper->calls, number, &total->origin, bytes);
    }
    if (shared)
        flame_gatherer_count(&stepper->gatherer, shared, flames, stepper->calls);
    if (!live_heap_is_whole(live_heap))
        return 0;
    return flames_keep(
        flames, kind,
        analysis_elapsed(stepper->analysis, is_at_peak ? live_heap->level.peak_time : replay->time),
        max_nodes);
}

/* A replay knows what each stack held at the job's peak without having stopped there. Forgetting
 * the peak after each stretch makes it know that of the next, and so of every spike. */
static void restart_peak(struct stepper *stepper, struct replay *replay)
{
    struct live_heap *live_heap = &replay->live_heap;
    bool is_highest = live_heap->level.peak > stepper->peak.peak;

    if (is_highest) {
        stepper->peak = live_heap->level;
        stepper->at_peak.count = 0;
    }
    for (size_t number = 1; number <= live_heap->stack_order.count; number++) {
        struct stack_total *total = live_heap_stack_total(live_heap, number);

        if (is_highest)
            calls_check(stepper->calls,
                        vec_push(&stepper->at_peak, live_heap_at_peak(live_heap, total)));
        total->at_peak = (struct at_peak){live_heap->level.bytes, total->live};
    }
    live_heap->level.peak = live_heap->level.bytes;
    live_heap->level.peak_time = replay->time;
}

static void restore_peak(struct stepper *stepper, struct live_heap *live_heap)
{
    stepper->peak.bytes = live_heap->level.bytes;
    live_heap->level = stepper->peak;
    for (size_t i = 0; i < live_heap->stack_order.count; i++)
        live_heap_stack_total(live_heap, i + 1)->at_peak = (struct at_peak){
            stepper->peak.peak,
            i < stepper->at_peak.count ? stepper->at_peak.items[i] : (struct amount){0}};
}

static void replay_through_marks(struct stepper *stepper, struct replay *replay, int64_t time)
{
    const struct heap_marks *marks = &stepper->history->marks;
    struct checkpoints *checkpoints = &stepper->analysis->checkpoints;

    for (; stepper->next_mark < marks->chosen.count &&
           marks->chosen.items[stepper->next_mark].time <= time;
         stepper->next_mark++) {
        checkpoints_advance(checkpoints, replay,
                            MAX(marks->chosen.items[stepper->next_mark].time, replay->time));
        take_flame(stepper, replay, "mark", false,
                   MIN(MARK_FLAME_NODES / marks->chosen.count, MAIN_FLAME_NODES));
    }
    checkpoints_advance(checkpoints, replay, time);
}

struct flame_cost {
    uint64_t used, stacks;
};

static struct flame_cost add_up_cost(struct live_heap *job, struct flame_cost own)
{
    struct workers *workers = job->input->workers;
    struct flame_cost sum = {0};

    if (!workers || !live_heap_tell_all(job, &own, sizeof own))
        return own;
    for (unsigned i = 0; i < workers->count && packet_take(&workers->from[i], &own, sizeof own);
         i++)
        sum = (struct flame_cost){sum.used + own.used, sum.stacks + own.stacks};
    return sum;
}

/* Gives the number of steps in the next stretch: one, unless the graphs are large. */
static uint64_t end_stretch(struct stepper *stepper, struct replay *replay)
{
    struct heap_history *history = stepper->history;
    size_t used = take_flame(stepper, replay, "step", true, STEP_FLAME_NODES);
    size_t stacks = replay->live_heap.stack_order.count + history->flames.tree.nodes.count;
    struct flame_cost cost = add_up_cost(&replay->live_heap, (struct flame_cost){used, stacks});

    calls_check(stepper->calls,
                vec_push(&history->step_ends, analysis_elapsed(stepper->analysis, replay->time)));
    restart_peak(stepper, replay);
    return MIN(
        1 + MAX(cost.used * STEPS_PER_FLAME_MAX / STEP_FLAME_NODES, cost.stacks / STACKS_PER_STEP),
        STEPS_PER_FLAME_MAX);
}

static void step_through(struct stepper *stepper, struct replay *replay)
{
    struct live_heap *live_heap = &replay->live_heap;
    uint64_t span = (uint64_t)time_between(replay->first, replay->last), stretch_end = 1;

    heap_marks_find(&stepper->history->marks, replay);
    for (uint64_t i = 1; i <= HISTORY_STEPS && !live_heap->has_failed; i++) {
        live_heap->highest = live_heap->level.bytes;
        replay_through_marks(stepper, replay,
                             (int64_t)((uint64_t)replay->first + span / HISTORY_STEPS * i +
                                       span % HISTORY_STEPS * i / HISTORY_STEPS));
        stepper->history->heap[i - 1] = live_heap->highest;
        stepper->history->resident[i - 1] = live_heap->resident;
        stepper->history->mapped[i - 1] = live_heap->mapped;
        if ((i == stretch_end || i == HISTORY_STEPS) && !live_heap->is_summary)
            stretch_end += end_stretch(stepper, replay);
    }
    if (!live_heap->is_summary)
        restore_peak(stepper, live_heap);
}

int heap_history_find(struct heap_history *history, struct heap_analysis *analysis,
                      const struct moment *moment, struct calls *calls)
{
    struct stepper stepper = {history, analysis, .calls = calls};

    step_through(&stepper, analysis_begin_visit(analysis, moment));
    free(stepper.at_peak.items);
    flame_gatherer_free(&stepper.gatherer);
    int result = analysis_visit(analysis, moment, NULL, NULL);
    if (result || !live_heap_is_whole(&analysis->whole.live_heap))
        return result;
    if (analysis->scope.input->workers) /* gathering has numbered the stack totals anew */
        history->flames.leaves.count = 0;
    if (moment->kind == MOMENT_TIME || moment->kind == MOMENT_MARK) {
        /* Processes that stop at their own marks make fewer stack totals, with other numbers. */
        history->flames.leaves.count = 0;
        take_flame(&stepper, analysis->state, "at", false, MAIN_FLAME_NODES);
        history->flames.leaves.count = 0;
    }
    take_flame(&stepper, &analysis->whole, "end", false, MAIN_FLAME_NODES);
    take_flame(&stepper, &analysis->whole, "peak", true, MAIN_FLAME_NODES);
    calls_check(calls, !history->flames.tree.has_failed);
    return 0;
}

void heap_history_free(struct heap_history *history)
{
    flames_free(&history->flames);
    free(history->marks.chosen.items);
    free(history->step_ends.items);
}
