/* Sets up the scan of a snapshot, and puts into words what it has met. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>

#include "utils/litl_heap/snapshot_commands.h"

struct graph_scan query_scan(struct query *query)
{
    return (struct graph_scan){query->analysis,
                               query->calls,
                               &query->view->notes,
                               query->snapshot,
                               query->has_heap ? query->analysis->scope.heap : NULL,
                               .type = query->type};
}

bool snapshots_are_in(const struct trace_set *input)
{
    VEC_FOR_EACH (process, &input->processes)
        if (process->snapshot_chunks.count || process->has_unloaded_snapshots)
            return true;
    return false;
}

bool query_extra_scan(struct query *query, struct graph_scan *scan)
{
    struct heap_analysis *analysis = query->analysis;

    *scan = query_scan(query);
    if (!query->snapshot &&
        (analysis->whole.live_heap.is_mappings || !analysis_snapshot_count(analysis)))
        return false;
    live_heap_drop_blocks(&analysis->whole.live_heap);
    live_heap_drop_blocks(&analysis->earlier.live_heap);
    return true;
}

int analysis_check_snapshot(const struct heap_analysis *analysis, uint64_t number)
{
    uint64_t count = analysis_snapshot_count(analysis);
    struct report *report = &analysis->scope.input->report;

    if (count && (number <= count || number == SNAPSHOT_NEAREST_PEAK))
        return 0;
    if (count)
        return report_failure(report, ENOENT,
                              "there is no snapshot %" PRIu64 "; the last is %" PRIu64, number,
                              count);
    if (number == SNAPSHOT_NEAREST_PEAK)
        return report_failure(report, ENOENT,
                              "the trace has no heap snapshot; record with litl_record "
                              "--snapshot=peak, or see the peak's sites with --at=peak");
    return report_failure(
        report, ENOENT,
        "the trace has no heap snapshot; take one with litl_record --snapshot=exit "
        "or --snapshot=signal, or call litl_snapshot()");
}

static int refuse_type(const char *type, struct names *names, struct report *report)
{
    names_keep_likely(names);
    if (!names->count)
        return report_failure(report, ENOENT, "there is no type \"%s\"; litl_heap types lists them",
                              type);
    return report_failure(
        report, ENOENT, "there is no type \"%s\"; the nearest are %s (litl_heap types lists them)",
        type, names_list(names));
}

static void note_scan(struct view *view, const struct graph_scan *scan, int result, unsigned gaps)
{
    must(!result);
    view->gaps |= gaps;
    if (scan->without)
        notes_add(&view->notes, "%s process%s no such snapshot.", COUNT(scan->without),
                  scan->without == 1 ? " has" : "es have");
}

int query_check_scan(struct query *query, struct graph_scan *scan, int result)
{
    struct report *report = &scan->analysis->scope.input->report;

    note_scan(query->view, scan, result, scan->gaps);
    query->view->gaps |= scope_gaps(&scan->analysis->scope, &query->view->notes);
    if (!scan->processes) {
        result =
            scan->failure ? scan->failure : analysis_check_snapshot(scan->analysis, scan->number);
        return result ? result
                      : report_failure(report, ENOENT,
                                       "the process with the most live bytes has no such snapshot; "
                                       "choose another with --rank or --pid");
    }
    if (scan->heap && !scan->has_heap && role_of(scan->heap) != ROLE_MALLOC_HEAP)
        return report_failure(
            report, ENOENT, "the snapshot has no heap \"%s\"%s", scan->heap,
            role_of(scan->heap) != ROLE_MAPPING_HEAP ? "" : ": mappings are roots, not blocks");
    return !scan->type || scan->has_type ? 0
                                         : refuse_type(scan->type, &scan->nearest_types, report);
}

/* Unless the user has asked for the snapshot, its faults are only noted. */
int query_check_extra_scan(struct query *query, struct graph_scan *scan, int result)
{
    if (query->snapshot)
        return query_check_scan(query, scan, result);
    note_scan(query->view, scan, result, scan->gaps & ~(1u << GAP_SNAPSHOT));
    return 0;
}

static struct phrase view_nearness(struct view *view, const struct graph_scan *scan)
{
    uint64_t bytes = scan->bytes_near_peaks, peak = scan->sum_of_peaks;
    struct phrase phrase;

    view_number(view, "snapshot_heap_bytes", UNIT_BYTES, bytes);
    view_number(view, "snapshot_peak_bytes", UNIT_BYTES, peak);
    if (scan->processes != 1)
        snprintf(phrase.text, sizeof phrase.text,
                 "in snapshots of %zu processes, at %s of their own peaks of %s in all",
                 scan->processes, SHARE(bytes, peak), BYTES(peak));
    else if (bytes == peak)
        snprintf(phrase.text, sizeof phrase.text, "in snapshot %" PRIu64 ", at the peak of %s",
                 scan->last_number, BYTES(peak));
    else
        snprintf(phrase.text, sizeof phrase.text,
                 "in snapshot %" PRIu64 ", %s (%s) under the peak of %s", scan->last_number,
                 BYTES(peak - bytes), SHARE(peak - bytes, peak), BYTES(peak));
    return phrase;
}

