/* Checks that columns read back. */
#include "cases.h"
#include "format/column.h"
#include "values.h"

#define COLUMN_MAX 2000
#define STRIDE_MAX 5
#define HEAD_BOUND (2 + VARINT_MAX + COLUMN_LENGTH_SIZE)

/* Reads it back in pieces of random length, and returns the coded size. */
static size_t check_values(const uint64_t *values, size_t count, bool rising, uint64_t *seed)
{
    static uint64_t back[STRIDE_MAX * (COLUMN_MAX + 1)];
    static uint8_t body[HEAD_BOUND + COLUMN_MAX * COLUMN_VALUE_BOUND + COLUMN_SLACK];
    struct column column;
    size_t offset = 0, stride = 1 + random_below(seed, STRIDE_MAX);

    memset(back, 0, stride * (count + 1) * sizeof *back);
    size_t size = (size_t)(column_pack(body, values, count, rising) - body);
    assert_in_range(size, 1, HEAD_BOUND + count * COLUMN_VALUE_BOUND);
    assert_true(column_open(&column, body, size, &offset, count));
    assert_int_equal(offset, size);
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = 1 + random_below(seed, count - done);
        assert_true(column_read(&column, body, back + stride * done, stride, piece));
    }
    for (size_t i = 0; i < stride * (count + 1); i++)
        assert_int_equal(back[i], i % stride || i / stride == count ? 0 : values[i / stride]);
    return size;
}

static size_t check_column(enum shape shape, size_t count, bool rising, uint64_t *seed)
{
    static uint64_t values[COLUMN_MAX];

    for (size_t i = 0; i < count; i++)
        values[i] = shaped_value(shape, i, seed) + (rising && i ? values[i - 1] : 0);
    return check_values(values, count, rising, seed);
}

CASE(columns_of_every_shape_and_length_read_back)
{
    uint64_t seed = 4;

    for (enum shape shape = 0; shape < SHAPES; shape++)
        for (size_t count = 1; count <= COLUMN_MAX; count += 1 + count / 40) {
            check_column(shape, count, false, &seed);
            check_column(shape, count, true, &seed);
        }
}

CASE(columns_take_little_more_than_their_values_need)
{
    static const size_t tenths_of_a_byte[SHAPES] = {
        [CONSTANT] = 0,  [COUNTING] = 10, [FALLING] = 10,   [SMALL] = 20, [POINTERS] = 20,
        [OUTLIERS] = 20, [EXTREMES] = 80, [ANY_WIDTH] = 80, [NOISE] = 80};
    uint64_t seed = 5;

    for (enum shape shape = 0; shape < SHAPES; shape++)
        assert_in_range(check_column(shape, COLUMN_MAX, false, &seed), 1,
                        32 + COLUMN_MAX * tenths_of_a_byte[shape] / 10);
}

CASE(one_odd_value_reads_back_from_any_place_in_a_column)
{
    enum { COUNT = 200 };
    uint64_t values[COUNT], seed = 6;

    /* All the others would allow a narrow column, a shifted one, or both. */
    for (unsigned kind = 0; kind < 3; kind++)
        for (size_t odd = 0; odd < COUNT; odd++) {
            for (size_t i = 0; i < COUNT; i++)
                values[i] = random_below(&seed, kind == 1 ? 4000 : 16) << (kind ? 4 : 0);
            values[odd] = 0x12345;
            check_values(values, COUNT, false, &seed);
        }
}

/* The packer chooses only some of the codings that the format allows. */
CASE(any_bytes_decode_alike_at_once_and_one_by_one)
{
    enum { COUNT = 77, VARINT_BYTES = 150 };
    uint8_t body[HEAD_BOUND + 8 * COUNT + VARINT_BYTES + COLUMN_SLACK];
    uint64_t seed = 8, together[COUNT], apart[COUNT];
    size_t read = 0, refused = 0;

    for (unsigned round = 0; round < 20 * 0x80; round++) {
        unsigned mode = round % 0x80, width = MIN(mode & COLUMN_WIDTH_MASK, COLUMN_WIDTH_MAX);
        size_t dense = (COUNT * column_bits(width) + 7) / 8, offset = 0;
        struct column column, copy;
        bool is_whole = true;

        for (size_t i = 0; i < sizeof body; i++)
            body[i] = random_below(&seed, 20) < round / 0x80 ? 0xff : (uint8_t)random_word(&seed);
        body[0] = (uint8_t)mode;
        body[1] %= 64;
        body[2] |= 1;
        store32(body + 3 + dense, (uint32_t)random_below(&seed, VARINT_BYTES));
        if (!column_open(&column, body, sizeof body - COLUMN_SLACK, &offset, COUNT))
            continue;
        copy = column;
        for (size_t i = 0; i < COUNT; i++)
            is_whole = is_whole && column_read(&copy, body, &apart[i], 1, 1);
        assert_int_equal(column_read(&column, body, together, 1, COUNT), is_whole);
        if (is_whole)
            assert_memory_equal(together, apart, sizeof apart);
        read += is_whole;
        refused += !is_whole;
    }
    assert_true(read > 500 && refused > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_of_every_shape_and_length_read_back),
        cmocka_unit_test(columns_take_little_more_than_their_values_need),
        cmocka_unit_test(one_odd_value_reads_back_from_any_place_in_a_column),
        cmocka_unit_test(any_bytes_decode_alike_at_once_and_one_by_one),
    };

    return RUN_CASES(tests);
}
