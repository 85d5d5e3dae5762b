/* Who points at whom in one snapshot of one process. The nodes are its live blocks, of every heap,
 * and then its roots. Nothing here recurses. Running out of memory sets `calls->has_failed`, after
 * which the graph can only be freed. */
#ifndef ANALYSIS_GRAPH_GRAPH_H
#define ANALYSIS_GRAPH_GRAPH_H

#include "analysis/graph/nearest_peak.h"
#include "analysis/heap/replay.h"
#include "analysis/sites/calls.h"
#include "read/snapshot.h"

#define NO_NODE UINT32_MAX

/* Roots come in the order in which they claim blocks. */
enum source_of_name {
    NAMED_BY_PROGRAM,
    NAMED_BY_VTABLE,
    NAMED_BY_SITE,
    ROOT_GLOBAL,
    ROOT_TLS,
    ROOT_MAPPING,
    ROOT_LOADER,
    ROOT_STACK,
    ROOT_REGISTERS,
    ROOT_LOST /* stands above the lost blocks */
};

struct type {
    struct location *name;
    enum source_of_name source;
    bool is_chosen; /* by the scan */
};

/* What blocks that were allocated alike have in common. */
struct block_group {
    struct origin origin; /* its process is null if the filter hides it */
    const char *heap;
    uint32_t type; /* unless a vtable says better; NO_NODE until it is needed */
    bool counts;   /* see graph_choose_heap */
};

struct node {
    uint64_t address, size;
    uint32_t group, type; /* a root has no group */
};

#define EDGE_OFFSET_MAX ((1u << 30) - 1)

struct edge {
    uint32_t target;
    uint32_t offset : 30;   /* of the word in its node */
    uint32_t is_inner : 1;  /* it points past the block's start */
    uint32_t is_denied : 1; /* its block was declared pointer-free, so it holds nothing */
};

enum reach { REACH_LOST, REACH_INDIRECTLY_LOST, REACH_POSSIBLY_LOST, REACH_REACHABLE, REACH_KINDS };

struct graph {
    struct snapshot snapshot;
    struct calls *calls;
    int64_t time;
    bool was_paused;
    struct nearest_peak nearest; /* of its process, if a scan has asked for that */

    VEC(struct node) nodes; /* the blocks by address, a pool's before those inside it */
    uint32_t block_count;
    uint32_t *outer; /* for each block, the one around it; null if none has any */
    uint32_t *slack; /* for each block, its usable bytes past its size; only until it is linked */
    VEC(uint64_t) milestones;
    VEC(struct block_group) groups;
    VEC(struct type) types;
    struct table type_numbers;
    struct ranges pools, mappings;

    uint32_t *first_edge; /* for each node, and one more */
    VEC(struct edge) edges;

    uint8_t *reach;
    uint32_t *owner, *depth; /* a root has NO_NODE and 0 */
    uint32_t *by_owner;      /* the nodes, each after its owner */

    /* From graph_find_retained. */
    uint32_t *dominator;    /* NO_NODE if there is none but all the roots together */
    uint32_t *by_dominator; /* the nodes, each just before all those that it dominates */
    uint32_t *dominated;    /* how many those are, with itself */
    uint64_t *retained;
};

/* Returns 0 or reports a failure. Free the graph in either case. */
int graph_build(struct graph *graph, const struct heap_scope *scope, struct calls *calls,
                struct process *process, uint64_t number);
void graph_free(struct graph *graph);

/* Counts the blocks of this heap, or of all if it is null. The others still hold what they point
 * at, as do those that the filter hides or that a forked child has inherited. False if there is no
 * such heap. */
bool graph_choose_heap(struct graph *graph, const char *heap);

/* The bytes that would go with each node, of the blocks that count. */
bool graph_find_retained(struct graph *graph);

/* For each node, its nearest owner of another type; or if `skips_sites`, of one that is more than a
 * site. To be freed; null when out of memory. */
uint32_t *graph_find_above(const struct graph *graph, bool skips_sites);

/* The innermost block with this address; NO_NODE if there is none. */
uint32_t graph_find(const struct graph *graph, uint64_t address);
void graph_find_many(const struct graph *graph, const uint64_t *addresses, uint32_t *found,
                     size_t count);

bool graph_holds_pointers(const struct graph *graph, const struct block *block);

static inline bool graph_counts(const struct graph *graph, uint32_t node)
{
    return node < graph->block_count && graph->groups.items[graph->nodes.items[node].group].counts;
}

static inline const struct type *graph_type(const struct graph *graph, uint32_t node)
{
    return &graph->types.items[graph->nodes.items[node].type];
}

static inline bool graph_types_differ(const struct graph *graph, uint32_t one, uint32_t other)
{
    return graph_type(graph, one)->name != graph_type(graph, other)->name;
}

static inline void *graph_alloc(const struct graph *graph, size_t count, size_t size)
{
    void *memory = array_alloc(count, size);

    calls_check(graph->calls, memory);
    return memory;
}

#define graph_push(graph, vec, ...) calls_check((graph)->calls, vec_push(vec, __VA_ARGS__))

/* How many steps before it is needed memory is asked for. Large graphs mostly wait for it. */
#define GRAPH_AHEAD ((size_t)12)

/* For a search that has come to this place in its queue. GCC would drop a call that only
 * prefetches. */
ALWAYS_INLINE void graph_prefetch(const struct graph *graph, const uint32_t *queue, size_t at,
                                  size_t end)
{
    if (at + 2 * GRAPH_AHEAD < end) {
        __builtin_prefetch(&graph->first_edge[queue[at + 2 * GRAPH_AHEAD]]);
        __builtin_prefetch(&graph->edges.items[graph->first_edge[queue[at + GRAPH_AHEAD]]]);
    }
}

#define FOR_EACH_EDGE(each, graph, node)                                               \
    for (const struct edge *(each) = (graph)->edges.items + (graph)->first_edge[node]; \
         (each) < (graph)->edges.items + (graph)->first_edge[(node) + 1]; (each)++)

/* NO_NODE when out of memory. */
uint32_t graph_add_type(struct graph *graph, struct location *name, enum source_of_name source);

#endif
