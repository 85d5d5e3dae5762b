/* The recorder's fold, frozen while threads record. Each time, it must have what a carry makes of
 * the trace's events before its positions; and those must hold no free without its allocation. */
#include "config.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "cases.h"

#include "events.h"
#include "random.h"
#include "record/control.h"
#include "record/define.h"
#include "record/fold_thread.h"
#include "record/probe.h"
#include "record/put.h"

enum { WORKERS = 3, SLOTS = 512, MOST_FREEZES = 12 };

struct freeze {
    int64_t time;
    events_t carried;
    VEC(struct fold_position) positions;
    uint32_t stream_count;
};

static struct run {
    char path[32];
    struct trace *trace;
    litl_id_t heap, begins[3], ends[3], counter, instant;
    _Atomic uint64_t
        slots[SLOTS]; /* each is an address: 0 if free, 1 if live, 2 while it changes */
    atomic_uint stage, busy, steps;
    struct freeze freezes[MOST_FREEZES];
    size_t freeze_count;
} run;

static bool describe(uint32_t code, struct carry_definition *to)
{
    const struct definition *definition = define_get(code);

    if (definition)
        *to = (struct carry_definition){
            definition->key.kind, definition->key.role, .name = definition->key.name,
            .fields = definition->key.fields, .field_count = definition->key.field_count};
    return definition;
}

static void start(void)
{
    static const litl_field_t value = {"value", LITL_FIELD_UINT};
    struct guard guard;

    memset(&run, 0, sizeof run);
    snprintf(run.path, sizeof run.path, "fold.%d.litl", (int)getpid());
    assert_int_equal(litl_start(run.path), 0);
    run.trace = control_enter(&guard)->process_trace;
    run.trace->fold = fold_new(run.trace, SIZE_MAX, NULL);
    control_leave(&guard);
    run.heap = litl_heap_define("blocks");
    run.counter = litl_define(LITL_KIND_COUNTER, "counter", &value, 1);
    run.instant = litl_define(LITL_KIND_EVENT, "instant", NULL, 0);
    for (size_t i = 0; i < COUNT_OF(run.begins); i++) {
        run.begins[i] = litl_define(LITL_KIND_BEGIN, &"abc"[i], &value, 1);
        run.ends[i] = litl_define(LITL_KIND_END, &"abc"[i], NULL, 0);
    }
}

static void note_position(void *freeze, const struct fold_position *position)
{
    if (!vec_push(&((struct freeze *)freeze)->positions, *position))
        abort();
}

static struct freeze *freeze(void)
{
    struct freeze *freeze = &run.freezes[run.freeze_count++];
    struct guard guard;

    /* With the registry's lock, no stream begins meanwhile. */
    for (struct lane *lane = control_enter(&guard)->first; lane; lane = lane->next) {
        lock_take(&lane->lock);
        lock_release(&lane->lock);
    }
    freeze->stream_count = run.trace->stream_count;
    freeze->carried = listed(fold_freeze(run.trace->fold, &freeze->time));
    fold_visit_positions(run.trace->fold, note_position, freeze);
    fold_thaw(run.trace->fold);
    control_leave(&guard);
    return freeze;
}

static events_t stop_and_read(void)
{
    struct fold *fold = run.trace->fold;
    events_t events = {0};
    uint8_t head[CHUNK_HEAD_SIZE];

    assert_int_equal(litl_stop(), 0);
    fold_free(fold);
    FILE *file = fopen(run.path, "r");
    assert_true(file && !fseek(file, HEADER_SIZE, SEEK_SET));
    while (fread(head, sizeof head, 1, file)) {
        uint8_t *chunk = malloc(chunk_total_size(head));

        assert_non_null(chunk);
        memcpy(chunk, head, sizeof head);
        assert_true(fread(chunk + sizeof head, chunk_total_size(head) - sizeof head, 1, file));
        if (load16(head + 4) == CHUNK_EVENTS)
            collect_chunk(&events, chunk);
        free(chunk);
    }
    assert_int_equal(fclose(file) || unlink(run.path), 0);
    vec_sort(&events, compare_by_time);
    return events;
}

static bool is_folded(const struct freeze *freeze, const struct event *event)
{
    VEC_FOR_EACH (position, &freeze->positions)
        if (position.stream == event->stream)
            return event->sequence < position.sequence ||
                   (event->sequence == position.sequence && event->index < position.index);
    return event->stream <= freeze->stream_count;
}

