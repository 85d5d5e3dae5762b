/* Packs heap events and stacks, and checks that they read back and take little room. */
#include <errno.h>
#include <stdlib.h>

#include "cases.h"
#include "format/codings.h"
#include "format/heap_model.h"
#include "format/unpack.h"
#include "support.h"

#define SLOTS 200
#define SIZES 12

/* Of 1,000 events, `odd` have other shapes, and `wild` have any 64 bits for their words. */
struct program {
    unsigned odd, wild, step;
    size_t bytes;
};

static uint8_t records[PACK_MAX_BYTES + 8], chunk[6 * PACK_MAX_BYTES];
static uint8_t *const body = chunk + CHUNK_HEAD_SIZE + EVENTS_HEAD_SIZE;

static uint64_t any_number(uint64_t *seed)
{
    uint64_t bits = (uint64_t)random_below(seed, UINT32_MAX) << 32 | random_below(seed, UINT32_MAX);

    return (random_below(seed, 2) ? bits : ~(uint64_t)0) >> random_below(seed, 64);
}

static bool add(struct pack_job *job, size_t room, uint64_t time, uint32_t code, unsigned type,
                const uint64_t *words, size_t count)
{
    if (job->size + RECORD_HEAD + 8 * count > room)
        return false;
    memcpy(record_put_head(records + job->size, time, code, type, 8 * count), words, 8 * count);
    job->size += RECORD_HEAD + 8 * count;
    return true;
}

/* Frees and fills slots at random. Its allocator hands out what was freed last of each size. */
static struct pack_job run(struct program program, uint64_t *seed)
{
    static const uint8_t odd_types[] = {RECORD_NAMED, RECORD_ALLOC, RECORD_REALLOC, RECORD_FREE,
                                        RECORD_FREE_ALL};
    static const uint8_t odd_counts[] = {0, 1, 3, 4, 5, RECORD_MAX_WORDS};
    uint64_t blocks[SLOTS] = {0}, freed[SIZES][SLOTS], time = 1u << 30, top = (uint64_t)0x55 << 40;
    size_t sizes[SLOTS], freed_counts[SIZES] = {0};
    struct pack_job job = {.records = records};

    for (;;) {
        size_t slot = random_below(seed, SLOTS), size = random_below(seed, SIZES), count = 1;
        uint64_t words[RECORD_MAX_WORDS] = {blocks[slot]};
        unsigned type = RECORD_FREE, code = 1;

        if (job.size > 2000 && random_below(seed, 1000) < program.odd) {
            type = odd_types[random_below(seed, COUNT_OF(odd_types))];
            count = odd_counts[random_below(seed, COUNT_OF(odd_counts))];
            code += random_below(seed, 2);
            for (size_t i = 0; i < count; i++)
                words[i] = random_below(seed, 2) ? blocks[random_below(seed, SLOTS)] : i;
        } else if (blocks[slot]) {
            freed[sizes[slot]][freed_counts[sizes[slot]]++] = blocks[slot];
            blocks[slot] = 0;
        } else {
            blocks[slot] = freed_counts[size] ? freed[size][--freed_counts[size]]
                                              : (top += 32 + 16 * size) - (32 + 16 * size);
            sizes[slot] = size;
            memcpy(words, (uint64_t[]){blocks[slot], 24 + 16 * size, 70000 + size}, 24);
            type = RECORD_ALLOC;
            count = 3;
        }
        if (random_below(seed, 1000) < program.wild)
            for (size_t i = 0; i < count; i++)
                words[i] = any_number(seed);
        time += (uint64_t)program.step * random_below(seed, 15);
        if (!add(&job, program.bytes, time, code, type, words, count))
            return job;
    }
}

/* Gives the coding that the packer chose. */
static unsigned pack(struct pack_job *job)
{
    static struct packer *packer;

    packer = packer ? packer : calloc(1, packer_size());
    pack_records(packer, job, chunk);
    assert_in_range(chunk_total_size(chunk), 1, pack_bound(job->size));
    return body[0] == CODING_MARK ? body[1] : CODING_COLUMNS;
}

