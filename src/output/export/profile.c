/* Replays a heap for a profile. */
#include "config.h"

#include "analysis/heap/warnings.h"
#include "output/export/export.h"
#include "read/roles.h"

int profile_export(struct export *export)
{
    struct heap_analysis analysis = {
        .scope = {export->input, export->filter, roles_find_heap(export->input, export->heap), 0}};
    int result = analysis_visit(&analysis, &export->at, NULL, NULL);

    if (!result) {
        struct notes notes = {0};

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
