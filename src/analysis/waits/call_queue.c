/* Keeps a queue of calls for each thread, and moves it on as far as the others allow. */
#include "config.h"

#include "analysis/waits/call_queue.h"

/* A message that stays in flight holds up all later calls of its thread, and of those that talk to
 * it. Past this many, the replay goes on without it. */
static size_t queued_max(const struct search *search)
{
    return (1 << 18) + 64 * search->waiter_count;
}

struct edge {
    struct edge *next;
    struct sync_call *to;
};

static void make_ready(struct search *search, struct waiter *waiter)
{
    if (waiter->is_ready)
        return;
    waiter->is_ready = true;
    waiter->next_ready = search->ready;
    search->ready = waiter;
}

static inline void pass_on(struct search *search, struct sync_call *to,
                           const struct sync_call *from)
{
    to->gate_ideal = MAX(to->gate_ideal, from->ideal);
    if (!search->wants_path || from->start <= to->gate.time || from->waiter == to->waiter)
        return;
    hop_release(&search->tree, to->gate_path);
    to->gate = arrival_of(from);
    to->gate_path = hop_hold(from->path);
}

static void enter_join(struct search *search, struct sync_call *join);

static inline void tell_dependents(struct search *search, struct sync_call *call)
{
    call->is_entered = true;
    for (struct edge *edge; (edge = call->dependents);) {
        struct sync_call *to = edge->to;

        call->dependents = edge->next;
        pool_put(&search->edges, edge);
        if (to->is_queued || !to->definition)
            pass_on(search, to, call);
        if (!--to->unreplayed && to->definition)
            make_ready(search, to->waiter);
        else if (!to->unreplayed && !to->unknown)
            enter_join(search, to);
        queue_release(search, to);
    }
}

/* No join depends on another, so this goes no deeper. */
static void enter_join(struct search *search, struct sync_call *join)
{
    join->ideal = join->gate_ideal;
    join->start = join->gate.time;
    join->waiter = join->gate.waiter;
    join->path = join->gate_path;
    tell_dependents(search, join);
}

static void follow_gate(struct search *search, const struct sync_call *call)
{
    struct waiter *waiter = call->waiter;
    struct hop *before = call->gate_path;
    int64_t time = MIN(call->gate.time, call->end);

    if ((waiter->has_finalized && time > waiter->end) ||
        (waiter->path && time < waiter->path->until)) {
        hop_release(&search->tree, before);
        return;
    }
    hop_release(&search->tree, waiter->path);
    waiter->path = hop_add(&search->tree, before,
                           search_clip(search, call->gate.waiter,
                                       before ? before->until : call->gate.waiter->begin, time),
                           time);
    search_check(search, waiter->path);
}

static inline void enter(struct search *search, struct sync_call *call)
{
    call->ideal += call->waiter->ideal_wait;
    call->path = hop_hold(call->waiter->path);
    tell_dependents(search, call);
}

static inline void retire_head(struct search *search, struct waiter *waiter)
{
    struct sync_call *call = waiter->head;

    if (call->gate_ideal > call->ideal && call->definition->tracer == TRACER_MPI)
        waiter->ideal_wait += call->gate_ideal - call->ideal;
    if (call->gate.waiter)
        follow_gate(search, call);
    call->is_queued = false;
    search->queued--;
    if ((waiter->head = call->next))
        enter(search, waiter->head);
    queue_release(search, call);
}

static inline void advance(struct search *search, struct waiter *waiter)
{
    for (const struct sync_call *call; (call = waiter->head) && !call->unreplayed &&
                                       (!call->unknown || call->end < search->given_up);) {
        search->forced += call->unknown && call->needs_partner;
        retire_head(search, waiter);
    }
}

static inline void advance_ready(struct search *search)
{
    for (struct waiter *waiter; (waiter = search->ready);) {
        search->ready = waiter->next_ready;
        waiter->is_ready = false;
        advance(search, waiter);
    }
}

static void force_head(struct search *search, struct waiter *waiter)
{
    search->forced += waiter->head->end != INT64_MAX;
    retire_head(search, waiter);
    advance(search, waiter);
    advance_ready(search);
}

/* Gives up on the partners of the older calls. Only a cycle, which no true trace has, needs more.
 */
