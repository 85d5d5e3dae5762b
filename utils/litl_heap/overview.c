/* litl_heap with no command: one screen, which begins with what matters most. */
#include "config.h"

#include <stdio.h>

#include "utils/litl_heap/shortage_view.h"

#define ROWS 3
#define NAME_WIDTH 64

/* For each kind of finding, its name and the command that says more. */
static const struct {
    const char *name, *next;
} kinds[] = {[FINDING_PEAK] = {"peak", "litl_heap top --at peak"},
             [FINDING_CHURN] = {"churn", "litl_heap churn"},
             [FINDING_LEAK] = {"leak", "litl_heap leaks"},
             [FINDING_FRAGMENTATION] = {"fragmentation", "litl_heap pages"},
             [FINDING_IMBALANCE] = {"imbalance", "litl_heap ranks"},
             [FINDING_DOUBLE_FREE] = {"double_free", "litl_heap block ADDRESS"}};

static void put_finding(struct out *text, const struct finding *finding,
                        const struct heap_summary *summary, const struct warnings *warnings)
{
    const struct holdings *held = &summary->holdings;
    const struct spread *spread = &summary->of_peaks;
    uint64_t calls = summary->counts.allocated.blocks, repeated = summary->counts.repeated;

    if (finding->kind == FINDING_PEAK)
        out_format(text, "the heap peaks at %s", BYTES(summary->peak));
    else if (finding->kind == FINDING_CHURN)
        out_format(text, "%s of the %s blocks are freed within %s",
                   SHARE(finding->short_lived, calls), COUNT(calls), TIME(summary->short_life));
    else if (finding->kind == FINDING_LEAK)
        out_format(text, "%s in %s block%s %s", BYTES(finding->left.bytes),
                   COUNT(finding->left.blocks), finding->left.blocks == 1 ? " is" : "s are",
                   !warnings->has_finished ? "live when the trace ends"
                   : warnings->gaps        ? "not seen to be freed"
                                           : "never freed");
    else if (finding->kind == FINDING_FRAGMENTATION)
        out_format(text, "%s lie free in %s gaps between only %s of live blocks",
                   BYTES(held->free.bytes), COUNT(held->free.blocks), BYTES(held->live.bytes));
    else if (finding->kind == FINDING_IMBALANCE)
        out_format(text, "%s peaks at %s, %.2f times the mean of the ranks",
                   process_phrase(spread->largest.process).text, BYTES(spread->most),
                   (double)share_of(spread->most, spread->mean) / 1e6);
    else
        out_format(text, "%s block%s freed twice, the first at %s", COUNT(repeated),
                   repeated == 1 ? " is" : "s are",
                   words_for(UNIT_ADDRESS, summary->first_double_free).text);
}

struct sentence command_finding(const struct query *query, const struct heap_summary *summary,
                                const struct finding *finding)
{
    struct warnings warnings = analysis_warnings(query->analysis);
    struct view *view = query->view;
    struct sentence sentence;
    char site[400] = "";

    if (finding->site)
        snprintf(site, sizeof site, ", %s from %.300s", words_for(UNIT_SHARE, finding->share).text,
                 view_location_label(view, finding->site));
    view_number(view, "runtime_bytes", UNIT_BYTES, finding->kept.bytes);
    if (finding->site_is_wrapper)
        advise_skip(view, finding->site);
    put_finding(&view->scratch, finding, summary, &warnings);
    snprintf(sentence.text, sizeof sentence.text, "%s%s%s", view_scratch_text(view), site,
             warnings.sample_interval && finding->kind != FINDING_DOUBLE_FREE ? " (estimated)"
                                                                              : "");
    return sentence;
}

/* Of all findings, only fragmentation is of the chosen moment, and only churn takes --within. */
static void put_next_command(const struct query *query, const struct finding *finding)
{
    const struct live_heap *heap = &query->analysis->whole.live_heap;
    struct given_option own[] = {{"heap", heap->is_malloc ? NULL : heap->heap}, {0}};

    if (heap->is_summary && finding->kind == FINDING_DOUBLE_FREE)
        return;
    if (finding->kind == FINDING_FRAGMENTATION)
        own[1] = (struct given_option){"at", query->at.text};
    else if (finding->kind == FINDING_CHURN)
        own[1] = (struct given_option){"within", query->within};
    advise_command(query->view, kinds[finding->kind].next, own, query->scope_options.items,
                   query->scope_options.count);
}

/* The figure is one of bytes, and the next is its blocks. */
static void put_sites(struct query *query, const char *key, const char *title, uint8_t figure)
{
    bool by_calls = figure == (OF_RUN | ALLOCATED_BYTES);
    const struct heading headings[] = {{"bytes", title, UNIT_BYTES},
                                       {"blocks", by_calls ? "calls" : "blocks", UNIT_COUNT},
                                       {"share", "share", UNIT_SHARE}};
    struct shares shares = {query->calls, .order = by_calls};

    heap_sites(query->analysis, &shares, FIGURES(figure, figure + 1));
    view_break(query->view);
    view_shares(query->view, key, &shares, headings, COUNT_OF(headings),
                query->has_limit ? query->limit : ROWS, false);
    shares_free(&shares);
}

