/* The overview's line on NUMA placement. */
#include "config.h"

#include "analysis/numa/numa.h"
#include "utils/litl_heap/heap_command.h"

void command_mention_numa(struct query *query)
{
    struct heap_analysis *analysis = query->analysis;
    struct heap_numa numa = {0};

    /* Worker 0 would replay the whole job alone. */
    if (analysis->scope.input->workers || analysis->whole.live_heap.is_summary ||
        !heap_numa_may_matter(&analysis->scope))
        return;
    if (!heap_numa(&numa, analysis, query->calls, &(struct moment){0}) && numa.findings.count &&
        numa.findings.items->site)
        notes_add(&query->view->notes, "%s from %s %s; litl_heap numa FILE says more.",
                  BYTES(numa.findings.items->bytes),
                  view_location_text(query->view, numa.findings.items->site),
                  numa.findings.items->fault == FAULT_FIRST_TOUCH
                      ? "lie on one NUMA node, while the threads work on several"
                      : "lie on other NUMA nodes than their threads");
    heap_numa_free(&numa);
}
