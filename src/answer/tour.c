/* Goes through the graphs of a snapshot. */
#include "config.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "answer/holders.h"

void study_drop_graph(struct study *study)
{
    if (study->graph)
        graph_free(study->graph);
    free(study->graph);
    study->graph = NULL;
}

struct tour tour_for(struct question *question)
{
    return (struct tour){question, question->study, question->snapshot,
                         question->has_heap ? question->study->subject.heap : NULL,
                         .type = question->type};
}

bool tour_after_replay(struct tour *tour, struct question *question)
{
    struct study *study = question->study;

    *tour = tour_for(question);
    tour->is_optional = !question->snapshot;
    if (tour->is_optional && (study->whole.ledger.is_mappings || !study_snapshot_count(study)))
        return false;
    ledger_drop_blocks(&study->whole.ledger);
    ledger_drop_blocks(&study->earlier.ledger);
    return true;
}

uint64_t study_snapshot_count(const struct study *study)
{
    const struct input *input = study->subject.input;
    uint64_t most = 0;

    for (size_t i = 0; i < input->processes.count; i++)
        if (filter_wants_process(study->subject.filter, input->processes.items[i])) {
            uint64_t last = snapshot_last(input->processes.items[i]);

            most = MAX(most, last);
        }
    return most;
}

/* The study keeps the latest, which is what makes the shell quick. */
static int load_graph(struct tour *tour, struct process *process, uint64_t number)
{
    struct study *study = tour->study;

    if (study->graph && study->graph->snapshot.process == process &&
        study->graph->snapshot.facts[SNAPSHOT_NUMBER] == number)
        return 0;
    study_drop_graph(study);
    study->graph = must_alloc(1, sizeof *study->graph);
    int result =
        graph_build(study->graph, &study->subject, tour->question->sheet->calls, process, number);
    if (result)
        study_drop_graph(study);
    return result;
}

