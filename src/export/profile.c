/* Replays a heap for a profile. */
#include "config.h"

#include "export/profile.h"

static void pass_on_notes(const struct study *study, struct report *report)
{
    struct out unseen;
    struct sheet sheet = {.out = &unseen};

    must(out_init(&unseen, -1));
    sheet_open(&sheet);
    study_add_notes(study, &sheet);
    for (size_t i = 0; i < sheet.notes.count; i++)
        report_note(report, "%s", sheet.notes.items[i]);
    sheet_close(&sheet);
    out_free(&unseen);
}

int profile_export(struct export *export,
                   int (*write)(struct export *export, const struct study *study))
{
    struct study study = {.subject = {export->input, export->filter, export->heap, 0}};
    int result = study_visit(&study, &export->at, NULL, NULL);

    if (!result) {
        pass_on_notes(&study, &export->input->report);
        export->omitted[OMITTED_OTHER_EVENTS] =
            study.whole.ledger.step - study.whole.ledger.heap_events;
        result = write(export, &study);
    }
    study_close(&study);
    return result;
}
