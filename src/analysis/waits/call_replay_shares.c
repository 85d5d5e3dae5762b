/* Chooses the workers that replay, and sets up and frees their state. */
#include "config.h"

#include "analysis/common/arrays.h"
#include "analysis/waits/call_replay_state.h"

/* A replayer takes 2,048 threads on the usual budget. */
#define BUDGET_PER_THREAD (48 << 10)

/* All threads together remember this many steps for messages in flight, and each at least the
 * second number. */
#define PAST_STEPS (1 << 18)
#define PAST_STEPS_LEAST 256

bool call_replay_open(struct search *search)
{
    const struct trace_set *set = search->rounds.set;
    const struct workers *workers = search->rounds.workers;
    struct call_replay *replay = search->replay = calloc(1, sizeof *replay);
    size_t wanted = search->waiter_count / (trace_set_budget(set) / BUDGET_PER_THREAD + 1) + 1;

    if (!replay || !(replay->threads = array_alloc(search->waiter_count, sizeof *replay->threads)))
        return false;
    /* Paths share their beginnings, so they have to be in one memory. */
    replay->count = search->wants_path ? 1 : (unsigned)MIN(wanted, workers->count);
    replay->first = search->wants_path ? 0 : workers->count - replay->count;
    search->has_one_replayer = replay->count == 1;
    for (replay->past_most = PAST_STEPS_LEAST;
         replay->past_most < PAST_STEPS / MAX(search->waiter_count, 1);)
        replay->past_most *= 2;
    for (size_t i = 0; i < search->waiter_count; i++) {
        struct waiter *waiter = &search->waiters[i];

        waiter->replayer = replay->first + (unsigned)((uint64_t)waiter->thread->process->index *
                                                      replay->count / set->processes.count);
        waiter->is_replayed_here = waiter->replayer == workers->index;
        replay->threads[i].begin = INT64_MAX;
        if (waiter->is_replayed_here && !vec_push(&replay->own, &replay->threads[i]))
            return false;
    }
    return true;
}

uint64_t call_replay_ideal_wait(const struct search *search, const struct waiter *waiter)
{
    return search->replay->threads[waiter->index].ideal_wait;
}

void call_replay_free(struct search *search)
{
    struct call_replay *replay = search->replay;

    if (!replay)
        return;
    VEC_FOR_EACH (thread, &replay->own) {
        free(thread->steps);
        free(thread->marks.items);
        free(thread->past_waits);
        free(thread->past_paths);
    }
    pool_free(&replay->edges);
    pool_free(&replay->joins);
    pool_free(&replay->tree.hops);
    table_free(&replay->joins_by_key.collided, NULL);
    free(replay->new_joins.items);
    free(replay->own.items);
    free(replay->threads);
    free(replay);
}
