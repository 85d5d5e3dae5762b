/* litl_heap why: the path from a root to one block. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>

#include "answer/holders.h"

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
        if (holders_differ_in_type(graph, path[near], path[at]))
            return true;
    return false;
}

static void put_step(struct sheet *sheet, const struct graph *graph, uint32_t node, uint32_t next,
                     size_t skipped)
{
    const struct node *step = &graph->nodes.items[node];
    const struct edge *link = NULL;

    FOR_EACH_EDGE (edge, graph, node)
        if (edge->target == next && !edge->is_denied && (!link || link->is_inner > edge->is_inner))
            link = edge;
    if (skipped)
        sheet_say(sheet, "  ... %s more block%s", COUNT(skipped), PLURAL(skipped));
    sheet_row(sheet,
              (uint64_t[]){graph->depth[node], step->address, step->size, graph->retained[node]});
    holders_put_name(sheet, "type", graph_type(graph, node)->name);
    sheet_number(sheet, "skipped_before", UNIT_COUNT, skipped);
    if (link && step->size) {
        sheet_number(sheet, "offset", UNIT_COUNT, link->offset);
        if (!sheet->is_json)
            out_format(sheet->out, ", by its word at +%u", (unsigned)link->offset);
    }
    if (link) {
        sheet_flag(sheet, "interior", link->is_inner);
        out_text(sheet->out, link->is_inner && !sheet->is_json ? " (an interior pointer)" : "");
    }
    sheet_end_row(sheet);
}

static void put_path(struct tour *tour, struct graph *graph, void *context)
{
    static const struct heading headings[] = {{"depth", "depth", UNIT_COUNT},
                                              {"address", "address", UNIT_ADDRESS},
                                              {"size", "size", UNIT_BYTES},
                                              {"retained_bytes", "retains", UNIT_BYTES}};
    static const char *const words[] = {
        "lost", "lost indirectly", "possibly lost: each path has an interior pointer", "reachable"};
    struct sheet *sheet = tour->question->sheet;
    const struct process *process = graph->snapshot.process;
    uint32_t block = graph_find(graph, tour->question->address);
    size_t *found = context;

    while (tour->heap && block != NO_NODE &&
           !role_names_equal(graph->lots.items[graph->nodes.items[block].lot].heap, tour->heap))
        block = graph->outer ? graph->outer[block] : NO_NODE;
    if (block == NO_NODE || (*found)++ >= tour->question->limit)
        return;
    size_t count = (size_t)graph->depth[block] + 1, skipped = 0;
    uint32_t *path = must_alloc(count + 1, sizeof *path);
    path[count] = NO_NODE;
    for (uint32_t node = block; node != NO_NODE; node = graph->owner[node])
        path[graph->depth[node]] = node;

    sheet_break(sheet);
    sheet_say(sheet, "The block at 0x%" PRIx64 " of %s is %s, in snapshot %" PRIu64,
              graph->nodes.items[block].address, process_phrase(process).text,
              words[graph->reach[block]], graph->snapshot.facts[SNAPSHOT_NUMBER]);
    sheet_begin(sheet, NULL, '{');
    sheet_number(sheet, "pid", UNIT_COUNT_CHANGE, (uint64_t)process->info.pid);
    if (process->info.rank >= 0)
        sheet_number(sheet, "rank", UNIT_COUNT, (uint64_t)process->info.rank);
    sheet_string(sheet, "state", reaches[graph->reach[block]]);
    sheet_number(sheet, "depth", UNIT_COUNT, count - 1);
    sheet_string(sheet, "root", sheet_location_text(sheet, graph_type(graph, *path)->name));
    sheet_table(sheet, "path", headings, COUNT_OF(headings), "type");
    for (size_t i = 0; i < count; i++)
        if (tour->question->limit == SIZE_MAX || is_shown(graph, path, count, i)) {
            put_step(sheet, graph, path[i], path[i + 1], skipped);
            skipped = 0;
        } else {
            skipped++;
        }
    sheet_end_table(sheet, 0);
    sheet_end(sheet, '}');
    free(path);
}

int answer_why(struct question *question)
{
    struct tour tour = tour_for(question);
    size_t found = 0;

    tour.needs_retained = true;
    sheet_number(question->sheet, "address", UNIT_ADDRESS, question->address);
    sheet_begin(question->sheet, "blocks", '[');
    int result = tour_run(&tour, put_path, &found);
    sheet_end_table(question->sheet, found - MIN(found, question->limit));
    struct phrase when = tour_describe(&tour);
    if (!result && !found)
        return report_failure(question_report(question), ENOENT,
                              "no live block has the address 0x%" PRIx64
                              " %s; litl_heap block tells of freed ones",
                              question->address, when.text);
    return result;
}
