/* The sets of blocks, of ranges and of touched pages, against arrays with an entry for each
 * address; and the log of changes against an array. */
#include "config.h"

#include "analysis/heap/blocks.h"
#include "analysis/heap/change_log.h"
#include "analysis/heap/range_set.h"
#include "analysis/heap/touched.h"
#include "cases.h"
#include "random.h"

#define ADDRESSES 8192

/* Which addition each address is from; 0 if it is in no range. */
static uint32_t added_by[ADDRESSES + 1];

/* The first range that ends after the address; an empty one if there is none. */
static struct extent model_find(uint64_t address)
{
    uint64_t start = address, end;

    while (start < ADDRESSES && !added_by[start])
        start++;
    for (end = start; added_by[end] && added_by[end] == added_by[start];)
        end++;
    while (start && start < end && added_by[start - 1] == added_by[start])
        start--;
    return (struct extent){start, end};
}

static void model_cut(void *context, struct extent whole, struct extent part)
{
    struct extent wanted = model_find(part.start);

    assert_memory_equal(&whole, &wanted, sizeof whole);
    assert_true(whole.start <= part.start && part.start < part.end && part.end <= whole.end);
    *(uint64_t *)context += part.end - part.start;
}

static void compare_ranges(const struct range_set *set)
{
    uint64_t bytes = 0, end = 0;

    FOR_EACH_RANGE (range, set) {
        struct extent wanted = model_find(end);

        assert_memory_equal(range, &wanted, sizeof wanted);
        assert_ptr_equal(range_set_find(set, wanted.end - 1), range);
        bytes += wanted.end - wanted.start;
        end = wanted.end;
    }
    assert_int_equal(model_find(end).start, ADDRESSES);
    assert_int_equal(set->bytes, bytes);
}

/* Short ranges make the set split its parts, and a rare long one empties several. */
static void ranges_match_the_model(__attribute__((unused)) void **state)
{
    struct range_set set = {0};
    uint64_t seed = 1;
    size_t most_parts = 0;

    for (uint32_t step = 1; step <= 100000; step++) {
        uint64_t start = random_below(&seed, ADDRESSES), held = 0, told = 0;
        uint64_t size = random_below(&seed, random_below(&seed, 2000) ? 7 : ADDRESSES);
        struct extent range = {start, MIN(start + size, ADDRESSES)};
        bool adds = random_below(&seed, 4);

        for (uint64_t at = range.start; at < range.end; at++)
            held += added_by[at] != 0;
        if (adds) {
            assert_true(range_set_add(&set, range));
        } else {
            assert_true(range_set_cut(&set, range, model_cut, &told));
            assert_int_equal(told, held);
        }
        for (uint64_t at = range.start; at < range.end; at++)
            added_by[at] = adds ? step : 0;
        if (step % 200 == 0)
            compare_ranges(&set);
        most_parts = MAX(most_parts, set.parts.count);
    }
    assert_true(most_parts > 4);
    range_set_free(&set);
}

/* Rises with the number, through more and more of an address's bits as `spread` grows. */
static uint64_t address_of(uint64_t number, unsigned spread)
{
    return (number / 64 << (6 + spread)) + number % 64 + 1;
}

static void compare_blocks(uint64_t seed, uint32_t addresses, unsigned spread, size_t roomy)
{
    struct blocks blocks = {.roomy = roomy};
    uint64_t sizes[ADDRESSES] = {0};
    size_t count = 0;

    for (uint32_t step = 1; step <= 4 * addresses; step++) {
        uint32_t number = random_below(&seed, addresses);
        uint64_t address = address_of(number, spread);

        assert_true(blocks_reserve(&blocks));
        const struct block *found = blocks_find(&blocks, address);
        assert_int_equal(found ? found->size : 0, sizes[number]);
        if (found)
            blocks_remove(&blocks, blocks_link(&blocks, address));
        else
            blocks_add(&blocks, blocks_link(&blocks, address), address)->size = step;
        sizes[number] = found ? 0 : step;
        count = found ? count - 1 : count + 1;
        assert_int_equal(blocks.count, count);
    }
    blocks_sort(&blocks);
    assert_int_equal(blocks.slots.count, count);
    for (uint32_t number = 0, at = 0; number < addresses; number++)
        if (sizes[number]) {
            assert_int_equal(blocks.slots.items[at].address, address_of(number, spread));
            assert_int_equal(blocks.slots.items[at++].size, sizes[number]);
        }
    blocks_free(&blocks);
}