/* Gives the number of events. */
static size_t check_freezes(void)
{
    events_t events = stop_and_read();

    for (struct freeze *freeze = run.freezes; freeze < run.freezes + run.freeze_count; freeze++) {
        struct supply supply = {.describe = describe};
        struct carry *carry = new_carry(&supply, SIZE_MAX, NULL);
        bool is_past[SLOTS + 1] = {0};

        carry_set_order(carry, true, false);
        for (const struct event *event = events.items; event < events.items + events.count;
             event++) {
            bool *is_address_past = &is_past[event->code == run.heap ? event->words[0] / 16 : 0];

            if (!is_folded(freeze, event)) {
                *is_address_past = event->code == run.heap;
                continue;
            }
            assert_false(*is_address_past);
            assert_true(event->time < freeze->time);
            give(carry, event);
        }
        assert_same_events(freeze->carried, listed(carry));
        carry_free(carry);
        free(freeze->positions.items);
    }
    free(events.items);
    return events.count;
}

static void put(litl_id_t code, unsigned type, const uint64_t *words, size_t count)
{
    put_words(litl_gate_now_(), code, type, words, count);
}

/* The threads' times must differ, as they do by far around a real allocator. */
static void let_time_pass(void)
{
    for (int64_t start = clock_now(); clock_now() - start < 100;)
        continue;
}

static void change_a_block(uint64_t *seed)
{
    uint32_t slot = random_below(seed, random_below(seed, 2) ? 8 : SLOTS);
    uint64_t state = atomic_exchange(&run.slots[slot], 2), address = 16 * (uint64_t)(1 + slot);
    const uint64_t words[] = {address, address, random_below(seed, 100), 2 + slot,
                              random_below(seed, 2) ? 200 : 9000};
    unsigned how = random_below(seed, 32);

    if (state == 2)
        return;
    let_time_pass();
    if (!state)
        put(run.heap, RECORD_ALLOC, words + 1, how ? 3 : 4);
    else if (how < 4)
        put(run.heap, RECORD_REALLOC, words, 4);
    else
        put(run.heap, RECORD_FREE, words, 1);
    run.slots[slot] = !state || how < 4;
}

static void record_anything(uint64_t *seed)
{
    uint64_t value = random_below(seed, 1000), name = value % 8 ? 0 : value % 3;
    unsigned kind = random_below(seed, 100);

    if (kind < 60)
        change_a_block(seed);
    else if (kind < 78)
        put(run.begins[name], RECORD_NAMED, &value, 1);
    else if (kind < 97)
        put(run.ends[name], RECORD_NAMED, NULL, 0);
    else
        put(run.instant, RECORD_NAMED, NULL, 0);
}

/* As a signal handler's probes would, these go to a lane of their own. */
static __attribute__((noinline)) void interrupt_a_probe(uint64_t *seed)
{
    litl_self_.busy = CALLER_FRAME();
    for (int i = 0; i < 20; i++) {
        let_time_pass();
        record_anything(seed);
    }
    litl_self_.busy = 0;
    let_time_pass();
}

static void *work(void *argument)
{
    uint64_t seed = (uintptr_t)argument, steps = seed < 100 ? 40000 : 300;

    for (uint64_t i = 0; i < steps; i++) {
        record_anything(&seed);
        if (i % 5000 == 100)
            interrupt_a_probe(&seed);
        if (i % 64 == 0 && (uintptr_t)argument == 1)
            put(run.counter, RECORD_NAMED, &i, 1);
        /* Whole segments that need no folding. */
        for (int n = 0; i == 20000 && n < 20000; n++)
            put(run.instant, RECORD_NAMED, NULL, 0);
        run.steps += i % 1000 == 999;
    }
    run.busy--;
    return NULL;
}

static void threads_free_each_others_blocks(void **unused)
{
    pthread_t workers[WORKERS], passing;
    uint64_t seed = 99;

    (void)unused;
    start();
    for (int i = 0; i < 50; i++)
        record_anything(&seed);
    for (uintptr_t i = 0; i < WORKERS; i++) {
        run.busy++;
        assert_int_equal(pthread_create(&workers[i], NULL, work, (void *)(1 + i)), 0);
    }
    for (uintptr_t i = 0; i < 40; i++) {
        run.busy++;
        assert_int_equal(pthread_create(&passing, NULL, work, (void *)(100 + i)), 0);
        assert_int_equal(pthread_join(passing, NULL), 0);
        while (run.busy && run.steps < 3 * i)
            sched_yield();
        if (i % 8 == 4)
            freeze();
    }
    for (size_t i = 0; i < WORKERS; i++)
        assert_int_equal(pthread_join(workers[i], NULL), 0);
    size_t live = 0, carried = 0;
    for (size_t i = 0; i < SLOTS; i++)
        live += run.slots[i];
    const events_t *last = &freeze()->carried;
    VEC_FOR_EACH (event, last)
        carried += event.code == run.heap;
    assert_int_equal(carried, live);
    assert_true(check_freezes() > 100000);
}

