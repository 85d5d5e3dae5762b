/* Checks the format's arithmetic against published values, printf and slow, plain models. */
#include <inttypes.h>

#include <sys/auxv.h>

#include "base/cpu.h"
#include "base/out.h"
#include "cases.h"
#include "format/crc32c.h"
#include "format/scale.h"
#include "read/event_text.h"
#include "values.h"

CASE(crc32c_gives_the_values_of_rfc_3720)
{
    uint8_t zeros[32] = {0}, ones[32], rising[32], falling[32];

    for (uint8_t i = 0; i < 32; i++) {
        ones[i] = 0xff;
        rising[i] = falling[31 - i] = i;
    }
    assert_int_equal(crc32c(0, zeros, 32), 0x8a9136aa);
    assert_int_equal(crc32c(0, ones, 32), 0x62a8ab43);
    assert_int_equal(crc32c(0, rising, 32), 0x46dd794e);
    assert_int_equal(crc32c(0, falling, 32), 0x113fdb5c);
    assert_int_equal(crc32c(0, "123456789", 9), 0xe3069283);
}

CASE(crc32c_equals_the_bitwise_one_at_any_length_alignment_and_cut)
{
    uint8_t bytes[2500];
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)random_word(&seed);
    for (const uint8_t *start = bytes; start < bytes + 8; start++) {
        uint32_t bitwise = UINT32_MAX;

        for (size_t size = 0; start + size < bytes + sizeof bytes; size++) {
            size_t cut = random_below(&seed, size + 1);

            assert_int_equal(crc32c(0, start, size), (uint32_t)~bitwise);
            assert_int_equal(crc32c(crc32c(0, start, cut), start + cut, size - cut),
                             (uint32_t)~bitwise);
            bitwise ^= start[size];
            for (unsigned bit = 0; bit < 8; bit++)
                bitwise = bitwise & 1 ? bitwise >> 1 ^ 0x82f63b78 : bitwise >> 1;
        }
    }
}

CASE(tuned_code_runs_where_it_can_unless_turned_off)
{
    bool can = false, can_go_wide = false;

#if CPU_X86_64
    can = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
    can_go_wide = __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("vpclmulqdq");
#elif CPU_AARCH64
    can = getauxval(AT_HWCAP) & HWCAP_CRC32;
#endif
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
    const char *tunables = getenv("GLIBC_TUNABLES");

    can_go_wide &= !tunables || !strstr(tunables, "-AVX512F");
#endif
    assert_int_equal(cpu_is_tuned(), can && !getenv("LITL_PORTABLE"));
    assert_int_equal(cpu_has_avx512(), can_go_wide && !getenv("LITL_PORTABLE"));
}

/* Visits every power of two and of ten with its neighbours, then numbers of every width. */
static void for_many_numbers(void (*check)(uint64_t))
{
    uint64_t seed = 2, ten = 1;

    for (unsigned power = 0; power < 64; power++, ten *= 10)
        for (uint64_t near = 0; near < 3; near++) {
            check(((uint64_t)1 << power) + near - 1);
            check(ten + near - 1);
        }
    check(UINT64_MAX);
    for (uint64_t i = 0; i < 100000; i++) {
        check(i * 1001);
        check(shaped_value(ANY_WIDTH, 0, &seed));
    }
}

static struct out text;

static const char *take_text(void)
{
    out_char(&text, '\0');
    return text.at = text.start;
}

static void check_against_printf(uint64_t number)
{
    char expected[80];

    snprintf(expected, sizeof expected, "%" PRIu64 " %" PRId64 " 0x%" PRIx64, number,
             (int64_t)number, number);
    out_uint(&text, number);
    out_char(&text, ' ');
    out_int(&text, (int64_t)number);
    out_char(&text, ' ');
    out_hex(&text, number);
    assert_string_equal(take_text(), expected);
}

CASE(integers_print_as_printf_prints_them)
{
    for_many_numbers(check_against_printf);
}

CASE(doubles_print_briefly_and_read_back_exactly)
{
    uint64_t seed = 3;

    describe_double(&text, 0.1);
    assert_string_equal(take_text(), "0.1");
    for (unsigned i = 0; i < 5000; i++) {
        litl_value_t value = {.u = random_word(&seed) & ~((uint64_t)1 << 52)}, back;

        describe_double(&text, value.d);
        back.d = strtod(take_text(), NULL);
        assert_int_equal(back.u, value.u);
    }
}

CASE(sizes_print_in_the_largest_unit_that_they_reach)
{
    static const struct {
        uint64_t bytes;
        const char *text;
    } sizes[] = {
        {0, "0 B"},           {1023, "1023 B"},      {1024, "1.0 KiB"},       {1536, "1.5 KiB"},
        {1048575, "1.0 MiB"}, {3u << 30, "3.0 GiB"}, {UINT64_MAX, "16.0 EiB"}};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        describe_size(&text, sizes[i].bytes);
        assert_string_equal(take_text(), sizes[i].text);
    }
}