static void make_room(struct search *search, int64_t now)
{
    size_t most = queued_max(search) / 64 * 63;
    int64_t oldest = now;

    for (struct waiter *each = search->waiters; each < search->waiters + search->waiter_count;
         each++) {
        oldest = each->head ? MIN(oldest, each->head->end) : oldest;
        make_ready(search, each);
    }
    search->given_up = MAX(search->given_up, oldest / 2 + now / 2);
    advance_ready(search);
    for (size_t i = 0; search->queued > most; i++)
        for (struct waiter *waiter = &search->waiters[i]; waiter->head && search->queued > most;)
            force_head(search, waiter);
}

static inline struct sync_call *new_call(struct search *search, struct waiter *waiter,
                                         const struct definition *definition, int64_t start)
{
    struct sync_call *call = pool_get(&search->calls, sizeof *call);

    if (!search_check(search, call))
        return NULL;
    /* One by one, since clearing it whole is a tenth of the pass. */
    call->next = NULL;
    call->waiter = waiter;
    call->definition = definition;
    call->start = start;
    call->end = INT64_MAX;
    call->users = call->unknown = 1;
    call->unreplayed = 0;
    call->is_entered = call->needs_partner = false;
    call->is_queued = definition;
    call->late.waiter = call->late_receiver.waiter = NULL;
    call->path = call->gate_path = NULL;
    call->dependents = NULL;
    call->gate_ideal = 0;
    call->gate = (struct arrival){start, NULL};
    return call;
}

struct sync_call *queue_join(struct search *search)
{
    struct sync_call *join = new_call(search, NULL, NULL, INT64_MIN);

    return join ? queue_hold(join) : NULL;
}

struct sync_call *queue_open(struct search *search, struct waiter *waiter,
                             const struct definition *definition, uint32_t stack, int64_t start)
{
    if (unlikely(waiter->open))
        queue_close(search, waiter, MAX(start, waiter->open->start));
    if (unlikely(search->queued >= queued_max(search)))
        make_room(search, waiter->end);
    struct sync_call *call = new_call(search, waiter, definition, start);

    if (!call)
        return NULL;
    call->stack = stack;
    call->ideal = waiter->useful;
    search->queued++;
    if (waiter->head)
        waiter->tail->next = call;
    else
        enter(search, waiter->head = call);
    return waiter->open = waiter->tail = queue_hold(call);
}

struct sync_call *queue_mark(struct search *search, struct waiter *waiter,
                             const struct definition *definition, int64_t time)
{
    /* A place behind an open call could depend on the very thread that asks. */
    if (waiter->open)
        return queue_hold(waiter->open);
    struct sync_call *call = queue_open(search, waiter, definition, 0, time);

    if (call)
        queue_close(search, queue_hold(call)->waiter, time);
    return call;
}

void queue_close(struct search *search, struct waiter *waiter, int64_t end)
{
    struct sync_call *call = waiter->open;

    if (!call)
        return;
    waiter->open = NULL;
    call->end = end;
    queue_settle(search, call);
}

static void count_waits(struct search *search, const struct sync_call *call)
{
    struct wait_key key = {call->kind, call->waiter, call->late.waiter, call->definition,
                           call->stack};
    int64_t start = call->start;

    if (key.cause) {
        start = MIN(call->late.time, call->end);
        totals_add(search, &key, call->start, start, UINT64_MAX);
    }
    if ((key.cause = call->late_receiver.waiter)) {
        key.kind = WAIT_LATE_RECEIVER;
        totals_add(search, &key, start, MIN(call->late_receiver.time, call->end), UINT64_MAX);
    }
}

void queue_settle(struct search *search, struct sync_call *call)
{
    if (!--call->unknown) {
        if (call->late.waiter || call->late_receiver.waiter)
            count_waits(search, call);
        if (call->definition && call == call->waiter->head)
            advance(search, call->waiter);
        else if (!call->definition && !call->unreplayed)
            enter_join(search, call);
        advance_ready(search);
    }
    queue_release(search, call);
}

void queue_depend(struct search *search, struct sync_call *call, struct sync_call *other)
{
    struct edge *edge;

    if (other->is_entered) {
        if (call->is_queued || !call->definition)
            pass_on(search, call, other);
    } else if (search_check(search, (edge = pool_get(&search->edges, sizeof *edge)))) {
        *edge = (struct edge){other->dependents, queue_hold(call)};
        other->dependents = edge;
        call->unreplayed++;
    }
}

void queue_finish(struct search *search)
{
    for (size_t i = 0; i < search->waiter_count; i++)
        while (search->waiters[i].head)
            force_head(search, &search->waiters[i]);
}
