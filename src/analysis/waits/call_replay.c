/* Keeps a queue of steps for each thread, and moves it on as far as the others allow. */
#include "config.h"

#include "analysis/waits/call_replay_state.h"

/* The new steps of this many threads fit in the cache. */
#define THREADS_CACHED 32

ALWAYS_INLINE void pass_on(struct search *search, const struct edge *edge, const struct gate *gate,
                           bool for_path)
{
    struct call_replay *replay = search->replay;

    if (edge->join) {
        join_arrive(search, edge->join, gate, for_path);
    } else if (likely(replay->count == 1) || search->waiters[edge->thread].is_replayed_here) {
        open_own_gate(search, edge->thread, edge->number, gate, for_path);
    } else {
        replay->has_sent = true;
        PUT_RECORD(&search->rounds.workers->to[search->waiters[edge->thread].replayer],
                   (struct gate_record){RECORD_OF_GATE, edge->thread, edge->number,
                                        .ideal = gate->ideal, .at_most = gate->at_most});
    }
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
    struct step *before = find_step(search, thread, mark->number - 1, search->wants_path);
    struct edge *kept;

    if (!before && !search->rounds.has_failed) {
        const struct gate gate = past_gate(thread, mark);

        pass_on(search, &edge, &gate, search->wants_path);
    } else if (before &&
               search_check(search, (kept = pool_get(&search->replay->edges, sizeof *kept)))) {
        *kept = (struct edge){before->dependents, edge.join,    edge.thread,
                              edge.number,        mark->useful, mark->start};
        before->dependents = kept;
    }
}

ALWAYS_INLINE void look_up_marks(struct search *search, const struct replayed_thread *thread,
                                 struct step *step, uint32_t number, bool for_path)
{
    const struct replayed_thread *threads = search->replay->threads;
    const struct call_mark *mark = thread->marks.items + step->first_mark,
                           *end = mark + step->mark_count;
    uint64_t ideal = 0;

    for (; mark < end; mark++) {
        const struct replayed_thread *from = &threads[mark->thread];
        uint32_t age = from->done - mark->number;

        if (!for_path && likely(age <= from->past_count)) {
            /* No branch, since none could foresee which thread has had its turn. */
            const uint64_t *waited =
                age ? &from->past_waits[mark->number & (from->past_capacity - 1)]
                    : &from->ideal_wait;

            ideal = MAX(ideal, mark->useful + *waited);
        } else {
            step->pending++;
            call_replay_depend(
                search, (struct edge){.thread = (uint32_t)(thread - threads), .number = number},
                mark);
        }
    }
    step->gate.ideal = MAX(step->gate.ideal, ideal);
    step->mark_count = 0;
}

/* Leaves the step with nothing but `pending` to wait for. The end of a join may move the ring. */
ALWAYS_INLINE struct step *look_up(struct search *search, struct replayed_thread *thread,
                                   struct step *step, uint32_t number, bool for_path)
{
    struct join *join = step->join;

    if (step->mark_count)
        look_up_marks(search, thread, step, number, for_path);
    if (!join)
        return step;
    uint32_t index = (uint32_t)(thread - search->replay->threads);
    int64_t start = for_path ? step->start : 0;
    step->join = NULL;
    join_use(search, join, index, number);
    if (number == thread->done)
        join_arrive(search, join,
                    &(struct gate){step->useful + thread->ideal_wait, 0, start, index + 1, false,
                                   thread->path},
                    for_path);
    else
        call_replay_depend(search, (struct edge){.join = join},
                           &(struct call_mark){index, number, start, step->useful});
    return step_at(thread, number, for_path);
}

/* The steps that have to wait must not rely on what other threads will forget meanwhile. */
static void look_up_the_rest(struct search *search, struct replayed_thread *thread)
{
    for (uint32_t i = MAX(thread->new_from, thread->done - thread->done_before);
         i < thread->new_end; i++)
        look_up(search, thread, step_at(thread, thread->done_before + i, search->wants_path),
                thread->done_before + i, search->wants_path);
}

