/* Steps through a replay for the report. */
#include "config.h"

#include "answer/timeline.h"

#include "answer/flames.h"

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
    struct question *question;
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

static void see_mark(void *context, const litl_event_t *event)
{
    struct timeline *timeline = context;

    if (event->kind == LITL_KIND_END || event->time < timeline->question->study->whole.first ||
        role_of(event->name) == ROLE_NAMING)
        return;
    uint64_t key = hash_bytes(0, event->name, strlen(event->name));
    uintptr_t count = (uintptr_t)table_get(&timeline->name_counts, key) + 1;
    must(table_put(&timeline->name_counts, key, (void *)count));
    timeline->mark_count++;
    if (admit_mark(timeline, count))
        must_push(&timeline->marks, (struct mark){event->name, event->time});
}

static void take_flame(struct timeline *timeline, const struct replay *replay, const char *kind)
{
    const struct ledger *ledger = &replay->ledger;
    bool is_peak = !strcmp(kind, "peak");

    FOR_EACH_ACCOUNT (account, ledger)
        flames_count(
            &timeline->flames, timeline->question->sheet->calls,
            (size_t)(account - ledger->accounts.items), &account->origin,
            (is_peak ? ledger_at_peak(ledger, account) : replay_live(replay, account)).bytes);
    flames_keep(
        &timeline->flames, kind,
        study_elapsed(timeline->question->study, is_peak ? ledger->level.peak_time : replay->time),
        strcmp(kind, "step") != 0 ? MAIN_FLAME_NODES : STEP_FLAME_NODES);
}

static void step_through(struct timeline *timeline, struct replay *replay)
{
    struct ledger *ledger = &replay->ledger;
    uint64_t span = (uint64_t)time_between(replay->first, replay->last);

    replay->on_mark = see_mark;
    replay->context = timeline;
    for (uint64_t i = 1; i <= STEPS; i++) {
        ledger->highest = ledger->level.bytes;
        timeline->rare_marks_in_step = 0;
        timeline->takes_other_mark |= i % STEPS_PER_OTHER_MARK == 0;
        replay_until(replay, (int64_t)((uint64_t)replay->first + span / STEPS * i +
                                       span % STEPS * i / STEPS));
        timeline->heap[i - 1] = ledger->highest;
        timeline->resident[i - 1] = ledger->resident;
        timeline->mapped[i - 1] = ledger->mapped;
        if (i % STEPS_PER_FLAME == 0 && i < STEPS)
            take_flame(timeline, replay, "step");
    }
    replay->on_mark = NULL;
}

static void put_series(struct sheet *sheet, const char *key, const uint64_t values[STEPS])
{
    sheet_begin(sheet, key, '[');
    for (size_t i = 0; i < STEPS; i++)
        sheet_number(sheet, NULL, UNIT_BYTES, values[i]);
    sheet_end(sheet, ']');
}

static void put_chart(const struct timeline *timeline, const struct study *study,
                      struct sheet *sheet)
{
    sheet_begin(sheet, "chart", '{');
    sheet_number(sheet, "start_ns", UNIT_TIME, study_elapsed(study, study->whole.first));
    sheet_number(sheet, "end_ns", UNIT_TIME, study_elapsed(study, study->whole.last));
    put_series(sheet, "heap", timeline->heap);
    put_series(sheet, "resident", timeline->resident);
    put_series(sheet, "mapped", timeline->mapped);
    sheet_end(sheet, '}');
    sheet_number(sheet, "mark_count", UNIT_COUNT, timeline->mark_count);
    sheet_begin(sheet, "marks", '[');
    for (size_t i = 0; i < timeline->marks.count; i++) {
        sheet_begin(sheet, NULL, '{');
        sheet_number(sheet, "time_ns", UNIT_TIME,
                     study_elapsed(study, timeline->marks.items[i].time));
        page_put_text(sheet, "name", timeline->marks.items[i].name);
        sheet_end(sheet, '}');
    }
    sheet_end(sheet, ']');
}

int timeline_write(struct question *question)
{
    struct timeline *timeline = must_alloc(1, sizeof *timeline);
    struct study *study = question->study;

    timeline->question = question;
    step_through(timeline, study_begin(study, &question->at));
    int result = question_visit(question);
    if (!result) {
        /* Both replays number their accounts alike. */
        if (question->at.kind == MOMENT_TIME || question->at.kind == MOMENT_MARK)
            take_flame(timeline, study->state, "at");
        take_flame(timeline, &study->whole, "end");
        take_flame(timeline, &study->whole, "peak");
        put_chart(timeline, study, question->sheet);
    }
    flames_close(&timeline->flames, question->sheet, NAME_BYTES);
    table_free(&timeline->name_counts, NULL);
    free(timeline->marks.items);
    free(timeline);
    return result;
}
