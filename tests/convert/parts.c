/* The parts of an export keep their order, also when they must wait for memory or one fails. */
#include "config.h"

#include "cases.h"
#include "output/export/parts.h"

enum { PARTS = 9, WORDS = 100000, NEVER = -1 };

struct check {
    int failing_part, failing_word;
    uint32_t next; /* the word that is to come */
    bool is_wrong;
};

static int write_words(void *context, struct export *part)
{
    const struct check *check = context;

    for (uint32_t i = 0; i < WORDS && !export_must_stop(part); i++)
        out_bytes(&part->out, &(uint32_t){(uint32_t)part->part * WORDS + i}, sizeof i);
    part->omitted[OMITTED_FIELDS] = part->part;
    return (int)part->part == check->failing_part ? report_failure(part->report, EDOM, "part") : 0;
}

static int take_words(void *context, const void *data, size_t size)
{
    struct check *check = context;

    for (size_t at = 0; at < size; at += sizeof check->next, check->next++) {
        if ((int)check->next == check->failing_word)
            return -ENOSPC;
        check->is_wrong |= memcmp((const char *)data + at, &check->next, sizeof check->next) != 0;
    }
    return 0;
}

/* With no room for output that waits, with too little, and with enough. */
static void try_all(struct check wanted, int result, int error, uint32_t words)
{
    static const size_t budgets[] = {1, 100 << 10, 0};
    static struct trace_set input;
    static struct filter filter;
    static struct export export;

    for (unsigned i = 0; i < 3 * COUNT_OF(budgets); i++) {
        struct check check = wanted;

        input = (struct trace_set){.jobs = 1 + i % 3 * 2, .budget = budgets[i / 3]};
        export = (struct export){.input = &input, .filter = &filter, .whole = &export};
        assert_true(out_init(&export.out, 0));
        export.out.encode = take_words;
        export.out.encoder = &check;
        assert_int_equal(parts_run(&export, &(struct parts){PARTS, &check, .work = write_words}),
                         result);
        assert_int_equal(export.out.error, error);
        assert_string_equal(input.report.message, result ? "part" : "");
        assert_false(check.is_wrong);
        assert_in_range(check.next, words, result ? words + WORDS : words);
        if (!result && !error)
            assert_int_equal(export.omitted[OMITTED_FIELDS], PARTS * (PARTS - 1) / 2);
        out_free(&export.out);
    }
}

static void joins_output_in_order(void **state)
{
    (void)state;
    try_all((struct check){NEVER, .failing_word = NEVER}, 0, 0, PARTS * WORDS);
}

static void ends_at_a_part_that_fails(void **state)
{
    (void)state;
    try_all((struct check){2, .failing_word = NEVER}, -EDOM, 0, 2 * WORDS);
}

static void ends_at_a_full_disk(void **state)
{
    (void)state;
    try_all((struct check){NEVER, .failing_word = 3 * WORDS / 2}, 0, ENOSPC, 3 * WORDS / 2);
}

int main(void)
{
    const struct CMUnitTest cases[] = {cmocka_unit_test(joins_output_in_order),
                                       cmocka_unit_test(ends_at_a_part_that_fails),
                                       cmocka_unit_test(ends_at_a_full_disk)};

    return RUN_CASES(cases);
}