int analysis_find_peak_snapshot(const struct heap_analysis *analysis, uint64_t *number)
{
    const struct heap_scope *scope = &analysis->scope;
    struct process *only = NULL;
    struct nearest_peak nearest = {0};

    *number = 0;
    VEC_FOR_EACH (process, &scope->input->processes)
        if (filter_wants_process(scope->filter, process) && snapshot_last(process)) {
            if (only)
                return 0;
            only = process;
        }
    if (only && !nearest_peak_find(scope, only, &nearest))
        return report_no_memory(&scope->input->report);
    *number = nearest.number;
    return 0;
}

struct phrase view_scan(struct view *view, const struct graph_scan *scan)
{
    struct phrase phrase;

    view_number(view, "snapshot", UNIT_COUNT, scan->last_number);
    if (scan->number == SNAPSHOT_NEAREST_PEAK)
        return view_nearness(view, scan);
    if (scan->processes == 1)
        snprintf(phrase.text, sizeof phrase.text, "in snapshot %" PRIu64, scan->last_number);
    else if (scan->number)
        snprintf(phrase.text, sizeof phrase.text, "in snapshot %" PRIu64 " of %zu processes",
                 scan->number, scan->processes);
    else
        snprintf(phrase.text, sizeof phrase.text, "in the last snapshots of %zu processes",
                 scan->processes);
    return phrase;
}

int snapshot_add_stats(struct query *query)
{
    struct view *view = query->view;
    struct graph_scan scan;
    struct snapshot_stats stats = {0};

    if (!query_extra_scan(query, &scan))
        return 0;
    scan.heap = query->analysis->scope.heap;
    int result = query_check_extra_scan(query, &scan, snapshot_stats(&scan, &stats));
    if (!scan.processes)
        return result;
    view_break(view);
    view_say(view, "The heap %s", view_scan(view, &scan).text);
    view_figure(view, "snapshots", "snapshots in all", UNIT_COUNT,
                analysis_snapshot_count(query->analysis));
    view_figure(view, "snapshot_pause_ns", "pause", UNIT_TIME, stats.pause);
    view_figure(view, "snapshot_blocks", "blocks", UNIT_COUNT, stats.blocks.blocks);
    view_figure(view, "snapshot_bytes", "bytes", UNIT_BYTES, stats.blocks.bytes);
    view_figure(view, "pointers", "pointers to blocks", UNIT_COUNT, stats.pointers);
    view_figure(view, "roots", "roots that have any", UNIT_COUNT, stats.roots);
    view_figure(view, "stacks", "threads' stacks", UNIT_COUNT, stats.stacks);
    view_figure(view, "types", "types", UNIT_COUNT, stats.types);
    view_figure(view, "unreferenced_blocks", "unreferenced blocks", UNIT_COUNT,
                stats.unreferenced.blocks);
    view_figure(view, "unreferenced_bytes", "unreferenced bytes", UNIT_BYTES,
                stats.unreferenced.bytes);
    return result;
}

void snapshot_add_lost(struct query *query, const struct graph_scan *scan,
                       const struct lost_blocks *lost)
{
    static const char *const keys[] = {"lost", "indirectly_lost", "possibly_lost", "reachable"};
    static const char *const labels[] = {"lost", "indirectly lost", "possibly lost", "reachable"};
    static const struct heading headings[] = {{"bytes", NULL, UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"lost_bytes", "lost", UNIT_BYTES},
                                              {"indirectly_lost_bytes", "indirectly", UNIT_BYTES},
                                              {"possibly_lost_bytes", "possibly", UNIT_BYTES}};
    struct view *view = query->view;

    if (!scan->processes)
        return;
    view_break(view);
    view_say(view, "Of the blocks %s", view_scan(view, scan).text);
    for (size_t i = 0; i < REACH_KINDS; i++) {
        struct amount total = lost->totals[i];

        view_say(view, "  %-16s%15s bytes in %s block%s", labels[i], COUNT(total.bytes),
                 COUNT(total.blocks), PLURAL(total.blocks));
        view_begin(view, keys[i], '{');
        view_number(view, "blocks", UNIT_COUNT, total.blocks);
        view_number(view, "bytes", UNIT_BYTES, total.bytes);
        view_end(view, '}');
    }
    if (lost->stacks.list.count || view->is_json) {
        view_break(view);
        view_shares(view, "lost_stacks", &lost->stacks, headings, COUNT_OF(headings), query->limit,
                    true);
    }
}
