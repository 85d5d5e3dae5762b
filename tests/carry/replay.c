/* A carry against litl_heap's replay. Its blocks must be the replay's; and a trace of the carried
 * events and those that follow must end as the whole one does. */
#include "config.h"

#include <unistd.h>

#include "cases.h"

#include "analysis/heap/process_heap.h"
#include "format/pack.h"
#include "format/writer.h"
#include "history.h"
#include "read/cursor.h"
#include "read/roles.h"

static uint8_t records[PACK_MAX_BYTES + 8];

static int write_at(void *file, uint64_t offset, const void *data, size_t size)
{
    return pwrite(fileno(file), data, size, (off_t)offset) == (ssize_t)size ? 0 : -1;
}

static void put_items(struct writer *writer, enum chunk_type type, uint8_t *chunk, uint8_t *end)
{
    chunk_wrap(chunk, type, (size_t)(end - (chunk + CHUNK_HEAD_SIZE)));
    assert_int_equal(writer_append(writer, chunk), 0);
}

static void put_metadata(struct writer *writer, const char *clock)
{
    uint8_t chunk[1024], *start = chunk + CHUNK_HEAD_SIZE, *to = start;

    put_items(writer, CHUNK_PROCESS, chunk, meta_put_text(start, PROCESS_CLOCK, clock));
    for (uint32_t thread = 1; thread <= THREADS; thread++)
        to = meta_put_number(meta_put_number(to, THREAD_NUMBER, thread), THREAD_TID, thread);
    put_items(writer, CHUNK_THREAD, chunk, to);
    to = start;
    for (enum code code = MALLOC; code <= TYPE; code++) {
        to = meta_put_number(to, DEFINITION_ID, code);
        to = meta_put_number(to, DEFINITION_KIND, definitions[code].kind);
        to = meta_put_text(to, DEFINITION_NAME, definitions[code].name);
    }
    put_items(writer, CHUNK_DEFINITIONS, chunk, to);
}

static int append(void *writer, uint8_t *chunk)
{
    return writer_append(writer, chunk);
}

static void put_threads(struct writer *writer, const struct event *events, size_t count)
{
    struct packer *packer = calloc(1, packer_size());
    uint8_t *chunk = malloc(pack_bound(PACK_MAX_BYTES));

    assert_true(packer && chunk);
    for (uint32_t thread = 1; thread <= THREADS; thread++) {
        struct pack_job job = {records, .head.span = {100 + thread, thread, .sequence = 1}};

        for (const struct event *event = events; event < events + count; event++) {
            struct carry_event stored = stored_form(event, NULL);

            if (event->thread == thread)
                job.size = (size_t)(carry_put_record(records + job.size, &stored) - records);
        }
        pack_records(packer, &job, chunk);
        assert_int_equal(append(writer, chunk), 0);
    }
    free(packer);
    free(chunk);
}

static void add_blocks(events_t *live, const struct process_heap *heap, enum code code)
{
    VEC_FOR_EACH (block, &heap->blocks.slots) {
        const struct origin *origin = &heap->stack_totals.items[block.stack_total].origin;

        if (block.address)
            assert_true(vec_push(
                live,
                (struct event){block.time, block.thread, code, RECORD_ALLOC,
                               .words = {block.address, block.size, origin->stack, block.slack,
                                         origin->type ? TYPE : 0, origin->flags}}));
    }
    FOR_EACH_RANGE (region, &heap->regions)
        assert_true(
            vec_push(live, (struct event){.code = code,
                                          .type = RECORD_REGION_ADD,
                                          .words = {region->start, region->end - region->start}}));
}

