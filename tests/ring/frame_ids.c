/* The ids of frames go round, past those that a ring keeps. */
#include "preload/unwind/frame_ids.c" /* NOLINT(bugprone-suspicious-include): to skip ahead */

#include <stdlib.h>

#include "tests/cases.h"

void *runtime_pages(size_t size)
{
    return calloc(1, size);
}

void runtime_free_pages(void *pages, size_t size)
{
    (void)size;
    free(pages);
}

static void sweep(uint32_t low, uint32_t high)
{
    assert_true(frame_ids_want_kept());
    frame_ids_keep(low);
    frame_ids_keep(high);
    assert_false(frame_ids_want_kept());
}

static void go_round_past_those_that_are_kept(void **state)
{
    const uint32_t middle = FIRST_ID + HALF * ID_BLOCK;

    (void)state;
    assert_int_equal(frame_ids_take(), 2);
    assert_false(frame_ids_want_kept());
    for (uint64_t round = 0; round < 2; round++) {
        next = round * ROUND + ROUND - 10;
        frame_ids_begin_epoch();
        assert_true(frame_ids_take() > 4000000000u);
        sweep(round ? 2 : 121, middle);
        frame_ids_begin_epoch();
        assert_int_equal(frame_ids_take(), round ? 62 : 2);
        assert_int_equal(frame_ids_take(), 122);

        next = (round + 1) * ROUND + HALF - 1;
        sweep(2, middle + 59);
        assert_int_equal(frame_ids_take(), middle - 60);
        assert_int_equal(frame_ids_take(), middle + 60);
    }
    next = end;
    assert_int_equal(frame_ids_take(), 0);
    assert_false(frame_ids_want_kept());
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(go_round_past_those_that_are_kept)};

    return RUN_CASES(tests);
}
