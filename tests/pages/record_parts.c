/* The recorder's schedule, its list of runs and its record of its own memory, against models. */
#include "config.h"

#include "cases.h"
#include "preload/pages/runs.h"
#include "preload/pages/schedule.h"
#include "random.h"
#include "record/own_memory.h"

#define SECOND ((int64_t)1000000000)
#define GIB ((uint64_t)1 << 30)

/* A sample takes 0.5 ms and `page_cost` for each page, and is as large as it may be. */
static void offer(struct schedule *schedule, int64_t now, uint64_t resident, enum occasion occasion,
                  int64_t page_cost)
{
    enum page_sample_cause cause = schedule_ask(schedule, now, resident, occasion);

    if (cause)
        schedule_note(schedule, now, resident, cause,
                      500000 + (int64_t)(resident >> 12) * page_cost,
                      schedule_size_limit(schedule));
}

static void a_month_of_samples_stays_small(__attribute__((unused)) void **state)
{
    for (int is_detailed = 0; is_detailed < 2; is_detailed++) {
        struct schedule schedule = {.is_detailed = is_detailed};
        int64_t now = 0;

        /* Its memory comes and goes all the time. */
        for (int i = 0; now < SECOND * 86400 * 30; i++, now += SECOND / 100 + now / 2000)
            offer(&schedule, now, i % 2 ? GIB : GIB / 4, i % 2 ? BEFORE_RELEASE : ON_READING, 4);
        assert_in_range(schedule.count, 60, 200);
        assert_in_range(schedule.bytes, 1, (is_detailed ? 48 : 14) << 20);
        assert_true(schedule.last_time > now / 4 * 3);
    }
}

static void plain_samples_keep_to_their_share(__attribute__((unused)) void **state)
{
    for (int is_slow = 0; is_slow < 2; is_slow++) {
        struct schedule schedule = {0, .is_slow = is_slow};

        for (int64_t now = 0; now < 100 * SECOND; now += SECOND / 100) {
            offer(&schedule, now, (uint64_t)now / 10, now % 3 ? ON_READING : BEFORE_RELEASE,
                  is_slow ? 30 : 4);
            assert_true(schedule.spent <= now / 200);
        }
        assert_true(schedule.highest > 8 * GIB);
    }
}

/* A job that is killed as it grows needs one near its end, whatever its first has cost. */
static void detailed_samples_follow_a_fast_growth(__attribute__((unused)) void **state)
{
    struct schedule schedule = {.is_detailed = true};

    for (int64_t now = 0; now <= 10 * SECOND; now += SECOND / 50)
        offer(&schedule, now, (8 << 20) + (uint64_t)now, ON_READING, 4);
    assert_true(schedule.highest > 5 * GIB);
    assert_true(schedule.spent <= 10 * SECOND / 200);
}

static void
a_ring_gets_samples_as_it_goes_round_and_not_while_it_stands(__attribute__((unused)) void **state)
{
    for (int is_detailed = 0; is_detailed < 2; is_detailed++) {
        struct schedule schedule = {.is_detailed = is_detailed, .demand = PAGE_DEMAND_NONE};

        offer(&schedule, 1000 * SECOND, GIB, ON_READING, 4);
        assert_int_equal(schedule_ask(&schedule, 9000 * SECOND, GIB, ON_READING), 0);
        schedule.demand = PAGE_DEMAND_FRESH;
        assert_int_equal(schedule_ask(&schedule, 1001 * SECOND, GIB, ON_READING), PAGES_PERIODIC);
    }
}

static void small_and_short_processes_get_no_plain_sample(__attribute__((unused)) void **state)
{
    struct schedule schedule = {0};

    for (enum occasion occasion = ON_READING; occasion <= AT_END; occasion++) {
        assert_int_equal(schedule_ask(&schedule, 1000 * SECOND, SCHEDULE_FLOOR - 1, occasion), 0);
        assert_int_equal(schedule_ask(&schedule, SECOND / 10, GIB, occasion), 0);
        assert_int_not_equal(schedule_ask(&schedule, SECOND, SCHEDULE_FLOOR, occasion), 0);
    }
}

