/* litl_heap diff: two moments or two runs, by call site. */
#include "config.h"

#include "utils/litl_heap/heap_command.h"

static int read_run(struct query *query, struct heap_diff *diff, enum side side)
{
    struct heap_analysis *analysis = side == BEFORE ? query->older : query->analysis;

    if (query->older == query->analysis)
        analysis->second_moment = &query->at;
    int result = analysis_visit(analysis, side == BEFORE ? &query->since : &query->at, NULL, NULL);

    if (result && analysis != query->analysis)
        memcpy(query_report(query)->message, analysis->scope.input->report.message,
               sizeof query_report(query)->message);
    if (result)
        return result;
    heap_diff_add(diff, side, analysis, query->calls,
                  query->measure == MEASURE_LIVE ? DIFF_LIVE : DIFF_CALLS,
                  query->older != query->analysis);
    if (side == AFTER) {
        command_describe(analysis, query->view);
    } else {
        view_number(query->view, "since_ns", UNIT_TIME, analysis_elapsed_at_moment(analysis));
        analysis_note_warnings(analysis, &query->view->notes);
        query->view->gaps |= analysis_warnings(analysis).gaps;
    }
    if (analysis != query->analysis)
        analysis_close(analysis);
    return 0;
}

static void put_change(struct query *query, const struct site_change *change, unsigned bytes)
{
    const uint64_t *old = change->values[BEFORE], *new = change->values[AFTER];
    struct view *view = query->view;

    view_row(view, (uint64_t[]){new[bytes] - old[bytes], old[bytes], new[bytes],
                                new[DIFF_BLOCKS] - old[DIFF_BLOCKS],
                                new[DIFF_ALLOCATED] - old[DIFF_ALLOCATED],
                                new[DIFF_CALLS] - old[DIFF_CALLS]});
    view_site(view, change->site);
    if (change->moved_from) {
        view_string(view, "site_before", view_location_text(view, change->moved_from));
        view_remark(view, "(was %s)", view_location_text(view, change->moved_from));
    }
    view_stack(view, query->calls, &change->origin);
    view_end_row(view);
}

static const struct heading headings[] = {
    {"bytes_change", "change", UNIT_BYTES_CHANGE},
    {"bytes_before", "before", UNIT_BYTES},
    {"bytes_after", "after", UNIT_BYTES},
    {"blocks_change", "blocks", UNIT_COUNT_CHANGE},
    {"bytes_allocated_change", "allocated", UNIT_BYTES_CHANGE},
    {"allocations_change", "calls", UNIT_COUNT_CHANGE}};
#define PEAK_HEADINGS 3

/* `value` ranks the sites. */
static void put_changes(struct query *query, struct heap_diff *diff, unsigned value)
{
    static const char *const words[] = {[DIFF_LIVE] = "live bytes",
                                        [DIFF_ALLOCATED] = "allocated bytes",
                                        [DIFF_CALLS] = "calls",
                                        [DIFF_AT_PEAK] = "bytes at the peak"};
    struct view *view = query->view;
    size_t changed = heap_diff_rank(diff, value), count = MIN(changed, query->limit);

    view_break(view);
    if (!count && !view->is_json) {
        view_say(view, "  (no site has changed in its %s)", words[value]);
        return;
    }
    view_table(view, value == DIFF_AT_PEAK ? "peak_sites" : "sites", headings,
               value == DIFF_AT_PEAK ? PEAK_HEADINGS : COUNT_OF(headings), "site");
    for (size_t i = 0; i < count; i++)
        put_change(query, &diff->changes.items[i],
                   value == DIFF_AT_PEAK ? DIFF_AT_PEAK : DIFF_LIVE);
    view_end_table(view, changed - count);
}

static void put_live_bytes(struct view *view, const struct diff_side *runs,
                           const struct sides *sides)
{
    const uint64_t *before = runs[BEFORE].sites.totals, *after = runs[AFTER].sites.totals;

    view_say(view, "Live bytes: %s, from %s %s%s to %s %s%s",
             words_for(UNIT_BYTES_CHANGE, after[DIFF_LIVE] - before[DIFF_LIVE]).text,
             BYTES(before[DIFF_LIVE]), runs[BEFORE].when.text, sides->before,
             BYTES(after[DIFF_LIVE]), runs[AFTER].when.text, sides->after);
    view_number(view, "bytes_before", UNIT_BYTES, before[DIFF_LIVE]);
    view_number(view, "bytes_after", UNIT_BYTES, after[DIFF_LIVE]);
    view_number(view, "bytes_change", UNIT_BYTES_CHANGE, after[DIFF_LIVE] - before[DIFF_LIVE]);
    view_number(view, "blocks_change", UNIT_COUNT_CHANGE, after[DIFF_BLOCKS] - before[DIFF_BLOCKS]);
}

static void put_peaks(struct view *view, const struct diff_side *runs)
{
    const struct heap_summary *before = &runs[BEFORE].summary, *after = &runs[AFTER].summary;

    view_break(view);
    view_say(view, "Peak bytes: %s, from %s to %s",
             words_for(UNIT_BYTES_CHANGE, after->peak - before->peak).text, BYTES(before->peak),
             BYTES(after->peak));
    if (before->resident.at_once && after->resident.at_once)
        view_say(view, "Peak resident: from %s%s to %s%s", resident_bound(before),
                 BYTES(before->resident.at_once), resident_bound(after),
                 BYTES(after->resident.at_once));
    view_number(view, "peak_bytes_before", UNIT_BYTES, before->peak);
    view_number(view, "peak_bytes_after", UNIT_BYTES, after->peak);
    view_number(view, "peak_bytes_change", UNIT_BYTES_CHANGE, after->peak - before->peak);
    view_number(view, "peak_resident_bytes_before", UNIT_BYTES, before->resident.at_once);
    view_number(view, "peak_resident_bytes_after", UNIT_BYTES, after->resident.at_once);
}

int command_diff(struct query *query)
{
    struct heap_diff diff = {0};
    int result = read_run(query, &diff, BEFORE);

    if (!result && !(result = read_run(query, &diff, AFTER))) {
        struct sides sides = query_sides(query);

        heap_diff_pair(&diff, query->older->scope.input, query->analysis->scope.input);
        put_live_bytes(query->view, diff.sides, &sides);
        put_changes(query, &diff, query->measure + (query->measure > 0));
        if (query->older != query->analysis)
            put_peaks(query->view, diff.sides);
        if (query->older != query->analysis &&
            (query->view->is_json || query->at.kind != MOMENT_PEAK))
            put_changes(query, &diff, DIFF_AT_PEAK);
    }
    heap_diff_free(&diff);
    return result;
}