static void check_varint(uint64_t number)
{
    uint8_t bytes[VARINT_MAX];
    unsigned size = 1;
    uint64_t back;

    while (size < 9 && number >> 7 * size)
        size++;
    memset(bytes, 0xff, sizeof bytes);
    assert_int_equal(varint_size(number), size);
    assert_ptr_equal(varint_put(bytes, number), bytes + size);
    memset(bytes + size, 0xff, sizeof bytes - size);
    assert_ptr_equal(varint_get(bytes, &back), bytes + size);
    assert_int_equal(back, number);
}

CASE(varints_take_a_byte_for_seven_bits_and_read_back)
{
    for_many_numbers(check_varint);
}

static void check_zigzag(uint64_t number)
{
    assert_int_equal(zigzag(number), (int64_t)number < 0 ? 2 * ~number + 1 : 2 * number);
    assert_int_equal(unzigzag(zigzag(number)), number);
}

CASE(zigzag_interleaves_the_signs)
{
    for_many_numbers(check_zigzag);
}

CASE(a_scale_follows_its_pieces_and_extends_outwards)
{
    const struct scale scale = {3,
                                {{1000, 50000, scale_rate(2, 1)},
                                 {3000, 51000, scale_rate(1, 4)},
                                 {4000, 55000, scale_rate(4, 1)}}};
    uint64_t ticks[] = {
        0, 1000, 1002, 2998, 3000, 3999, 4000, 1500, 3001, 4000 + ((uint64_t)1 << 60), 800};
    const int64_t times[] = {49500, 50000, 50001, 50999, 51000,
                             54996, 55000, 50250, 51004, 55000 + ((int64_t)1 << 58),
                             49900};

    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        assert_int_equal(scale_time(&scale, ticks[i]), times[i]);
    scale_convert(&scale, ticks, COUNT_OF(ticks));
    assert_memory_equal(ticks, times, sizeof times);
}

CASE(a_scale_keeps_the_nanosecond_over_a_day)
{
    const uint64_t hertz[] = {24000000, 1000000000, 2445406000, 5300000001}, day = 86400;

    for (size_t i = 0; i < COUNT_OF(hertz); i++) {
        const struct scale scale = {1, {{0, 0, scale_rate(hertz[i], 1000000000)}}};
        uint64_t ticks[] = {0, day * hertz[i]};

        scale_convert(&scale, ticks, 2);
        assert_in_range(ticks[1], day * 1000000000 - 2, day * 1000000000 + 2);
    }
}

CASE(a_scale_converts_many_ticks_as_it_converts_each)
{
    uint64_t seed = 5, ticks[300];
    int64_t times[COUNT_OF(ticks)];

    for (unsigned round = 0; round < 2000; round++) {
        uint64_t tick = random_word(&seed) >> (8 + round % 50), step = (uint64_t)1 << round % 31;
        struct scale scale = {.count = 3};

        for (uint64_t i = 0, at = tick; i < scale.count; i++) {
            at += random_below(&seed, 100) * step + 1;
            scale.pieces[i] = (struct scale_piece){at, (int64_t)(random_word(&seed) >> 2),
                                                   random_word(&seed) >> (1 + round % 23)};
        }
        for (size_t i = 0; i < COUNT_OF(ticks); i++) {
            tick += random_word(&seed) % (2 * step);
            ticks[i] = random_below(&seed, 50) ? tick : tick - MIN(tick, 40 * step);
            times[i] = scale_time(&scale, ticks[i]);
        }
        scale_convert(&scale, ticks, COUNT_OF(ticks));
        assert_memory_equal(ticks, times, sizeof times);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crc32c_gives_the_values_of_rfc_3720),
        cmocka_unit_test(crc32c_equals_the_bitwise_one_at_any_length_alignment_and_cut),
        cmocka_unit_test(tuned_code_runs_where_it_can_unless_turned_off),
        cmocka_unit_test(integers_print_as_printf_prints_them),
        cmocka_unit_test(doubles_print_briefly_and_read_back_exactly),
        cmocka_unit_test(sizes_print_in_the_largest_unit_that_they_reach),
        cmocka_unit_test(varints_take_a_byte_for_seven_bits_and_read_back),
        cmocka_unit_test(zigzag_interleaves_the_signs),
        cmocka_unit_test(a_scale_follows_its_pieces_and_extends_outwards),
        cmocka_unit_test(a_scale_keeps_the_nanosecond_over_a_day),
        cmocka_unit_test(a_scale_converts_many_ticks_as_it_converts_each),
    };

    if (!out_init(&text, -1))
        return 1;
    return RUN_CASES(tests);
}