/* What is live after the carried events, if any, and then these. */
static events_t replayed(struct carry *carry, const struct event *events, size_t count,
                         const char *clock)
{
    char path[] = "replay.XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    struct trace_set input = {0};
    struct filter filter = {0};
    struct writer writer;
    events_t live = {0};

    assert_non_null(file);
    writer_init(&writer, write_at, file);
    put_metadata(&writer, clock);
    assert_true(!carry || !carry_pack(carry, &(struct carry_packing){&writer, append, 1, NULL}));
    put_threads(&writer, events, count);
    assert_int_equal(writer_close(&writer) || fclose(file), 0);
    assert_int_equal(trace_set_add_file(&input, path) || unlink(path), 0);
    assert_int_equal(trace_set_load(input.processes.items[0]), 0);
    for (enum code code = MALLOC; code <= POOL; code++) {
        struct process *process = input.processes.items[0];
        struct cursor cursor = {0};
        struct process_heap heap;

        process_heap_open(&heap, process, roles_find_heap(&input, definitions[code].name), &filter,
                          INT64_MIN);
        VEC_FOR_EACH (thread, &process->threads)
            assert_true(cursor_add(&cursor, thread, INT64_MIN, false));
        for (const litl_event_t *event; (event = cursor_next(&cursor));)
            process_heap_enter(&heap, event);
        add_blocks(&live, &heap, code);
        process_heap_close(&heap);
        cursor_free(&cursor);
    }
    trace_set_free(&input);
    return live;
}

static events_t carried_blocks(struct carry *carry)
{
    events_t events = listed(carry);

    for (struct event *at = events.items; at < events.items + events.count; at++) {
        uint64_t size = at->words[HEAP_SIZE];
        uint64_t usable = at->count > HEAP_USABLE ? at->words[HEAP_USABLE] : heap_usual_size(size);

        at->words[HEAP_USABLE] = usable - MIN(size, usable);
        at->count = 0;
        if (at->type == RECORD_REGION_ADD)
            *at = (struct event){.code = at->code, .type = at->type, .words = {at->words[0], size}};
    }
    return events;
}

static events_t draw_heap_history(uint64_t seed)
{
    events_t history = draw_history(seed, 1500, true);
    size_t count = 0;

    VEC_FOR_EACH (event, &history)
        if (event.code <= POOL)
            history.items[count++] = event;
    history.count = count;
    return history;
}

/* The observer must hear of exactly the blocks that are listed. */
static void count_bytes(void *bytes, struct carry_block *block, enum carry_change change,
                        const struct carry_event *event)
{
    (void)event;
    if (change == CARRY_CAME || change == CARRY_PIECE)
        block->own = (uint32_t)block->address;
    assert_int_equal(block->own, change == CARRY_STRAY ? 0 : block->address);
    *(uint64_t *)bytes +=
        change == CARRY_CAME || change == CARRY_PIECE ? block->size : -block->size;
}

static void has_the_blocks_that_a_replay_has(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1; seed <= 100; seed++) {
        events_t history = draw_heap_history(seed);
        struct supply supply = {.describe = describe};
        uint64_t bytes = 0;
        struct carry *carry =
            new_carry(&supply, SIZE_MAX, &(struct carry_observer){&bytes, .block = count_bytes});
        bool distrusts_clock = seed % 2;

        carry_set_order(carry, true, distrusts_clock);
        VEC_FOR_EACH (event, &history)
            give(carry, &event);
        events_t got = carried_blocks(carry);
        VEC_FOR_EACH (event, &got)
            bytes -= event.type == RECORD_ALLOC ? event.words[HEAP_SIZE] : 0;
        assert_int_equal(bytes, 0);
        assert_same_events(got, replayed(NULL, history.items, history.count,
                                         distrusts_clock ? "thread_cputime" : "counter"));
        carry_free(carry);
        free(history.items);
    }
}

static void replays_from_any_moment_to_the_same_end(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1; seed <= 50; seed++) {
        events_t history = draw_heap_history(seed);
        struct supply supply = {.describe = describe};
        struct carry *carry = new_carry(&supply, SIZE_MAX, NULL);
        int64_t from = history.items[history.count - 50 - 3 * seed].time;
        size_t given = 0;

        carry_set_order(carry, true, false);
        while (history.items[given].time < from)
            give(carry, &history.items[given++]);
        assert_same_events(replayed(carry, history.items + given, history.count - given, "counter"),
                           replayed(NULL, history.items, history.count, "counter"));
        carry_free(carry);
        free(history.items);
    }
}

int main(void)
{
    const struct CMUnitTest cases[] = {cmocka_unit_test(has_the_blocks_that_a_replay_has),
                                       cmocka_unit_test(replays_from_any_moment_to_the_same_end)};

    return RUN_CASES(cases);
}
