/* Gets the figures for a profile: of a heap, of CPU time, or of the time in spans. */
#include "config.h"

#include "analysis/common/notes.h"
#include "analysis/cpu/cpu_profile.h"
#include "analysis/filter/kept_window.h"
#include "analysis/filter/missing.h"
#include "analysis/filter/summary_scope.h"
#include "analysis/heap/warnings.h"
#include "analysis/regions/regions.h"
#include "output/export/export.h"
#include "read/roles.h"

static int export_heap(struct export *export)
{
    struct heap_analysis analysis = {
        .scope = {export->input, export->filter, roles_find_heap(export->input, export->heap), 0}};
    int result = analysis_visit(&analysis, &export->at, NULL, NULL);

    if (!result) {
        struct notes notes = {0};

        kept_window_note(export->input, export->filter, "the trace", &notes);
        analysis_note_warnings(&analysis, &notes);
        notes_report(&notes, &export->input->report);
        export->omitted[OMITTED_OTHER_EVENTS] =
            analysis.whole.live_heap.step - analysis.whole.live_heap.heap_events;
        if (out_check(&export->out, !notes.has_failed))
            export->exporter->write_profile(export, &analysis, &notes);
        notes_free(&notes);
    }
    analysis_close(&analysis);
    return result;
}

static void note_cpu_warnings(const struct export *export, const struct cpu_profile *profile,
                              struct notes *notes)
{
    struct missing_ranks ranks = missing_ranks(export->input, export->filter, false);
    double all = (double)profile->sampled + (double)profile->kernel + (double)profile->unsampled;

    notes->has_failed |= ranks.has_failed;
    summary_note_end(export->input, export->filter, notes);
    if (*ranks.text)
        notes_add(notes, "%s.", ranks.text);
    if (!profile->totals.count)
        notes_add(notes,
                  "no CPU time was sampled: it was under a tick, or the filters leave none.");
    if ((double)profile->kernel > all / 10)
        notes_add(
            notes,
            "%.0f%% of the time is the kernel's; litl_record --cpu-system shows who calls it.",
            100 * (double)profile->kernel / all);
    if ((double)profile->unsampled > all / 10)
        notes_add(notes, "%.0f%% of the time could not be sampled, and has no stacks.",
                  100 * (double)profile->unsampled / all);
}

static int export_cpu(struct export *export, unsigned tracers)
{
    struct report *report = &export->input->report;
    struct cpu_profile profile = {0};
    struct notes notes = {0};

    if (!(tracers >> TRACER_CPU & 1))
        return report_failure(report, ENODATA,
                              "the trace has no CPU samples; record with litl_record --trace=cpu");
    if (out_check(&export->out, cpu_profile_read(&profile, export->input, export->filter))) {
        kept_window_note(export->input, export->filter, "the trace", &notes);
        note_cpu_warnings(export, &profile, &notes);
        notes_report(&notes, report);
        if (out_check(&export->out, !notes.has_failed))
            export->exporter->write_cpu_profile(export, &profile, &notes);
    }
    notes_free(&notes);
    cpu_profile_free(&profile);
    return 0;
}

static int export_spans(struct export *export)
{
    struct calls calls = {0};
    struct region_profile profile = {export->input, export->filter, &calls, .detail = DETAIL_PATHS};
    struct notes notes = {0};
    int result = 0;

    if (out_check(&export->out, regions_read(&profile))) {
        kept_window_note(export->input, export->filter, "the trace", &notes);
        regions_note_gaps(&profile, &notes);
        notes_report(&notes, &export->input->report);
        if (!profile.tables[FROM_SPANS].list.count)
            result = report_failure(&export->input->report, ENODATA,
                                    "the trace has no spans, or none passes the filters; record "
                                    "some with litl_record --trace=mpi,omp,io or with litl.h");
        else if (out_check(&export->out, !notes.has_failed))
            export->exporter->write_time_profile(export, &profile, &notes);
    }
    notes_free(&notes);
    regions_free(&profile);
    calls_free(&calls);
    return result;
}

static enum weight find_usual_weight(const struct export *export, unsigned tracers)
{
    struct trace_set *input = export->input;
    bool has_samples = tracers >> TRACER_CPU & 1, has_malloc = tracers >> TRACER_MALLOC & 1;

    if (export->heap || export->at.text)
        return WEIGHT_LIVE;
    if (has_samples && has_malloc)
        report_note(&input->report, "this is the heap; --weight=cpu gives CPU time");
    if (has_samples || has_malloc)
        return has_malloc ? WEIGHT_LIVE : WEIGHT_CPU;
    struct process *const *processes = input->processes.items;
    size_t count = input->processes.count;
    return trace_set_defines(processes, count, LITL_KIND_BEGIN) &&
                   (tracers || !trace_set_defines(processes, count, DEFINES_HEAP))
               ? WEIGHT_TIME
               : WEIGHT_LIVE;
}

int profile_export(struct export *export)
{
    unsigned tracers = 0;

    VEC_FOR_EACH (process, &export->input->processes)
        tracers |= process->tracers;
    if (export->weight == WEIGHT_USUAL)
        export->weight = find_usual_weight(export, tracers);
    if (export->weight != WEIGHT_TIME && export->weight != WEIGHT_CPU)
        return export_heap(export);
    int result = kept_window_impose(export->input, export->filter);
    if (result)
        return result;
    return export->weight == WEIGHT_TIME ? export_spans(export) : export_cpu(export, tracers);
}
