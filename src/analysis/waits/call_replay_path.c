/* Moves a thread onto the path of the one that it waited for, and copies the last path out. */
#include "config.h"

#include "analysis/waits/call_replay_state.h"

void call_replay_follow_gate(struct search *search, struct replayed_thread *thread,
                             const struct step *step)
{
    struct call_replay *replay = search->replay;
    const struct gate *gate = &step->gate;
    const struct replayed_thread *from = &replay->threads[gate->thread - 1];
    int64_t time = MIN(gate->time, step->end);
    bool is_followed = gate->time > step->start && from != thread && step->is_in_run &&
                       !(thread->path && time < thread->path->until);

    search->totals.forced += is_followed && gate->is_forgotten;
    if (!is_followed || gate->is_forgotten) {
        hop_release(&replay->tree, gate->path);
        return;
    }
    hop_release(&replay->tree, thread->path);
    thread->path = hop_add(&replay->tree, gate->path,
                           search_clip(search, &search->waiters[gate->thread - 1],
                                       gate->path ? gate->path->until : from->begin, time),
                           time);
    search_check(search, thread->path);
}

void call_replay_copy_path(struct search *search, const struct waiter *last, int64_t end)
{
    const struct hop *hop = search->replay->threads[last->index].path;
    struct stretch stretch = search_clip(search, last, hop ? hop->until : last->is.begin, end);
    struct waits *result = search->result;

    for (;; stretch = hop->stretch, hop = hop->before) {
        if (stretch.ns && filter_wants_thread(search->filter, stretch.thread) &&
            search_check(search, vec_push(&result->path, stretch)))
            result->path_ns += stretch.ns;
        if (!hop)
            break;
    }
    for (size_t i = 0, j = result->path.count; i + 1 < j; i++) {
        stretch = result->path.items[--j];
        result->path.items[j] = result->path.items[i];
        result->path.items[i] = stretch;
    }
    result->is_path_sampled = search->replay->tree.is_sampled;
}
