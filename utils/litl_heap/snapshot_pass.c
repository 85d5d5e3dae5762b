/* Goes through the graphs of a snapshot. */
#include "config.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "analysis/graph/build.h"
#include "utils/litl_heap/snapshot_commands.h"

void analysis_drop_graph(struct heap_analysis *analysis)
{
    if (analysis->graph)
        graph_free(analysis->graph);
    free(analysis->graph);
    analysis->graph = NULL;
}

struct snapshot_pass snapshot_pass_for(struct query *query)
{
    return (struct snapshot_pass){query, query->analysis, query->snapshot,
                                  query->has_heap ? query->analysis->subject.heap : NULL,
                                  .type = query->type};
}

bool snapshot_pass_after_replay(struct snapshot_pass *pass, struct query *query)
{
    struct heap_analysis *analysis = query->analysis;

    *pass = snapshot_pass_for(query);
    pass->is_optional = !query->snapshot;
    if (pass->is_optional &&
        (analysis->whole.live_heap.is_mappings || !analysis_snapshot_count(analysis)))
        return false;
    live_heap_drop_blocks(&analysis->whole.live_heap);
    live_heap_drop_blocks(&analysis->earlier.live_heap);
    return true;
}

uint64_t analysis_snapshot_count(const struct heap_analysis *analysis)
{
    const struct trace_set *input = analysis->subject.input;
    uint64_t most = 0;

    for (size_t i = 0; i < input->processes.count; i++)
        if (filter_wants_process(analysis->subject.filter, input->processes.items[i])) {
            uint64_t last = snapshot_last(input->processes.items[i]);

            most = MAX(most, last);
        }
    return most;
}

/* The analysis keeps the latest, which is what makes the shell quick. */
static int load_graph(struct snapshot_pass *pass, struct process *process, uint64_t number)
{
    struct heap_analysis *analysis = pass->analysis;

    if (analysis->graph && analysis->graph->snapshot.process == process &&
        analysis->graph->snapshot.facts[SNAPSHOT_NUMBER] == number)
        return 0;
    analysis_drop_graph(analysis);
    analysis->graph = must_alloc(1, sizeof *analysis->graph);
    int result =
        graph_build(analysis->graph, &analysis->subject, pass->query->calls, process, number);
    if (result)
        analysis_drop_graph(analysis);
    return result;
}

static void note_warnings(const struct snapshot_pass *pass, const struct graph *graph)
{
    struct view *view = pass->query->view;
    const struct snapshot *snapshot = &graph->snapshot;
    uint64_t flags = snapshot->facts[SNAPSHOT_FLAGS];
    size_t running = 0;

    for (size_t i = 0; i < snapshot->threads.count; i++)
        running += snapshot->threads.items[i].was_running;
    if (running)
        notes_add(&view->notes,
                  "%s thread%s could not be stopped for the snapshot: blocks that only it held, "
                  "or that it moved, may look lost.",
                  COUNT(running), PLURAL(running));
    if (flags & SNAPSHOT_AMID_REALLOC)
        notes_add(&view->notes,
                  "the snapshot came during a realloc: what that block holds may look lost.");
    if (flags & SNAPSHOT_UNCLEARED)
        notes_add(&view->notes,
                  "early blocks were not cleared, and may hold stale pointers; record with "
                  "--snapshot=call.");
    if (flags & SNAPSHOT_CUT || !snapshot->is_whole)
        notes_add(&view->notes,
                  "part of the snapshot is missing: blocks may look lost that are not.");
    if (snapshot->process->info.lost || graph->was_paused)
        notes_add(&view->notes,
                  "events were lost, or recording was paused: what the missing blocks hold "
                  "may look lost.");
    if (snapshot->process->has_parent && !snapshot->process->info.parent)
        notes_add(&view->notes,
                  "a forked child's parent is not in the trace: what its inherited blocks "
                  "hold may look lost.");
    bool is_unordered = gaps_clock_order(snapshot->process) == CLOCK_CANNOT_ORDER &&
                        snapshot->process->threads.count > 1;
    if (is_unordered)
        notes_add(&view->notes, "the clock does not order the events, so the snapshot's blocks "
                                "may be those of another moment.");
    view->gaps |= (unsigned)graph->was_paused << GAP_PAUSE | (unsigned)is_unordered << GAP_ORDER;
    if (!pass->is_optional &&
        (running || flags & (SNAPSHOT_AMID_REALLOC | SNAPSHOT_CUT) || !snapshot->is_whole ||
         (snapshot->process->has_parent && !snapshot->process->info.parent)))
        view->gaps |= 1u << GAP_SNAPSHOT;
}

/* A global goes by its bare name too, and a site by its function. */
static const char *short_name(const struct type *type)
{
    const char *name = type->name->function;

    return type->source == ROOT_GLOBAL && !strncmp(name, "global ", strlen("global "))
               ? name + strlen("global ")
               : name;
}

/* A name that fits exactly is no pattern, whatever stars and brackets it has. */
static bool match_types(struct snapshot_pass *pass, const struct graph *graph, struct names *names)
{
    bool has_any = false;

    for (int is_pattern = 0; is_pattern < 2 && !has_any; is_pattern++)
        for (size_t i = 0; i < graph->types.count; i++) {
            const struct type *type = &graph->types.items[i];
            const char *whole = view_location_text(pass->query->view, type->name);

            pass->matches[i] =
                is_pattern
                    ? !fnmatch(pass->type, whole, 0) || !fnmatch(pass->type, short_name(type), 0)
                    : !strcmp(pass->type, whole) || !strcmp(pass->type, short_name(type));
            has_any |= pass->matches[i];
            if (is_pattern && *short_name(type))
                names_offer(names, short_name(type));
        }
    return has_any;
}

