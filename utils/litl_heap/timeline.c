/* Steps through a replay for the report. */
#include "config.h"

#include "utils/litl_heap/timeline.h"

#include "utils/litl_heap/flames.h"

#define STEPS 1000
#define STEPS_PER_FLAME 10
#define STEP_FLAME_NODES 900
#define MAIN_FLAME_NODES 8000
#define NAME_BYTES ((size_t)2 << 20)
#define NEW_MARKS_MAX 125
#define RARE_MARKS_MAX 125
#define RARE_MARKS_PER_STEP 2
#define RARE_COUNT 50 /* a name is rare until it has come this often */
#define STEPS_PER_OTHER_MARK 4

struct mark {
    const char *name;
    int64_t time;
};

struct timeline {
    struct query *query;
    uint64_t heap[STEPS], resident[STEPS], mapped[STEPS];
    VEC(struct mark) marks;
    size_t new_marks, rare_marks, rare_marks_in_step;
    bool takes_other_mark;
    uint64_t mark_count;
    struct table name_counts;
    struct flames flames;
};

/* New and rare names have room of their own, so that a loop's marks cannot crowd them out. The rest
 * are thinned out evenly over the run. `count` is how often the name has come. */
static bool admit_mark(struct timeline *timeline, uintptr_t count)
{
    if (count == 1 && timeline->new_marks < NEW_MARKS_MAX)
        timeline->new_marks++;
    else if (count <= RARE_COUNT && timeline->rare_marks < RARE_MARKS_MAX &&
             timeline->rare_marks_in_step++ < RARE_MARKS_PER_STEP)
        timeline->rare_marks++;
    else if (timeline->takes_other_mark)
        timeline->takes_other_mark = false;
    else
        return false;
    return true;
}

static void see_mark(void *context, const char *name, int64_t time)
{
    struct timeline *timeline = context;

    if (time < timeline->query->analysis->whole.first || role_of(name) == ROLE_NAMING)
        return;
    uint64_t key = hash_bytes(0, name, strlen(name));
    uintptr_t count = (uintptr_t)table_get(&timeline->name_counts, key) + 1;
    must(table_put(&timeline->name_counts, key, (void *)count));
    timeline->mark_count++;
    if (admit_mark(timeline, count))
        must_push(&timeline->marks, (struct mark){name, time});
}

static void take_flame(struct timeline *timeline, const struct replay *replay, const char *kind)
{
    const struct live_heap *live_heap = &replay->live_heap;
    bool is_peak = !strcmp(kind, "peak");

    for (size_t number = 1; number <= live_heap->stack_order.count; number++) {
        const struct stack_total *total = live_heap_stack_total(live_heap, number);

        flames_count(
            &timeline->flames, timeline->query->calls, number, &total->origin,
            (is_peak ? live_heap_at_peak(live_heap, total) : replay_live(replay, total)).bytes);
    }
    flames_keep(&timeline->flames, kind,
                analysis_elapsed(timeline->query->analysis,
                                 is_peak ? live_heap->level.peak_time : replay->time),
                strcmp(kind, "step") != 0 ? MAIN_FLAME_NODES : STEP_FLAME_NODES);
}

static void step_through(struct timeline *timeline, struct replay *replay)
{
    struct live_heap *live_heap = &replay->live_heap;
    uint64_t span = (uint64_t)time_between(replay->first, replay->last);

    live_heap->on_mark = see_mark;
    live_heap->mark_watcher = timeline;
    for (uint64_t i = 1; i <= STEPS; i++) {
        live_heap->highest = live_heap->level.bytes;
        timeline->rare_marks_in_step = 0;
        timeline->takes_other_mark |= i % STEPS_PER_OTHER_MARK == 0;
        replay_until(replay, (int64_t)((uint64_t)replay->first + span / STEPS * i +
                                       span % STEPS * i / STEPS));
        timeline->heap[i - 1] = live_heap->highest;
        timeline->resident[i - 1] = live_heap->resident;
        timeline->mapped[i - 1] = live_heap->mapped;
        if (i % STEPS_PER_FLAME == 0 && i < STEPS)
            take_flame(timeline, replay, "step");
    }
    live_heap->on_mark = NULL;
}

static void put_series(struct view *view, const char *key, const uint64_t values[STEPS])
{
    view_begin(view, key, '[');
    for (size_t i = 0; i < STEPS; i++)
        view_number(view, NULL, UNIT_BYTES, values[i]);
    view_end(view, ']');
}

static void put_chart(const struct timeline *timeline, const struct heap_analysis *analysis,
                      struct view *view)
{
    view_begin(view, "chart", '{');
    view_number(view, "start_ns", UNIT_TIME, analysis_elapsed(analysis, analysis->whole.first));
    view_number(view, "end_ns", UNIT_TIME, analysis_elapsed(analysis, analysis->whole.last));
    put_series(view, "heap", timeline->heap);
    put_series(view, "resident", timeline->resident);
    put_series(view, "mapped", timeline->mapped);
    view_end(view, '}');
    view_number(view, "mark_count", UNIT_COUNT, timeline->mark_count);
    view_begin(view, "marks", '[');
    for (size_t i = 0; i < timeline->marks.count; i++) {
        view_begin(view, NULL, '{');
        view_number(view, "time_ns", UNIT_TIME,
                    analysis_elapsed(analysis, timeline->marks.items[i].time));
        page_put_text(view, "name", timeline->marks.items[i].name);
        view_end(view, '}');
    }
    view_end(view, ']');
}

int timeline_write(struct query *query)
{
    struct timeline *timeline = must_alloc(1, sizeof *timeline);
    struct heap_analysis *analysis = query->analysis;

    timeline->query = query;
    step_through(timeline, analysis_begin(analysis, &query->at));
    int result = query_visit(query);
    if (!result) {
        if (query->at.kind == MOMENT_TIME || query->at.kind == MOMENT_MARK) {
            /* Processes that stop at their own marks make fewer stack totals, with other numbers.
             */
            timeline->flames.leaves.count = 0;
            take_flame(timeline, analysis->state, "at");
            timeline->flames.leaves.count = 0;
        }
        take_flame(timeline, &analysis->whole, "end");
        take_flame(timeline, &analysis->whole, "peak");
        put_chart(timeline, analysis, query->view);
    }
    flames_close(&timeline->flames, query->view, query->calls, NAME_BYTES);
    table_free(&timeline->name_counts, NULL);
    free(timeline->marks.items);
    free(timeline);
    return result;
}
