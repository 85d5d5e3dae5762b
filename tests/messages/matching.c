/* Plays seeded programs on a naive MPI, with its queues of posted receives and early messages, and
 * compares what matching makes of their events. A message's size is its identity. */
#include "analysis/messages/messages.h"
#include "format/mpi_events.h"
#include "no_memory.h"
#include "random.h"

enum { RANKS = 3, THREADS = 2, REQUESTS = 12, STEPS = 1500, SEEDS = 150, ANY = -9, FIELDS = 5 };

struct made_event {
    litl_event_t event;
    litl_value_t values[FIELDS];
};

struct request {
    enum { UNUSED, WAITING, DONE, CANCELLED } state;
    bool is_receive;
    int comm, peer, tag, size, order;
};

struct letter {
    int from, to, comm, tag;
    bool is_taken, is_received;
};

static struct world {
    uint64_t seed;
    struct process processes[RANKS];
    struct thread threads[RANKS][THREADS];
    struct made_event events[RANKS][4 * STEPS];
    size_t event_counts[RANKS];
    struct request requests[RANKS][REQUESTS];
    struct letter letters[STEPS]; /* by size */
    int letter_count, order, cancelled;
    bool is_paused[RANKS];
    int missing; /* a rank, or -1 */

    size_t told[MESSAGE_STATUSES], most_blocks;
    bool is_paired[STEPS];
} world;

static int draw(int limit)
{
    return (int)random_below(&world.seed, (uint32_t)limit);
}

/* The fields come as pairs of number and value, which -1 ends. One whose value is ANY is left out.
 */
static void emit(int rank, int thread, litl_kind_t kind, unsigned operation, const int *fields)
{
    static union definition_room rooms[64];
    static const char names[MPI_OP_LIMIT][1];
    static size_t room_count;
    union definition_room wanted = {.bytes = {0}};
    struct definition *definition = &wanted.definition;
    struct made_event *made = &world.events[rank][world.event_counts[rank]];

    if (world.is_paused[rank])
        return;
    definition->kind = kind;
    definition->name = names[operation];
    definition->tracer = TRACER_MPI;
    definition->operation = (uint8_t)operation;
    for (; *fields >= 0; fields += 2)
        if (fields[1] != ANY) {
            made->values[definition->field_count].i = fields[1];
            definition->fields[definition->field_count].name = mpi_field_name(*fields);
            definition->fields[definition->field_count++].type = LITL_FIELD_INT;
        }
    size_t at = 0;
    while (at < room_count && memcmp(rooms[at].bytes, wanted.bytes, definition_size(FIELDS)) != 0)
        at++;
    if (at == room_count)
        memcpy(rooms[room_count++].bytes, wanted.bytes, sizeof wanted);
    /* Each rank's clock is far from the others'. */
    made->event =
        (litl_event_t){.time = (int64_t)world.event_counts[rank]++ - 100000 * (int64_t)rank,
                       .thread = &world.threads[rank][thread].info,
                       .kind = kind,
                       .flags = LITL_FROM_MODULE,
                       .field_count = definition->field_count,
                       .fields = rooms[at].definition.fields,
                       .values = made->values};
}

