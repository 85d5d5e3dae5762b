/* Describes the page samples that an answer rests on, or says why there are none. */
#include "config.h"

#include "utils/litl_heap/sampled_command.h"

/* Whether a process that the filter wants has such a sample at any time. */
static bool has_any(const struct heap_scope *scope, unsigned flags)
{
    bool is_found = false;

    VEC_FOR_EACH (process, &scope->input->processes) {
        struct page_sample_list list = {0};
        struct report silent = {0};

        if (!is_found && process->has_page_samples &&
            filter_wants_process(scope->filter, process) && !trace_set_load(process))
            must(page_samples_list(&list, process, &silent) != -ENOMEM);
        VEC_FOR_EACH (info, &list.infos)
            is_found |= (info.flags & flags) == flags;
        page_samples_free_list(&list);
    }
    return is_found;
}

static int report_no_sample(const struct query *query, unsigned flags)
{
    const struct heap_scope *scope = &query->analysis->scope;

    if (has_any(scope, flags))
        return report_failure(query_report(query), ENOENT,
                              "no process has a page sample for that time; try a later --at or "
                              "--until, or leave them out");
    if (flags & PAGES_DETAILED)
        return report_failure(query_report(query), ENOENT,
                              "the trace does not say on which NUMA nodes pages and threads were; "
                              "record with litl_record --trace pages");
    return report_failure(query_report(query), ENOENT,
                          "the trace has no page samples, which say what is resident; record with "
                          "litl_record 0.8 or later, without --no-page-samples");
}

int query_describe_samples(struct query *query, const struct sample_choice *choice)
{
    struct heap_analysis *analysis = query->analysis;
    struct view *view = query->view;
    int64_t latest = INT64_MIN;
    int result = analysis_finish(analysis, &query->at);

    if (result || !choice->chosen.count)
        return result ? result : report_no_sample(query, choice->needed_flags);
    VEC_FOR_EACH (chosen, &choice->chosen)
        latest = MAX(latest, chosen.info.time);
    view_string(view, "at", query->at.text ? query->at.text : "peak");
    view_number(view, "at_ns", UNIT_TIME, analysis_elapsed(analysis, latest));
    command_describe_run(analysis, view);
    sample_choice_note(choice, &view->notes);
    return 0;
}

void query_note_missed_peak(struct query *query, const struct sample_choice *choice, uint64_t live)
{
    uint64_t peak = query->analysis->whole.live_heap.level.peak;

    if (choice->is_largest && !choice->without && live < peak - peak / 4)
        notes_add(&query->view->notes,
                  "the heap peaks at %s, which was not sampled, or was not yet resident.",
                  BYTES(peak));
}