static void put_totals(const struct query *query, const struct heap_summary *summary, bool is_brief)
{
    const struct holdings *holdings = &summary->holdings;
    struct amount allocated = summary->counts.allocated;
    struct warnings warnings = analysis_warnings(query->analysis);
    bool is_unknown = warnings.sample_interval || warnings.lacks_blocks ||
                      query->analysis->whole.live_heap.is_summary;
    struct resident_peaks resident = summary->resident;
    const char *bound = resident_bound(summary);

    command_note_outside(query, summary);
    view_say(query->view, "%s allocation%s of %s in %s; peak %s after %s", COUNT(allocated.blocks),
             PLURAL(allocated.blocks), BYTES(allocated.bytes),
             command_is_of_whole_run(query) ? "all" : "the kept part", BYTES(summary->peak),
             TIME(summary->peak_time));
    if (!is_brief)
        view_say(query->view, "%s live in %s block%s %s; %s %s%s%s", BYTES(holdings->live.bytes),
                 COUNT(holdings->live.blocks), PLURAL(holdings->live.blocks),
                 analysis_when(query->analysis).text,
                 is_unknown ? "free space" : BYTES(holdings->free.bytes),
                 is_unknown ? "unknown" : "free", holdings->resident ? ", resident " : "",
                 holdings->resident ? BYTES(holdings->resident) : "");
    if (resident.largest && summary->rank_count > 1)
        view_say(query->view, "resident peaks of %s%s in all, the highest %s in %s", bound,
                 BYTES(resident.sum), BYTES(resident.most), process_phrase(resident.largest).text);
    else if (resident.largest)
        view_say(query->view, "resident peak %s%s", bound, BYTES(resident.at_once));
}

static void put_tables(struct query *query, const struct heap_summary *summary,
                       const struct finding *finding)
{
    struct view *view = query->view;
    bool has_others = summary->rank_count > 1;

    if (finding->kept.blocks)
        view_say(view, "%s at the end is what runtimes keep on purpose, and is no leak",
                 BYTES(finding->kept.bytes));
    put_sites(query, "peak_sites", "at the peak", OF_RUN | PEAK_BYTES);
    put_sites(query, "live_sites", query->at.kind == MOMENT_END ? "at the end" : "live then",
              LIVE_BYTES);
    if (view->is_json || !has_others)
        put_sites(query, "busy_sites", "allocated", OF_RUN | ALLOCATED_BYTES);
    if (view->is_json || has_others) {
        view_break(view);
        command_rank_table(view, summary, query->has_limit ? query->limit : ROWS);
    }
}

/* Following its pointers would take longer than all the rest, so this only says that there is one.
 */
static void note_snapshot(const struct query *query)
{
    const struct heap_scope *scope = &query->analysis->scope;

    if (query->analysis->whole.live_heap.is_mappings)
        return;
    VEC_FOR_EACH (process, &scope->input->processes)
        if ((process->snapshot_chunks.count || process->has_unloaded_snapshots) &&
            filter_wants_process(scope->filter, process)) {
            notes_add(&query->view->notes, "there is a snapshot: litl_heap leaks FILE shows "
                                           "what is lost, and types what holds the rest.");
            return;
        }
}

/* It takes a second replay, which need not hold its blocks beside those of the first. */
static int find_shortage(struct query *query, struct shortage *shortage)
{
    struct heap_analysis *analysis = query->analysis;

    if (!shortage_is_possible(&analysis->scope))
        return 0;
    live_heap_drop_blocks(&analysis->whole.live_heap);
    live_heap_drop_blocks(&analysis->earlier.live_heap);
    return shortage_find(shortage, analysis, query->calls);
}

int overview_replay(struct query *query)
{
    struct shortage shortage = {0};
    int result = analysis_visit(query->analysis, &query->at, NULL, NULL);

    if (!result)
        result = find_shortage(query, &shortage);
    shortage_free(&shortage);
    return result;
}

/* If a run died for memory, its end has been told, and further tables would bury that. */
static bool is_told(const struct query *query, const struct shortage *shortage)
{
    return !query->view->is_json && !query->has_limit && !query->at.text &&
           shortage->verdict >= VERDICT_NEAR &&
           (shortage->incident == INCIDENT_KILLED || shortage->incident == INCIDENT_CUT_OFF);
}

int command_overview(struct query *query)
{
    struct view *view = query->view;
    struct shortage shortage = {0};
    struct heap_summary summary;

    must(heap_summarize(query->analysis, true, &summary));
    struct finding finding = heap_finding(query->analysis, query->calls, &summary);
    struct sentence sentence = command_finding(query, &summary, &finding);
    int result = find_shortage(query, &shortage);

    if (result) {
        shortage_free(&shortage);
        free(summary.ranks);
        return result;
    }
    note_snapshot(query);
    command_mention_numa(query);
    view->width = NAME_WIDTH;
    command_alerts(query, &summary, &shortage);
    command_failures(query, &summary);
    shortage_show(query, &shortage, query->has_limit ? query->limit : ROWS);
    bool is_brief = is_told(query, &shortage);
    if (!is_brief || shortage.bulk == BULK_IN_SITES ||
        (finding.kind != FINDING_LEAK && finding.kind != FINDING_PEAK)) {
        view_break(view);
        view_say(view, "Biggest finding: %s.", sentence.text);
        put_next_command(query, &finding);
    }
    shortage_free(&shortage);
    view_string(view, "finding", sentence.text);
    view_string(view, "finding_kind", kinds[finding.kind].name);
    view_break(view);
    if (view->is_json)
        command_figures(query, &summary);
    else
        put_totals(query, &summary, is_brief);
    if (!is_brief)
        put_tables(query, &summary, &finding);
    free(summary.ranks);
    return 0;
}
