/* Sizes and durations as users write them, up to the largest that fit. */
#include "base/bytes.h"
#include "base/parse.h"
#include "cases.h"

struct example {
    bool (*parse)(const char *text, uint64_t *value);
    const char *text;
    uint64_t value;
};

static void quantities_take_units_and_fractions(__attribute__((unused)) void **state)
{
    static const struct example examples[] = {
        {parse_size, "7", 7},
        {parse_size, " 1.5 KiB ", 1536},
        {parse_size, ".25m", 262144},
        {parse_size, "3GB", 3221225472},
        {parse_size, "17179869183G", 0xffffffffc0000000},
        {parse_size, "18446744073709551615", UINT64_MAX},
        {parse_duration, "2", 2000000000},
        {parse_duration, "0.000000001s", 1},
        {parse_duration, "1.5ms", 1500000},
        {parse_duration, "9us", 9000},
        {parse_duration, "2min", 120000000000},
        {parse_duration, "0.5h", 1800000000000},
        {parse_duration, "18446744073.709551615", UINT64_MAX}};

    for (const struct example *at = examples; at < examples + COUNT_OF(examples); at++) {
        uint64_t value = 0;

        assert_true(at->parse(at->text, &value));
        assert_int_equal(value, at->value);
    }
}

static void quantities_that_overflow_are_refused(__attribute__((unused)) void **state)
{
    uint64_t value = 5;

    assert_false(parse_size("18446744073709551616", &value));
    assert_false(parse_size("17179869184G", &value));
    assert_false(parse_duration("5124096h", &value));
    assert_false(parse_duration("18446744073.709551616", &value));
    assert_int_equal(value, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(quantities_take_units_and_fractions),
                                       cmocka_unit_test(quantities_that_overflow_are_refused)};

    return RUN_CASES(tests);
}