static void note_doubts(const struct tour *tour, const struct graph *graph)
{
    struct sheet *sheet = tour->question->sheet;
    const struct snapshot *snapshot = &graph->snapshot;
    uint64_t flags = snapshot->facts[SNAPSHOT_FLAGS];
    size_t running = 0;

    for (size_t i = 0; i < snapshot->threads.count; i++)
        running += snapshot->threads.items[i].was_running;
    if (running)
        notes_add(&sheet->notes,
                  "%s thread%s could not be stopped for the snapshot: blocks that only it held, "
                  "or that it moved, may look lost.",
                  COUNT(running), PLURAL(running));
    if (flags & SNAPSHOT_AMID_REALLOC)
        notes_add(&sheet->notes,
                  "the snapshot came during a realloc: what that block holds may look lost.");
    if (flags & SNAPSHOT_UNCLEARED)
        notes_add(&sheet->notes,
                  "early blocks were not cleared, and may hold stale pointers; record with "
                  "--snapshot=call.");
    if (flags & SNAPSHOT_CUT || !snapshot->is_whole)
        notes_add(&sheet->notes,
                  "part of the snapshot is missing: blocks may look lost that are not.");
    if (snapshot->process->info.lost || graph->was_paused)
        notes_add(&sheet->notes,
                  "events were lost, or recording was paused: what the missing blocks hold "
                  "may look lost.");
    if (snapshot->process->has_parent && !snapshot->process->info.parent)
        notes_add(&sheet->notes,
                  "a forked child's parent is not in the trace: what its inherited blocks "
                  "hold may look lost.");
    bool is_unordered = gaps_clock_order(snapshot->process) == CLOCK_CANNOT_ORDER &&
                        snapshot->process->threads.count > 1;
    if (is_unordered)
        notes_add(&sheet->notes, "the clock does not order the events, so the snapshot's blocks "
                                 "may be those of another moment.");
    sheet->gaps |= (unsigned)graph->was_paused << GAP_PAUSE | (unsigned)is_unordered << GAP_ORDER;
    if (!tour->is_optional &&
        (running || flags & (SNAPSHOT_AMID_REALLOC | SNAPSHOT_CUT) || !snapshot->is_whole ||
         (snapshot->process->has_parent && !snapshot->process->info.parent)))
        sheet->gaps |= 1u << GAP_SNAPSHOT;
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
static bool match_types(struct tour *tour, const struct graph *graph, struct names *names)
{
    bool has_any = false;

    for (int is_pattern = 0; is_pattern < 2 && !has_any; is_pattern++)
        for (size_t i = 0; i < graph->types.count; i++) {
            const struct type *type = &graph->types.items[i];
            const char *whole = sheet_location_text(tour->question->sheet, type->name);

            tour->matches[i] =
                is_pattern
                    ? !fnmatch(tour->type, whole, 0) || !fnmatch(tour->type, short_name(type), 0)
                    : !strcmp(tour->type, whole) || !strcmp(tour->type, short_name(type));
            has_any |= tour->matches[i];
            if (is_pattern && *short_name(type))
                names_offer(names, short_name(type));
        }
    return has_any;
}

int study_check_snapshot(const struct study *study, uint64_t number)
{
    uint64_t count = study_snapshot_count(study);
    struct report *report = &study->subject.input->report;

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

/* What a tour has met so far. */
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

static int check_findings(const struct tour *tour, struct findings *findings)
{
    struct report *report = &tour->study->subject.input->report;
    struct sheet *sheet = tour->question->sheet;

    if (findings->without)
        notes_add(&sheet->notes, "%s process%s no such snapshot.", COUNT(findings->without),
                  findings->without == 1 ? " has" : "es have");
    if (tour->is_optional)
        return 0;
    sheet->gaps |= subject_gaps(&tour->study->subject, &sheet->notes) |
                   (unsigned)(findings->failure != 0) << GAP_SNAPSHOT;
    if (!tour->processes) {
        int result =
            findings->failure ? findings->failure : study_check_snapshot(tour->study, tour->number);

        return result ? result
                      : report_failure(report, ENOENT,
                                       "the process with the most live bytes has no such snapshot; "
                                       "choose another with --rank or --pid");
    }
    if (!findings->has_heap)
        return report_failure(
            report, ENOENT, "the snapshot has no heap \"%s\"%s", tour->heap,
            role_of(tour->heap) != ROLE_MAPPING_HEAP ? "" : ": mappings are roots, not blocks");
    return findings->has_type ? 0 : refuse_type(tour->type, &findings->names, report);
}

int tour_run(struct tour *tour,
             void (*visit)(struct tour *tour, struct graph *graph, void *context), void *context)
{
    struct input *input = tour->study->subject.input;
    struct findings findings = {
        .names = {.wanted = tour->type, .wanted_size = tour->type ? strlen(tour->type) : 0},
        .has_type = !tour->type,
        .has_heap = !tour->heap || role_of(tour->heap) == ROLE_MALLOC_HEAP};

    for (size_t i = 0; i < input->processes.count; i++) {
        struct process *process = input->processes.items[i];

        if (!filter_wants_process(tour->study->subject.filter, process) ||
            (tour->only && process != tour->only))
            continue;
        uint64_t last = snapshot_last(process), number = tour->number ? tour->number : last;
        if (!last || number > last) {
            findings.without++;
            continue;
        }
        int result = load_graph(tour, process, number);
        if (result) {
            findings.failure = result;
            notes_add(&tour->question->sheet->notes, "%s, so it is left out.",
                      input->report.message);
            continue;
        }
        struct graph *graph = tour->study->graph;
        tour->processes++;
        tour->last_number = MAX(tour->last_number, number);
        tour->matches = must_alloc(graph->types.count, sizeof *tour->matches);
        findings.has_type |= tour->type && match_types(tour, graph, &findings.names);
        findings.has_heap |= graph_choose_heap(graph, tour->heap);
        if (tour->needs_retained)
            graph_find_retained(graph);
        note_doubts(tour, graph);
        if (visit)
            visit(tour, graph, context);
        free(tour->matches);
    }
    return check_findings(tour, &findings);
}

struct phrase tour_describe(const struct tour *tour)
{
    struct phrase phrase;

    sheet_number(tour->question->sheet, "snapshot", UNIT_COUNT, tour->last_number);
    if (tour->processes == 1)
        snprintf(phrase.text, sizeof phrase.text, "in snapshot %" PRIu64, tour->last_number);
    else if (tour->number)
        snprintf(phrase.text, sizeof phrase.text, "in snapshot %" PRIu64 " of %zu processes",
                 tour->number, tour->processes);
    else
        snprintf(phrase.text, sizeof phrase.text, "in the last snapshots of %zu processes",
                 tour->processes);
    return phrase;
}

bool holders_differ_in_type(const struct graph *graph, uint32_t owner, uint32_t node)
{
    return graph_type(graph, owner)->name != graph_type(graph, node)->name;
}

uint32_t *holders_above(const struct graph *graph,
                        bool (*is_other)(const struct graph *graph, uint32_t owner, uint32_t node))
{
    uint32_t *above = must_alloc(graph->nodes.count, sizeof *above);

    for (size_t i = 0; i < graph->nodes.count; i++) {
        uint32_t node = graph->by_owner[i], owner = graph->owner[node];

        above[node] = owner == NO_NODE || is_other(graph, owner, node) ? owner : above[owner];
    }
    return above;
}
