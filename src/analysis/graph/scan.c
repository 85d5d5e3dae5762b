/* Goes through the graphs of a snapshot. */
#include "config.h"

#include "analysis/graph/scan.h"

#include <fnmatch.h>

#include "analysis/common/units.h"

void analysis_drop_graph(struct heap_analysis *analysis)
{
    if (analysis->graph)
        graph_free(analysis->graph);
    free(analysis->graph);
    analysis->graph = NULL;
}

uint64_t analysis_snapshot_count(const struct heap_analysis *analysis)
{
    uint64_t most = 0, last;

    VEC_FOR_EACH (process, &analysis->scope.input->processes)
        if (filter_wants_process(analysis->scope.filter, process) &&
            (last = snapshot_last(process)) > most)
            most = last;
    return most;
}

uint64_t analysis_first_snapshot(const struct heap_analysis *analysis)
{
    uint64_t latest = 1, first;

    VEC_FOR_EACH (process, &analysis->scope.input->processes)
        if (filter_wants_process(analysis->scope.filter, process) && process->kept.has_from &&
            (first = snapshot_first(process)) > latest)
            latest = first;
    return latest;
}

static int load_graph(struct graph_scan *scan, struct process *process, uint64_t number)
{
    struct heap_analysis *analysis = scan->analysis;

    if (analysis->graph && analysis->graph->snapshot.process == process &&
        analysis->graph->snapshot.facts[SNAPSHOT_NUMBER] == number)
        return 0;
    analysis_drop_graph(analysis);
    analysis->graph = malloc(sizeof *analysis->graph);
    int result = analysis->graph
                     ? graph_build(analysis->graph, &analysis->scope, scan->calls, process, number)
                     : -ENOMEM;
    if (result)
        analysis_drop_graph(analysis);
    return result;
}

/* A ring forgets the blocks that its process has freed, though a forked child still has them. */
static bool lacks_older_blocks(const struct process *process)
{
    const struct process *parent = (const struct process *)process->info.parent;

    if (process_lacks_blocks(process))
        return true;
    return parent &&
           ((parent->info.kept_from > process->info.fork_time && !parent->kept.has_fork_blocks) ||
            lacks_older_blocks(parent));
}

static void note_warnings(struct graph_scan *scan, const struct graph *graph)
{
    const struct snapshot *snapshot = &graph->snapshot;
    const struct process *process = snapshot->process;
    uint64_t flags = snapshot->facts[SNAPSHOT_FLAGS];
    size_t running = 0;

    for (size_t i = 0; i < snapshot->threads.count; i++)
        running += snapshot->threads.items[i].was_running;
    if (running)
        notes_add(scan->notes,
                  "%s thread%s could not be stopped for the snapshot: blocks that only it held, "
                  "or that it moved, may look lost.",
                  COUNT(running), PLURAL(running));
    if (flags & SNAPSHOT_AMID_REALLOC)
        notes_add(scan->notes,
                  "the snapshot came during a realloc: what that block holds may look lost.");
    if (flags & SNAPSHOT_UNCLEARED)
        notes_add(scan->notes, "early blocks were not cleared, and may hold stale pointers%s.",
                  report_hint(&process->input->report, HINT_UNCLEARED));
    bool is_cut = flags & SNAPSHOT_CUT || !snapshot->is_whole;
    if (is_cut)
        notes_add(scan->notes,
                  "part of the snapshot is missing: blocks may look lost that are not.");
    if (process->info.lost || graph->was_paused)
        notes_add(scan->notes,
                  "events were lost, or recording was paused: what the missing blocks hold "
                  "may look lost.");
    bool is_orphan = process->has_parent && !process->info.parent;
    if (is_orphan)
        notes_add(scan->notes,
                  "a forked child's parent is not in the trace: what its inherited blocks "
                  "hold may look lost.");
    bool lacks_blocks = !is_orphan && lacks_older_blocks(process);
    if (lacks_blocks)
        notes_add(scan->notes,
                  "some older blocks are not in the trace: what they hold may look lost.");
    bool is_unordered =
        gaps_clock_order(process) == CLOCK_CANNOT_ORDER && process->threads.count > 1;
    if (is_unordered)
        notes_add(scan->notes, "the clock does not order the events, so the snapshot's blocks "
                               "may be those of another moment.");
    scan->gaps |= (unsigned)graph->was_paused << GAP_PAUSE | (unsigned)is_unordered << GAP_ORDER;
    if (running || flags & SNAPSHOT_AMID_REALLOC || is_cut || is_orphan || lacks_blocks)
        scan->gaps |= 1u << GAP_SNAPSHOT;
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
static bool choose_types(struct graph_scan *scan, struct graph *graph)
{
    bool has_any = false;
    struct out text;

    if (!calls_check(scan->calls, out_init(&text, -1)))
        return false;
    scan->nearest_types.wanted_size = strlen(scan->nearest_types.wanted = scan->type);
    for (int is_pattern = 0; is_pattern < 2 && !has_any; is_pattern++)
        for (struct type *type = graph->types.items; type < graph->types.items + graph->types.count;
             type++) {
            text.at = text.start;
            location_write(&text, type->name, true);
            out_char(&text, '\0');
            size_t second = (size_t)(text.at - text.start);
            location_write(&text, type->name, true);
            location_write_variable(&text, type->name);
            out_char(&text, '\0');
            if (!calls_check(scan->calls, !text.error))
                break;
            const char *const names[] = {text.start, text.start + second, short_name(type),
                                         type->name->variable};
            type->is_chosen = location_has_variable(type->name, scan->type);
            for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++)
                type->is_chosen |=
                    !(is_pattern ? fnmatch(scan->type, names[i], 0) : strcmp(scan->type, names[i]));
            has_any |= type->is_chosen;
            if (is_pattern && *short_name(type))
                names_offer(&scan->nearest_types, short_name(type));
        }
    out_free(&text);
    return has_any;
}