#define EMIT(rank, thread, kind, operation, ...) \
    emit(rank, thread, LITL_KIND_##kind, MPI_OP_##operation, (int[]){__VA_ARGS__, -1})

/* Gives each message, oldest first, to the oldest receive that fits. */
static void deliver(void)
{
    for (int size = 1; size <= world.letter_count; size++) {
        struct letter *letter = &world.letters[size];
        struct request *best = NULL;

        for (int i = 0; !letter->is_taken && i < REQUESTS; i++) {
            struct request *each = &world.requests[letter->to][i];

            if (each->state == WAITING && each->comm == letter->comm &&
                (each->peer == ANY || each->peer == letter->from) &&
                (each->tag == ANY || each->tag == letter->tag) &&
                (!best || each->order < best->order))
                best = each;
        }
        if (best) {
            *best =
                (struct request){DONE, true, letter->comm, letter->from, letter->tag, .size = size};
            letter->is_taken = true;
        }
    }
}

static void start(int rank, int thread, int number)
{
    struct request *request = &world.requests[rank][number];
    bool is_receive = draw(2);

    *request = (struct request){
        is_receive ? WAITING : DONE, is_receive, draw(2), draw(RANKS), draw(2), ANY, world.order++};
    if (is_receive) {
        request->peer = draw(3) ? request->peer : ANY;
        request->tag = draw(3) ? request->tag : ANY;
    } else if (!draw(10)) {
        request->state = CANCELLED;
        request->size = 0;
    } else {
        world.letters[request->size = ++world.letter_count] =
            (struct letter){rank, request->peer, request->comm, .tag = request->tag};
    }
    unsigned operation = is_receive ? MPI_OP_RECEIVE : MPI_OP_SEND;
    bool is_persistent = !draw(3);
    emit(rank, thread, is_persistent ? LITL_KIND_EVENT : LITL_KIND_BEGIN, operation,
         (int[]){MPI_FIELD_COMM, request->comm, MPI_FIELD_PEER, request->peer, MPI_FIELD_TAG,
                 request->tag, MPI_FIELD_BYTES, request->size, MPI_FIELD_REQUEST, number, -1});
    if (!is_persistent)
        emit(rank, thread, LITL_KIND_END, operation, (int[]){-1});
    if (request->state == CANCELLED)
        EMIT(rank, thread, EVENT, CANCEL, MPI_FIELD_REQUEST, number);
    deliver();
}

static void finish(int rank, int thread, int number)
{
    struct request *request = &world.requests[rank][number];

    if (request->state != DONE) {
        world.cancelled++;
        EMIT(rank, thread, EVENT, CANCELLED, MPI_FIELD_REQUEST, number);
    } else if (request->is_receive) {
        world.letters[request->size].is_received = true;
        EMIT(rank, thread, EVENT, COMPLETE, MPI_FIELD_REQUEST, number, MPI_FIELD_PEER,
             request->peer, MPI_FIELD_TAG, request->tag, MPI_FIELD_BYTES, request->size);
    } else {
        EMIT(rank, thread, EVENT, COMPLETE, MPI_FIELD_REQUEST, number);
    }
    request->state = UNUSED;
}

static void begin_world(uint64_t seed)
{
    memset(&world, 0, sizeof world);
    world.seed = seed;
    world.missing = -1;
    for (int i = 0; i < RANKS * THREADS; i++)
        world.threads[i / THREADS][i % THREADS].process = &world.processes[i / THREADS];
}

static void play(int steps, bool pauses, bool ends_well)
{
    int pause = pauses ? draw(steps) : -1, resume = pause + 1 + draw(40);

    for (int step = 0; step < steps; step++) {
        int rank = draw(RANKS), number = draw(REQUESTS);

        if (step == pause)
            EMIT(0, 0, EVENT, PCONTROL, MPI_FIELD_LEVEL, 0);
        world.is_paused[0] = pauses && step >= pause && step < resume;
        if (pauses && step == resume) /* as a recorder that has lost count */
            EMIT(0, 0, EVENT, SKIPPED, -1);
        if (world.requests[rank][number].state == UNUSED)
            start(rank, draw(THREADS), number);
        else if (world.requests[rank][number].state != WAITING || !draw(4))
            finish(rank, draw(THREADS), number);
    }
    for (int i = 0; ends_well && i < RANKS * REQUESTS; i++)
        if (world.requests[i / REQUESTS][i % REQUESTS].state != UNUSED)
            finish(i / REQUESTS, 0, i % REQUESTS);
}

static void check_message(void *context, const struct message *message)
{
    (void)context;
    world.told[message->status]++;
    if (message->status != MESSAGE_MATCHED)
        return;
    const struct letter *letter = &world.letters[message->send->bytes];
    assert_int_equal(message->receive->bytes, message->send->bytes);
    assert_int_equal(message->send->rank->number, letter->from);
    assert_int_equal(message->receive->rank->number, letter->to);
    assert_true(message->receive->posted.time < message->receive->completed.time);
    assert_false(world.is_paired[message->send->bytes]);
    world.is_paired[message->send->bytes] = true;
}

static bool add_ranks(struct ranks *ranks)
{
    if (!vec_reserve(&ranks->list, RANKS))
        return false;
    for (int number = 0; number < RANKS; number++) {
        struct mpi_rank *rank = &ranks->list.items[ranks->list.count];

        if (number == world.missing)
            continue;
        *rank = (struct mpi_rank){&world.processes[number], (uint32_t)ranks->list.count++,
                                  .number = number, .gap = INT64_MAX};
        if (!table_put(&ranks->by_process, (uintptr_t)rank->process, rank) ||
            !table_put(&ranks->by_number, (uint64_t)number, rank))
            return false;
    }
    return true;
}

/* Feeds the ranks' events in runs of up to `*longest`. */
static int match(void *longest)
{
    static const struct trace_set none;
    struct messages messages;
    size_t taken[RANKS] = {0};
    uint64_t seed = world.seed;
    int result = messages_open(&messages, &none, NULL, check_message, NULL);

    memset(world.is_paired, 0, sizeof world.is_paired);
    result = add_ranks(&messages.ranks) ? result : -ENOMEM;
    for (size_t turn = 0; !result && memcmp(taken, world.event_counts, sizeof taken) != 0; turn++) {
        size_t rank = turn % RANKS;

        for (uint32_t n = 1 + random_below(&seed, *(uint32_t *)longest);
             !result && n && taken[rank] < world.event_counts[rank]; n--)
            result = messages_take(&messages, &world.events[rank][taken[rank]++].event);
    }
    world.most_blocks = messages.channels.blocks.count + messages.channels.by_key.capacity / 512;
    if (!result)
        messages_finish(&messages);
    messages_free(&messages);
    return result;
}

static void every_received_message_is_matched_however_the_ranks_are_mixed(void **state
                                                                          __attribute__((unused)))
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        size_t received = 0;

        begin_world(seed);
        play(STEPS, false, true);
        assert_int_equal(match(&(uint32_t){seed % 2 ? 3 : 4 * STEPS}), 0);
        for (int size = 1; size <= world.letter_count; size++) {
            assert_int_equal(world.is_paired[size], world.letters[size].is_received);
            received += world.is_paired[size];
        }
        assert_true(received > 100);
        assert_int_equal(world.told[MESSAGE_ALONE], (size_t)world.letter_count - received);
        assert_int_equal(world.told[MESSAGE_CANCELLED], world.cancelled);
        assert_int_equal(world.told[MESSAGE_UNKNOWN], 0);
    }
}