static void blocks_match_the_model(__attribute__((unused)) void **state)
{
    for (unsigned spread = 0; spread <= 51; spread++)
        compare_blocks(spread, ADDRESSES >> spread % 11, spread, spread % 2 ? 4096 : 0);
}

/* A page joins a higher one over a hole of up to 16 pages. */
static void touched_pages_match_the_model(__attribute__((unused)) void **state)
{
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        struct touched touched = {0};
        bool is_touched[3 * TOUCHED_SPAN_PAGES] = {0};

        for (int i = 0; i < 12; i++) {
            uint32_t first = random_below(&seed, COUNT_OF(is_touched) - 200);
            uint32_t count = 1 + random_below(&seed, 200);

            assert_true(touched_add(&touched, first, first + count - 1));
            memset(is_touched + first, true, count);
        }
        for (uint64_t page = round % 7; page < COUNT_OF(is_touched); page += 7) {
            uint64_t lowest = page;

            for (uint64_t at = page, hole = 0; at-- > round && hole <= 16;) {
                hole = is_touched[at] ? 0 : hole + 1;
                lowest = is_touched[at] ? at : lowest;
            }
            assert_int_equal(touched_reach(&touched, page, round), lowest);
        }
        table_free(&touched.spans, free);
    }
}

static struct heap_change draw_change(uint64_t *seed, int64_t time)
{
    static const uint64_t sizes[] = {0, 1, ENTRY_SIZE_MAX, ENTRY_SIZE_MAX + 1, UINT64_MAX / 2};
    static const uint64_t counts[] = {1, UINT64_MAX, 1, UINT64_MAX, 0, 7};
    struct heap_change change = {time, .stack = random_below(seed, UINT32_MAX)};

    if (!random_below(seed, 4))
        change.kind = random_below(seed, LOGGED_FAILED_MAPPING + 1);
    if (change.kind != LOGGED_NEW_STACK) {
        change.blocks = counts[random_below(seed, COUNT_OF(counts))];
        change.bytes = change.blocks * sizes[random_below(seed, COUNT_OF(sizes))];
    }
    return change;
}

/* The ring grows while it is wrapped, and steps leap further than an entry can tell. */
static void change_log_matches_the_model(__attribute__((unused)) void **state)
{
    enum { CHANGES = 300 };

    for (uint64_t round = 0, seed = 1; round < 40; round++) {
        struct heap_change changes[CHANGES];
        uint64_t steps[CHANGES], step = 1;
        struct change_log log = {0};
        size_t taken = 0, dropped = 0;

        for (size_t end = 1; end <= CHANGES; end++) {
            steps[end - 1] = step += random_below(&seed, round % 2 ? 2 : ENTRY_STEPS);
            changes[end - 1] = draw_change(&seed, (int64_t)end / 2);
            assert_true(change_log_add(&log, &changes[end - 1], step));
            if (!random_below(&seed, 8)) {
                size_t count = random_below(&seed, (uint32_t)MIN(end - taken, round) + 1);

                change_log_take(&log, count);
                taken += count;
                change_log_drop(&log,
                                dropped += random_below(&seed, (uint32_t)(taken - dropped) + 1));
            }
            assert_int_equal(change_log_count_before(&log, (int64_t)end / 2, true), end - taken);
            for (size_t i = dropped; i < end; i++) {
                struct heap_change change = change_log_get(&log, i - taken);

                assert_memory_equal(&change, &changes[i], sizeof change);
                if (i >= taken)
                    assert_int_equal(change_log_step(&log, i - taken), steps[i]);
            }
        }
        change_log_free(&log);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ranges_match_the_model),
                                       cmocka_unit_test(blocks_match_the_model),
                                       cmocka_unit_test(change_log_matches_the_model),
                                       cmocka_unit_test(touched_pages_match_the_model)};

    return RUN_CASES(tests);
}
