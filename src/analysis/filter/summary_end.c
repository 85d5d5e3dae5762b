/* Says where the summaries of unfinished processes end. */
#include "config.h"

#include "analysis/common/process_ends.h"
#include "analysis/common/units.h"
#include "analysis/filter/summary_scope.h"

void summary_note_end(const struct trace_set *input, const struct filter *filter,
                      struct notes *notes)
{
    struct process_end *ends = totals_find(input, 0) ? process_ends_find(input) : NULL;
    int64_t origin = ends ? trace_set_origin(input) : 0;
    uint64_t earliest = UINT64_MAX, latest = 0;

    notes->has_failed |= !ends && totals_find(input, 0);
    for (size_t i = 0; ends && i < input->processes.count; i++) {
        const struct process *process = input->processes.items[i];

        if (!process->kept.is_summary || process->info.ending == LITL_ENDING_FINISHED ||
            ends[i].is_replaced || !filter_wants_process(filter, process))
            continue;
        int64_t until = process->event_count ? totals_time(process, (uint64_t)process->latest)
                                             : sync_time(&process->raw_line, process->start);
        uint64_t elapsed = until > origin ? (uint64_t)time_between(origin, until) : 0;
        earliest = MIN(earliest, elapsed);
        latest = MAX(latest, elapsed);
    }
    if (earliest == latest)
        notes_add(notes, "the summary counts up to %s, when its totals were last written.",
                  TIME(latest));
    else if (earliest < latest)
        notes_add(notes,
                  "the summaries count up to between %s and %s, when their totals were last "
                  "written.",
                  TIME(earliest), TIME(latest));
    free(ends);
}
