/* Replays a heap for a profile. */
#include "config.h"

#include "export/profile.h"

#include "heap/doubts.h"
#include "read/roles.h"

int profile_export(struct export *export,
                   int (*write)(struct export *export, const struct study *study))
{
    struct study study = {.subject = {export->input, export->filter,
                                      roles_find_heap(export->input, export->heap), 0}};
    int result = study_visit(&study, &export->at, NULL, NULL);

    if (!result) {
        struct notes notes = {0};

        study_note_doubts(&study, &notes);
        notes_report(&notes, &export->input->report);
        notes_free(&notes);
        export->omitted[OMITTED_OTHER_EVENTS] =
            study.whole.ledger.step - study.whole.ledger.heap_events;
        result = write(export, &study);
    }
    study_close(&study);
    return result;
}
