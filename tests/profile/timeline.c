/* A timeline that must leave calls out is the same on any number of workers and threads. */
#include "config.h"

#include "analysis/timeline/timeline.h"
#include "base/workers.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define CALL_LIMIT 100

struct reading {
    unsigned jobs;
    bool has_workers;
    uint64_t hash, offered;
    size_t kept;
};

static void add(uint64_t *hash, uint64_t number, const char *name)
{
    *hash = hash_string(hash_bytes(*hash, &number, sizeof number), name ? name : "");
}

static void describe(struct reading *reading, const struct timeline *timeline)
{
    reading->offered = timeline->calls.offered;
    reading->kept = timeline->calls.list.count;
    add(&reading->hash, (uint64_t)timeline->calls.left_out.length, NULL);
    add(&reading->hash, timeline->thread_count, NULL);
    VEC_FOR_EACH (call, &timeline->calls.list)
        add(&reading->hash, (uint64_t)(call.begin + 3 * call.end) + call.row, call.name);
    VEC_FOR_EACH (row, &timeline->rows) {
        add(&reading->hash, row.thread->info.tid + row.call_count + row.kept_count, NULL);
        for (size_t i = 0; i < timeline->bin_count; i++)
            add(&reading->hash, activities_sum(row.bins[i].time), row.bins[i].chief);
    }
}

static int read_timeline(struct workers *workers, void *context)
{
    struct reading *reading = context;
    struct trace_set input = {.jobs = reading->jobs};
    struct filter filter = {0};
    struct calls calls = {0};
    struct region_profile profile = {&input, &filter, &calls, .detail = DETAIL_PATHS};
    struct timeline timeline = {.calls.limit = CALL_LIMIT, .bin_limit = 200};
    int result = trace_set_add_all(&input, (char *[]){"@all"}, 1, NULL);

    input.workers = reading->has_workers ? workers : NULL;
    if (!result && !timeline_read(&timeline, &profile))
        result = -ENOMEM;
    if (!result && !workers->index)
        describe(reading, &timeline);
    timeline_free(&timeline);
    regions_free(&profile);
    calls_free(&calls);
    trace_set_free(&input);
    return result;
}

static void workers_keep_the_same_calls(void **state)
{
    struct reading alone = {.jobs = 1};
    struct report report = {0};

    (void)state;
    assert_int_equal(workers_run_threads(1, read_timeline, &alone, &report), 0);
    assert_true(alone.offered > 4 * (uint64_t)CALL_LIMIT && alone.kept == CALL_LIMIT);
    for (unsigned count = 1; count < 14; count += 3) {
        struct reading shared = {.jobs = 2, .has_workers = true};

        assert_int_equal(workers_run_threads(count, read_timeline, &shared, &report), 0);
        assert_true(shared.hash == alone.hash && shared.offered == alone.offered);
    }
}

/* It reads the traces that the file `all` lists. */
int main(void)
{
    const struct CMUnitTest cases[] = {cmocka_unit_test(workers_keep_the_same_calls)};

    return cmocka_run_group_tests(cases, NULL, NULL) != 0;
}
