/* Builds a graph, keeps its types, finds its blocks by address, and frees it. */
#include "config.h"

#include "analysis/graph/graph.h"

#include <errno.h>
#include <inttypes.h>

#include "analysis/graph/steps.h"

/* A search goes through every so-manyth address first, since those stay in the cache. */
#define MILESTONE_STEP 16

uint32_t graph_add_type(struct graph *graph, struct location *name, enum source_of_name source)
{
    uint64_t key = (uint64_t)name->id << 8 | source;
    uintptr_t number = (uintptr_t)table_get(&graph->type_numbers, key);

    if (!number && graph_push(graph, &graph->types, (struct type){name, source, false}))
        calls_check(graph->calls,
                    table_put(&graph->type_numbers, key, (void *)(number = graph->types.count)));
    return (uint32_t)number - 1;
}

static bool has_address(const struct node *node, uint64_t address)
{
    return address >= node->address && address - node->address < MAX(node->size, 1);
}

/* Makes graph_find work. */
static bool index_blocks(struct graph *graph)
{
    const struct node *nodes = graph->nodes.items;

    for (uint32_t i = 0; i < graph->block_count; i++) {
        uint32_t around = i - 1;

        if (i % MILESTONE_STEP == 0 && !graph_push(graph, &graph->milestones, nodes[i].address))
            return false;
        /* Blocks of one heap overlap only when a free was lost. */
        while (around != NO_NODE && (!has_address(&nodes[around], nodes[i].address) ||
                                     graph->groups.items[nodes[around].group].heap ==
                                         graph->groups.items[nodes[i].group].heap))
            around = graph->outer ? graph->outer[around] : NO_NODE;
        if (around != NO_NODE && !graph->outer) {
            if (!(graph->outer = graph_alloc(graph, graph->block_count, sizeof *graph->outer)))
                return false;
            memset(graph->outer, 0xff, graph->block_count * sizeof *graph->outer);
        }
        if (around != NO_NODE)
            graph->outer[i] = around;
    }
    return true;
}

int graph_build(struct graph *graph, const struct heap_scope *scope, struct calls *calls,
                struct process *process, uint64_t number)
{
    struct report *report = &process->input->report;

    *graph = (struct graph){.calls = calls};
    if (!snapshot_open(&graph->snapshot, process, number))
        return graph->snapshot.facts[SNAPSHOT_NUMBER]
                   ? report_no_memory(report)
                   : report_failure(report, ENOENT,
                                    "%s: snapshot %" PRIu64 " of process %" PRId64 " %s",
                                    process->source->path, number, process->info.pid,
                                    process->kept.has_from && number < snapshot_first(process)
                                        ? "is from before the part that is kept"
                                        : "is missing or damaged");
    int result = graph_collect_blocks(graph, scope);
    if (!result && !(index_blocks(graph) && graph_link(graph) && graph_find_owners(graph)))
        result = report_no_memory(report);
    report_progress(report, NULL, 0, 0);
    return result;
}

/* The searches go in step, so that their cache misses overlap. Each has the last milestone, and
 * then the last block, that does not start above its address. */
void graph_find_many(const struct graph *graph, const uint64_t *addresses, uint32_t *found,
                     size_t count)
{
    const uint64_t *milestones = graph->milestones.items;
    const struct node *nodes = graph->nodes.items;

    memset(found, graph->block_count ? 0 : 0xff, count * sizeof *found);
    if (!graph->block_count)
        return;
    for (uint32_t left = (uint32_t)graph->milestones.count; left > 1; left -= left / 2)
        for (size_t i = 0; i < count; i++) {
            found[i] += left / 2 * (milestones[found[i] + left / 2] <= addresses[i]);
            __builtin_prefetch(&milestones[found[i] + left / 4]);
        }
    for (size_t i = 0; i < count; i++) {
        found[i] *= MILESTONE_STEP;
        __builtin_prefetch(&nodes[MIN(found[i] + MILESTONE_STEP / 2, graph->block_count - 1)]);
    }
    for (uint32_t step = MILESTONE_STEP / 2; step; step /= 2)
        for (size_t i = 0; i < count; i++) {
            uint32_t stride = MIN(step, graph->block_count - 1 - found[i]);

            found[i] += stride * (nodes[found[i] + stride].address <= addresses[i]);
            __builtin_prefetch(&nodes[MIN(found[i] + step / 2, graph->block_count - 1)]);
        }
    for (size_t i = 0; i < count; i++)
        while (found[i] != NO_NODE && !has_address(&nodes[found[i]], addresses[i]))
            found[i] = graph->outer ? graph->outer[found[i]] : NO_NODE;
}

uint32_t graph_find(const struct graph *graph, uint64_t address)
{
    uint32_t found;

    graph_find_many(graph, &address, &found, 1);
    return found;
}

bool graph_holds_pointers(const struct graph *graph, const struct block *block)
{
    uint32_t node = graph_find(graph, block->address);

    while (node != NO_NODE && graph->nodes.items[node].size < block->size)
        node = graph->outer ? graph->outer[node] : NO_NODE;
    return node != NO_NODE && graph->first_edge[node] < graph->first_edge[node + 1] &&
           !graph->edges.items[graph->first_edge[node]].is_denied;
}

bool graph_choose_heap(struct graph *graph, const char *heap)
{
    bool is_there = false;

    for (size_t i = 0; i < graph->groups.count; i++) {
        struct block_group *group = &graph->groups.items[i];
        bool is_chosen = !heap || role_names_equal(heap, group->heap);

        group->counts = is_chosen && group->origin.process == graph->snapshot.process;
        is_there |= is_chosen;
    }
    return is_there;
}

void graph_free(struct graph *graph)
{
    void *const arrays[] = {graph->nodes.items,
                            graph->outer,
                            graph->slack,
                            graph->milestones.items,
                            graph->groups.items,
                            graph->types.items,
                            graph->pools.list.items,
                            graph->mappings.list.items,
                            graph->first_edge,
                            graph->edges.items,
                            graph->reach,
                            graph->owner,
                            graph->depth,
                            graph->by_owner,
                            graph->dominator,
                            graph->by_dominator,
                            graph->dominated,
                            graph->retained};

    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    table_free(&graph->type_numbers, NULL);
    snapshot_free(&graph->snapshot);
    memset(graph, 0, sizeof *graph);
}
