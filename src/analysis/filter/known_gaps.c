/* Gathers losses, damage, missing ranks and what was not traced. */
#include "config.h"

#include "analysis/filter/known_gaps.h"

#include "analysis/filter/missing.h"

#define UNSEEN_SHOWN 8

static bool bears_on(uint64_t cause, enum gap_subject subject)
{
    return subject == GAPS_OF_CALLS ? cause != UNSEEN_ALLOCATOR && cause != UNSEEN_MAPPINGS
                                    : cause != UNSEEN_CALLS;
}

static bool find_unseen(const struct trace_set *input, const struct filter *filter,
                        enum gap_subject subject, struct notes *notes)
{
    size_t count = 0;

    VEC_FOR_EACH (process, &input->processes)
        for (size_t n = 0; process->info.unseen[n]; n++)
            if (bears_on(process->outcome.unseen.items[n].cause, subject) &&
                missing_is_wanted(filter, process, n) && ++count <= UNSEEN_SHOWN && notes)
                notes_add(notes, "%s.", process->info.unseen[n]);
    if (notes && count > UNSEEN_SHOWN)
        notes_add(notes, "%s things in all were not traced%s.", COUNT(count),
                  report_hint(&input->report, HINT_UNSEEN));
    return count;
}

unsigned known_gaps(const struct trace_set *input, const struct filter *filter,
                    enum gap_subject subject, const char *effect, struct notes *notes)
{
    struct missing_ranks ranks = missing_ranks(input, filter, subject == GAPS_OF_MALLOC);
    bool is_damaged = input->report.trouble;
    uint64_t lost = 0;

    if (notes)
        notes->has_failed |= ranks.has_failed;
    VEC_FOR_EACH (process, &input->processes)
        if (filter_wants_process(filter, process)) {
            lost += process->info.lost;
            is_damaged |= process->info.gaps & LITL_GAP_DAMAGED;
        }
    if (notes && lost)
        notes_add(notes, "%s event%s lost while recording: %s.", COUNT(lost), PLURAL(lost), effect);
    if (notes && is_damaged)
        notes_add(notes, "part of the trace is damaged or missing: %s.", effect);
    if (notes && *ranks.text)
        notes_add(notes, "%s%s.", ranks.text, report_hint(&input->report, HINT_MISSING_RANKS));
    return (lost ? 1u << GAP_LOST : 0) | (is_damaged ? 1u << GAP_DAMAGE : 0) |
           (find_unseen(input, filter, subject, notes) ? 1u << GAP_UNSEEN : 0) |
           (*ranks.text || ranks.has_failed ? 1u << GAP_RANKS : 0);
}
