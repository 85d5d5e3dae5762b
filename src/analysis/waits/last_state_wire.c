/* Brings what each worker has found of its processes' last state to worker 0. */
#include "config.h"

#include "analysis/parts/wire.h"
#include "analysis/waits/last_state.h"

static void pack_span(struct wire *wire, const struct entered_span *span)
{
    wire_put_text(wire, span->name);
    wire_put(wire, span->stack);
    wire_put(wire, (uint64_t)span->start);
    wire_put_location(wire, span->site);
}

static struct entered_span unpack_span(struct wire *wire, struct calls *calls)
{
    struct entered_span span = {.name = wire_take_text(wire)};

    span.stack = (uint32_t)wire_take(wire);
    span.start = (int64_t)wire_take(wire);
    span.site = wire_take_location(wire, calls);
    return span;
}

static void pack_calls(struct wire *wire, const call_stack_t *stack)
{
    wire_put(wire, stack->count);
    VEC_FOR_EACH (call, stack) {
        wire_put_text(wire, call.definition->name);
        wire_put(wire, call.definition->tracer);
        wire_put(wire, call.definition->operation);
        wire_put(wire, call.known);
        for (unsigned field = 0; field < CALL_FIELDS_MAX; field++)
            if (call_has(&call, field))
                wire_put(wire, call.values[field].u);
    }
}

/* Of a call, the judgement needs only its numbers and what its definition means. */
static bool unpack_calls(struct wire *wire, call_stack_t *stack)
{
    for (uint64_t left = wire_take(wire); left; left--) {
        struct definition definition;
        struct traced_call call = {0};

        memset(&definition, 0, sizeof definition);
        definition.name = wire_take_text(wire);
        definition.tracer = (uint8_t)wire_take(wire);
        definition.operation = (uint8_t)wire_take(wire);
        call.known = (uint32_t)wire_take(wire);
        for (unsigned field = 0; field < CALL_FIELDS_MAX; field++)
            if (call_has(&call, field))
                call.values[field].u = wire_take(wire);
        if (!(call.definition = trace_set_intern(wire->set, &definition, sizeof definition)) ||
            !vec_push(stack, call))
            return false;
    }
    return true;
}

static void pack_thread(struct wire *wire, const struct thread_state *thread)
{
    const struct thread_place *place = &thread->place;

    wire_put(wire, thread->rank ? thread->rank->index + 1 : 0);
    wire_put(wire, place->is_polling);
    wire_put(wire, place->is_in_older_call);
    wire_put(wire, (uint64_t)place->since);
    pack_span(wire, &place->previous);
    wire_put(wire, place->inside.count);
    VEC_FOR_EACH (span, &place->inside)
        pack_span(wire, &span);
    pack_calls(wire, &thread->mpi_calls);
    pack_calls(wire, &thread->thread_calls);
}

static bool unpack_thread(struct last_state *state, struct thread_state *thread, struct wire *wire,
                          struct calls *calls)
{
    struct thread_place *place = &thread->place;
    uint64_t rank = wire_take(wire);

    thread->has_events = true;
    thread->rank = rank ? &state->rounds.messages.ranks.list.items[rank - 1] : NULL;
    place->is_polling = wire_take(wire);
    place->is_in_older_call = wire_take(wire);
    place->since = (int64_t)wire_take(wire);
    place->previous = unpack_span(wire, calls);
    for (uint64_t left = wire_take(wire); left; left--)
        if (!vec_push(&place->inside, unpack_span(wire, calls)))
            return false;
    return unpack_calls(wire, &thread->mpi_calls) && unpack_calls(wire, &thread->thread_calls) &&
           table_put(&state->by_tid, tid_key(place->thread->process, place->thread->info.tid),
                     thread);
}

/* Its values are structs with no pointers. */
static void pack_table(struct wire *wire, const struct table *table, size_t size)
{
    wire_put(wire, table->count);
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].value) {
            wire_put(wire, table->slots[i].key);
            packet_put(wire->packet, table->slots[i].value, size);
        }
}

static void unpack_table(struct last_state *state, struct wire *wire, struct table *table,
                         size_t size)
{
    for (uint64_t left = wire_take(wire); left && !state->has_failed; left--) {
        void *value = last_state_entry(state, table, wire_take(wire), size);

        state->has_failed = !value || !packet_take(wire->packet, value, size);
    }
}

/* Each list once, and then which rank gave which. */
static void pack_communicators(const struct ranks *ranks, struct wire *wire)
{
    wire_put(wire, ranks->communicators.count);
    VEC_FOR_EACH (comm, &ranks->communicators) {
        wire_put(wire, comm->definer->index);
        wire_put_numbers(wire, (int64_t[]){comm->id, comm->size, comm->remote_size},
                         sizeof(int64_t[3]));
        wire_put(wire, comm->runs.count);
        packet_put(wire->packet, comm->runs.items, comm->runs.count * sizeof *comm->runs.items);
    }
    wire_put(wire, ranks->by_lister.count);
    for (size_t i = 0; i < ranks->by_lister.capacity; i++) {
        const struct communicator *comm = ranks->by_lister.slots[i].value;

        if (comm) {
            wire_put(wire, ranks->by_lister.slots[i].key);
            wire_put(wire, comm->index);
        }
    }
}

