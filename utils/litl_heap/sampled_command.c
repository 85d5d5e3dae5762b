/* Describes the page samples that an answer rests on, or says why there are none. */
#include "config.h"

#include "utils/litl_heap/sampled_command.h"

/* Whether a process that the filter wants has a sample for the choice, at any time. */
static bool has_any(const struct heap_scope *scope, const struct sample_choice *choice)
{
    bool is_found = false;

    VEC_FOR_EACH (process, &scope->input->processes) {
        struct page_sample_list list = {0};
        struct report silent = {0};

        if (!is_found && process->has_page_samples &&
            filter_wants_process(scope->filter, process) && !trace_set_load(process))
            must(page_samples_list(&list, process, &silent) != -ENOMEM);
        VEC_FOR_EACH (info, &list.infos)
            is_found |= sample_choice_accepts(choice, &info);
        page_samples_free_list(&list);
    }
    return is_found;
}

int query_report_no_sample(const struct query *query, const struct sample_choice *choice)
{
    const struct heap_scope *scope = &query->analysis->scope;
    struct report *report = query_report(query);
    bool has_process = false, has_chunks = false;

    VEC_FOR_EACH (process, &scope->input->processes)
        if (filter_wants_process(scope->filter, process)) {
            has_process = true;
            has_chunks |= process->has_page_samples;
        }
    if (!has_process && scope->input->processes.count)
        return report_failure(report, ENOENT, "no process passes%s",
                              report_hint(report, HINT_NO_PROCESS));
    bool is_usable = has_any(scope, choice);
    if (is_usable && !choice->chosen.count)
        return report_failure(report, ENODATA,
                              "no process has a page sample for that time; try a later --at or "
                              "--until, or leave them out");
    return report_failure(
        report, ENODATA, "%s; record with litl_record --trace pages",
        !is_usable && choice->subject == SUBJECT_PLACEMENT
            ? "the trace does not say on which NUMA nodes pages and threads were"
        : has_chunks
            ? "the page samples are damaged"
            : "the trace has no page samples, as with a process under 32 MiB or release 0.7");
}

struct phrase query_sample_time(const struct query *query, const struct sample_choice *choice)
{
    return choice->is_peak ? (struct phrase){"near the peak"}
                           : sample_choice_when(choice, &query->at);
}

int query_describe_samples(struct query *query, const struct sample_choice *choice)
{
    struct heap_analysis *analysis = query->analysis;
    struct view *view = query->view;
    int64_t latest = INT64_MIN;
    int result = analysis_finish(analysis, &query->at);

    if (result || !choice->chosen.count)
        return result ? result : query_report_no_sample(query, choice);
    VEC_FOR_EACH (chosen, &choice->chosen)
        latest = MAX(latest, chosen.info.time);
    view_string(view, "at", query->at.text ? query->at.text : "peak");
    view_number(view, "at_ns", UNIT_TIME, analysis_elapsed(analysis, latest));
    command_describe_run(analysis, view);
    sample_choice_note(choice, &view->notes);
    return 0;
}

void query_note_missed_peak(struct query *query, const struct sample_choice *choice, uint64_t live,
                            uint64_t resident)
{
    uint64_t peak = query->analysis->whole.live_heap.level.peak;

    if (choice->is_peak && !choice->without && live < peak - peak / 4)
        notes_add(&query->view->notes, "the heap peaks at %s, which was not sampled%s.",
                  BYTES(peak),
                  choice->subject == SUBJECT_PLACEMENT
                      ? ", was not yet resident, or came before the threads worked"
                      : ", or was not yet resident");
    else if (resident < live - live / 20)
        sample_choice_note_peak(choice, &query->view->notes);
}
