/* litl_heap why: the path from a root to one block. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>

#include "utils/litl_heap/snapshot_commands.h"

#define RUN_ENDS 2    /* how many blocks are shown at each end of a run of one type */
#define PATH_ENDS 100 /* and how many steps at each end of a path */

static const char *const reaches[] = {"lost", "indirectly_lost", "possibly_lost", "reachable"};

static bool is_shown(const struct graph *graph, const uint32_t *path, size_t count, size_t at)
{
    if (at >= PATH_ENDS && count - at > PATH_ENDS)
        return false;
    if (at < RUN_ENDS || count - at <= RUN_ENDS || count <= 12)
        return true;
    for (size_t near = at - RUN_ENDS; near <= at + RUN_ENDS; near++)
        if (snapshot_differ_in_type(graph, path[near], path[at]))
            return true;
    return false;
}

static void put_step(struct view *view, const struct graph *graph, uint32_t node, uint32_t next,
                     size_t skipped)
{
    const struct node *step = &graph->nodes.items[node];
    const struct edge *link = NULL;

    FOR_EACH_EDGE (edge, graph, node)
        if (edge->target == next && !edge->is_denied && (!link || link->is_inner > edge->is_inner))
            link = edge;
    if (skipped)
        view_say(view, "  ... %s more block%s", COUNT(skipped), PLURAL(skipped));
    view_row(view,
             (uint64_t[]){graph->depth[node], step->address, step->size, graph->retained[node]});
    snapshot_put_name(view, "type", graph_type(graph, node)->name);
    view_number(view, "skipped_before", UNIT_COUNT, skipped);
    if (link && step->size) {
        view_number(view, "offset", UNIT_COUNT, link->offset);
        if (!view->is_json)
            out_format(view->out, ", by its word at +%u", (unsigned)link->offset);
    }
    if (link) {
        view_flag(view, "interior", link->is_inner);
        out_text(view->out, link->is_inner && !view->is_json ? " (an interior pointer)" : "");
    }
    view_end_row(view);
}

static void put_path(struct snapshot_pass *pass, struct graph *graph, void *context)
{
    static const struct heading headings[] = {{"depth", "depth", UNIT_COUNT},
                                              {"address", "address", UNIT_ADDRESS},
                                              {"size", "size", UNIT_BYTES},
                                              {"retained_bytes", "retains", UNIT_BYTES}};
    static const char *const words[] = {
        "lost", "lost indirectly", "possibly lost: each path has an interior pointer", "reachable"};
    struct view *view = pass->query->view;
    const struct process *process = graph->snapshot.process;
    uint32_t block = graph_find(graph, pass->query->address);
    size_t *found = context;

    while (pass->heap && block != NO_NODE &&
           !role_names_equal(graph->groups.items[graph->nodes.items[block].group].heap, pass->heap))
        block = graph->outer ? graph->outer[block] : NO_NODE;
    if (block == NO_NODE || (*found)++ >= pass->query->limit)
        return;
    size_t count = (size_t)graph->depth[block] + 1, skipped = 0;
    uint32_t *path = must_alloc(count + 1, sizeof *path);
    path[count] = NO_NODE;
    for (uint32_t node = block; node != NO_NODE; node = graph->owner[node])
        path[graph->depth[node]] = node;

    view_break(view);
    view_say(view, "The block at 0x%" PRIx64 " of %s is %s, in snapshot %" PRIu64,
             graph->nodes.items[block].address, process_phrase(process).text,
             words[graph->reach[block]], graph->snapshot.facts[SNAPSHOT_NUMBER]);
    view_begin(view, NULL, '{');
    view_number(view, "pid", UNIT_COUNT_CHANGE, (uint64_t)process->info.pid);
    if (process->info.rank >= 0)
        view_number(view, "rank", UNIT_COUNT, (uint64_t)process->info.rank);
    view_string(view, "state", reaches[graph->reach[block]]);
    view_number(view, "depth", UNIT_COUNT, count - 1);
    view_string(view, "root", view_location_text(view, graph_type(graph, *path)->name));
    view_table(view, "path", headings, COUNT_OF(headings), "type");
    for (size_t i = 0; i < count; i++)
        if (pass->query->limit == SIZE_MAX || is_shown(graph, path, count, i)) {
            put_step(view, graph, path[i], path[i + 1], skipped);
            skipped = 0;
        } else {
            skipped++;
        }
    view_end_table(view, 0);
    view_end(view, '}');
    free(path);
}

int command_why(struct query *query)
{
    struct snapshot_pass pass = snapshot_pass_for(query);
    size_t found = 0;

    pass.needs_retained = true;
    view_number(query->view, "address", UNIT_ADDRESS, query->address);
    view_begin(query->view, "blocks", '[');
    int result = snapshot_pass_run(&pass, put_path, &found);
    view_end_table(query->view, found - MIN(found, query->limit));
    struct phrase when = snapshot_pass_describe(&pass);
    if (!result && !found)
        return report_failure(query_report(query), ENOENT,
                              "no live block has the address 0x%" PRIx64
                              " %s; litl_heap block tells of freed ones",
                              query->address, when.text);
    return result;
}
