/* Tells the usual MPI calls from the rest, and finds their fields. */
#include "config.h"

#include "analysis/waits/call_plans.h"

#include "analysis/waits/mpi_waits.h"

#define ENVELOPE (FIELD(COMM) | FIELD(PEER) | FIELD(TAG))

/* With any of these, a call is not a usual one. */
#define UNUSUAL                                                                       \
    (FIELD(ERROR) | FIELD(LATE) | FIELD(MESSAGE) | FIELD(INSIDE) | FIELD(TRUNCATED) | \
     FIELD(MEMBERS) | FIELD(PATH))

static enum plan_kind kind_of_begin(unsigned operation, uint32_t known)
{
    if (operation == MPI_OP_SEND)
        return (known & ENVELOPE) == ENVELOPE ? PLAN_SEND : PLAN_GENERAL;
    if (operation == MPI_OP_RECEIVE)
        return known & FIELD(COMM) ? PLAN_RECEIVE : PLAN_GENERAL;
    if (operation == MPI_OP_SENDRECV)
        return !(~known & (ENVELOPE | FIELD(SOURCE) | FIELD(RECV_TAG))) ? PLAN_SENDRECV
                                                                        : PLAN_GENERAL;
    if (mpi_is_collective(operation))
        return known & FIELD(COMM) && !(known & FIELD(REQUEST)) ? PLAN_COLLECTIVE : PLAN_GENERAL;
    return operation == MPI_OP_WAIT || operation == MPI_OP_TEST ? PLAN_WAIT
           : operation == MPI_OP_OTHER                          ? PLAN_OTHER
                                                                : PLAN_GENERAL;
}

static void make_plan(struct search *search, struct call_plan *plan,
                      const struct event_layout *layout)
{
    const litl_event_t *event = &layout->event;
    const struct definition *definition = event_definition(event);
    bool has_numbers = layout->style == LAYOUT_VALUES || layout->style == LAYOUT_CALL;
    const struct field_map *map;

    *plan = (struct call_plan){.fields = event->fields,
                               .name = event->name,
                               .style = (uint8_t)layout->style,
                               .definition = definition};
    if (definition ? definition->tracer < TRACER_MPI || definition->tracer > TRACER_PTHREAD
                   : role_of(event->name) != ROLE_PAUSED && role_of(event->name) != ROLE_RESUMED) {
        if (has_numbers || layout->style == LAYOUT_BYTES || layout->style == LAYOUT_ALLOC ||
            layout->style == LAYOUT_FREE)
            plan->kind = PLAN_SKIP;
        return;
    }
    if (!definition || definition->tracer != TRACER_MPI || !has_numbers ||
        !search_check(search,
                      (map = call_decoder_find(&search->rounds.messages.decoder, definition))) ||
        map->known & UNUSUAL)
        return;
    plan->known = map->known;
    for (size_t i = 0; i < map->count; i++)
        plan->places[map->moves[i].to] = map->moves[i].from;
    plan->stack = layout->style == LAYOUT_CALL ? (uint8_t)(event->field_count + 1) : 0;
    plan->flags = is_synchronous_send(definition->name) ? SIDE_SYNCHRONOUS : 0;
    if (event->kind == LITL_KIND_BEGIN)
        plan->kind = (uint8_t)kind_of_begin(definition->operation, map->known);
    else if (event->kind == LITL_KIND_END)
        plan->kind = PLAN_END;
    else if (event->kind == LITL_KIND_EVENT && definition->operation == MPI_OP_COMPLETE &&
             map->known & FIELD(REQUEST))
        plan->kind = PLAN_COMPLETE;
}

void call_plans_begin(struct search *search, struct waiter *waiter)
{
    search->plan_stamp++;
    if (waiter->plans.count >= waiter->plans_wanted ||
        !search_check(search, vec_reserve(&waiter->plans, waiter->plans_wanted)))
        return;
    while (waiter->plans.count < waiter->plans.capacity)
        waiter->plans.items[waiter->plans.count++] = (struct call_plan){0};
}

const struct call_plan *call_plans_renew(struct search *search, struct waiter *waiter,
                                         const struct stream_reader *reader, uint64_t tag)
{
    static const struct call_plan general;
    const struct event_layout *layout = &reader->layouts[tag];

    if (tag >= waiter->plans.count) {
        waiter->plans_wanted = MAX(waiter->plans_wanted, (size_t)tag + 1);
        return &general;
    }
    struct call_plan *plan = &waiter->plans.items[tag];
    if (!plan->stamp || plan->fields != layout->event.fields || plan->name != layout->event.name ||
        plan->style != layout->style)
        make_plan(search, plan, layout);
    plan->stamp = search->plan_stamp;
    plan->end_tag = NO_TAG;
    plan->shape = &reader->shapes[tag];
    return plan;
}
