/* What every command begins with: its heap, its moment and its warnings. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>

#include "read/roles.h"
#include "utils/litl_heap/heap_command.h"

#include "analysis/filter/kept_window.h"
static void note_sum(const struct heap_analysis *analysis, struct notes *notes)
{
    notes_add(notes, "each process counts at its own %s, so their sum can exceed the peak.",
              analysis->moment->kind == MOMENT_MARK ? "mark" : "end");
}

void command_note_outside(const struct query *query, const struct heap_summary *summary)
{
    const struct failure *failed = &summary->failed_mappings;
    const char *mappings = role_definitions[ROLE_MAPPING_HEAP].name;
    struct notes *notes = &query->view->notes;

    if (roles_name(query->analysis->scope.input, ROLE_MAPPING_HEAP) != mappings)
        mappings = "'mmap" ROLE_SUFFIX "'";
    if (summary->resident.is_exceeded)
        note_sum(query->analysis, notes);
    if (summary->peak_mapped)
        notes_add(notes, "the program also maps up to %s by itself; --heap %s shows where.",
                  BYTES(summary->peak_mapped), mappings);
    if (failed->count)
        notes_add(notes, "%s mapping%s failed, the largest of %s; --heap %s shows where.",
                  COUNT(failed->count), PLURAL(failed->count), BYTES(failed->largest), mappings);
}

void command_describe_run(const struct heap_analysis *analysis, struct view *view)
{
    struct warnings warnings = analysis_warnings(analysis);

    view_string(view, "heap", analysis->scope.heap);
    view_flag(view, "sampled", warnings.sample_interval);
    if (analysis->whole.live_heap.is_summary)
        view_flag(view, "summary", true);
    view_flag(view, "finished", warnings.has_finished);
    view->gaps |= warnings.gaps;
    view_number(view, "lost_events", UNIT_COUNT, warnings.lost);
    command_deaths(analysis, view);
    analysis_note_warnings(analysis, &view->notes);
    if (warnings.is_filtered && !warnings_have_blocks(&warnings))
        notes_add(&view->notes, "no allocation passes --thread and --from.");
}

void command_describe(const struct heap_analysis *analysis, struct view *view)
{
    view_string(view, "at", analysis->moment->text ? analysis->moment->text : "end");
    view_number(view, "at_ns", UNIT_TIME, analysis_elapsed_at_moment(analysis));
    command_describe_run(analysis, view);
    if (analysis_sum_exceeds_peak(analysis))
        note_sum(analysis, &view->notes);
}

bool command_is_of_whole_run(const struct query *query)
{
    const struct heap_scope *scope = &query->analysis->scope;
    struct kept_window window = kept_window(scope->input, scope->filter);

    return kept_window_is_whole(&window);
}

int query_visit(struct query *query)
{
    int result = analysis_visit(query->analysis, &query->at, NULL, NULL);

    if (!result)
        command_describe(query->analysis, query->view);
    return result;
}

/* Negative if the run has none, or several. */
static int64_t only_rank(const struct heap_analysis *analysis)
{
    const struct trace_set *input = analysis->scope.input;
    int64_t rank = -1;

    for (size_t i = 0; i < input->processes.count; i++) {
        int64_t own = input->processes.items[i]->info.rank;

        if (own >= 0 && rank >= 0 && own != rank)
            return -1;
        rank = MAX(rank, own);
    }
    return rank;
}

struct sides query_sides(const struct query *query)
{
    struct sides sides = {"", ""};

    if (query->older == query->analysis)
        return sides;
    int64_t before = only_rank(query->older), after = only_rank(query->analysis);
    if (before < 0 || after < 0 || before == after)
        return (struct sides){" of the first run", " of the second"};
    snprintf(sides.before, sizeof sides.before, " of rank %" PRId64, before);
    snprintf(sides.after, sizeof sides.after, " of rank %" PRId64, after);
    notes_add(&query->view->notes,
              "this compares rank %" PRId64 " with rank %" PRId64
              ". To compare two moments of the whole job, add --since MOMENT; for two of its "
              "snapshots, give diff the one file that litl_merge makes of the ranks.",
              before, after);
    return sides;
}
