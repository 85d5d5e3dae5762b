/* Opens a cursor on all threads, and words the gaps that keep messages from being matched. */
#include "config.h"

#include "analysis/waits/pass.h"

#include "analysis/common/incomplete.h"
#include "analysis/filter/known_gaps.h"

bool pass_start(struct pass *pass)
{
    const struct report *report = &pass->set->report;

    pass->report = (struct report){report->function, report->context, .hints = report->hints};
    pass->cursor.report = &pass->report;
    VEC_FOR_EACH (thread, &pass->set->threads)
        if (!cursor_add(&pass->cursor, thread, INT64_MIN, false))
            return false;
    return true;
}

void pass_meet_damage(struct pass *pass)
{
    pass->is_damaged = true;
    messages_cut(pass->messages);
}

unsigned pass_finish(struct pass *pass, struct notes *notes)
{
    struct report *report = &pass->set->report;
    const struct ranks *ranks = &pass->messages->ranks;
    size_t cut = 0;

    cursor_free(&pass->cursor);
    report->trouble = report->trouble ? report->trouble : pass->report.trouble;
    notes->has_failed |= pass->report.trouble == -ENOMEM;
    unsigned gaps = known_gaps(pass->set, &(struct filter){0}, GAPS_OF_CALLS,
                               "the figures leave out what is missing", notes);
    for (const struct mpi_rank *rank = ranks->list.items;
         rank && rank < ranks->list.items + ranks->list.count; rank++) {
        cut += rank->is_cut;
        pass->was_paused |= rank->is_cut && rank->gap == INT64_MAX && !pass->is_damaged;
    }
    if (pass->was_paused)
        notes_add(notes, "recording was paused, and the calls made meanwhile are missing.");
    if (cut)
        notes_add(notes,
                  "calls of %s rank%s are missing, so later messages and collectives there cannot "
                  "be matched.",
                  COUNT(cut), PLURAL(cut));
    return gaps | (unsigned)pass->was_paused << GAP_PAUSE;
}
