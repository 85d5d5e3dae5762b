/* litl_heap numa: the nodes that the heap and static data lie on, against those where its threads
 * work. */
#include "config.h"

#include <stdio.h>

#include "utils/litl_heap/heap_command.h"
#include "utils/litl_heap/numa_words.h"
#include "utils/litl_heap/sampled_command.h"

/* With more nodes, a line under each site takes the place of their columns. */
#define NODE_COLUMNS 4

static const struct {
    const char *name, *title, *advice[2];
} faults[] = {
    [FAULT_FIRST_TOUCH] = {"first_touch",
                           "one thread seems to have first touched what several then use.",
                           {"Linux puts a page on the node of the thread that first writes to it. "
                            "Fill this memory in",
                            "parallel, each thread the part that it will use, or run under numactl "
                            "--interleave=all."}},
    [FAULT_OTHER_NODE] = {"other_node",
                          "memory lies away from the nodes that its threads are bound to.",
                          {"Bind each process before it starts, as with srun --cpu-bind or mpirun "
                           "--bind-to. Check any",
                           "--membind or --mem-bind, and that its own node has room."}},
    [FAULT_UNBOUND] = {
        "unbound",
        "working threads are not bound to a node, so they can move away from their memory.",
        {"Bind them, as with OMP_PROC_BIND=spread OMP_PLACES=cores, srun --cpu-bind=cores or",
         "mpirun --bind-to core."}}};

static void say_finding(struct view *view, const struct nodes *nodes,
                        const struct numa_finding *finding)
{
    struct phrase who = processes_phrase(&finding->processes);
    struct phrase threads = nodes_phrase(nodes, finding->thread_nodes);
    struct phrase example = {""};

    if (finding->processes.count > 1)
        snprintf(example.text, sizeof example.text, "in %.180s, ",
                 process_phrase(*finding->processes.items).text);
    if (!finding->site) {
        view_say(view, "  %s thread%s of %s; %s%s may run on %s", COUNT(finding->unbound_threads),
                 PLURAL(finding->unbound_threads), who.text, example.text,
                 finding->unbound_threads == 1 ? "it" : "they", threads.text);
        return;
    }
    view_say(view, "  %s from %s, in %s", BYTES(finding->bytes),
             view_location_text(view, finding->site), who.text);
    view_say(view, "    %sit lies on %s, and the threads %s %s", example.text,
             nodes_phrase(nodes, finding->memory_nodes).text,
             finding->fault == FAULT_OTHER_NODE ? "are bound to" : "work on", threads.text);
}

static void put_finding(struct query *query, const struct nodes *nodes,
                        const struct numa_finding *finding)
{
    struct view *view = query->view;

    if (!view->is_json) {
        say_finding(view, nodes, finding);
        return;
    }
    view_begin(view, NULL, '{');
    view_string(view, "kind", faults[finding->fault].name);
    view_string(view, "name", processes_phrase(&finding->processes).text);
    view_processes(view, &finding->processes);
    view_number(view, "bytes", UNIT_BYTES, finding->bytes);
    view_node_set(view, "thread_nodes", nodes, finding->thread_nodes);
    if (finding->site) {
        view_node_set(view, "memory_nodes", nodes, finding->memory_nodes);
        view_placed_site(view, finding->site, &finding->origin);
        view_placed_stack(view, query->calls, &finding->origin);
    } else {
        view_number(view, "unbound_threads", UNIT_COUNT, finding->unbound_threads);
    }
    view_end(view, '}');
}

static void put_findings_of(struct query *query, const struct heap_numa *numa,
                            enum numa_fault fault)
{
    struct view *view = query->view;
    size_t count = 0;

    VEC_FOR_EACH (finding, &numa->findings) {
        if (finding.fault != fault)
            continue;
        if (!count) {
            view_break(view);
            view_say(view, "Finding: %s", faults[fault].title);
        }
        if (count++ < query->limit)
            put_finding(query, &numa->nodes, &finding);
    }
    if (count > query->limit)
        view_say(view, "  ... and %s more%s", COUNT(count - query->limit), view->more);
    for (size_t i = 0; count && i < COUNT_OF(faults->advice); i++)
        view_say(view, "  %s", faults[fault].advice[i]);
}

