/* litl_heap why: the path from a root to one block. */
#include "config.h"

#include <inttypes.h>

#include "utils/litl_heap/snapshot_commands.h"

static void put_step(struct view *view, const struct path_step *step)
{
    bool has_next = step->next.target != NO_NODE;

    if (step->skipped)
        view_say(view, "  ... %s more block%s", COUNT(step->skipped), PLURAL(step->skipped));
    view_row(view, (uint64_t[]){step->depth, step->address, step->size, step->retained});
    view_name(view, "type", view_location_text(view, step->type));
    view_variable(view, step->type);
    view_number(view, "skipped_before", UNIT_COUNT, step->skipped);
    if (has_next && step->size) {
        view_number(view, "offset", UNIT_COUNT, step->next.offset);
        if (!view->is_json)
            out_format(view->out, ", by its word at +%u", (unsigned)step->next.offset);
    }
    if (has_next) {
        view_flag(view, "interior", step->next.is_inner);
        out_text(view->out, step->next.is_inner && !view->is_json ? " (an interior pointer)" : "");
    }
    view_end_row(view);
}

static void put_path(struct view *view, const struct root_path *path, const struct path_step *steps)
{
    static const struct heading headings[] = {{"depth", "depth", UNIT_COUNT},
                                              {"address", "address", UNIT_ADDRESS},
                                              {"size", "size", UNIT_BYTES},
                                              {"retained_bytes", "retains", UNIT_BYTES}};
    static const char *const words[] = {
        "lost", "lost indirectly", "possibly lost: each path has an interior pointer", "reachable"};
    static const char *const states[] = {"lost", "indirectly_lost", "possibly_lost", "reachable"};
    const struct process *process = path->process;
    const struct path_step *block = &steps[path->end - 1];

    view_break(view);
    view_say(view, "The block at 0x%" PRIx64 " of %s is %s, in snapshot %" PRIu64, block->address,
             process_phrase(process).text, words[path->reach], path->snapshot);
    view_begin(view, NULL, '{');
    view_number(view, "pid", UNIT_COUNT_CHANGE, (uint64_t)process->info.pid);
    if (process->info.rank >= 0)
        view_number(view, "rank", UNIT_COUNT, (uint64_t)process->info.rank);
    view_string(view, "state", states[path->reach]);
    view_number(view, "depth", UNIT_COUNT, block->depth);
    view_string(view, "root", view_location_text(view, steps[path->first].type));
    view_table(view, "path", headings, COUNT_OF(headings), "type");
    for (size_t i = path->first; i < path->end; i++)
        put_step(view, &steps[i]);
    view_end_table(view, 0);
    view_end(view, '}');
}

int command_why(struct query *query)
{
    struct graph_scan scan = query_scan(query);
    struct root_paths paths = {0};
    int result =
        query_check_scan(query, &scan, snapshot_paths(&scan, query->address, query->limit, &paths));

    view_number(query->view, "address", UNIT_ADDRESS, query->address);
    view_begin(query->view, "blocks", '[');
    for (size_t i = 0; i < paths.list.count; i++)
        put_path(query->view, &paths.list.items[i], paths.steps.items);
    view_end_table(query->view, paths.left_out);
    free(paths.list.items);
    free(paths.steps.items);
    struct phrase when = view_scan(query->view, &scan);
    if (query->snapshot == SNAPSHOT_NEAREST_PEAK) {
        view_break(query->view);
        view_say(query->view, "That is %s.", when.text);
    }
    if (!result && !paths.list.count)
        return report_failure(query_report(query), ENOENT,
                              "no live block has the address 0x%" PRIx64
                              " %s; litl_heap block tells of freed ones",
                              query->address, when.text);
    return result;
}
