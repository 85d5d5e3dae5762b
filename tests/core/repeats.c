/* Packs loops of calls, and checks that they read back and take little room. */
#include <stdlib.h>

#include "cases.h"
#include "format/pack.h"
#include "format/record.h"
#include "format/unpack.h"
#include "support.h"

#define MOST_EVENTS (PACK_MAX_BYTES / RECORD_HEAD)
#define MOST_WORDS 5

struct event {
    uint64_t time, words[MOST_WORDS];
    uint32_t code, type, count;
};

/* Out of 1,000 events, `noise` break the pattern. */
struct loop {
    unsigned period, codes, noise;
    size_t bytes;
};

static struct event events[MOST_EVENTS + 1];
static uint8_t records[PACK_MAX_BYTES + 128], chunk[6 * PACK_MAX_BYTES];
static uint8_t *const body = chunk + CHUNK_HEAD_SIZE + EVENTS_HEAD_SIZE;

static struct event any_event(unsigned codes, bool is_odd, uint64_t *seed)
{
    struct event event = {.code = 1 + random_below(seed, codes), .type = RECORD_NAMED};

    event.count = event.code % (MOST_WORDS + 1);
    if (is_odd && event.count && random_below(seed, 2))
        event.type = RECORD_ALLOC;
    for (size_t i = 0; i < event.count; i++)
        event.words[i] = (uint64_t)random_below(seed, is_odd ? UINT32_MAX : 3) << 12 * i;
    return event;
}

static struct pack_job pack_loop(struct loop loop, uint64_t *seed)
{
    static struct packer *packer;
    struct pack_job job = {.records = records, .may_have_calls = true};

    packer = packer ? packer : calloc(1, packer_size());
    for (size_t i = 0;; i++) {
        bool is_odd = random_below(seed, 1000) < loop.noise;
        struct event *event = &events[i];

        *event = i < loop.period || is_odd ? any_event(loop.codes, is_odd, seed)
                                           : events[i - loop.period];
        event->time = i ? events[i - 1].time + 10 + random_below(seed, 100) : 1000;
        size_t size = 8 * (size_t)event->count;
        if (job.size + RECORD_HEAD + size > loop.bytes)
            break;
        memcpy(record_put_head(records + job.size, event->time, event->code, event->type, size),
               event->words, size);
        job.size += RECORD_HEAD + size;
    }
    job.is_for_compression = random_below(seed, 2);
    pack_records(packer, &job, chunk);
    assert_int_equal(job.packed, job.size);
    return job;
}

static void expect_events(const struct pack_job *job, size_t window)
{
    struct unpacker unpacker = {0};
    const struct event *event = events;

    assert_int_equal(
        unpack_open(&unpacker, body, job->head.body_size, job->head.span.count, window), 0);
    for (int count; (count = unpack_window(&unpacker));) {
        assert_true(count > 0);
        for (int i = 0; i < count; i++, event++) {
            struct shape *shape = &unpacker.shapes.items[unpacker.tags[i]];

            assert_int_equal(unpacker.times[i], event->time);
            assert_int_equal(shape->code, event->code);
            assert_int_equal(shape->type, event->type);
            assert_int_equal(shape->stride, event->count);
            for (size_t word = 0; word < event->count; word++)
                assert_int_equal(*shape->rows++, event->words[word]);
        }
    }
    assert_int_equal(event - events, job->head.span.count);
    unpack_free(&unpacker);
}

CASE(loops_of_any_period_and_noise_read_back)
{
    static const unsigned periods[] = {2, 7, 60, 900, 4095, 4096, 4097, 9000},
                          noises[] = {0, 2, 50, 1000};
    uint64_t seed = 1;

    for (size_t i = 0; i < 400; i++) {
        struct loop loop = {periods[i % 8], 1 + random_below(&seed, i % 3 ? 12 : 700),
                            noises[i / 8 % 4],
                            i % 5 ? PACK_MAX_BYTES : 60 + random_below(&seed, 9000)};
        struct pack_job job = pack_loop(loop, &seed);

        expect_events(&job, 1 + random_below(&seed, 256));
    }
}

CASE(a_loop_takes_little_more_than_its_times)
{
    uint64_t seed = 2;

    for (unsigned period = 3; period <= 40; period++) {
        struct pack_job job = pack_loop((struct loop){period, 20, 0, PACK_MAX_BYTES}, &seed);

        assert_in_range(job.head.body_size, job.head.span.count, job.head.span.count + 32 * period);
    }
}

/* As the begins and ends of functions are: many codes that lie close together, and no words. */
CASE(a_shape_among_hundreds_takes_few_bytes)
{
    enum { SHAPES = 500 };
    struct pack_job job = {.records = records, .may_have_calls = true};
    struct packer *packer = calloc(1, packer_size());

    for (uint32_t i = 0; i < MOST_EVENTS; i++, job.size += RECORD_HEAD) {
        events[i] = (struct event){(uint64_t)i * 21, .code = (1 << 20) + i % SHAPES, RECORD_NAMED};
        record_put_head(records + job.size, events[i].time, events[i].code, RECORD_NAMED, 0);
    }
    pack_records(packer, &job, chunk);
    expect_events(&job, 100);
    /* A byte each for its first event's number and run, its code and its count. */
    assert_in_range(job.head.body_size, MOST_EVENTS, MOST_EVENTS + (size_t)4 * SHAPES + 64);
    free(packer);
}

CASE(changed_bytes_are_refused_or_read_within_bounds)
{
    struct unpacker unpacker = {0};
    unsigned refused = 0;
    uint64_t seed = 3;
    struct pack_job job = pack_loop((struct loop){9, 12, 20, 16000}, &seed);

    for (size_t i = 0; i < 8 * (size_t)job.head.body_size; i++) {
        body[i / 8] ^= 1 << i % 8;
        int count = unpack_open(&unpacker, body, job.head.body_size, job.head.span.count, 64);
        while (count >= 0 && (count = unpack_window(&unpacker)))
            for (int n = 0; n < count; n++)
                assert_true(unpacker.tags[n] < unpacker.shapes.count);
        refused += count < 0;
        body[i / 8] ^= 1 << i % 8;
    }
    assert_true(refused > 100);
    unpack_free(&unpacker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_of_any_period_and_noise_read_back),
        cmocka_unit_test(a_loop_takes_little_more_than_its_times),
        cmocka_unit_test(a_shape_among_hundreds_takes_few_bytes),
        cmocka_unit_test(changed_bytes_are_refused_or_read_within_bounds),
    };

    return RUN_CASES(tests);
}