static void expect_records(const struct pack_job *job, size_t window)
{
    static struct unpacker unpacker;
    const uint8_t *record = records;
    int64_t earliest = INT64_MAX, latest = INT64_MIN;

    assert_int_equal(
        unpack_open(&unpacker, body, job->head.body_size, job->head.span.count, window), 0);
    for (int count; (count = unpack_window(&unpacker));) {
        size_t rows = 0;

        assert_in_range(count, 1, window);
        for (size_t i = 0; i < unpacker.present_count; i++)
            rows += unpacker.shapes.items[unpacker.present[i]].row_count;
        assert_int_equal(rows, count);
        for (int i = 0; i < count; i++) {
            struct shape *shape = &unpacker.shapes.items[unpacker.tags[i]];
            int64_t time = job->scale ? scale_time(job->scale, record_time(record))
                                      : (int64_t)record_time(record);

            assert_true((int64_t)unpacker.times[i] == time && shape->type == record[RECORD_TYPE] &&
                        shape->code == load_host32(record + RECORD_CODE) &&
                        shape->bytes == record_payload_size(record) &&
                        !memcmp(shape->rows, record + RECORD_HEAD, shape->bytes));
            earliest = MIN(earliest, time);
            latest = MAX(latest, time);
            shape->rows += shape->stride;
            record += RECORD_HEAD + shape->bytes;
        }
    }
    assert_int_equal(record - records, job->packed);
    assert_true(job->head.span.earliest == earliest && job->head.span.latest == latest);
}

static uint8_t *record_number(size_t number)
{
    uint8_t *record = records;

    while (number--)
        record += RECORD_HEAD + record_payload_size(record);
    return record;
}

/* Moves the times of all records from `record` on. */
static void delay(const struct pack_job *job, uint8_t *record, uint64_t by)
{
    for (; record < records + job->size; record += RECORD_HEAD + record_payload_size(record))
        record_put_head(record, record_time(record) + by, load_host32(record + RECORD_CODE),
                        record[RECORD_TYPE], record_payload_size(record));
}

static struct scale one_piece(uint64_t ticks, int64_t nanoseconds)
{
    return (struct scale){1, {{12345, -777, scale_rate(ticks, nanoseconds)}}};
}

CASE(heap_events_of_any_shape_and_value_read_back)
{
    static const unsigned shares[] = {0, 3, 200, 1000}, steps[] = {0, 1, 26, 4096, 1000003};
    const struct scale scales[] = {one_piece(26, 10), one_piece(1, 40)};
    uint64_t seed = 1;

    for (size_t i = 0; i < 240; i++) {
        size_t bytes = i % 7 ? PACK_MAX_BYTES : 17000 + random_below(&seed, 9000);
        struct pack_job job =
            run((struct program){shares[i % 4], shares[i / 4 % 4], steps[i % 5], bytes}, &seed);

        job.scale = i % 3 ? &scales[i % 3 - 1] : NULL;
        assert_int_equal(pack(&job), CODING_HEAP);
        assert_int_equal(job.packed, job.size);
        expect_records(&job, 1 + random_below(&seed, i % 2 ? 300 : 9000));
    }
}

/* The choices of a slot, a size and an interval hold 7.6 / 2, 3.6 / 2 and 3.9 bits an event, and
 * whether it is a free holds one. */
CASE(random_allocations_take_little_more_than_their_choices)
{
    const struct scale scale = one_piece(26, 10);
    uint64_t seed = 2;

    for (size_t in_ticks = 0; in_ticks < 2; in_ticks++) {
        struct pack_job job = run((struct program){0, 0, 26, PACK_MAX_BYTES}, &seed);

        job.scale = in_ticks ? &scale : NULL;
        assert_int_equal(pack(&job), CODING_HEAP);
        assert_in_range(8 * job.head.body_size, 10 * job.head.span.count, 13 * job.head.span.count);
    }
}

