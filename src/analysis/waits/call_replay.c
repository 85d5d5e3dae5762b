/* Keeps a queue of steps for each thread, and moves it on as far as the others allow. */
#include "config.h"

#include "analysis/waits/call_replay_state.h"

/* The new steps of this many threads fit in the cache. */
#define THREADS_CACHED 32

ALWAYS_INLINE void open_gate(struct search *search, uint32_t index, uint32_t number,
                             const struct gate *gate)
{
    struct call_replay *replay = search->replay;
    struct replayed_thread *thread = &replay->threads[index];
    struct step *step;

    if (unlikely(replay->count > 1) &&
        search->waiters[index].replayer != search->rounds.workers->index) {
        replay->has_sent = true;
        PUT_RECORD(&search->rounds.workers->to[search->waiters[index].replayer],
                   (struct gate_record){RECORD_OF_GATE, index, number, .ideal = gate->ideal,
                                        .at_most = gate->at_most});
    } else if ((step = find_step(search, thread, number))) {
        gate_raise(search, &step->gate, gate);
        if (!--step->pending && number == thread->done)
            make_ready(replay, thread);
    }
}

void call_replay_open_gate(struct search *search, uint32_t thread, uint32_t number,
                           const struct gate *gate)
{
    open_gate(search, thread, number, gate);
}

ALWAYS_INLINE void pass_on(struct search *search, const struct edge *edge, const struct gate *gate)
{
    if (edge->join)
        join_arrive(search, edge->join, gate);
    else
        open_gate(search, edge->thread, edge->number, gate);
}

/* For a mark that the replay has passed. What a thread has waited only grows, so the oldest figure
 * that it remembers bounds those that it does not. */
static struct gate past_gate(const struct replayed_thread *thread, const struct call_mark *mark)
{
    uint32_t age = thread->done - mark->number;
    uint32_t at = (thread->done - MIN(age, thread->past_count)) & (thread->past_capacity - 1);
    uint64_t waited = age ? thread->past_waits[at] : thread->ideal_wait;
    struct gate gate = {.time = mark->start, .thread = mark->thread + 1};

    gate.is_forgotten = age > thread->past_count;
    gate.ideal = mark->useful + (gate.is_forgotten ? 0 : waited);
    gate.at_most = mark->useful + waited;
    if (!gate.is_forgotten)
        gate.path = !age ? thread->path : thread->past_paths ? thread->past_paths[at] : NULL;
    return gate;
}

void call_replay_depend(struct search *search, struct edge edge, const struct call_mark *mark)
{
    struct replayed_thread *thread = &search->replay->threads[mark->thread];
    struct step *before = find_step(search, thread, mark->number - 1);
    struct edge *kept;

    if (!before && !search->rounds.has_failed) {
        const struct gate gate = past_gate(thread, mark);

        pass_on(search, &edge, &gate);
    } else if (before &&
               search_check(search, (kept = pool_get(&search->replay->edges, sizeof *kept)))) {
        *kept = (struct edge){before->dependents, edge.join,    edge.thread,
                              edge.number,        mark->useful, mark->start};
        before->dependents = kept;
    }
}

ALWAYS_INLINE void look_up_marks(struct search *search, struct step *step,
                                 const struct call_mark *marks, struct edge edge)
{
    const struct replayed_thread *threads = search->replay->threads;

    for (const struct call_mark *mark = marks; mark < marks + step->mark_count; mark++) {
        const struct replayed_thread *from = &threads[mark->thread];
        uint32_t age = from->done - mark->number;

        if (likely(age <= from->past_count) && !search->wants_path) {
            uint64_t waited =
                age ? from->past_waits[mark->number & (from->past_capacity - 1)] : from->ideal_wait;

            step->gate.ideal = MAX(step->gate.ideal, mark->useful + waited);
        } else {
            step->pending++;
            call_replay_depend(search, edge, mark);
        }
    }
    step->mark_count = 0;
}

/* Leaves the step with nothing but `pending` to wait for. */
ALWAYS_INLINE void look_up(struct search *search, struct replayed_thread *thread, uint32_t number)
{
    struct step *step = &thread->steps[number & (thread->capacity - 1)];
    uint32_t index = (uint32_t)(thread - search->replay->threads);
    struct join *join = step->join;

    if (step->mark_count)
        look_up_marks(search, step, thread->marks.items + step->first_mark,
                      (struct edge){.thread = index, .number = number});
    if (!join)
        return;
    step->join = NULL;
    join_use(search, join, index, number);
    if (number == thread->done)
        join_arrive(search, join,
                    &(struct gate){step->useful + thread->ideal_wait, 0, step->start, index + 1,
                                   false, thread->path});
    else
        call_replay_depend(search, (struct edge){.join = join},
                           &(struct call_mark){index, number, step->start, step->useful});
}

/* The steps that have to wait must not rely on what other threads will forget meanwhile. */
static void look_up_the_rest(struct search *search, struct replayed_thread *thread)
{
    for (uint32_t i = MAX(thread->new_from, thread->done - thread->done_before);
         i < thread->new_end; i++)
        look_up(search, thread, thread->done_before + i);
}