static void a_pause_a_missing_rank_or_a_kill_gives_no_wrong_pair(void **state
                                                                 __attribute__((unused)))
{
    size_t unknown[3] = {0};

    for (uint64_t seed = 0; seed < 3 * (uint64_t)SEEDS; seed++) {
        begin_world(seed);
        world.missing = seed % 3 == 1 ? 1 : -1;
        play(STEPS, seed % 3 == 0, seed % 3 != 2);
        assert_int_equal(match(&(uint32_t){seed % 2 ? 3 : 4 * STEPS}), 0);
        assert_true(world.told[MESSAGE_MATCHED] > 20);
        unknown[seed % 3] += world.told[MESSAGE_UNKNOWN];
    }
    assert_true(unknown[0] && unknown[1] && unknown[2]);
}

static void send_and_receive(int thread, int tag)
{
    world.letters[++world.letter_count] = (struct letter){0, .to = 1};
    EMIT(0, thread, BEGIN, SEND, MPI_FIELD_COMM, 0, MPI_FIELD_PEER, 1, MPI_FIELD_TAG, tag,
         MPI_FIELD_BYTES, world.letter_count);
    EMIT(1, 0, BEGIN, RECEIVE, MPI_FIELD_COMM, 0, MPI_FIELD_PEER, 0);
    EMIT(1, 0, END, RECEIVE, MPI_FIELD_TAG, tag, MPI_FIELD_BYTES, world.letter_count);
}

static void sends_of_two_threads_that_overlap_are_not_certain(void **state __attribute__((unused)))
{
    begin_world(0);
    send_and_receive(0, 5);
    send_and_receive(1, 5);
    EMIT(0, 1, END, SEND, -1);
    EMIT(0, 0, END, SEND, -1);
    send_and_receive(1, 5);
    EMIT(0, 1, END, SEND, -1);
    assert_int_equal(match(&(uint32_t){1}), 0);
    assert_int_equal(world.told[MESSAGE_RACED], 2);
    assert_true(world.is_paired[3]);
}

static void so_are_persistent_sends_that_two_threads_start_at_once(void **state
                                                                   __attribute__((unused)))
{
    begin_world(0);
    for (int thread = 0; thread < THREADS; thread++) {
        EMIT(0, thread, BEGIN, START, -1);
        EMIT(0, thread, EVENT, SEND, MPI_FIELD_COMM, 0, MPI_FIELD_PEER, 1, MPI_FIELD_TAG, 0,
             MPI_FIELD_REQUEST, thread);
        EMIT(1, 0, EVENT, RECEIVE, MPI_FIELD_COMM, 0, MPI_FIELD_PEER, 0, MPI_FIELD_TAG, 0);
    }
    EMIT(0, 1, END, START, -1);
    EMIT(0, 0, END, START, -1);
    assert_int_equal(match(&(uint32_t){1}), 0);
    assert_int_equal(world.told[MESSAGE_RACED], 2);
}

static void memory_follows_the_messages_in_flight(void **state __attribute__((unused)))
{
    begin_world(0);
    EMIT(1, 1, BEGIN, RECEIVE, MPI_FIELD_COMM, 0, MPI_FIELD_TAG, STEPS);
    for (int tag = 0; tag < STEPS - 1; tag++) {
        send_and_receive(0, tag);
        EMIT(0, 0, END, SEND, -1);
    }
    assert_int_equal(match(&(uint32_t){1}), 0);
    assert_int_equal(world.told[MESSAGE_MATCHED], STEPS - 1);
    assert_int_equal(world.most_blocks, 1);
}

static void a_lack_of_memory_is_returned(void **state __attribute__((unused)))
{
    begin_world(1);
    play(300, false, true);
    assert_true(each_allocation_fails(match, &(uint32_t){50}) > 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_received_message_is_matched_however_the_ranks_are_mixed),
        cmocka_unit_test(a_pause_a_missing_rank_or_a_kill_gives_no_wrong_pair),
        cmocka_unit_test(sends_of_two_threads_that_overlap_are_not_certain),
        cmocka_unit_test(so_are_persistent_sends_that_two_threads_start_at_once),
        cmocka_unit_test(memory_follows_the_messages_in_flight),
        cmocka_unit_test(a_lack_of_memory_is_returned),
    };

    return RUN_CASES(tests);
}
