/* Where a job's heap and static data lie among the NUMA nodes, against where its threads work. */
#ifndef ANALYSIS_NUMA_NUMA_H
#define ANALYSIS_NUMA_NUMA_H

#include "analysis/numa/placement.h"

/* By rank. */
typedef VEC(const struct process *) process_list_t;

/* Processes with as many working threads on the same nodes, and their memory on the same nodes. */
struct numa_group {
    process_list_t processes;
    struct team team;          /* the counts are sums */
    struct placed_bytes bytes; /* likewise */
    node_set memory;           /* the nodes that have a tenth of each one's resident bytes */
    unsigned faults;           /* a bit for each numa_fault */
};

/* One fault of one site, in any number of processes. */
struct numa_finding {
    enum numa_fault fault;
    const struct location *site; /* null for unbound threads */
    struct origin origin;
    process_list_t processes;
    uint64_t bytes, unbound_threads;
    /* Those of the first process. The threads' are where they are bound, for FAULT_OTHER_NODE. */
    node_set memory_nodes, thread_nodes;
};

/* Summed over the processes. */
struct numa_site {
    const struct location *site;
    struct origin origin; /* of its largest block; without a process for static data */
    uint64_t largest_block;
    struct placed_bytes bytes;
};

/* A zeroed one is empty. */
struct heap_numa {
    struct sample_choice choice;
    struct nodes nodes;
    struct placed_bytes total;
    VEC(struct numa_finding) findings;      /* by fault, and then the largest first */
    VEC(struct numa_group) groups;          /* those with faults first, and then by rank */
    VEC(struct numa_site) sites;            /* the most resident first */
    uint64_t static_bytes, static_resident; /* the parts of the total that are no blocks */
    size_t without_topology, without_nodes, lacking_threads; /* processes */
    bool has_huge_by_mapping;

    struct calls *calls;
    struct table site_places, group_places, finding_places;
};

/* Returns 0, also if no process has a sample of --trace pages, or reports a failure. Free it either
 * way. */
int heap_numa(struct heap_numa *numa, struct heap_analysis *analysis, struct calls *calls,
              const struct moment *moment);
void heap_numa_free(struct heap_numa *numa);

/* Whether some process has page samples, and ran on a machine with processors on several nodes. It
 * reads only topologies. */
bool heap_numa_may_matter(const struct heap_scope *scope);

#endif