static inline bool remember(struct search *search, struct replayed_thread *thread)
{
    if (unlikely(thread->past_count == thread->past_capacity) &&
        !search_check(search, replayed_thread_grow_past(thread, search->wants_path)))
        return false;
    uint32_t at = thread->done & (thread->past_capacity - 1);
    thread->past_waits[at] = thread->ideal_wait;
    thread->past_count++;
    if (search->wants_path)
        thread->past_paths[at] = hop_hold(thread->path);
    return true;
}

/* False when out of memory. */
ALWAYS_INLINE bool retire(struct search *search, struct replayed_thread *thread, struct step *step)
{
    struct call_replay *replay = search->replay;
    struct edge *edge = step->dependents;

    if (!remember(search, thread))
        return false;
    if (step->is_mpi) {
        uint64_t ideal = step->useful + thread->ideal_wait;

        thread->ideal_wait += step->gate.ideal - MIN(step->gate.ideal, ideal);
        if (unlikely(step->gate.at_most > MAX(ideal, step->gate.ideal)) && !search->wants_path)
            search->totals.forced++;
    }
    if (step->gate.thread)
        call_replay_follow_gate(search, thread, step);
    step->dependents = NULL;
    step->is_known = false;
    step->gate = (struct gate){0};
    thread->done++;
    for (struct edge *next; edge; edge = next) {
        next = edge->next;
        pass_on(search, edge,
                &(struct gate){edge->useful + thread->ideal_wait, 0, edge->start,
                               (uint32_t)(thread - replay->threads) + 1, false, thread->path});
        pool_put(&replay->edges, edge);
    }
    return true;
}

static inline struct step *known_head(const struct replayed_thread *thread)
{
    struct step *step =
        thread->capacity ? &thread->steps[thread->done & (thread->capacity - 1)] : NULL;

    return step && step->is_known ? step : NULL;
}

/* After a join it lets the others that were in it go first, since its next call may need them. */
static inline bool advance(struct search *search, struct replayed_thread *thread)
{
    for (struct step *step; (step = known_head(thread));) {
        if (step->mark_count || step->join) {
            look_up(search, thread, thread->done);
            step = known_head(thread);
        }
        bool has_join = step->has_join;
        if (step->pending || !retire(search, thread, step))
            break;
        if (has_join && search->replay->ready)
            return true;
    }
    return false;
}

/* Thousands of other threads may have their turns before this one's next. */
static inline void prefetch_steps(const struct replayed_thread *thread)
{
    const struct step *head = known_head(thread);

    if (!head)
        return;
    if (head->mark_count)
        prefetch_bytes(thread->marks.items + head->first_mark, 128);
    for (uint32_t i = 1; i < 3; i++)
        prefetch_bytes(&thread->steps[(thread->done + i) & (thread->capacity - 1)], 128);
    if (thread->past_capacity)
        __builtin_prefetch(&thread->past_waits[(thread->done + 2) & (thread->past_capacity - 1)],
                           1);
}

static void advance_ready(struct search *search)
{
    struct call_replay *replay = search->replay;

    for (struct replayed_thread *thread; (thread = replay->ready);) {
        replay->ready = thread->next_ready;
        bool has_more = advance(search, thread);
        thread->is_ready = false;
        if (!has_more)
            continue;
        make_ready(replay, thread);
        if (replay->own.count > THREADS_CACHED)
            prefetch_steps(thread);
    }
}

static bool advance_all(struct search *search)
{
    struct call_replay *replay = search->replay;

    do {
        advance_ready(search);
        if (replay->has_sent)
            rounds_put_for_all(&search->rounds, &(struct activity_record){RECORD_OF_ACTIVITY},
                               sizeof(struct activity_record));
        replay->has_sent = replay->is_anyone_active = false;
        if (replay->count > 1 && !rounds_exchange(&search->rounds))
            return false;
    } while (replay->is_anyone_active);
    return true;
}

bool call_replay_run(struct search *search, int64_t forced_until)
{
    struct call_replay *replay = search->replay;

    joins_end_parts(search);
    if (!advance_all(search))
        return false;
    VEC_FOR_EACH (thread, &replay->own)
        look_up_the_rest(search, thread);
    /* Only a cycle, which no true trace has, leaves such calls. */
    VEC_FOR_EACH (thread, &replay->own)
        for (struct step *step; !search->rounds.has_failed && (step = known_head(thread)) &&
                                (step->end < forced_until || forced_until == INT64_MAX);) {
            search->totals.forced += step->end != INT64_MAX;
            step->pending = 0;
            make_ready(replay, thread);
            advance_ready(search);
        }
    if (!advance_all(search))
        return false;
    VEC_FOR_EACH (thread, &replay->own)
        replayed_thread_end_run(replay, thread);
    pool_tidy(&replay->edges, sizeof(struct edge));
    if (search->wants_path && path_tree_is_full(&replay->tree)) {
        path_tree_begin_merging(&replay->tree);
        VEC_FOR_EACH (thread, &replay->own)
            path_tree_merge(&replay->tree, thread->path);
    }
    return true;
}
