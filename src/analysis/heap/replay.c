/* Reads events for a live heap. */
#include "config.h"

#include "analysis/heap/replay.h"

#include <errno.h>
#include <inttypes.h>

#include "analysis/common/arrays.h"
#include "analysis/common/nearest_names.h"
#include "format/meta.h"

#define ROUND_STEPS 32768
#define QUIET_STEPS (1 << 20) /* a shorter replay shows no progress */

void replay_open(struct replay *replay, const struct heap_scope *scope, const struct moment *sought)
{
    struct trace_set *input = scope->input;
    struct live_heap *job = &replay->live_heap;
    size_t count = input->processes.count;
    struct selection selection;

    selection_init(&selection, scope->filter, input, false);
    *replay = (struct replay){.scope = scope,
                              .sought = sought,
                              .origin = trace_set_origin(input),
                              .last = selection.last,
                              .processes = array_alloc(count, sizeof *replay->processes),
                              .round.due = array_alloc(count, sizeof(struct process_replay *)),
                              .round.budget = ROUND_STEPS,
                              .context.report = &input->report};
    live_heap_open(job, input, scope->filter, scope->heap, scope->short_life);
    job->has_failed |= !replay->processes || !replay->round.due;
    if (job->by_end.count)
        replay->last = MIN(replay->last, job->by_end.items[job->by_end.count - 1]->end);
    replay->time = replay->first = MIN(MAX(replay->origin, selection.from), replay->last);
    for (size_t i = 0; i < count && !job->has_failed; i++) {
        const struct process *process = input->processes.items[i];

        replay->processes[i] = (struct process_replay){
            .heap = &job->process_heaps[i],
            .mark = sought && sought->kind == MOMENT_MARK ? sought : NULL,
            .threads = count == 1 ? MAX(input->jobs, 1) : 0,
            .last = replay->last,
            .last_step = UINT64_MAX,
            .next = process->earliest == INT64_MAX ? INT64_MIN
                                                   : sync_time(&process->line, process->earliest)};
    }
}

void replay_close(struct replay *replay)
{
    for (size_t i = 0; replay->processes && i < replay->live_heap.process_count; i++)
        process_replay_close(&replay->processes[i]);
    read_context_free(&replay->context);
    live_heap_close(&replay->live_heap);
    free(replay->processes);
    free(replay->round.due);
    free(replay->round.refs.items);
    memset(replay, 0, sizeof *replay);
}