ALWAYS_INLINE bool remember(struct search *search, struct replayed_thread *thread, bool for_path)
{
    if (unlikely(thread->past_count == thread->past_capacity) &&
        !search_check(search, replayed_thread_grow_past(thread, for_path)))
        return false;
    uint32_t at = thread->done & (thread->past_capacity - 1);
    thread->past_waits[at] = thread->ideal_wait;
    thread->past_count++;
    if (for_path)
        thread->past_paths[at] = hop_hold(thread->path);
    return true;
}

static __attribute__((noinline)) void
release_dependents(struct search *search, const struct replayed_thread *thread, struct edge *edge)
{
    struct call_replay *replay = search->replay;

    for (struct edge *next; edge; edge = next) {
        next = edge->next;
        pass_on(search, edge,
                &(struct gate){edge->useful + thread->ideal_wait, 0, edge->start,
                               (uint32_t)(thread - replay->threads) + 1, false, thread->path},
                search->wants_path);
        pool_put(&replay->edges, edge);
    }
}

/* False when out of memory. */
ALWAYS_INLINE bool retire(struct search *search, struct replayed_thread *thread, struct step *step,
                          bool for_path)
{
    struct edge *dependents = step->dependents;

    if (!remember(search, thread, for_path))
        return false;
    if (step->is_mpi) {
        uint64_t ideal = MAX(step->useful + thread->ideal_wait, step->gate.ideal);

        thread->ideal_wait = ideal - step->useful;
        if (unlikely(step->gate.at_most > ideal) && !for_path)
            search->totals.forced++;
    }
    if (for_path && step->gate.thread)
        call_replay_follow_gate(search, thread, step);
    step->dependents = NULL;
    step->is_known = false;
    if (for_path)
        step->gate = (struct gate){0};
    else
        step->gate.ideal = step->gate.at_most = 0;
    thread->done++;
    if (dependents)
        release_dependents(search, thread, dependents);
    return true;
}

ALWAYS_INLINE struct step *known_head(const struct replayed_thread *thread, bool for_path)
{
    struct step *step = thread->capacity ? step_at(thread, thread->done, for_path) : NULL;

    return step && step->is_known ? step : NULL;
}

/* After a join it lets the others that were in it go first, since its next call may need them. */
ALWAYS_INLINE bool advance(struct search *search, struct replayed_thread *thread, bool for_path)
{
    for (struct step *step; (step = known_head(thread, for_path));) {
        step = look_up(search, thread, step, thread->done, for_path);
        bool has_join = step->has_join;
        if (step->pending || !retire(search, thread, step, for_path))
            break;
        if (has_join && search->replay->ready)
            return true;
    }
    return false;
}

/* After a thread's turn. Thousands of others may have theirs before its next. */
ALWAYS_INLINE void prefetch_steps(const struct replayed_thread *thread, bool for_path)
{
    for (uint32_t i = 1; thread->capacity && i < 4; i++)
        prefetch_bytes(step_at(thread, thread->done + i, for_path), step_size(for_path));
    if (thread->past_capacity)
        __builtin_prefetch(&thread->past_waits[(thread->done + 2) & (thread->past_capacity - 1)],
                           1);
}

/* One turn before the thread's own. Its first step has mostly been looked up. */
ALWAYS_INLINE void prefetch_marks(const struct replayed_thread *thread, bool for_path)
{
    const struct step *step = step_at(thread, thread->done + 1, for_path);

    if (step->mark_count)
        prefetch_bytes(thread->marks.items + step->first_mark, 192);
}

ALWAYS_INLINE void take_turns(struct search *search, bool for_path)
{
    struct call_replay *replay = search->replay;
    bool is_cached = replay->own.count <= THREADS_CACHED;

    for (struct replayed_thread *thread; (thread = replay->ready);) {
        if ((replay->ready = thread->next_ready) && !is_cached)
            prefetch_marks(replay->ready, for_path);
        bool has_more = advance(search, thread, for_path);
        thread->is_ready = false;
        if (has_more)
            make_ready(replay, thread);
        if (!is_cached)
            prefetch_steps(thread, for_path);
    }
}

static void advance_ready(struct search *search)
{
    if (search->wants_path)
        take_turns(search, true);
    else
        take_turns(search, false);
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
        for (struct step *step; !search->rounds.has_failed &&
                                (step = known_head(thread, search->wants_path)) &&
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