static void joining_runs_keeps_each_mappings_sum(__attribute__((unused)) void **state)
{
    enum { MAPPINGS = 12, SPAN = 1 << 20 };
    struct resident_run items[64];
    uint64_t seed = 1;

    for (int round = 0; round < 50; round++) {
        struct run_list runs = {items, .room = COUNT_OF(items)};
        uint64_t sums[MAPPINGS] = {0};

        for (uint64_t mapping = 0; mapping < MAPPINGS; mapping++) {
            uint64_t page = mapping * SPAN, doubtful = 0;

            runs_open_mapping(&runs);
            for (uint32_t left = random_below(&seed, 300); left--;) {
                uint64_t count = 1 + random_below(&seed, left % 50 ? 4 : 5000);
                bool is_doubtful = !random_below(&seed, 4);

                page += random_below(&seed, 40);
                runs_add(&runs, (struct resident_run){page, count, count, is_doubtful ? count : 0,
                                                      .is_huge = count > 512});
                *(is_doubtful ? &doubtful : &sums[mapping]) += count;
                page += count;
            }
            runs_settle(&runs, mapping * SPAN, sums[mapping] += doubtful / 3);
        }
        for (size_t i = 0; i < runs.count; i++) {
            assert_in_range(items[i].resident, 1, items[i].count);
            assert_true(!i || items[i].first >= items[i - 1].first + items[i - 1].count);
            assert_int_equal(items[i].first / SPAN, (items[i].first + items[i].count - 1) / SPAN);
            sums[items[i].first / SPAN] -= items[i].resident;
        }
        assert_memory_equal(sums, (uint64_t[MAPPINGS]){0}, sizeof sums);
    }
}

static void pages_that_came_after_the_count_stay(__attribute__((unused)) void **state)
{
    struct resident_run items[8];
    struct run_list runs = {items, .room = COUNT_OF(items)};

    runs_add(&runs, (struct resident_run){0, 100, .resident = 100});
    runs_add(&runs, (struct resident_run){100, 10, 10, .doubtful = 10});
    runs_settle(&runs, 0, 98);
    assert_int_equal(runs.count, 1);
    assert_int_equal(items[0].resident, 100);
}

static void more_mappings_than_runs_keep_the_total(__attribute__((unused)) void **state)
{
    struct resident_run items[8];
    struct run_list runs = {items, .room = COUNT_OF(items)};

    for (uint64_t i = 0; i < 1000; i++) {
        runs_open_mapping(&runs);
        runs_add(&runs, (struct resident_run){i * i * i, 1, .resident = 1});
    }
    assert_int_equal(runs_total(&runs), 1000);
}

/* Nothing is mapped at these addresses, which span five of its zones. */
static void own_memory_matches_the_model(__attribute__((unused)) void **state)
{
    enum { UNIT = 1 << 20, UNITS = 600, OWN = 1, DROPPED = 2 };
    const uintptr_t base = (uintptr_t)100 << 20;
    uint8_t model[UNITS] = {0};
    uint64_t seed = 2;

    for (int round = 0; round < 200; round++) {
        uint32_t count = 1 + random_below(&seed, 150), first = random_below(&seed, UNITS - count);
        const void *start = (void *)(base + (uintptr_t)first * UNIT);
        uint8_t how = (uint8_t[]){0, OWN, OWN | DROPPED}[random_below(&seed, 3)];
        uint8_t found[UNITS] = {0};

        (how ? own_memory_add : own_memory_remove)(start, (size_t)count * UNIT - 1);
        if (how & DROPPED)
            own_memory_drop_on_fork(start, (size_t)count * UNIT);
        memset(model + first, how, count);
        if (round % 10 == 9)
            own_memory_after_fork();
        for (uintptr_t from, to = base;
             own_memory_find(to, &from, &to) && from < base + UNITS * (uintptr_t)UNIT;) {
            assert_int_equal((from | to) % UNIT, 0);
            memset(found + (from - base) / UNIT, OWN, (to - from) / UNIT);
        }
        for (size_t i = 0; i < UNITS; i++) {
            model[i] = round % 10 == 9 && model[i] & DROPPED ? 0 : model[i];
            assert_int_equal(found[i], model[i] & OWN);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_month_of_samples_stays_small),
        cmocka_unit_test(plain_samples_keep_to_their_share),
        cmocka_unit_test(detailed_samples_follow_a_fast_growth),
        cmocka_unit_test(a_ring_gets_samples_as_it_goes_round_and_not_while_it_stands),
        cmocka_unit_test(small_and_short_processes_get_no_plain_sample),
        cmocka_unit_test(joining_runs_keeps_each_mappings_sum),
        cmocka_unit_test(pages_that_came_after_the_count_stay),
        cmocka_unit_test(more_mappings_than_runs_keep_the_total),
        cmocka_unit_test(own_memory_matches_the_model)};

    return RUN_CASES(tests);
}