CASE(times_off_the_step_or_across_pieces_stay_exact)
{
    static const uint64_t delays[] = {1, 13, (uint64_t)26 << 33, ((uint64_t)1 << 38) + 1};
    struct scale scale = one_piece(26, 10);
    uint64_t seed = 3;

    for (size_t i = 0; i < 3 * COUNT_OF(delays); i++) {
        struct pack_job job = run((struct program){0, 0, 26, PACK_MAX_BYTES}, &seed);
        uint64_t middle = record_time(record_number(2000));

        scale.count = 1;
        scale.pieces[1] =
            (struct scale_piece){middle, scale_time(&scale, middle), scale_rate(5, 2)};
        scale.count += i % 3 == 2;
        job.scale = i % 3 ? &scale : NULL;
        delay(&job, record_number(1000), delays[i / 3]);
        assert_int_equal(pack(&job), CODING_HEAP);
        expect_records(&job, 256);
    }
}

CASE(what_the_coding_cannot_hold_goes_into_columns)
{
    uint64_t seed = 4;

    for (size_t i = 0; i < 6; i++) {
        struct pack_job job = run((struct program){0, 0, 1, PACK_MAX_BYTES}, &seed);
        uint8_t *record = record_number(1000);
        size_t whole = job.size;

        if (i < 2)
            delay(&job, record, i ? (uint64_t)1 << 50 : (uint64_t)-100);
        if (i == 2)
            record[RECORD_TYPE] |= RECORD_UNCONFIRMED;
        for (uint32_t code = 0; i == 3 && code < HEAP_MAX_SHAPES; code++)
            memcpy(record_number(1000 + code) + RECORD_CODE, &(uint32_t){100 + code}, 4);
        if (i >= 4)
            job.size = (whole = (size_t)(record - records)) + (i == 4 ? 3 : RECORD_HEAD + 3);
        assert_int_equal(pack(&job), CODING_COLUMNS);
        assert_int_equal(job.packed, whole);
        expect_records(&job, 256);
    }
}

CASE(a_compressor_gets_columns_only_for_a_loop)
{
    struct pack_job job = {.records = records, .is_for_compression = true};
    uint64_t seed = 5;

    for (uint64_t i = 0;
         add(&job, PACK_MAX_BYTES, i, 1, RECORD_ALLOC, (uint64_t[]){32 * i, 24, i % 5}, 3);)
        i++;
    assert_int_equal(pack(&job), CODING_COLUMNS);
    job = run((struct program){3, 3, 1, PACK_MAX_BYTES}, &seed);
    job.is_for_compression = true;
    assert_int_equal(pack(&job), CODING_HEAP);
    expect_records(&job, 256);
}

/* Of 1,000 records, `sites` are sites and `leaps` break the order of ids. Each site has one callee.
 */
static struct pack_job grow_stacks(unsigned sites, unsigned leaps, size_t bytes, uint64_t *seed)
{
    struct pack_job job = {.records = records};

    for (uint64_t id = 300000, site = 2;; id++) {
        bool is_site = random_below(seed, 1000) < sites, leap = random_below(seed, 1000) < leaps;
        uint64_t words[] = {leap ? (uint32_t)any_number(seed) : 1,
                            site = 5000 + (site * 7 + 1) % 50};

        id += leap ? any_number(seed) : 0;
        if (is_site)
            words[1] = any_number(seed);
        if (!add(&job, bytes, id, 0, is_site ? RECORD_SITE : RECORD_FRAME, words, 2))
            return job;
    }
}

CASE(sites_and_frames_read_back)
{
    static const unsigned shares[] = {0, 5, 300, 1000};
    uint64_t seed = 6;

    for (size_t i = 0; i < 48; i++) {
        struct pack_job job =
            grow_stacks(shares[i % 4], shares[i / 4 % 4], i % 3 ? PACK_MAX_BYTES : 20000, &seed);

        assert_int_equal(pack(&job), CODING_STACKS);
        assert_int_equal(load16(chunk + 4), CHUNK_STACKS);
        expect_records(&job, 1 + random_below(&seed, 1024));
        if (i == 16) /* a bit for each frame, whose site follows from its caller's */
            assert_in_range(job.head.body_size, 1, job.head.span.count / 8 + 128);
    }
}

