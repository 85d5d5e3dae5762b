/* Runs the steps that turn a snapshot into a graph. */
#include "config.h"

#include "analysis/graph/build.h"

#include <errno.h>
#include <inttypes.h>

#include "analysis/graph/steps.h"

int graph_build(struct graph *graph, const struct subject *subject, struct calls *calls,
                struct process *process, uint64_t number)
{
    struct report *report = &process->input->report;

    *graph = (struct graph){.calls = calls};
    if (!snapshot_open(&graph->snapshot, process, number))
        return report_failure(
            report, ENOENT, "%s: snapshot %" PRIu64 " of process %" PRId64 " is missing or damaged",
            process->source->path, number, process->info.pid);
    int result = graph_collect_blocks(graph, subject);
    if (!result) {
        graph_index_blocks(graph);
        graph_link(graph);
        report_progress(report, "finding owners", 0, 1);
        graph_find_owners(graph);
    }
    report_progress(report, NULL, 0, 0);
    return result;
}
