/* Compares the pairing of spans with a list that is searched from its end, on seeded events. */
#include "analysis/spans/spans.h"
#include "cases.h"
#include "tests/core/support.h"

enum { STEPS = 3000, NAMES = 40, SEEDS = 200 };

static const char names[NAMES];
static uint64_t seed, failures;
static bool is_short_of_memory;

static bool allocation_fails(void)
{
    bool fails = is_short_of_memory && !random_below(&seed, 4);

    failures += fails;
    return fails;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(table_put) __real_table_put, __wrap_table_put;
__typeof__(vec_grow) __real_vec_grow, __wrap_vec_grow;

bool __wrap_table_put(struct table *table, uint64_t key, void *value)
{
    return !allocation_fails() && __real_table_put(table, key, value);
}

bool __wrap_vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    return !allocation_fails() && __real_vec_grow(items, capacity, wanted, item_size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

struct model {
    struct modelled {
        const char *name;
        uint64_t number;
        size_t slot;
    } open[STEPS];
    size_t count, most_open;
    uint64_t begun, nested, crossed, stray;
};

static void begin(struct spans *spans, struct model *model, const char *name)
{
    uint64_t before = failures;
    const struct open_span *span = spans_begin(spans, name);

    assert_int_equal(!span, failures > before);
    if (!span)
        return;
    size_t slot = spans_slot(spans, span);
    for (size_t i = 0; i < model->count; i++)
        assert_true(model->open[i].slot != slot);
    model->open[model->count++] = (struct modelled){name, model->begun++, slot};
    model->most_open = MAX(model->most_open, model->count);
    assert_true(slot < model->most_open);
}

static void expect_span(const struct spans *spans, const struct open_span *span,
                        const struct modelled *wanted)
{
    assert_int_equal(!span, !wanted);
    if (!span || !wanted)
        return;
    assert_ptr_equal(span->name, wanted->name);
    assert_int_equal(span->number, wanted->number);
    assert_int_equal(spans_slot(spans, span), wanted->slot);
}

static void end(struct spans *spans, struct model *model, const char *name)
{
    uint64_t before = failures;
    size_t after = model->count;
    const struct open_span *span;
    bool has_memory = spans_end(spans, name, &span);

    assert_int_equal(has_memory, failures == before);
    if (!has_memory)
        return;
    while (after && model->open[after - 1].name != name)
        after--;
    expect_span(spans, span, after ? &model->open[after - 1] : NULL);
    ++*(!after ? &model->stray : after < model->count ? &model->crossed : &model->nested);
    if (!after || !span)
        return;
    assert_int_equal(span_has_crossed(span), after < model->count);
    memmove(model->open + after - 1, model->open + after,
            (model->count-- - after) * sizeof *model->open);
}

/* Each seed has its own number of names, depth and share of ends that nest. */
static void compare_seeds(void)
{
    static struct model model;
    struct spans spans = {0};

    model.nested = model.crossed = model.stray = 0;
    for (uint64_t run = 1; run <= SEEDS; run++) {
        seed = run;
        uint64_t name_count = 1 + random_below(&seed, NAMES), begins = 35 + random_below(&seed, 25),
                 nesting = random_below(&seed, 101);

        model.count = model.most_open = model.begun = 0;
        for (size_t step = 0; step < STEPS; step++) {
            const char *name = names + random_below(&seed, name_count);

            if (random_below(&seed, 100) < begins)
                begin(&spans, &model, name);
            else if (model.count && random_below(&seed, 100) < nesting)
                end(&spans, &model, model.open[model.count - 1].name);
            else
                end(&spans, &model, name);
            expect_span(&spans, spans_innermost(&spans),
                        model.count ? &model.open[model.count - 1] : NULL);
        }
        spans_free(&spans);
    }
    assert_true(model.nested > 1000 && model.crossed > 1000 && model.stray > 1000);
}

CASE(an_end_takes_the_latest_open_span_of_its_name)
{
    compare_seeds();
}

CASE(a_call_that_finds_no_memory_says_so_and_changes_nothing)
{
    is_short_of_memory = true;
    compare_seeds();
    is_short_of_memory = false;
    assert_true(failures > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_end_takes_the_latest_open_span_of_its_name),
        cmocka_unit_test(a_call_that_finds_no_memory_says_so_and_changes_nothing),
    };

    return RUN_CASES(tests);
}
