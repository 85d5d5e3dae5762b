/* Reads events for a live heap. */
#include "config.h"

#include "analysis/heap/replay.h"

#include <errno.h>
#include <inttypes.h>

#include "analysis/heap/enter.h"
#include "analysis/heap/nearest_names.h"
#include "format/meta.h"

#define PROGRESS_STEPS (1 << 20)
#define BLOCKS_IN_CACHE 16384

void replay_open(struct replay *replay, const struct subject *subject, const struct moment *sought)
{
    struct trace_set *input = subject->input;
    struct live_heap *live_heap = &replay->live_heap;
    struct selection selection;

    selection_init(&selection, subject->filter, input, false);
    *replay =
        (struct replay){.subject = subject, .origin = trace_set_origin(input), .sought = sought};
    live_heap_open(live_heap, input, subject->filter, subject->heap);
    if (subject->short_life)
        live_heap->short_life = subject->short_life;
    replay->last = selection.last;
    replay->time = replay->first = MAX(replay->origin, selection.from);
    replay->sightings = must_alloc(live_heap->process_count, sizeof *replay->sightings);
    /* Every thread and every earlier event, since any of them may free a block that counts. */
    for (size_t i = 0; i < input->threads.count; i++)
        if (filter_wants_process(subject->filter, input->threads.items[i]->process))
            must(cursor_add(&replay->cursor, input->threads.items[i], INT64_MIN, false));
    if (live_heap->by_end.count)
        replay->last = MIN(replay->last, live_heap->by_end.items[live_heap->by_end.count - 1]->end);
    replay->first = MIN(replay->first, replay->last);
}

void replay_close(struct replay *replay)
{
    live_heap_close(&replay->live_heap);
    cursor_free(&replay->cursor);
    free(replay->sightings);
    replay->sightings = NULL;
}

static void see_mark(struct replay *replay, const litl_event_t *event)
{
    const struct moment *sought = replay->sought;
    struct process_heap *process_heap = live_heap_of_process(&replay->live_heap, event);
    struct sighting *sighting = &replay->sightings[process_heap - replay->live_heap.process_heaps];

    if (replay->on_mark)
        replay->on_mark(replay->context, event);
    if (!sought || sought->kind != MOMENT_MARK || event->time < replay->live_heap.from ||
        !moment_matches(sought, event))
        return;
    if (++sighting->count == sought->occurrence || sought->occurrence == MOMENT_LAST)
        *sighting = (struct sighting){sighting->count, replay->live_heap.step, event->time};
}

/* In a large heap, each free would wait for memory twice. A stream whose window has just been
 * decoded knows its next frees, so their waits can overlap. */
static void prefetch_frees(const struct stream_reader *stream, const struct blocks *blocks)
{
    uint32_t at = 0;

    if (stream->ready || blocks->count < BLOCKS_IN_CACHE)
        return;
    while (at < stream->count && stream->layouts[stream->tags[at]].style != LAYOUT_FREE)
        at++;
    if (at == stream->count)
        return;
    const struct shape *frees = &stream->shapes[stream->tags[at]];
    for (uint32_t i = 0; i + 1 < frees->row_count; i++) {
        uint32_t first = *blocks_bucket(blocks, frees->rows[i]);

        __builtin_prefetch(&blocks->slots.items[first - (first > 0)]);
    }
}

static void run(struct replay *replay, int64_t time, uint64_t step)
{
    struct live_heap *live_heap = &replay->live_heap;
    const litl_event_t *event = replay->waiting ? replay->waiting : cursor_next(&replay->cursor);

    time = MIN(time, replay->last);
    for (; event && event->time <= time && live_heap->step < step;
         event = cursor_next_mixed(&replay->cursor)) {
        live_heap_enter(live_heap, event);
        if (replay->cursor.current && unlikely(replay->cursor.current->at == 1))
            prefetch_frees(replay->cursor.current, &live_heap->latest->blocks);
        if (unlikely(event_is_mark(event)))
            see_mark(replay, event);
        if (unlikely(!(live_heap->step % PROGRESS_STEPS)))
            report_progress(&replay->subject->input->report, "replaying",
                            (uint64_t)time_between(replay->origin, event->time),
                            (uint64_t)time_between(replay->origin, replay->last));
    }
    replay->waiting = event;
}

void replay_until(struct replay *replay, int64_t time)
{
    run(replay, time, UINT64_MAX);
    replay->time = MIN(time, replay->last);
    live_heap_pass(&replay->live_heap, replay->time);
}

static void list_definitions(const struct replay *replay, struct names *names, unsigned first_kind,
                             unsigned last_kind)
{
    for (size_t i = 0; i < replay->live_heap.by_end.count; i++) {
        const struct table *definitions = &replay->live_heap.by_end.items[i]->process->definitions;

        for (size_t n = 0; n < definitions->capacity; n++) {
            const struct definition *definition = definitions->slots[n].value;

            if (definition && definition->kind >= first_kind && definition->kind <= last_kind)
                names_offer(names, definition->name);
        }
    }
}