static void put_findings(struct query *query, const struct heap_numa *numa)
{
    struct view *view = query->view;

    view_number(view, "finding_count", UNIT_COUNT, numa->findings.count);
    view_begin(view, "findings", '[');
    for (enum numa_fault fault = FAULT_FIRST_TOUCH; fault <= FAULT_UNBOUND; fault++)
        put_findings_of(query, numa, fault);
    view_end(view, ']');
    if (numa->findings.count || numa->without_topology || numa->without_nodes)
        return;
    if (numa->nodes.count < 2)
        view_say(view, "There is one NUMA node, so no memory is remote.");
    else
        view_say(view, "No mistake of placement was found%s.",
                 placed_bytes_are_known(&numa->total) ? "" : " where the nodes are known");
}

static uint64_t remote_share(const struct placed_bytes *bytes)
{
    return share_of(bytes->remote, bytes->resident);
}

static uint64_t not_resident(const struct placed_bytes *bytes)
{
    return bytes->live - MIN(bytes->live, bytes->resident);
}

static void put_keys(struct view *view, const struct nodes *nodes, const struct placed_bytes *bytes)
{
    view_number(view, "live_bytes", UNIT_BYTES, bytes->live);
    view_number(view, "resident_bytes", UNIT_BYTES, bytes->resident);
    view_number(view, "not_resident_bytes", UNIT_BYTES, not_resident(bytes));
    view_number(view, "huge_bytes", UNIT_BYTES, bytes->huge);
    view_number(view, "remote_bytes", UNIT_BYTES, bytes->remote);
    view_number(view, "remote_share", UNIT_SHARE, remote_share(bytes));
    view_number(view, "unknown_node_bytes", UNIT_BYTES, placed_bytes_unknown(bytes));
    view_by_node(view, "bytes_by_node", nodes, bytes->by_node);
}

static void put_groups(struct query *query, const struct heap_numa *numa)
{
    static const struct heading headings[] = {{NULL, "resident", UNIT_BYTES},
                                              {NULL, "remote", UNIT_SHARE},
                                              {"working_threads", "threads", UNIT_COUNT}};
    struct view *view = query->view;
    size_t count = MIN(numa->groups.count, query->limit);

    view_break(view);
    view_number(view, "group_count", UNIT_COUNT, numa->groups.count);
    view_table(view, "groups", headings, COUNT_OF(headings), "rank or process");
    for (size_t i = 0; i < count; i++) {
        const struct numa_group *group = &numa->groups.items[i];
        struct phrase spread = spread_phrase(&numa->nodes, &group->bytes);

        view_row(view, (uint64_t[]){group->bytes.resident, remote_share(&group->bytes),
                                    group->team.threads});
        view_name(view, "name", processes_phrase(&group->processes).text);
        view_remark(view, "threads %s%s%s", team_phrase(&numa->nodes, &group->team).text,
                    *spread.text ? "; memory " : "", spread.text);
        view_processes(view, &group->processes);
        view_number(view, "unbound_threads", UNIT_COUNT, group->team.unbound);
        view_by_node(view, "threads_by_node", &numa->nodes, group->team.by_node);
        put_keys(view, &numa->nodes, &group->bytes);
        view_end_row(view);
    }
    view_end_table(view, numa->groups.count - count);
}

static void put_site(struct query *query, const struct heap_numa *numa,
                     const struct numa_site *site, unsigned columns)
{
    const struct nodes *nodes = &numa->nodes;
    const struct placed_bytes *bytes = &site->bytes;
    struct view *view = query->view;
    uint64_t values[NODE_COLUMNS + 3] = {bytes->resident};
    size_t count = MAX(columns, 1);

    for (unsigned i = 0; i < columns; i++)
        values[i] = bytes->by_node[nodes->in_order[i]];
    values[count++] = bytes->huge;
    values[count++] = not_resident(bytes);
    values[count] = remote_share(bytes);
    view_row(view, values);
    view_placed_site(view, site->site, &site->origin);
    put_keys(view, nodes, bytes);
    if (!columns && nodes_sum(bytes->by_node, ALL_NODES))
        view_remark(view, "(%s)", spread_phrase(nodes, bytes).text);
    else if (columns && placed_bytes_unknown(bytes) > bytes->resident / 100)
        view_remark(view, "(and %s on unknown nodes)", BYTES(placed_bytes_unknown(bytes)));
    view_placed_stack(view, query->calls, &site->origin);
    view_end_row(view);
}

static bool is_crumb(const struct heap_numa *numa, const struct placed_bytes *bytes)
{
    return bytes->live < numa->total.live / 1000 && bytes->resident <= numa->total.resident / 1000;
}

