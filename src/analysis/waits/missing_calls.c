/* Adds pauses and cut ranks to the gaps that every analysis notes. */
#include "config.h"

#include "analysis/waits/missing_calls.h"

#include "analysis/common/incomplete.h"
#include "analysis/filter/known_gaps.h"

unsigned missing_calls_note(const struct trace_set *set, const struct ranks *ranks, bool was_paused,
                            struct notes *notes)
{
    unsigned gaps = known_gaps(set, &(struct filter){0}, GAPS_OF_CALLS,
                               "the figures leave out what is missing", notes);
    size_t cut = 0, attached = 0, uncounted = 0;

    for (size_t i = 0; i < ranks->list.count; i++) {
        cut += ranks->list.items[i].is_cut;
        attached += ranks->list.items[i].process->kept.is_attached;
        uncounted += ranks->list.items[i].is_uncounted;
        was_paused |= ranks->list.items[i].was_paused;
    }
    if (was_paused)
        notes_add(notes, "recording was paused, and the calls made meanwhile are missing.");
    if (cut)
        notes_add(notes,
                  "calls of %s rank%s are missing, so later messages and collectives there cannot "
                  "be matched.",
                  COUNT(cut), PLURAL(cut));
    if (uncounted)
        notes_add(notes, "%s rank%s %s, so %s messages and collectives cannot be paired.",
                  COUNT(uncounted), PLURAL(uncounted),
                  attached < uncounted ? "could not count the calls before the trace"
                  : uncounted == 1     ? "was attached to in mid-run"
                                       : "were attached to in mid-run",
                  uncounted == 1 ? "its" : "their");
    return gaps | (was_paused ? 1u << GAP_PAUSE : 0);
}