/* Reads a copy that ends with its slack, so that a sanitizer sees any step past that. */
static bool is_refused(struct unpacker *unpacker, size_t size, size_t event_count)
{
    uint8_t *copy = memcpy(calloc(1, size + COLUMN_SLACK), body, size);
    int count = unpack_open(unpacker, copy, size, event_count, 200);

    while (count >= 0 && (count = unpack_window(unpacker))) {
        size_t rows[HEAP_MAX_SHAPES] = {0}, wrong = 0;

        for (int i = 0; i < count && unpacker->coding; i++)
            wrong +=
                unpacker->tags[i] >= unpacker->shapes.count ||
                ++rows[unpacker->tags[i]] > unpacker->shapes.items[unpacker->tags[i]].row_count;
        assert_int_equal(wrong, 0);
    }
    free(copy);
    assert_true(!count || count == -EBADMSG);
    return count;
}

CASE(changed_or_missing_bytes_are_refused_or_read_within_bounds)
{
    struct unpacker unpacker = {0};
    uint64_t seed = 7;

    for (size_t round = 0; round < 3; round++) {
        struct pack_job job = round == 2 ? grow_stacks(50, 50, 17000, &seed)
                                         : run((struct program){30, 400 * round, 3, 17000}, &seed);
        assert_int_not_equal(pack(&job), CODING_COLUMNS);
        size_t size = job.head.body_size, count = job.head.span.count, refused = 0;

        for (size_t i = 0; i < 8 * size; i += 1 + 2 * round) {
            body[i / 8] ^= 1 << i % 8;
            refused += is_refused(&unpacker, size, count);
            body[i / 8] ^= 1 << i % 8;
        }
        assert_true(refused > 100);
        for (size_t less = 0; less < size; less++)
            assert_true(is_refused(&unpacker, less, count));
        assert_true(is_refused(&unpacker, size + 1, count));
        assert_false(is_refused(&unpacker, size, count));
    }
    unpack_free(&unpacker);
}

/* Counts like Fibonacci's numbers make the deepest tree. */
CASE(lists_with_very_rare_numbers_read_back)
{
    enum { MOST = 30000 };
    static uint64_t numbers[MOST], read[MOST];
    static uint8_t symbols[MOST];
    static struct huffman_encoder encoder;
    size_t count = 0;

    for (size_t a = 1, b = 1, number = 0; count + a + 200 < MOST; b += a, a = b - a, number++)
        for (size_t i = 0; i < a; i++)
            numbers[count++] = number;
    for (uint64_t i = 0; i < 192; i++)
        numbers[count++] = i < 128 ? i : UINT64_MAX >> (i - 128);
    struct body_cursor cursor = {
        body, (size_t)(huffman_put_list(body, &encoder, symbols, numbers, count) - body), 0};
    assert_true(huffman_get_list(&cursor, read, count));
    assert_int_equal(cursor.offset, cursor.size);
    assert_memory_equal(read, numbers, count * sizeof *read);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heap_events_of_any_shape_and_value_read_back),
        cmocka_unit_test(random_allocations_take_little_more_than_their_choices),
        cmocka_unit_test(times_off_the_step_or_across_pieces_stay_exact),
        cmocka_unit_test(what_the_coding_cannot_hold_goes_into_columns),
        cmocka_unit_test(a_compressor_gets_columns_only_for_a_loop),
        cmocka_unit_test(sites_and_frames_read_back),
        cmocka_unit_test(changed_or_missing_bytes_are_refused_or_read_within_bounds),
        cmocka_unit_test(lists_with_very_rare_numbers_read_back),
    };

    return RUN_CASES(tests);
}