static int refuse_heap(const struct replay *replay)
{
    const struct live_heap *live_heap = &replay->live_heap;
    struct report *report = &replay->subject->input->report;
    struct names names = {.wanted = live_heap->heap, .wanted_size = strlen(live_heap->heap)};

    if (!live_heap->by_end.count && live_heap->process_count)
        return report_failure(
            report, ENOENT, "no process passes --rank and --pid; litl_print --summary lists them");
    list_definitions(replay, &names, DEFINES_HEAP, DEFINES_HEAP);
    if ((names.has_wanted || !names.count) && subject_gaps(replay->subject, NULL) >> GAP_UNSEEN & 1)
        return report_failure(report, ENODATA,
                              "no allocations were seen, and the trace is incomplete");
    if (names.has_wanted || !names.count)
        return report_failure(report, ENODATA,
                              "there are no allocations%s; record some with: litl_record -o "
                              "run.litl -- COMMAND",
                              replay->subject->filter->until.is_set ? " before --until"
                              : names.count                         ? " on this heap"
                                                                    : " in the trace");
    return report_failure(report, ENOENT, "there is no heap \"%s\"; --heap takes %s%s",
                          live_heap->heap, names_list(&names),
                          live_heap->is_malloc ? ", and litl_record records malloc" : "");
}

static int refuse_mark(const struct replay *replay)
{
    const struct moment *mark = replay->sought;
    struct report *report = &replay->subject->input->report;
    struct names names = {.wanted = mark->name, .wanted_size = mark->name_size};
    uint64_t most = 0;

    for (size_t i = 0; i < replay->live_heap.process_count; i++)
        most = MAX(most, replay->sightings[i].count);
    if (most)
        return report_failure(report, ENOENT, "there is no %s: the mark occurs %" PRIu64 " time%s",
                              mark->text, most, most == 1 ? "" : "s");
    list_definitions(replay, &names, LITL_KIND_EVENT, LITL_KIND_BEGIN);
    return report_failure(
        report, ENOENT,
        "there is no mark \"%s\"; --at takes end, peak, a time such as 1.5s, or %s%s", mark->text,
        names.count ? "" : "an event that the program records with LITL_EVENT", names_list(&names));
}

static const struct sighting *last_sighting(const struct replay *replay)
{
    const struct sighting *last = NULL;

    for (size_t i = 0; i < replay->live_heap.process_count; i++)
        if (replay->sightings[i].step > (last ? last->step : 0))
            last = &replay->sightings[i];
    return last;
}

int replay_finish(struct replay *replay)
{
    replay_until(replay, INT64_MAX);
    replay->is_at_end = true;
    report_progress(&replay->subject->input->report, NULL, 0, 0);
    if (!replay->live_heap.heap_events)
        return refuse_heap(replay);
    if (replay->sought && replay->sought->kind == MOMENT_MARK && !last_sighting(replay))
        return refuse_mark(replay);
    return 0;
}

int64_t replay_time_of_sought(const struct replay *whole, const struct process_heap *process_heap)
{
    const struct moment *moment = whole->sought;
    const struct sighting *own =
        process_heap ? &whole->sightings[process_heap - whole->live_heap.process_heaps] : NULL;

    if (!moment || moment->kind == MOMENT_END)
        return whole->last;
    if (moment->kind == MOMENT_PEAK)
        return whole->live_heap.level.peak_step ? whole->live_heap.level.peak_time : whole->first;
    if (moment->kind == MOMENT_TIME)
        return MIN(filter_resolve(&moment->time, whole->origin), whole->last);
    return own && own->step ? own->time : last_sighting(whole)->time;
}

bool replay_seeks_end(const struct replay *whole)
{
    return whole->sought->kind != MOMENT_PEAK && whole->sought->kind != MOMENT_MARK &&
           replay_time_of_sought(whole, NULL) == whole->last;
}

static int compare_steps(const void *a, const void *b)
{
    return larger_first((*(const struct sighting *const *)b)->step,
                        (*(const struct sighting *const *)a)->step);
}

static void stop_at_marks(struct replay *replay, const struct replay *whole)
{
    VEC(const struct sighting *) order = {0};

    for (size_t i = 0; i < whole->live_heap.process_count; i++)
        if (whole->sightings[i].step)
            must_push(&order, &whole->sightings[i]);
    vec_sort(&order, compare_steps);
    for (size_t i = 0; i < order.count; i++) {
        run(replay, INT64_MAX, order.items[i]->step);
        replay->live_heap.process_heaps[order.items[i] - whole->sightings].is_frozen = true;
    }
    free(order.items);
}

void replay_revisit(struct replay *replay, const struct replay *whole)
{
    struct report *report = &replay->subject->input->report;
    litl_message_fn *function = report->function;
    int64_t time = replay_time_of_sought(whole, NULL);

    report->function = NULL; /* the first reading has told of all trouble */
    if (whole->sought->kind == MOMENT_PEAK)
        run(replay, INT64_MAX, whole->live_heap.level.peak_step);
    else if (whole->sought->kind == MOMENT_MARK)
        stop_at_marks(replay, whole);
    else
        replay_until(replay, time);
    replay->time = time;
    replay->is_at_end = replay_seeks_end(whole);
    report->function = function;
    report_progress(report, NULL, 0, 0);
}

struct amount replay_live(const struct replay *replay, const struct stack_total *stack_total)
{
    return replay_counts(replay, &replay->live_heap.process_heaps[stack_total->process_heap])
               ? stack_total->live
               : (struct amount){0};
}
