/* Keeps a queue of steps for each thread, and moves it on as far as the others allow. */
#include "config.h"

#include "analysis/waits/call_replay_state.h"

struct activity_record {
    uint32_t type;
};

static __attribute__((noinline)) bool grow_steps(struct replayed_thread *thread, uint32_t ahead)
{
    uint32_t capacity = MAX(thread->capacity, 8);

    while (capacity <= ahead)
        capacity *= 2;
    struct step *steps = calloc(capacity, sizeof *steps);
    if (!steps)
        return false;
    for (uint32_t i = thread->done; i != thread->done + thread->capacity; i++)
        steps[i & (capacity - 1)] = thread->steps[i & (thread->capacity - 1)];
    free(thread->steps);
    thread->steps = steps;
    thread->capacity = capacity;
    return true;
}

/* Null if it has been replayed, or when out of memory. */
static inline struct step *find_step(struct search *search, struct replayed_thread *thread,
                                     uint32_t number)
{
    uint32_t ahead = number - thread->done;

    if (unlikely(ahead >= thread->capacity) &&
        (ahead > INT32_MAX || !search_check(search, grow_steps(thread, ahead))))
        return NULL;
    return &thread->steps[number & (thread->capacity - 1)];
}

static inline void make_ready(struct call_replay *replay, struct replayed_thread *thread)
{
    if (thread->is_ready)
        return;
    thread->is_ready = true;
    thread->next_ready = replay->ready;
    replay->ready = thread;
}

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

ALWAYS_INLINE void depend(struct search *search, struct edge edge, const struct call_mark *mark)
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

void call_replay_depend(struct search *search, struct edge edge, const struct call_mark *mark)
{
    depend(search, edge, mark);
}

/* The rings grow until they are full size, and only then wrap. */
static __attribute__((noinline)) bool grow_past(struct search *search,
                                                struct replayed_thread *thread)
{
    uint32_t capacity = MAX(2 * thread->past_capacity, 8);
    uint64_t *waits = realloc(thread->past_waits, capacity * sizeof *waits);
    struct hop **paths = NULL;

    thread->past_waits = waits ? waits : thread->past_waits;
    if (!waits || (search->wants_path &&
                   !(paths = realloc(thread->past_paths, capacity * sizeof(struct hop *)))))
        return false;
    thread->past_paths = paths;
    thread->past_capacity = capacity;
    return true;
}

static inline bool remember(struct search *search, struct replayed_thread *thread)
{
    bool is_full = thread->past_count == search->replay->past_most;

    if (!is_full && thread->past_count == thread->past_capacity &&
        !search_check(search, grow_past(search, thread)))
        return false;
    uint32_t at = thread->done & (thread->past_capacity - 1);
    thread->past_waits[at] = thread->ideal_wait;
    thread->past_count += !is_full;
    if (search->wants_path) {
        hop_release(&search->replay->tree, is_full ? thread->past_paths[at] : NULL);
        thread->past_paths[at] = hop_hold(thread->path);
    }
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
    *step = (struct step){0};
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

static void advance_ready(struct search *search)
{
    struct call_replay *replay = search->replay;

    for (struct replayed_thread *thread; (thread = replay->ready);) {
        replay->ready = thread->next_ready;
        for (struct step *step;
             (step = known_head(thread)) && !step->pending && retire(search, thread, step);)
            continue;
        thread->is_ready = false;
    }
}

static inline void take_call(struct search *search, const struct call_record *call)
{
    struct replayed_thread *thread = &search->replay->threads[call->thread];
    struct step *step = find_step(search, thread, call->number);

    if (!step)
        return;
    step->pending += call->edges;
    step->is_known = true;
    step->is_mpi = call->is_mpi;
    step->is_in_run = call->is_in_run;
    step->useful = call->useful;
    step->start = call->start;
    step->end = call->end;
    make_ready(search->replay, thread);
}

void call_replay_take(struct search *search, struct packet *packet)
{
    for (uint32_t type; (type = record_type(packet)) >= RECORD_OF_CALL;) {
        if (type == RECORD_OF_EDGE) {
            TAKE_RECORD(packet, struct edge_record, edge);
            depend(search, (struct edge){.thread = edge.thread, .number = edge.number}, &edge.from);
        } else if (type == RECORD_OF_CALL) {
            TAKE_RECORD(packet, struct call_record, call);
            take_call(search, &call);
        } else if (type == RECORD_OF_PART) {
            TAKE_RECORD(packet, struct part_record, part);
            join_take_part(search, &part);
        } else if (type == RECORD_OF_BEGIN) {
            TAKE_RECORD(packet, struct begin_record, begin);
            search->replay->threads[begin.thread].begin = begin.time;
        } else if (type == RECORD_OF_ACTIVITY) {
            packet->at += sizeof(struct activity_record);
            search->replay->is_anyone_active = true;
        } else {
            TAKE_RECORD(packet, struct gate_record, gate);
            if (type == RECORD_OF_JOIN)
                join_take_gate(search, &gate);
            else
                call_replay_open_gate(search, gate.thread, gate.number,
                                      &(struct gate){gate.ideal, .at_most = gate.at_most});
        }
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
    /* Only a cycle, which no true trace has, leaves such calls. */
    VEC_FOR_EACH (thread, &replay->own)
        for (struct step *step; !search->rounds.has_failed && (step = known_head(thread)) &&
                                (step->end < forced_until || forced_until == INT64_MAX);) {
            search->totals.forced += step->end != INT64_MAX;
            step->pending = 0;
            make_ready(replay, thread);
            advance_ready(search);
        }
    pool_tidy(&replay->edges, sizeof(struct edge));
    if (search->wants_path && path_tree_is_full(&replay->tree)) {
        path_tree_begin_merging(&replay->tree);
        VEC_FOR_EACH (thread, &replay->own)
            path_tree_merge(&replay->tree, thread->path);
    }
    return advance_all(search);
}