/* Unless the user has chosen a limit, text ends before the crumbs of the runtime libraries. */
static size_t count_rows(const struct query *query, const struct heap_numa *numa)
{
    const struct numa_site *sites = numa->sites.items;
    size_t rows = MIN(numa->sites.count, query->limit);

    while (!query->has_limit && !query->view->is_json && rows > 1 &&
           is_crumb(numa, &sites[rows - 1].bytes))
        rows--;
    return rows;
}

static void put_sites(struct query *query, const struct heap_numa *numa)
{
    const struct nodes *nodes = &numa->nodes;
    unsigned columns = nodes->count > NODE_COLUMNS || numa->without_nodes ? 0 : nodes->count;
    struct heading headings[NODE_COLUMNS + 3] = {{NULL, "resident", UNIT_BYTES}};
    struct words titles[NODE_COLUMNS];
    size_t count = MAX(columns, 1), rows = count_rows(query, numa);

    for (unsigned i = 0; i < columns; i++) {
        snprintf(titles[i].text, sizeof titles->text, "node %u",
                 nodes->numbers[nodes->in_order[i]]);
        headings[i] = (struct heading){NULL, titles[i].text, UNIT_BYTES};
    }
    headings[count++] = (struct heading){NULL, "huge pages", UNIT_BYTES};
    headings[count++] = (struct heading){NULL, "not resident", UNIT_BYTES};
    headings[count++] = (struct heading){NULL, "remote", UNIT_SHARE};
    view_break(query->view);
    view_table(query->view, "sites", headings, count, "site");
    for (size_t i = 0; i < rows; i++)
        put_site(query, numa, &numa->sites.items[i], columns);
    view_end_table(query->view, numa->sites.count - rows);
    if (!rows)
        view_say(query->view, "  (none)");
}

static void note_processes(struct notes *notes, size_t count, const char *what)
{
    if (count)
        notes_add(notes, "for %s process%s, %s", COUNT(count), count == 1 ? "" : "es", what);
}

static void put_notes(struct notes *notes, const struct heap_numa *numa)
{
    const struct placed_bytes *total = &numa->total;

    if (numa->nodes.count > 1)
        notes_add(notes, "a trace has where pages lie, not who uses them. \"remote\" is the least "
                         "share, if the threads use equal parts.");
    note_processes(notes, numa->without_topology,
                   "the trace has no topology, so the threads' nodes are unknown and nothing is "
                   "judged. Record where hwloc is installed, without LITL_TOPOLOGY=off.");
    note_processes(notes, numa->without_nodes,
                   "the kernel did not tell the pages' nodes. A container may forbid move_pages.");
    note_processes(notes, numa->lacking_threads, "the sample lacks some threads.");
    if (numa->nodes.has_more)
        notes_add(notes, "only the first %d nodes are told apart.", NODES_MAX);
    if (!numa->without_nodes && placed_bytes_unknown(total) > total->resident / 100)
        notes_add(notes, "the node of %s is unknown%s.", BYTES(placed_bytes_unknown(total)),
                  numa->nodes.has_more ? ""
                                       : ": some kernels do not tell that of an idle page while "
                                         "kernel.numa_balancing is on");
    if (numa->has_huge_by_mapping)
        notes_add(notes, "the kernel counted huge pages by mapping, so blocks in one mapping share "
                         "them by size.");
}

static void put_numa(struct query *query, const struct heap_numa *numa)
{
    const struct placed_bytes *total = &numa->total;
    struct phrase spread = spread_phrase(&numa->nodes, total);
    struct view *view = query->view;

    view_say(view, "Live blocks %s%s: %s of %s resident%s%s",
             numa->static_bytes ? "and static data " : "",
             query_sample_time(query, &numa->choice).text, BYTES(total->resident),
             BYTES(total->live), *spread.text ? ", " : "", spread.text);
    view_node_set(view, "nodes", &numa->nodes, ALL_NODES);
    put_keys(view, &numa->nodes, total);
    view_number(view, "static_bytes", UNIT_BYTES, numa->static_bytes);
    put_findings(query, numa);
    put_groups(query, numa);
    put_sites(query, numa);
    query_note_missed_peak(query, &numa->choice,
                           total->live - numa->static_bytes + numa->static_resident,
                           total->resident);
    put_notes(&view->notes, numa);
}

int command_numa(struct query *query)
{
    struct heap_numa numa = {.choice.wants_peaks = true};
    int result = heap_numa(&numa, query->analysis, query->calls, &query->at);

    must(!query->calls->has_failed);
    if (!result)
        result = query_describe_samples(query, &numa.choice);
    if (!result)
        put_numa(query, &numa);
    heap_numa_free(&numa);
    return result;
}
