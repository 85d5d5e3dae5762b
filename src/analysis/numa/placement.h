/* Where the blocks and the static data of one process lie, by site, and what is wrong with that. */
#ifndef ANALYSIS_NUMA_PLACEMENT_H
#define ANALYSIS_NUMA_PLACEMENT_H

#include "analysis/numa/thread_work.h"
#include "analysis/resident/sampled_heap.h"

/* A smaller sum fits in the caches, or in so few huge pages that chance places it. */
#define SMALLEST_FINDING (8 << 20)

/* Smaller blocks seldom span nodes, however they were touched, so only their site's sum tells. */
#define LARGE_BLOCK (1 << 20)

enum numa_fault {
    FAULT_NONE,
    FAULT_FIRST_TOUCH, /* on one node, while the working threads span several */
    FAULT_OTHER_NODE,  /* on nodes that the working threads are bound away from */
    FAULT_UNBOUND      /* of threads, so it has no site */
};

struct placed_bytes {
    uint64_t live, resident, huge;
    /* What would have to move for each node to have its working threads' share. No fewer bytes are
     * remote, if the threads use equal parts. */
    uint64_t remote;
    uint64_t by_node[NODES_MAX]; /* their sum lacks the pages whose node is not known */
};

static inline uint64_t placed_bytes_unknown(const struct placed_bytes *bytes)
{
    return bytes->resident - MIN(bytes->resident, nodes_sum(bytes->by_node, ALL_NODES));
}

/* Whether the nodes of nine tenths are known, which a judgement needs. */
static inline bool placed_bytes_are_known(const struct placed_bytes *bytes)
{
    return placed_bytes_unknown(bytes) <= bytes->resident / 10;
}

void placed_bytes_add(struct placed_bytes *sum, const struct placed_bytes *part);

struct site_placement {
    const struct location *site;
    struct origin origin; /* of its largest block; without a process for static data */
    struct placed_bytes bytes;
    struct team team; /* that has worked while it was live */
    enum numa_fault fault;
    uint64_t misplaced; /* the bytes that the fault is about */
    node_set misplaced_on, thread_nodes;

    /* The evidence. `chosen` lacks what was interleaved or is shared with other processes. `lumped`
     * also lacks what a policy has placed, and each large block that is spread over the nodes. */
    uint64_t chosen[NODES_MAX], lumped[NODES_MAX];
    uint64_t lumped_by_owners; /* on the node of the thread, not the first, that allocated it */
    uint64_t largest_block;
    double births; /* the sum of each resident byte's time of allocation */
    unsigned
        only_node;  /* that has nine tenths of `lumped`, and a large block's worth; or NO_NODE */
    bool is_shared; /* by the working threads, as far as can be told */
};

/* A zeroed one is empty. */
struct placement {
    VEC(struct site_placement) sites;
    struct placed_bytes total;
    struct team team; /* of all the time up to the sample */
};

/* Fills in all but the judgement. False when out of memory. Free `sites.items` in either case. */
bool placement_measure(struct placement *placement, const struct sampled_heap *sampled,
                       const struct thread_work *work, struct nodes *nodes, struct calls *calls);

/* Sets the teams, the faults, what is remote, and the total. `machine` may be null. */
void placement_judge(struct placement *placement, const struct thread_work *work,
                     const struct machine *machine);

#endif
