/* The state of the replay, for its own files and for sync_calls.c, which adds calls to it. */
#ifndef ANALYSIS_WAITS_CALL_REPLAY_STATE_H
#define ANALYSIS_WAITS_CALL_REPLAY_STATE_H

#include "analysis/waits/call_replay.h"
#include "analysis/waits/path_tree.h"
#include "analysis/waits/serial_table.h"

/* The most of each figure among the marks that something depends on. A zeroed one has none. */
struct gate {
    uint64_t ideal;
    uint64_t at_most; /* the same for marks that are too old to be remembered */

    /* Only for the path. */
    int64_t time;
    uint32_t thread; /* plus 1 */
    bool is_forgotten;
    struct hop *path;
};

/* A dependency that waits for a thread's call to be replayed, or for a join. */
struct edge {
    struct edge *next;
    struct join *join; /* that has it; else it is a call's */
    uint32_t thread, number;
    uint64_t useful;
    int64_t start;
};

/* Without the path, a ring has room only for the members up to `gate.time`, a cache line of them.
 */
struct step {
    struct edge *dependents; /* on what follows it */
    struct join *join;       /* this and the next two, until they are looked up */
    uint32_t first_mark, mark_count;
    uint32_t pending; /* edges and joins, modulo 2^32 until it is known */
    bool is_known, is_mpi, is_in_run, has_join;
    uint64_t useful;
    int64_t end;
    struct gate gate;
    int64_t start;
};

static inline size_t step_size(bool for_path)
{
    return for_path ? sizeof(struct step) : offsetof(struct step, gate.time);
}

struct replayed_thread {
    char *steps; /* a ring, from number `done` on */
    uint32_t done, capacity;
    uint32_t done_before, new_from,
        new_end; /* as the run began; the new steps, counted from there */
    uint64_t ideal_wait;
    struct hop *path;
    VEC(struct call_mark) marks; /* that the new steps depend on */

    /* Those two before each of the latest steps, in rings. None is forgotten within a run. */
    uint64_t *past_waits;
    struct hop **past_paths;
    uint32_t past_count, past_capacity;

    int64_t begin;
    struct replayed_thread *next_ready;
    bool is_ready;
};

struct join {
    struct edge *users;
    uint64_t key;
    uint32_t total, arrived;
    uint32_t own_count, own_pending, holds;
    bool is_new; /* more of its parts may come in this round */
    struct gate gate;
};

struct call_replay {
    unsigned first, count; /* the workers that replay */
    struct replayed_thread *threads, *ready, *last_ready;
    VEC(struct replayed_thread *) own;
    uint32_t past_most;
    struct pool edges, joins;
    VEC(struct join *) new_joins;
    struct path_tree tree;
    bool has_sent, is_anyone_active;
    struct serial_table joins_by_key;
};

/* Between replayers: a gate for a call, or that of `count` marks for a join. */
struct gate_record {
    uint32_t type, thread, number, count, total;
    uint64_t key, ideal, at_most;
};

struct activity_record {
    uint32_t type;
};

/* Here and below, `for_path` is the search's `wants_path`, as a constant where speed matters. */
ALWAYS_INLINE void gate_raise(struct search *search, struct gate *gate, const struct gate *by,
                              bool for_path)
{
    gate->ideal = MAX(gate->ideal, by->ideal);
    gate->at_most = MAX(gate->at_most, by->at_most);
    if (!for_path || !by->thread ||
        (gate->thread &&
         (by->time < gate->time || (by->time == gate->time && by->thread > gate->thread))))
        return;
    /* Of one thread's marks at one time, the later has the path that ends later. */
    if (gate->thread == by->thread && gate->time == by->time && gate->path &&
        (!by->path || by->path->serial <= gate->path->serial))
        return;
    hop_release(&search->replay->tree, gate->path);
    gate->time = by->time;
    gate->thread = by->thread;
    gate->is_forgotten = by->is_forgotten;
    gate->path = hop_hold(by->path);
}

/* call_replay_rings.c. The first two give false when out of memory. */
bool replayed_thread_grow_steps(struct replayed_thread *thread, uint32_t ahead, bool for_path);
bool replayed_thread_grow_past(struct replayed_thread *thread, bool wants_path);
void replayed_thread_end_run(struct call_replay *replay, struct replayed_thread *thread);