int analysis_check_snapshot(const struct heap_analysis *analysis, uint64_t number)
{
    uint64_t count = analysis_snapshot_count(analysis);
    struct report *report = &analysis->subject.input->report;

    if (count && number <= count)
        return 0;
    if (count)
        return report_failure(report, ENOENT,
                              "there is no snapshot %" PRIu64 "; the last is %" PRIu64, number,
                              count);
    return report_failure(
        report, ENOENT,
        "the trace has no heap snapshot; take one with litl_record --snapshot=exit "
        "or --snapshot=signal, or call litl_snapshot()");
}

/* What a pass has met so far. */
struct findings {
    struct names names;
    bool has_type, has_heap;
    size_t without; /* the processes that lack the snapshot */
    int failure;    /* of the latest that could not be read */
};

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

static int check_findings(const struct snapshot_pass *pass, struct findings *findings)
{
    struct report *report = &pass->analysis->subject.input->report;
    struct view *view = pass->query->view;

    if (findings->without)
        notes_add(&view->notes, "%s process%s no such snapshot.", COUNT(findings->without),
                  findings->without == 1 ? " has" : "es have");
    if (pass->is_optional)
        return 0;
    view->gaps |= subject_gaps(&pass->analysis->subject, &view->notes) |
                  (unsigned)(findings->failure != 0) << GAP_SNAPSHOT;
    if (!pass->processes) {
        int result = findings->failure ? findings->failure
                                       : analysis_check_snapshot(pass->analysis, pass->number);

        return result ? result
                      : report_failure(report, ENOENT,
                                       "the process with the most live bytes has no such snapshot; "
                                       "choose another with --rank or --pid");
    }
    if (!findings->has_heap)
        return report_failure(
            report, ENOENT, "the snapshot has no heap \"%s\"%s", pass->heap,
            role_of(pass->heap) != ROLE_MAPPING_HEAP ? "" : ": mappings are roots, not blocks");
    return findings->has_type ? 0 : refuse_type(pass->type, &findings->names, report);
}

int snapshot_pass_run(struct snapshot_pass *pass,
                      void (*visit)(struct snapshot_pass *pass, struct graph *graph, void *context),
                      void *context)
{
    struct trace_set *input = pass->analysis->subject.input;
    struct findings findings = {
        .names = {.wanted = pass->type, .wanted_size = pass->type ? strlen(pass->type) : 0},
        .has_type = !pass->type,
        .has_heap = !pass->heap || role_of(pass->heap) == ROLE_MALLOC_HEAP};

    for (size_t i = 0; i < input->processes.count; i++) {
        struct process *process = input->processes.items[i];

        if (!filter_wants_process(pass->analysis->subject.filter, process) ||
            (pass->only && process != pass->only))
            continue;
        uint64_t last = snapshot_last(process), number = pass->number ? pass->number : last;
        if (!last || number > last) {
            findings.without++;
            continue;
        }
        int result = load_graph(pass, process, number);
        if (result) {
            findings.failure = result;
            notes_add(&pass->query->view->notes, "%s, so it is left out.", input->report.message);
            continue;
        }
        struct graph *graph = pass->analysis->graph;
        pass->processes++;
        pass->last_number = MAX(pass->last_number, number);
        pass->matches = must_alloc(graph->types.count, sizeof *pass->matches);
        findings.has_type |= pass->type && match_types(pass, graph, &findings.names);
        findings.has_heap |= graph_choose_heap(graph, pass->heap);
        if (pass->needs_retained)
            graph_find_retained(graph);
        note_warnings(pass, graph);
        if (visit)
            visit(pass, graph, context);
        free(pass->matches);
    }
    return check_findings(pass, &findings);
}

struct phrase snapshot_pass_describe(const struct snapshot_pass *pass)
{
    struct phrase phrase;

    view_number(pass->query->view, "snapshot", UNIT_COUNT, pass->last_number);
    if (pass->processes == 1)
        snprintf(phrase.text, sizeof phrase.text, "in snapshot %" PRIu64, pass->last_number);
    else if (pass->number)
        snprintf(phrase.text, sizeof phrase.text, "in snapshot %" PRIu64 " of %zu processes",
                 pass->number, pass->processes);
    else
        snprintf(phrase.text, sizeof phrase.text, "in the last snapshots of %zu processes",
                 pass->processes);
    return phrase;
}

bool snapshot_differ_in_type(const struct graph *graph, uint32_t owner, uint32_t node)
{
    return graph_type(graph, owner)->name != graph_type(graph, node)->name;
}

uint32_t *snapshot_above(const struct graph *graph,
                         bool (*is_other)(const struct graph *graph, uint32_t owner, uint32_t node))
{
    uint32_t *above = must_alloc(graph->nodes.count, sizeof *above);

    for (size_t i = 0; i < graph->nodes.count; i++) {
        uint32_t node = graph->by_owner[i], owner = graph->owner[node];

        above[node] = owner == NO_NODE || is_other(graph, owner, node) ? owner : above[owner];
    }
    return above;
}
