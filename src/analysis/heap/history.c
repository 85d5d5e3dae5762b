/* Steps through a replay. */
#include "config.h"

#include "analysis/heap/history.h"

#define STEPS_PER_FLAME 10
#define STEP_FLAME_NODES 900
#define MAIN_FLAME_NODES 8000
#define NEW_MARKS_MAX 125
#define RARE_MARKS_MAX 125
#define RARE_MARKS_PER_STEP 2
#define RARE_COUNT 50 /* a name is rare until it has come this often */
#define STEPS_PER_OTHER_MARK 4

struct stepper {
    struct heap_history *history;
    const struct heap_analysis *analysis;
    struct calls *calls;
    size_t new_marks, rare_marks, rare_marks_in_step;
    bool takes_other_mark;
    struct table name_counts;
};

/* New and rare names have room of their own, so that a loop's marks cannot crowd them out. The rest
 * are thinned out evenly over the run. `count` is how often the name has come. */
static bool admit_mark(struct stepper *stepper, uintptr_t count)
{
    if (count == 1 && stepper->new_marks < NEW_MARKS_MAX)
        stepper->new_marks++;
    else if (count <= RARE_COUNT && stepper->rare_marks < RARE_MARKS_MAX &&
             stepper->rare_marks_in_step++ < RARE_MARKS_PER_STEP)
        stepper->rare_marks++;
    else if (stepper->takes_other_mark)
        stepper->takes_other_mark = false;
    else
        return false;
    return true;
}

static void see_mark(void *context, const char *name, int64_t time)
{
    struct stepper *stepper = context;

    if (time < stepper->analysis->whole.first || role_of(name) == ROLE_NAMING)
        return;
    uint64_t key = hash_bytes(0, name, strlen(name));
    uintptr_t count = (uintptr_t)table_get(&stepper->name_counts, key) + 1;
    calls_check(stepper->calls, table_put(&stepper->name_counts, key, (void *)count));
    stepper->history->mark_count++;
    if (admit_mark(stepper, count))
        calls_check(stepper->calls,
                    vec_push(&stepper->history->marks, ((struct history_mark){name, time})));
}

static void take_flame(struct stepper *stepper, const struct replay *replay, const char *kind)
{
    const struct live_heap *live_heap = &replay->live_heap;
    bool is_peak = !strcmp(kind, "peak");

    for (size_t number = 1; number <= live_heap->stack_order.count; number++) {
        const struct stack_total *total = live_heap_stack_total(live_heap, number);

        flames_count(
            &stepper->history->flames, stepper->calls, number, &total->origin,
            (is_peak ? live_heap_at_peak(live_heap, total) : replay_live(replay, total)).bytes);
    }
    flames_keep(
        &stepper->history->flames, kind,
        analysis_elapsed(stepper->analysis, is_peak ? live_heap->level.peak_time : replay->time),
        strcmp(kind, "step") != 0 ? MAIN_FLAME_NODES : STEP_FLAME_NODES);
}

static void step_through(struct stepper *stepper, struct replay *replay)
{
    struct live_heap *live_heap = &replay->live_heap;
    uint64_t span = (uint64_t)time_between(replay->first, replay->last);

    live_heap->on_mark = see_mark;
    live_heap->mark_watcher = stepper;
    for (uint64_t i = 1; i <= HISTORY_STEPS; i++) {
        live_heap->highest = live_heap->level.bytes;
        stepper->rare_marks_in_step = 0;
        stepper->takes_other_mark |= i % STEPS_PER_OTHER_MARK == 0;
        replay_until(replay, (int64_t)((uint64_t)replay->first + span / HISTORY_STEPS * i +
                                       span % HISTORY_STEPS * i / HISTORY_STEPS));
        stepper->history->heap[i - 1] = live_heap->highest;
        stepper->history->resident[i - 1] = live_heap->resident;
        stepper->history->mapped[i - 1] = live_heap->mapped;
        if (i % STEPS_PER_FLAME == 0 && i < HISTORY_STEPS)
            take_flame(stepper, replay, "step");
    }
    live_heap->on_mark = NULL;
}

int heap_history_find(struct heap_history *history, struct heap_analysis *analysis,
                      const struct moment *moment, struct calls *calls)
{
    struct stepper stepper = {history, analysis, .calls = calls};

    step_through(&stepper, analysis_begin(analysis, moment));
    table_free(&stepper.name_counts, NULL);
    int result = analysis_visit(analysis, moment, NULL, NULL);
    if (result)
        return result;
    if (moment->kind == MOMENT_TIME || moment->kind == MOMENT_MARK) {
        /* Processes that stop at their own marks make fewer stack totals, with other numbers. */
        history->flames.leaves.count = 0;
        take_flame(&stepper, analysis->state, "at");
        history->flames.leaves.count = 0;
    }
    take_flame(&stepper, &analysis->whole, "end");
    take_flame(&stepper, &analysis->whole, "peak");
    calls_check(calls, !history->flames.tree.has_failed);
    return 0;
}

void heap_history_free(struct heap_history *history)
{
    flames_free(&history->flames);
    free(history->marks.items);
}
