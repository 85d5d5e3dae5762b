/* The NUMA nodes of a job's machines, and which processors they have.
 *
 * The system's numbers for nodes may be far apart, so each gets an index, by which it is a bit of a
 * node_set. Nodes of the same number on different machines share one. */
#ifndef ANALYSIS_NUMA_NODES_H
#define ANALYSIS_NUMA_NODES_H

#include "read/trace_set.h"

#define NODES_MAX 64
#define NO_NODE NODES_MAX

typedef uint64_t node_set;

static inline node_set node_bit(unsigned node)
{
    return node < NODES_MAX ? (node_set)1 << node : 0;
}

static inline bool node_set_has_several(node_set set)
{
    return set & (set - 1);
}

struct machine {
    node_set nodes; /* those that have processors */
    uint8_t node_of[MAX_PROCESSORS];
};

/* A zeroed one is empty. */
struct nodes {
    unsigned count;
    unsigned numbers[NODES_MAX]; /* the system's, by index */
    uint8_t in_order[NODES_MAX]; /* the indexes, by the system's number */
    bool has_more;               /* than NODES_MAX */
    struct table machines;       /* by the topology's key */
};

/* Adds the node if it is new. NO_NODE if there is no room. */
unsigned nodes_index(struct nodes *nodes, unsigned number);

/* Reads the process's topology, in the input's scratch space. False when out of memory. */
bool nodes_add_machine(struct nodes *nodes, const struct process *process);

/* Null if it has not been added, or the trace lacks it. */
const struct machine *nodes_machine(const struct nodes *nodes, const struct process *process);

node_set machine_nodes_of(const struct machine *machine, const struct processor_set *processors);

/* The first of the nodes in `among` that has the most; NO_NODE if all have 0. */
unsigned node_with_most(const uint64_t by_node[NODES_MAX], node_set among);
uint64_t nodes_sum(const uint64_t by_node[NODES_MAX], node_set among);

void nodes_free(struct nodes *nodes);

#define ALL_NODES UINT64_MAX

#endif
