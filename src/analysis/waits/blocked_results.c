/* Reads whom each thread awaits, and the cycle of a deadlock, off the solved graph. */
#include "config.h"

#include "analysis/waits/blocked.h"

static void await_node(const struct judge *judge, struct thread_place *place, size_t node)
{
    const struct last_state *state = judge->state;

    if (node < state->thread_count) {
        add_awaited(place, (struct awaited){-1, state->threads[node].place.thread});
        return;
    }
    const struct mpi_rank *rank =
        &state->rounds.messages.ranks.list.items[node - state->thread_count];
    if (rank->process != place->thread->process || !place->awaits_any)
        add_awaited(place, (struct awaited){rank->number, NULL});
}

static void describe_needs(const struct judge *judge, size_t node)
{
    const struct wait_node *nodes = judge->graph.nodes.items;
    struct thread_place *place = &judge->state->threads[node].place;
    size_t first_set = judge->state->thread_count + judge->state->rounds.messages.ranks.list.count;

    place->is_deadlocked = !nodes[node].is_free;
    place->awaits_any = nodes[node].needs_any;
    VEC_FOR_EACH (needed, &nodes[node].needs) {
        if (needed < first_set) {
            await_node(judge, place, needed);
            continue;
        }
        place->awaits_any |= nodes[needed].needs_any && nodes[node].needs.count == 1;
        for (size_t i = 0; i < nodes[needed].needs.count && !place->awaits_more; i++)
            await_node(judge, place, nodes[needed].needs.items[i]);
    }
}

/* A rank is among those that could answer its own wildcard, but a cycle says more through another.
 */
static size_t next_thread(const struct judge *judge, size_t node)
{
    const struct mpi_rank *rank = judge->state->threads[node].rank;

    do
        node = wait_graph_next(&judge->graph, node, rank ? rank_node(judge, rank) : SIZE_MAX);
    while (node >= judge->state->thread_count);
    return node;
}

static bool find_cycle(struct judge *judge, struct where *where)
{
    struct wait_node *nodes = judge->graph.nodes.items;
    size_t at = 0;

    while (at < judge->state->thread_count && nodes[at].is_free)
        at++;
    if (at == judge->state->thread_count)
        return true;
    for (; !nodes[at].is_visited; at = next_thread(judge, at))
        nodes[at].is_visited = true;
    for (; nodes[at].is_visited; at = next_thread(judge, at)) {
        const struct thread_place *place = &judge->state->threads[at].place;

        nodes[at].is_visited = false;
        if (place->inside.count &&
            !vec_push(
                &where->cycle,
                (struct cycle_step){place->thread, place->inside.items[place->inside.count - 1]}))
            return false;
    }
    return true;
}

bool blocked_describe(struct judge *judge, struct where *where)
{
    for (size_t i = 0; i < judge->state->thread_count; i++)
        describe_needs(judge, i);
    return find_cycle(judge, where);
}