ALWAYS_INLINE struct step *step_at(const struct replayed_thread *thread, uint32_t number,
                                   bool for_path)
{
    return (void *)(thread->steps + (number & (thread->capacity - 1)) * step_size(for_path));
}

/* Null if it has been replayed, or when out of memory. */
ALWAYS_INLINE struct step *find_step(struct search *search, struct replayed_thread *thread,
                                     uint32_t number, bool for_path)
{
    uint32_t ahead = number - thread->done;

    if (unlikely(ahead >= thread->capacity) &&
        (ahead > INT32_MAX ||
         !search_check(search, replayed_thread_grow_steps(thread, ahead, for_path))))
        return NULL;
    return step_at(thread, number, for_path);
}

static inline void make_ready(struct call_replay *replay, struct replayed_thread *thread)
{
    if (thread->is_ready)
        return;
    thread->is_ready = true;
    thread->next_ready = NULL;
    *(replay->ready ? &replay->last_ready->next_ready : &replay->ready) = thread;
    replay->last_ready = thread;
}

/* Gives one of its dependencies to a call of this replayer. */
ALWAYS_INLINE void open_own_gate(struct search *search, uint32_t index, uint32_t number,
                                 const struct gate *gate, bool for_path)
{
    struct replayed_thread *thread = &search->replay->threads[index];
    struct step *step = find_step(search, thread, number, for_path);

    if (!step)
        return;
    gate_raise(search, &step->gate, gate, for_path);
    if (!--step->pending && number == thread->done)
        make_ready(search->replay, thread);
}

/* call_replay.c. It makes a call or a join depend on a mark of this replayer's. */
void call_replay_depend(struct search *search, struct edge edge, const struct call_mark *mark);

/* call_replay_path.c. It takes over the gate's hold on its path. */
void call_replay_follow_gate(struct search *search, struct replayed_thread *thread,
                             const struct step *step);

/* call_replay_joins.c. */
void join_take_part(struct search *search, const struct part_record *part);
void join_take_gate(struct search *search, const struct gate_record *record);
void join_end_own_marks(struct search *search, struct join *join);
void joins_end_parts(struct search *search); /* once a round's have all been taken */

/* Gives one that more parts may come to in this round, or null when out of memory. */
struct join *join_renew(struct search *search, uint64_t key, uint32_t total);

/* The same, and announces a mark. */
ALWAYS_INLINE struct join *join_expect(struct search *search, uint64_t key, uint32_t total)
{
    struct join *join = serial_table_get(&search->replay->joins_by_key, key);

    if ((join && likely(join->is_new)) || (join = join_renew(search, key, total))) {
        join->own_count++;
        join->own_pending++;
    }
    return join;
}

ALWAYS_INLINE void join_arrive(struct search *search, struct join *join, const struct gate *gate,
                               bool for_path)
{
    gate_raise(search, &join->gate, gate, for_path);
    if (!--join->own_pending)
        join_end_own_marks(search, join);
}

/* For a call of this replayer. */
ALWAYS_INLINE void join_use(struct search *search, struct join *join, uint32_t thread,
                            uint32_t number)
{
    struct edge *user = pool_get(&search->replay->edges, sizeof *user);

    if (!search_check(search, user))
        return;
    user->next = join->users;
    user->thread = thread;
    user->number = number;
    join->users = user;
}

/* Between runs, for a thread that this worker replays. Its dependencies are the thread's last
 * marks. */
ALWAYS_INLINE void call_replay_add(struct search *search, const struct call_record *call,
                                   int64_t start)
{
    struct replayed_thread *thread = &search->replay->threads[call->thread];
    struct step *step = find_step(search, thread, call->number, search->wants_path);

    if (!step)
        return;
    __builtin_prefetch(step_at(thread, call->number + 12, search->wants_path), 1);
    step->first_mark = (uint32_t)thread->marks.count - call->dependency_count;
    step->mark_count = call->dependency_count;
    step->join = call->join_total ? join_expect(search, call->join_key, call->join_total) : NULL;
    step->has_join = call->join_total;
    step->pending += call->edges;
    step->is_known = true;
    step->is_mpi = call->is_mpi;
    step->is_in_run = call->is_in_run;
    step->useful = call->useful;
    if (search->wants_path)
        step->start = start;
    step->end = call->end;
    thread->new_from = MIN(thread->new_from, call->number - thread->done);
    thread->new_end = MAX(thread->new_end, call->number - thread->done + 1);
    make_ready(search->replay, thread);
}

#endif
