/* Names that come late, change, are missing, or are taken. */
#include "reliability/faults.h"
#include "reliability/tally.h"
#include "reliability/writers.h"

#define EVENTS 20000

static const char *first_name, *second_name;
static bool is_killed;
static uint64_t writer;

static void record_and_rename(void)
{
    start_recording(first_name);
    emit_many(writer, EVENTS);
    if (second_name)
        litl_write_set_filename(coded_trace, second_name);
    emit_many(writer, EVENTS);
    if (is_killed)
        raise(SIGKILL);
    stop_recording();
}

static void run_with_names(const char *first, const char *second, bool killed)
{
    api = API_CODED;
    first_name = first;
    second_name = second;
    is_killed = killed;
    child_run(record_and_rename, killed ? KILLED : 0);
}

static void expect_rename(const char *first, const char *second, bool across_file_systems)
{
    for (int killed = 0; killed <= 1; killed++) {
        start_round("%s", killed ? "killed" : "finished");
        shell(0, "mkdir there");
        faults_clear();
        if (across_file_systems)
            faults_plan(CALL_RENAME, EFFECT_FAIL, 1, UINT64_MAX, EXDEV);
        run_with_names(first, second, killed);
        (killed ? expect_all_events : expect_clean_trace)(second);
        require_equal(file_count("*.litl") + file_count("there/*.litl"), 1);
        require(faults->calls[CALL_RENAME] > 0);
    }
    faults_clear();
}

TEST(a_name_set_late_gets_the_events_from_before)
{
    expect_rename(NULL, TRACE, false);
}

TEST(a_name_changed_after_a_flush_takes_the_whole_trace_along)
{
    expect_rename("./first.litl", "there/second.litl", false);
}

TEST(so_it_does_across_file_systems)
{
    expect_rename("./first.litl", "there/second.litl", true);
}

TEST(setting_the_same_name_again_changes_nothing)
{
    run_with_names(TRACE, "./" TRACE, false);
    expect_clean_trace(TRACE);
}

TEST(a_new_name_that_cannot_be_used_leaves_the_trace_where_it_was)
{
    run_with_names(TRACE, "missing/second.litl", false);
    expect_all_events(TRACE);
    require_equal(warning_count(), 1);
    require_text(child_stderr(), "missing/second.litl");
}

TEST(a_name_that_works_at_last_gets_the_count_of_what_was_lost)
{
    run_with_names("missing/first.litl", TRACE, false);
    expect_losses_counted(TRACE);
    require(tally.total >= EVENTS && tally.lost > 0 && warning_count() == 1);
}

TEST(a_trace_with_no_name_is_named_after_its_process)
{
    char name[64];

    first_name = second_name = NULL;
    is_killed = false;
    for (EACH_API) {
        start_round("API %d", api);
        pid_t child = child_start(record_and_rename);
        require_equal(child_wait(child), 0);
        snprintf(name, sizeof name, "trace.%ld.litl", (long)child);
        expect_clean_trace(name);
    }
}

TEST(a_finished_trace_is_replaced_by_the_next_run)
{
    run_with_names(TRACE, NULL, false);
    ledger->writers[0].begun = ledger->writers[0].returned = 0;
    writer = 1;
    run_with_names(TRACE, NULL, false);
    writer = 0;
    expect_clean_trace(TRACE);
    require_equal(file_count("*.litl"), 1);
}

/* Its lock must outlast its descriptors. */
static void record_around_a_rival(void)
{
    start_recording(TRACE);
    emit_many(1, EVENTS);
    closefrom(3);
    emit(1);
    await_events(2, 1);
    emit_many(1, EVENTS);
    stop_recording();
}

static void expect_rival_to_give_way(const char *first, const char *second)
{
    char name[64];
    pid_t owner = child_start(record_around_a_rival);

    await_events(1, EVENTS + 1);
    first_name = first;
    second_name = second;
    is_killed = false;
    pid_t rival = child_start(record_and_rename);
    require_equal(child_wait(rival), 0);
    snprintf(name, sizeof name, "run.%ld.litl", (long)rival);
    require_equal(warning_count(), 1);
    require_text(child_stderr(), name);

    ledger->writers[2].returned = 1;
    require_equal(child_wait(owner), 0);
    ledger->writers[2].returned = 0;
    expect_all_events("*.litl");
    expect_prefixes(TRACE);
    require(tally.total == 2 * EVENTS + 1 && tally.total == tally.writers[1].count);
    expect_prefixes(name);
    require_equal(tally.writers[0].count, 2 * (uint64_t)EVENTS);
}

TEST(two_live_processes_with_one_name_each_keep_their_trace)
{
    for (EACH_API) {
        start_round("API %d", api);
        expect_rival_to_give_way(TRACE, NULL);
    }
}

TEST(a_rename_does_not_replace_a_live_trace)
{
    api = API_CODED;
    expect_rival_to_give_way("first.litl", TRACE);
}

static void record_and_exec(void)
{
    start_recording(TRACE);
    emit_many(0, EVENTS);
    execlp("sh", "sh", "-c",
           "exec $LITL_BUILD/tests/reliability/loader $LITL_BUILD/.libs/liblitl.so.0 " TRACE
           " 1 finalize",
           (char *)NULL);
}

TEST(the_program_after_an_exec_keeps_the_trace_from_before)
{
    api = API_NAMED;
    child_run(record_and_exec, 0);
    expect_all_events("run*.litl");
    require(tally.processes == 2 && tally.total == EVENTS + 20000);
}

RUN_TESTS(CASE(a_name_set_late_gets_the_events_from_before),
          CASE(a_name_changed_after_a_flush_takes_the_whole_trace_along),
          CASE(so_it_does_across_file_systems), CASE(setting_the_same_name_again_changes_nothing),
          CASE(a_new_name_that_cannot_be_used_leaves_the_trace_where_it_was),
          CASE(a_name_that_works_at_last_gets_the_count_of_what_was_lost),
          CASE(a_trace_with_no_name_is_named_after_its_process),
          CASE(a_finished_trace_is_replaced_by_the_next_run),
          CASE(two_live_processes_with_one_name_each_keep_their_trace),
          CASE(a_rename_does_not_replace_a_live_trace),
          CASE(the_program_after_an_exec_keeps_the_trace_from_before))
