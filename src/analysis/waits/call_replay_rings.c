/* Sizes a replayed thread's rings: the steps to come, and what it remembers of past ones. */
#include "config.h"

#include "analysis/waits/call_replay_state.h"

bool replayed_thread_grow_steps(struct replayed_thread *thread, uint32_t ahead, bool for_path)
{
    uint32_t capacity = MAX(thread->capacity, 8);
    size_t size = step_size(for_path);

    while (capacity <= ahead)
        capacity *= 2;
    char *steps = calloc(capacity, size);
    if (!steps)
        return false;
    for (uint32_t i = thread->done; i != thread->done + thread->capacity; i++)
        memcpy(steps + (i & (capacity - 1)) * size, step_at(thread, i, for_path), size);
    free(thread->steps);
    thread->steps = steps;
    thread->capacity = capacity;
    return true;
}

bool replayed_thread_grow_past(struct replayed_thread *thread, bool wants_path)
{
    uint32_t old = thread->past_capacity, capacity = MAX(2 * old, 8);
    uint64_t *waits = realloc(thread->past_waits, capacity * sizeof *waits);
    struct hop **paths = NULL;

    thread->past_waits = waits ? waits : thread->past_waits;
    if (!waits ||
        (wants_path && !(paths = realloc(thread->past_paths, capacity * sizeof(struct hop *)))))
        return false;
    /* Each number now falls on its old place in one of the two halves. */
    memcpy(waits + old, waits, old * sizeof *waits);
    if (paths)
        memcpy(paths + old, paths, old * sizeof(struct hop *));
    thread->past_paths = paths;
    thread->past_capacity = capacity;
    return true;
}

void replayed_thread_end_run(struct call_replay *replay, struct replayed_thread *thread)
{
    for (uint32_t age = thread->past_count; thread->past_paths && age > replay->past_most; age--)
        hop_release(&replay->tree,
                    thread->past_paths[(thread->done - age) & (thread->past_capacity - 1)]);
    thread->past_count = MIN(thread->past_count, replay->past_most);
    thread->marks.count = 0;
    thread->done_before = thread->done;
    thread->new_from = UINT32_MAX;
    thread->new_end = 0;
}
