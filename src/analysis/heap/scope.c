/* Finds what a trace itself says is missing from the part that is analysed. */
#include "config.h"

#include "analysis/heap/scope.h"

#include "analysis/filter/missing.h"
#include "format/role.h"

#define UNSEEN_SHOWN 8

static bool find_unseen(const struct heap_scope *scope, struct notes *notes)
{
    size_t count = 0;

    for (size_t i = 0; i < scope->input->processes.count; i++) {
        const struct process *process = scope->input->processes.items[i];

        for (size_t n = 0; process->info.unseen[n]; n++)
            if (process->outcome.unseen.items[n].cause != UNSEEN_CALLS &&
                missing_is_wanted(scope->filter, process, n) && ++count <= UNSEEN_SHOWN && notes)
                notes_add(notes, "%s.", process->info.unseen[n]);
    }
    if (notes && count > UNSEEN_SHOWN)
        notes_add(notes, "%s things in all were not traced%s.", COUNT(count),
                  report_hint(&scope->input->report, HINT_UNSEEN));
    return count;
}

unsigned scope_gaps(const struct heap_scope *scope, struct notes *notes)
{
    const struct trace_set *input = scope->input;
    struct missing_ranks ranks =
        missing_ranks(input, scope->filter, role_of(scope->heap) != ROLE_NONE);
    bool is_damaged = input->report.trouble;
    uint64_t lost = 0;

    for (size_t i = 0; i < input->processes.count; i++)
        if (filter_wants_process(scope->filter, input->processes.items[i])) {
            lost += input->processes.items[i]->info.lost;
            is_damaged |= input->processes.items[i]->info.gaps & LITL_GAP_DAMAGED;
        }
    if (notes && lost)
        notes_add(notes,
                  "%s event%s lost while recording: some blocks may be missing, and some not live.",
                  COUNT(lost), PLURAL(lost));
    if (notes && is_damaged)
        notes_add(notes, "part of the trace is damaged or missing: some blocks may be missing, "
                         "and some not live.");
    if (notes && *ranks.text)
        notes_add(notes, "%s%s.", ranks.text, report_hint(&input->report, HINT_MISSING_RANKS));
    return (lost ? 1u << GAP_LOST : 0) | (is_damaged ? 1u << GAP_DAMAGE : 0) |
           (find_unseen(scope, notes) ? 1u << GAP_UNSEEN : 0) | (*ranks.text ? 1u << GAP_RANKS : 0);
}