/* Its number is 0 if the process has no such snapshot. */
static struct nearest_peak choose_snapshot(struct graph_scan *scan, struct process *process)
{
    const struct graph *latest = scan->analysis->graph;
    uint64_t last = snapshot_last(process);
    struct nearest_peak nearest = {0};

    if (!last || scan->number != SNAPSHOT_NEAREST_PEAK)
        nearest.number = !scan->number ? last : scan->number <= last ? scan->number : 0;
    else if (latest && latest->snapshot.process == process && latest->nearest.number)
        nearest = latest->nearest;
    else if (!calls_check(scan->calls,
                          nearest_peak_find(&scan->analysis->scope, process, &nearest)))
        nearest.number = 0;
    return nearest;
}

struct graph *scan_next(struct graph_scan *scan, bool needs_retained)
{
    const struct heap_scope *scope = &scan->analysis->scope;

    while (!scan_result(scan) && scan->next < scope->input->processes.count) {
        struct process *process = scope->input->processes.items[scan->next++];

        if (!filter_wants_process(scope->filter, process) || (scan->only && process != scan->only))
            continue;
        struct nearest_peak chosen = choose_snapshot(scan, process);
        uint64_t number = chosen.number;
        if (!number) {
            scan->without++;
            continue;
        }
        int result = load_graph(scan, process, number);
        if (result && calls_check(scan->calls, result != -ENOMEM)) {
            scan->failure = result;
            scan->gaps |= 1u << GAP_SNAPSHOT;
            notes_add(scan->notes, "%s, so it is left out.", scope->input->report.message);
        }
        if (result)
            continue;
        struct graph *graph = scan->analysis->graph;
        if (scan->number == SNAPSHOT_NEAREST_PEAK)
            graph->nearest = chosen;
        scan->bytes_near_peaks += chosen.bytes;
        scan->sum_of_peaks += chosen.peak;
        scan->processes++;
        scan->last_number = MAX(scan->last_number, number);
        scan->has_type |= scan->type && choose_types(scan, graph);
        scan->has_heap |= graph_choose_heap(graph, scan->heap);
        note_warnings(scan, graph);
        if (!needs_retained || graph_find_retained(graph))
            return graph;
        analysis_drop_graph(scan->analysis);
    }
    return NULL;
}
