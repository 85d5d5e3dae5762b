/* Says why a replay has found no heap or no mark, and which there are. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>

#include "analysis/common/nearest_names.h"
#include "analysis/filter/kept_window.h"
#include "analysis/heap/replay.h"
#include "format/meta.h"

static void list_definitions(const struct replay *replay, struct names *names, unsigned first_kind,
                             unsigned last_kind)
{
    for (size_t i = 0; i < replay->live_heap.by_end.count; i++) {
        struct process *process = replay->live_heap.by_end.items[i]->process;
        const struct table *definitions = &process->definitions;

        trace_set_load(process); /* if that fails, the list is only shorter */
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

int replay_report_no_heap(const struct replay *replay)
{
    const struct live_heap *job = &replay->live_heap;
    struct report *report = &replay->scope->input->report;
    struct names names = {.wanted = job->heap, .wanted_size = strlen(job->heap)};

    if (!job->by_end.count && job->process_count)
        return report_failure(report, ENOENT, "no process passes%s",
                              report_hint(report, HINT_NO_PROCESS));
    if (job->is_summary && !job->step)
        return report_failure(report, ENODATA,
                              "the summary has no totals yet: it was killed or read "
                              "too soon after its start, or is damaged");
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

int replay_report_no_mark(const struct replay *replay)
{
    const struct moment *mark = replay->sought;
    struct report *report = &replay->scope->input->report;
    struct names names = {.wanted = mark->name, .wanted_size = mark->name_size};
    struct kept_window window = kept_window(replay->scope->input, replay->scope->filter);
    const char *kept = kept_window_is_whole(&window) ? "" : " in the part that is kept";
    uint64_t most = 0;

    for (size_t i = 0; i < replay->live_heap.process_count; i++)
        most = MAX(most, replay->processes[i].mark_count);
    if (most)
        return report_failure(report, ENOENT,
                              "there is no %s: the mark occurs %" PRIu64 " time%s%s", mark->text,
                              most, most == 1 ? "" : "s", kept);
    list_definitions(replay, &names, LITL_KIND_EVENT, LITL_KIND_BEGIN);
    return report_failure(report, ENOENT, "there is no mark \"%s\"%s; %s%s", mark->text, kept,
                          report_hint(report, HINT_MOMENTS),
                          names.count ? names_list(&names)
                                      : "an event that the program records with LITL_EVENT");
}
