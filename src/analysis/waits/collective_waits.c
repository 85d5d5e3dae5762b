/* Finds the waits in a collective that all its ranks have entered. */
#include "config.h"

#include "analysis/waits/collectives.h"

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
    if ((part->is_bound || last.time <= part->end) && call->definition->operation != MPI_OP_TEST)
        sync_call_wait(call, kind, last);
    if (depends && is_from_root)
        sync_call_depend(search, call, &all->root);
    return depends && !is_from_root && sync_call_add_edge(call);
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
                                        (collective->group->name.key ^ (uint64_t)side << 63) +
                                            collective->number,
                                        part->mark});
}

static inline void end_part(struct search *search, struct part *part, enum wait_kind kind,
                            uint32_t actions)
{
    struct collectives *all = search->collectives;

    actions |= part->call && find_wait(search, part, kind) ? PART_USES : 0;
    put_part(search, part, part->needs_second, actions);
    if (part->call)
        sync_call_settle(search, part->call);
    if (!--part->collective->users)
        pool_put(&all->collectives, part->collective);
    pool_put(&all->parts, part);
}

void collective_close(struct search *search, struct collective *collective)
{
    enum wait_kind kind = collective_wait_kind(collective->arrivals.operation);

    table_remove(&search->collectives->open, collective->group->name.key + collective->number);
    collective->is_closed = true;
    for (struct part *part; (part = collective->parts);) {
        uint32_t actions = part->has_joined && !collective->arrivals.is_mixed ? PART_ARRIVES : 0;

        collective->parts = part->next;
        if (unlikely(part->is_in_second != part->needs_second)) {
            put_part(search, part, part->is_in_second, actions);
            actions = 0;
        }
        if (part->is_complete)
            end_part(search, part, kind, actions);
        else
            put_part(search, part, part->needs_second,
                     actions | (needs_join(part, kind) ? PART_HOLDS : 0));
    }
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
    if (part->collective->is_closed) {
        enum wait_kind kind = collective_wait_kind(part->collective->arrivals.operation);

        end_part(search, part, kind, needs_join(part, kind) ? PART_RELEASES : 0);
    }
}
