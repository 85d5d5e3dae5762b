/* What blocked.c and blocked_results.c share. */
#ifndef ANALYSIS_WAITS_BLOCKED_H
#define ANALYSIS_WAITS_BLOCKED_H

#include "analysis/waits/last_state.h"
#include "analysis/waits/wait_graph.h"

/* The graph's nodes are the threads, then the ranks, and then sets of either. */
struct judge {
    struct last_state *state;
    struct wait_graph graph;
    struct table sets;   /* shared nodes, plus 1 */
    struct table posted; /* has the keys of sends and receives */
    size_t *first;       /* by rank: its first operation */
};

static inline size_t rank_node(const struct judge *judge, const struct mpi_rank *rank)
{
    return judge->state->thread_count + rank->index;
}

static inline void add_awaited(struct thread_place *place, struct awaited awaited)
{
    for (size_t i = 0; i < place->awaited_count; i++)
        if (place->awaited[i].rank == awaited.rank && place->awaited[i].thread == awaited.thread)
            return;
    if (!(place->awaits_more |= place->awaited_count == AWAITED_MAX))
        place->awaited[place->awaited_count++] = awaited;
}

/* For a solved graph. False when out of memory. */
bool blocked_describe(struct judge *judge, struct where *where);

#endif
