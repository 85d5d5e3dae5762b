/* Finds the waits in a collective that all its ranks have entered. */
#include "config.h"

#include "analysis/waits/collectives.h"

#define PARTS_AHEAD ((size_t)8)

enum wait_kind collective_wait_kind(unsigned operation)
{
    if (collective_shape(operation) != SHAPE_ALL)
        return collective_shape(operation) == SHAPE_TO_ROOT ? WAIT_EARLY_REDUCE
                                                            : WAIT_LATE_BROADCAST;
    if (operation == MPI_OP_BARRIER || operation == MPI_OP_WIN_FENCE)
        return WAIT_BARRIER;
    return operation == MPI_OP_FINALIZE ? WAIT_FINALIZE : WAIT_N_BY_N;
}

/* Whether a part may depend on the join of its collective. */
static inline bool needs_join(const struct part *part, enum wait_kind kind)
{
    const struct arrivals *all = &part->collective->arrivals;

    return kind != WAIT_LATE_BROADCAST && all->joined[part->needs_second] && !part->is_idle &&
           !all->is_mixed && part->is_root == (kind == WAIT_EARLY_REDUCE);
}

/* A call that ended before its partner began has not waited for it, unless it had to: then the
 * clocks are off. Gives whether it depends on the join. */
static inline bool find_wait(struct search *search, const struct part *part, enum wait_kind kind)
{
    const struct arrivals *all = &part->collective->arrivals;
    bool is_from_root = kind == WAIT_LATE_BROADCAST;
    struct sync_call *call = part->call;

    if (is_from_root
            ? all->root.thread == NO_THREAD || part->is_idle || part->is_root || all->is_mixed
            : !needs_join(part, kind))
        return false;
    struct arrival last = is_from_root ? arrival_of(&all->root) : all->last[part->needs_second];
    bool depends = part->is_bound || last.time <= part->end;
    last = kind == WAIT_EARLY_REDUCE ? all->first : last;
    if (part->is_bound || last.time <= part->end)
        sync_call_wait(call, kind, last);
    if (depends && is_from_root)
        sync_call_depend(search, call, &all->root);
    return depends && !is_from_root && sync_call_add_edge(call);
}

static inline uint64_t join_key(const struct collective *collective, bool side)
{
    return (collective->group->name.key ^ (uint64_t)side << 63) + collective->number;
}

static inline void put_part(struct search *search, const struct part *part, bool side,
                            uint32_t actions)
{
    const struct collective *collective = part->collective;
    const struct sync_call *call = actions & PART_USES ? part->call : NULL;

    if (actions)
        PUT_RECORD(&search->later[search->waiters[part->mark.thread].replayer],
                   (struct part_record){RECORD_OF_PART, actions, collective->arrivals.joined[side],
                                        call ? call->waiter->index : 0, call ? call->number : 0,
                                        join_key(collective, side), part->mark});
}

/* A blocking call, which needs no record beside its own. */
static inline bool is_whole_call(const struct part *part)
{
    const struct sync_call *call = part->call;

    return call->unknown == 1 && call->waiter->index == part->mark.thread &&
           call->number == part->mark.number && call->held_since == part->mark.start &&
           call->useful == part->mark.useful;
}

ALWAYS_INLINE void end_part(struct search *search, struct part *part, uint32_t actions)
{
    struct collectives *all = search->collectives;
    struct collective *collective = part->collective;

    actions |= part->call && find_wait(search, part, collective->kind) ? PART_USES : 0;
    if (likely(actions == (PART_ARRIVES | PART_USES)) && is_whole_call(part)) {
        sync_call_settle_in_join(search, part->call, join_key(collective, part->needs_second),
                                 collective->arrivals.joined[part->needs_second]);
    } else {
        put_part(search, part, part->needs_second, actions);
        if (part->call)
            sync_call_settle(search, part->call);
    }
    if (!--collective->users)
        pool_put(&all->collectives, collective);
    pool_put(&all->parts, part);
}

void collective_close(struct search *search, struct collective *collective)
{
    serial_table_remove(&search->collectives->open,
                        collective->group->name.key + collective->number);
    collective->kind = (uint8_t)collective_wait_kind(collective->arrivals.operation);
    collective->is_closed = true;
}

/* The parts of a large job's round have left the cache, and so have their calls. */
ALWAYS_INLINE void prefetch_parts(struct part *const *parts)
{
    const struct sync_call *call = parts[PARTS_AHEAD]->call;

    __builtin_prefetch(parts[2 * PARTS_AHEAD], 1);
    if (call)
        prefetch_bytes(call, sizeof *call);
}

/* In the order of reading, not by collective: a rank's calls, steps and rows then stay in the
 * cache.
 */
void collectives_end_parts(struct search *search)
{
    struct collectives *all = search->collectives;
    size_t kept = 0;

    for (size_t i = 0, count = all->unclosed.count; i < count; i++) {
        struct part *part = all->unclosed.items[i];
        const struct collective *collective = part->collective;
        uint32_t actions = part->has_joined && !collective->arrivals.is_mixed ? PART_ARRIVES : 0;

        if (i + 2 * PARTS_AHEAD < count)
            prefetch_parts(all->unclosed.items + i);
        if (!collective->is_closed) {
            all->unclosed.items[kept++] = part;
            continue;
        }
        if (unlikely(part->is_in_second != part->needs_second)) {
            put_part(search, part, part->is_in_second, actions);
            actions = 0;
        }
        if (part->is_complete)
            end_part(search, part, actions);
        else
            put_part(search, part, part->needs_second,
                     actions | (needs_join(part, collective->kind) ? PART_HOLDS : 0));
    }
    all->unclosed.count = kept;
}

static __attribute__((noinline)) void end_held_part(struct search *search, struct part *part)
{
    end_part(search, part, needs_join(part, part->collective->kind) ? PART_RELEASES : 0);
}

void collectives_complete(struct search *search, struct part *part, struct sync_call *call,
                          int64_t end)
{
    if (!part)
        return;
    part->call = call ? sync_call_expect(call) : NULL;
    part->end = end;
    part->is_complete = true;
    if (call)
        call->needs_partner |= !part->is_optional;
    if (unlikely(part->collective->is_closed))
        end_held_part(search, part);
}
