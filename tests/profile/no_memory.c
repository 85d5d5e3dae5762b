/* Every result of the analysis of regions, with each allocation failing in turn. */
#include "config.h"

#include "analysis/regions/callers.h"
#include "analysis/regions/changes.h"
#include "analysis/regions/file_io.h"
#include "analysis/regions/imbalance.h"
#include "no_memory.h"

struct work {
    enum profile_detail detail;
    struct trace_set input;
    struct filter filter;
    uint64_t time; /* of the latest whole result */
};

static bool derive_results(struct work *work, const struct region_profile *profile)
{
    struct imbalance imbalance = {0};
    struct io_profile files = {0};
    struct notes notes = {0};
    region_changes_t changes = {0};
    path_nodes_t callers = {0};
    bool has_memory = imbalance_find(&imbalance, profile) &&
                      callers_find(&callers, &profile->tables[FROM_SPANS].paths, 0) &&
                      changes_find(&changes, profile, profile, FROM_SPANS) &&
                      io_profile_read(&files, &work->input, &work->filter);

    regions_note_gaps(profile, &notes);
    has_memory &= !notes.has_failed;
    if (has_memory && !work->input.report.trouble) {
        assert_true(changes.count > 1 && files.files.count && imbalance.ranks.count == 2);
        work->time = activities_sum(profile->time) + files.totals.time;
    }
    imbalance_free(&imbalance);
    io_profile_free(&files);
    notes_free(&notes);
    free(changes.items);
    free(callers.items);
    return has_memory;
}

static int analyse(void *context)
{
    struct work *work = context;
    struct calls calls = {0};
    struct region_profile profile = {&work->input, &work->filter, &calls, .detail = work->detail};

    work->input.report.trouble = 0;
    bool has_memory = regions_read(&profile) && derive_results(work, &profile);
    regions_free(&profile);
    calls_free(&calls);
    /* The reader skips what it has no memory for, and says so as it does of damage. */
    return has_memory && !work->input.report.trouble ? 0 : -ENOMEM;
}

static void check(struct work work)
{
    char *paths[] = {"r0.litl", "r1.litl"};

    assert_int_equal(trace_set_add_all(&work.input, paths, COUNT_OF(paths), NULL), 0);
    assert_int_equal(analyse(&work), 0);
    uint64_t time = work.time;
    assert_true(each_allocation_fails(analyse, &work) > 50);
    assert_true(time && work.time == time);
    trace_set_free(&work.input);
    filter_free(&work.filter);
}

static void fails_cleanly_without_paths(void **state)
{
    (void)state;
    check((struct work){.detail = DETAIL_REGIONS});
}

static void fails_cleanly_with_paths(void **state)
{
    (void)state;
    check((struct work){.detail = DETAIL_PATH_DURATIONS});
}

/* It reads the traces of the working folder. */
int main(void)
{
    const struct CMUnitTest cases[] = {cmocka_unit_test(fails_cleanly_without_paths),
                                       cmocka_unit_test(fails_cleanly_with_paths)};

    return cmocka_run_group_tests(cases, NULL, NULL) != 0;
}