/* Null when out of memory. */
static struct communicator *unpack_communicator(struct ranks *ranks, struct wire *wire)
{
    struct communicator *comm = calloc(1, sizeof *comm);

    if (!comm)
        return NULL;
    comm->definer = &ranks->list.items[wire_take(wire)];
    comm->id = (int64_t)wire_take(wire);
    comm->size = (int64_t)wire_take(wire);
    comm->remote_size = (int64_t)wire_take(wire);
    comm->runs.count = (size_t)wire_take(wire);
    if (vec_reserve(&comm->runs, comm->runs.count) && comm->runs.items &&
        packet_take(wire->packet, comm->runs.items, comm->runs.count * sizeof *comm->runs.items))
        return ranks_share_communicator(ranks, comm);
    communicator_free(comm);
    return NULL;
}

static bool unpack_communicators(struct ranks *ranks, struct wire *wire)
{
    size_t count = (size_t)wire_take(wire);
    struct communicator **lists = calloc(count + 1, sizeof(struct communicator *));
    bool is_fine = lists;

    for (size_t i = 0; is_fine && i < count; i++)
        is_fine = (lists[i] = unpack_communicator(ranks, wire));
    for (uint64_t left = is_fine ? wire_take(wire) : 0; is_fine && left; left--) {
        uint64_t key = wire_take(wire);

        is_fine = table_put(&ranks->by_lister, key, lists[wire_take(wire)]);
    }
    free(lists);
    return is_fine;
}

static void pack_state(const struct last_state *state, struct wire *wire)
{
    for (size_t i = 0; i < state->thread_count; i++)
        if (state->threads[i].has_events) {
            wire_put(wire, i + 1);
            pack_thread(wire, &state->threads[i]);
        }
    wire_put(wire, 0);
    for (size_t i = 0; i < state->rounds.messages.ranks.list.count; i++)
        if (state->is_behind[i])
            wire_put(wire, i + 1);
    wire_put(wire, 0);
    wire_put(wire, state->has_spans);
    pack_communicators(&state->rounds.messages.ranks, wire);
    wire_put(wire, state->operations.count);
    VEC_FOR_EACH (operation, &state->operations) {
        const struct thread_state *thread =
            table_get(&state->by_thread, (uintptr_t)operation.thread);

        wire_put(wire, operation.rank->index);
        wire_put(wire, thread ? (uint64_t)(thread - state->threads) + 1 : 0);
        operation.rank = NULL;
        operation.thread = NULL;
        packet_put(wire->packet, &operation, sizeof operation);
    }
    pack_table(wire, &state->members, sizeof(struct member_state));
    pack_table(wire, &state->locks, sizeof(struct lock_state));
}

static void unpack_state(struct last_state *state, struct wire *wire, struct calls *calls)
{
    for (uint64_t number; !state->has_failed && (number = wire_take(wire));)
        state->has_failed = !unpack_thread(state, &state->threads[number - 1], wire, calls);
    if (state->has_failed)
        return;
    for (uint64_t number; (number = wire_take(wire));)
        state->is_behind[number - 1] = true;
    state->has_spans |= wire_take(wire);
    if ((state->has_failed = !unpack_communicators(&state->rounds.messages.ranks, wire)))
        return;
    for (uint64_t left = wire_take(wire); left && !state->has_failed; left--) {
        uint64_t rank = wire_take(wire), thread = wire_take(wire);
        struct operation operation = {0};

        packet_take(wire->packet, &operation, sizeof operation);
        operation.rank = &state->rounds.messages.ranks.list.items[rank];
        operation.thread = thread ? state->threads[thread - 1].place.thread : NULL;
        state->has_failed = !vec_push(&state->operations, operation);
    }
    unpack_table(state, wire, &state->members, sizeof(struct member_state));
    unpack_table(state, wire, &state->locks, sizeof(struct lock_state));
    state->has_failed |= !wire_is_whole(wire);
}

bool last_state_gather(struct last_state *state, struct calls *calls)
{
    struct workers *workers = state->rounds.workers;
    struct wire out = {.packet = workers->to};

    if (workers->index && !state->has_failed)
        pack_state(state, &out);
    wire_free(&out);
    if (!wire_exchange(workers, !state->has_failed))
        return false;
    for (unsigned i = 1; !workers->index && !state->has_failed && i < workers->count; i++) {
        struct wire in = {&workers->from[i], .set = state->rounds.set};

        unpack_state(state, &in, calls);
        wire_free(&in);
    }
    return true;
}