static void await_stage(unsigned stage)
{
    while (run.stage != stage)
        sched_yield();
}

static void *stop_in_a_probe(void *unused)
{
    const uint64_t words[] = {32, 7, 2};
    struct claim claim;

    (void)unused;
    put(run.heap, RECORD_ALLOC, (const uint64_t[]){16, 5, 2}, 3);
    if (!probe_claim(&claim, (struct gate *)litl_gate_now_(), run.heap, RECORD_ALLOC, sizeof words,
                     CALLER_FRAME()))
        abort();
    run.stage = 1;
    await_stage(2);
    memcpy(claim.payload, words, sizeof words);
    probe_commit(&claim);
    run.stage = 3;
    await_stage(4);
    return NULL;
}

static void fill_segments(void)
{
    for (uint64_t i = 0; i < 40000; i++)
        put(run.heap, i % 2000 < 1000 ? RECORD_ALLOC : RECORD_FREE,
            (const uint64_t[]){16 * (3 + i % 500), 1, 2}, i % 2000 < 1000 ? 3 : 1);
}

static void a_thread_that_is_stopped_in_a_probe_holds_up_nobody(void **unused)
{
    pthread_t thread;

    (void)unused;
    start();
    assert_int_equal(pthread_create(&thread, NULL, stop_in_a_probe, NULL), 0);
    await_stage(1);
    put(run.heap, RECORD_FREE, (const uint64_t[]){16}, 1);
    fill_segments();
    assert_int_equal(freeze()->carried.count, 0);
    run.stage = 2;
    await_stage(3);
    assert_int_equal(freeze()->carried.count, 1);
    put(run.heap, RECORD_FREE, (const uint64_t[]){32}, 1);
    fill_segments();
    assert_int_equal(freeze()->carried.count, 0);
    run.stage = 4;
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(check_freezes(), 80004);
}

static uint8_t *put_begin(uint64_t value)
{
    return (uint8_t *)litl_put_slow_(litl_gate_now_(), run.begins[0], RECORD_NAMED, &value, 8) -
           RECORD_LITL_T;
}

static void *take_back_slowly(void *results)
{
    uint8_t *first = put_begin(1), *record = put_begin(2);
    struct litl_lane_ *lane = probe_claim_last(first, record, record_time(record), NULL);

    run.stage = 1;
    await_stage(2);
    if (lane)
        litl_commit_(lane, first);
    record = put_begin(3);
    run.stage = 3;
    await_stage(4);
    *(bool *)results = lane && !probe_claim_last(record, record, record_time(record), NULL) &&
                       !probe_claim_last(record, record, record_time(record), NULL);
    return NULL;
}

static void a_record_is_folded_or_taken_back_but_never_both(void **unused)
{
    pthread_t thread;
    bool has_claimed_rightly = false;

    (void)unused;
    start();
    assert_int_equal(pthread_create(&thread, NULL, take_back_slowly, &has_claimed_rightly), 0);
    await_stage(1);
    assert_int_equal(freeze()->carried.count, 0);
    run.stage = 2;
    await_stage(3);
    assert_int_equal(freeze()->carried.count, 1);
    run.stage = 4;
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_true(has_claimed_rightly);
    assert_int_equal(check_freezes(), 1);
}

static void *record_spans(void *unused)
{
    (void)unused;
    put_begin(0);
    run.stage = 1;
    await_stage(2);
    for (uint64_t i = 0; i < 50000; i++) {
        put(run.begins[1], RECORD_NAMED, &i, 1);
        put(run.instant, RECORD_NAMED, NULL, 0);
        put(run.ends[1], RECORD_NAMED, NULL, 0);
    }
    run.stage = 3;
    return NULL;
}

static void spans_need_no_common_lock(void **unused)
{
    pthread_t thread;

    (void)unused;
    start();
    assert_int_equal(pthread_create(&thread, NULL, record_spans, NULL), 0);
    await_stage(1);
    lock_take(&run.trace->fold->lock);
    run.stage = 2;
    await_stage(3);
    lock_release(&run.trace->fold->lock);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(freeze()->carried.count, 1);
    assert_int_equal(check_freezes(), 150001);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(threads_free_each_others_blocks),
        cmocka_unit_test(a_thread_that_is_stopped_in_a_probe_holds_up_nobody),
        cmocka_unit_test(a_record_is_folded_or_taken_back_but_never_both),
        cmocka_unit_test(spans_need_no_common_lock)};

    return RUN_CASES(cases);
}