void replay_until(struct replay *replay, int64_t time)
{
    while (replay_plan_round(replay, time)) {
        int64_t until = replay->round.last;

        for (size_t i = 0; i < replay->round.count; i++) {
            struct process_replay *process = replay->round.due[i];

            /* Where one has had to stop, the changes of the rest would only have to wait. */
            process->until = until;
            replay->steps -= process->heap->step;
            process_replay_run(process, &replay->context);
            replay->steps += process->heap->step;
            if (!process->is_read && process->next > INT64_MIN)
                until = MIN(until, process->next - 1);
        }
        replay_combine_round(replay);
        if (replay->steps >= QUIET_STEPS)
            report_progress(replay->context.report, "replaying",
                            (uint64_t)time_between(replay->origin, replay->round.first),
                            (uint64_t)time_between(replay->origin, replay->last));
    }
    replay->time = MIN(time, replay->last);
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

static bool lacks_malloc_module(const struct trace_set *input)
{
    unsigned tracers = 0;

    VEC_FOR_EACH (process, &input->processes)
        tracers |= process->tracers;
    return tracers && !(tracers >> TRACER_MALLOC & 1);
}

static int report_no_heap(const struct replay *replay)
{
    const struct live_heap *job = &replay->live_heap;
    struct report *report = replay->context.report;
    struct names names = {.wanted = job->heap, .wanted_size = strlen(job->heap)};

    if (!job->by_end.count && job->process_count)
        return report_failure(report, ENOENT, "no process passes%s",
                              report_hint(report, HINT_NO_PROCESS));
    list_definitions(replay, &names, DEFINES_HEAP, DEFINES_HEAP);
    if (names.count && !names.has_wanted)
        return report_failure(report, ENOENT, "there is no heap \"%s\"; %s%s%s", job->heap,
                              report_hint(report, HINT_HEAPS), names_list(&names),
                              job->is_malloc ? report_hint(report, HINT_MALLOC_HEAP) : "");
    if (job->is_malloc && lacks_malloc_module(replay->scope->input))
        return report_failure(report, ENODATA, "the trace was recorded without the module malloc%s",
                              report_hint(report, HINT_TRACE_MALLOC));
    if (scope_gaps(replay->scope, NULL) >> GAP_UNSEEN & 1)
        return report_failure(report, ENODATA,
                              "no allocations were seen, and the trace is incomplete");
    return report_failure(report, ENODATA, "there are no allocations%s%s",
                          job->filter->until.is_set ? report_hint(report, HINT_UNTIL)
                          : names.count             ? " on this heap"
                                                    : " in the trace",
                          report_hint(report, HINT_RECORD));
}

static int report_no_mark(const struct replay *replay)
{
    const struct moment *mark = replay->sought;
    struct report *report = replay->context.report;
    struct names names = {.wanted = mark->name, .wanted_size = mark->name_size};
    uint64_t most = 0;

    for (size_t i = 0; i < replay->live_heap.process_count; i++)
        most = MAX(most, replay->processes[i].mark_count);
    if (most)
        return report_failure(report, ENOENT, "there is no %s: the mark occurs %" PRIu64 " time%s",
                              mark->text, most, most == 1 ? "" : "s");
    list_definitions(replay, &names, LITL_KIND_EVENT, LITL_KIND_BEGIN);
    return report_failure(report, ENOENT, "there is no mark \"%s\"; %s%s", mark->text,
                          report_hint(report, HINT_MOMENTS),
                          names.count ? names_list(&names)
                                      : "an event that the program records with LITL_EVENT");
}

/* The process that comes to the mark last; null if none does. */
static const struct process_replay *last_at_mark(const struct replay *replay)
{
    const struct process_replay *last = NULL, *each = replay->processes;

    for (; each < replay->processes + replay->live_heap.process_count; each++)
        if (each->mark_step && (!last || each->mark_time >= last->mark_time))
            last = each;
    return last;
}

static int add_up(struct replay *replay)
{
    report_progress(replay->context.report, NULL, 0, 0);
    combine_totals(&replay->live_heap);
    return replay->live_heap.has_failed ? report_no_memory(replay->context.report) : 0;
}

int replay_finish(struct replay *replay)
{
    replay_until(replay, INT64_MAX);
    replay->is_at_end = true;
    if (add_up(replay))
        return -ENOMEM;
    if (!replay->live_heap.heap_events)
        return report_no_heap(replay);
    if (replay->sought && replay->sought->kind == MOMENT_MARK && !last_at_mark(replay))
        return report_no_mark(replay);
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
        return MIN(filter_resolve(&moment->time, whole->origin), whole->last);
    if (!own || !own->mark_step)
        own = last_at_mark(whole);
    return own ? own->mark_time : whole->last;
}

bool replay_seeks_end(const struct replay *whole)
{
    return whole->sought->kind != MOMENT_PEAK && whole->sought->kind != MOMENT_MARK &&
           replay_time_of_sought(whole, NULL) == whole->last;
}

/* Sets where each process stops: at the event of the peak or the last mark, or at its own mark. */
static void set_stops(struct replay *replay, const struct replay *whole, int64_t time)
{
    const struct level *level = &whole->live_heap.level;
    bool is_peak = whole->sought->kind == MOMENT_PEAK;
    size_t stopper =
        is_peak ? level->peak_process : (size_t)(last_at_mark(whole) - whole->processes);

    for (size_t i = 0; i < replay->live_heap.process_count; i++) {
        struct process_replay *process = &replay->processes[i];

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
    struct report *report = replay->context.report;
    litl_message_fn *function = report->function;
    int64_t time = replay_time_of_sought(whole, NULL);
    bool is_peak = whole->sought->kind == MOMENT_PEAK;

    report->function = NULL; /* the first reading has told of all trouble */
    if (!replay->live_heap.has_failed && (is_peak || whole->sought->kind == MOMENT_MARK))
        set_stops(replay, whole, time);
    if (!is_peak || whole->live_heap.level.peak)
        replay_until(replay, time);
    replay->time = time;
    replay->is_at_end = replay_seeks_end(whole);
    report->function = function;
    return add_up(replay);
}
