/* Checks that records become columns, and that packing may stop and go on anywhere.
 * With --chunks, it prints the chunks of its jobs instead, for comparing levels of tuning. */
#include "cases.h"
#include "format/pack.h"
#include "format/record.h"
#include "format/transpose.h"
#include "values.h"

#define RECORDS 26

/* The block ends 8 bytes after the records, so a sanitizer sees a read that goes further. */
static uint8_t *make_records(unsigned type, size_t payload, size_t count, uint64_t *seed)
{
    size_t size = record_head_size(type) + payload;
    uint8_t *records = malloc(count * size + 8);

    assert_non_null(records);
    for (size_t i = 0; i < count * size + 8; i++)
        records[i] = (uint8_t)random_word(seed);
    for (size_t i = 0; i < count; i++)
        record_put_head(records + i * size, 1000 + i, 7, type, payload);
    return records;
}

static void check_transposal(unsigned type, size_t payload, size_t count, uint64_t *seed)
{
    size_t head = record_head_size(type), size = head + payload;
    uint64_t times[RECORDS], columns[RECORD_MAX_WORDS * (RECORDS + 7)];
    uint8_t *records = make_records(type, payload, count, seed);
    struct transposal job = transpose_plan(records, size, head, count, times, columns);
    size_t cut = random_below(seed, 2) ? 0 : random_below(seed, count);

    assert_true(transpose_records(&job, 0, cut) && transpose_records(&job, cut, count));
    for (size_t i = 0; i < count; i++) {
        uint64_t words[RECORD_MAX_WORDS] = {0};

        memcpy(words, records + i * size + head, payload);
        assert_int_equal(times[i], 1000 + i);
        for (size_t word = 0; 8 * word < payload; word++)
            assert_int_equal(columns[word * transpose_stride(count) + i], words[word]);
    }
    for (size_t i = 1; i < count; i++)
        for (size_t byte = RECORD_CODE; byte < MIN(head, RECORD_CODE + 8); byte++) {
            records[i * size + byte] ^= 1;
            assert_false(transpose_records(&job, 0, count));
            records[i * size + byte] ^= 1;
        }
    free(records);
}

CASE(like_records_of_every_size_become_columns_and_an_unlike_one_is_noticed)
{
    uint64_t seed = 7;

    for (size_t count = 1; count <= RECORDS; count++)
        for (size_t payload = 0; payload <= RECORD_MAX_WORD_BYTES; payload++) {
            check_transposal(RECORD_PACKED, payload, count, &seed);
            if (payload % 8 == 0)
                check_transposal(RECORD_REGULAR, payload, count, &seed);
        }
}

#define JOBS 150

static uint8_t segment[PACK_MAX_BYTES + 256], chunk[6 * PACK_MAX_BYTES], other[sizeof chunk];
static int64_t earliest, latest;
static size_t record_count;

static const struct scale scale = {2, {{0, 5000, 0x5f3a12345678}, {90000, 38478, 0x5f3b87654321}}};

static size_t put_record(uint8_t *at, uint64_t tick, uint32_t code, size_t job_number,
                         uint64_t *seed)
{
    size_t count = (code + job_number / 3) % 6, tail = code == 3 ? 1 + random_below(seed, 9) : 0;
    uint8_t *to = record_put_head(at, tick, code, tail ? RECORD_NAMED_TEXT : RECORD_NAMED,
                                  8 * count + tail + (tail > 0));

    if (tail)
        *to++ = (uint8_t)count;
    for (size_t i = 0; i < count; i++, to += 8) {
        uint64_t word = shaped_value((code + i + job_number) % SHAPES, record_count, seed);

        word &= job_number % 7 ? UINT64_MAX : ((uint64_t)2 << i % 4) - 1;
        memcpy(to, &word, 8);
    }
    memset(to, 'x', tail);
    return (size_t)(to + tail - at);
}

/* A third have one shape, some of those only until near their end. In some, time steps back. */
static struct pack_job make_job(size_t number, uint64_t *seed)
{
    size_t room = number % 4 ? PACK_MAX_BYTES - 100 : 1 + random_below(seed, 9000);
    size_t codes = number % 3 ? 2 + random_below(seed, 20) : 1;
    struct pack_job job = {.records = segment, .scale = &scale};

    earliest = INT64_MAX, latest = INT64_MIN, record_count = 0;
    for (uint64_t tick = 20000; job.size < room; record_count++) {
        uint32_t code = (uint32_t)random_below(seed, codes);

        code += number % 9 == 0 && job.size > room - 200 ? 6 : 0;
        tick += random_below(seed, 90) - (number % 5 || random_below(seed, 900) ? 0 : 9000);
        job.size += put_record(segment + job.size, tick, code, number, seed);
        earliest = MIN(earliest, scale_time(&scale, tick));
        latest = MAX(latest, scale_time(&scale, tick));
    }
    return job;
}

static struct packer *new_packer(void)
{
    struct packer *packer = calloc(1, packer_size());

    assert_non_null(packer);
    return packer;
}

static size_t take_steps(struct packer *packer, size_t most)
{
    size_t count = 0;

    while (count < most && pack_step(packer))
        count++;
    return count;
}

CASE(a_packer_that_has_abandoned_a_job_makes_the_chunks_of_a_new_one)
{
    struct packer *used = new_packer();
    uint64_t seed = 1;

    for (size_t i = 0; i < JOBS; i++) {
        struct pack_job job = make_job(i, &seed), copy = job;
        struct packer *fresh = new_packer();

        pack_records(fresh, &copy, other);
        free(fresh);
        pack_begin(used, &job, chunk);
        size_t steps = take_steps(used, SIZE_MAX);
        assert_true(job.size < 100000 || steps >= 5);
        assert_memory_equal(chunk, other, chunk_total_size(other));
        assert_int_equal(job.packed, job.size);
        assert_int_equal(job.head.span.count, record_count);
        assert_int_equal(job.head.span.earliest, earliest);
        assert_int_equal(job.head.span.latest, latest);
        pack_begin(used, &job, chunk);
        take_steps(used, random_below(&seed, steps + 1));
    }
    free(used);
}

/* As when another thread finalizes the trace. */
CASE(records_that_turn_to_zeros_between_steps_give_a_chunk_within_its_bound)
{
    struct packer *packer = new_packer();
    uint64_t seed = 2;

    for (size_t i = 0; i < JOBS; i++) {
        struct pack_job job = make_job(i, &seed);

        pack_begin(packer, &job, chunk);
        take_steps(packer, random_below(&seed, 14));
        memset(segment, 0, sizeof segment);
        assert_true(take_steps(packer, 100) < 100);
        assert_true(chunk_total_size(chunk) <= pack_bound(job.size));
    }
    free(packer);
}

static int print_chunks(void)
{
    struct packer *packer = new_packer();
    uint64_t seed = 3;

    for (size_t i = 0; i < JOBS; i++) {
        struct pack_job job = make_job(i, &seed);

        pack_records(packer, &job, chunk);
        fwrite(chunk, 1, chunk_total_size(chunk), stdout);
    }
    free(packer);
    return fflush(stdout) != 0;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(like_records_of_every_size_become_columns_and_an_unlike_one_is_noticed),
        cmocka_unit_test(a_packer_that_has_abandoned_a_job_makes_the_chunks_of_a_new_one),
        cmocka_unit_test(records_that_turn_to_zeros_between_steps_give_a_chunk_within_its_bound),
    };

    return argc > 1 && !strcmp(argv[1], "--chunks") ? print_chunks() : RUN_CASES(tests);
}
