/* Side files that are removed, stale, moved, somewhere else or out of reach. */
#include "reliability/tally.h"
#include "reliability/writers.h"

#define EVENTS 10000

static uint64_t writer;

static void record_and_die(void)
{
    start_recording(TRACE);
    emit_many(writer, EVENTS);
    raise(SIGKILL);
}

static void record_and_finish(void)
{
    start_recording(TRACE);
    emit_many(writer, EVENTS);
    require_equal(file_count("*.buffers") + file_count("*/*.buffers"), 1);
    stop_recording();
}

static void run_as(uint64_t number, void (*program)(void))
{
    writer = number;
    child_run(program, program == record_and_die ? KILLED : 0);
}

/* A new run replaces the trace, so the events of the one before are no longer owed. */
static void forget_writer(uint64_t number)
{
    ledger->writers[number].begun = ledger->writers[number].returned = 0;
}

TEST(a_clean_end_leaves_no_side_file)
{
    for (EACH_API) {
        start_round("API %d", api);
        run_as(0, record_and_finish);
        expect_clean_trace(TRACE);
    }
}

TEST(a_side_file_goes_when_its_trace_is_no_longer_kept)
{
    run_as(0, record_and_die);
    forget_writer(0);
    run_as(1, record_and_die);
    require_equal(file_count("*.buffers"), 2);
    expect_all_events(TRACE);
    run_as(2, record_and_die);
    require_equal(file_count("*.buffers"), 2);
    forget_writer(2);
    expect_all_events(TRACE ".old");
}

TEST(a_stale_side_file_under_the_right_name_is_not_mixed_in)
{
    run_as(0, record_and_die);
    forget_writer(0);
    shell(0, "mv *.buffers stale");
    run_as(1, record_and_die);
    shell(0, "cp stale *.buffers");
    tally_read(TRACE);
    require(tally.status && tally.total > 0 && tally.total == tally.writers[1].next);
    require_text(tally.damage, "out of reach");
}

TEST(a_missing_side_file_is_named_and_the_rest_is_read)
{
    run_as(0, record_and_die);
    shell(0, "printf %%s \"$PWD\"/*.buffers; rm *.buffers");
    tally_read(TRACE);
    require_text(tally.damage, shell_stdout());
    require(tally.total > 0 && tally.total < EVENTS && tally.total == tally.writers[0].next);
    shell(1, "litl_print --format=jsonl " TRACE);
    require_equal(line_count(shell_stdout()), tally.total);
    require_text(shell_stderr(), "out of reach");

    shell(1, "litl_merge -o all.litl " TRACE);
    expect_prefixes("all.litl");
    require_text(tally.notes, "events may be missing");
}

TEST(finds_the_side_file_of_a_trace_that_was_moved)
{
    run_as(0, record_and_die);
    shell(0, "mkdir alone both; mv " TRACE " alone/other");
    expect_all_events("alone/other");
    shell(0, "mv alone/other *.buffers both");
    expect_all_events("both/other");
    shell(0, "mv both/other both/" TRACE "; mv both elsewhere");
    expect_all_events("elsewhere/" TRACE);
}

static void lose_side_file_while_recording(void)
{
    start_recording(TRACE);
    emit_many(0, EVENTS);
    shell(0, "rm *.buffers");
    emit_many(0, EVENTS);
    threads_start(1, 2, emit);
    threads_join();
    stop_recording();
}

TEST(recording_goes_on_when_the_side_file_is_removed)
{
    child_run(lose_side_file_while_recording, 0);
    expect_clean_trace(TRACE);
}

TEST(buffer_dir_holds_the_side_file)
{
    shell(0, "mkdir fast");
    setenv("LITL_BUFFER_DIR", "fast", 1);
    run_as(0, record_and_die);
    require(file_count("fast/*.buffers") == 1 && file_count("*.buffers") == 0);
    unsetenv("LITL_BUFFER_DIR");
    expect_all_events(TRACE);

    forget_writer(0);
    shell(0, "rm fast/*.buffers");
    setenv("LITL_BUFFER_DIR", "fast", 1);
    run_as(1, record_and_finish);
    expect_clean_trace(TRACE);
}

TEST(a_side_file_from_buffer_dir_can_be_copied_beside_the_trace)
{
    shell(0, "mkdir fast");
    setenv("LITL_BUFFER_DIR", "fast", 1);
    run_as(0, record_and_die);
    shell(0, "mv fast unreachable");
    shell(1, "litl_print " TRACE);
    require_text(shell_stderr(), "/fast/" TRACE);
    shell(0, "cp unreachable/* .");
    expect_all_events(TRACE);
}

static void finish_without_side_file(void)
{
    start_recording(TRACE);
    emit_many(0, EVENTS);
    stop_recording();
}

TEST(a_missing_buffer_dir_gets_one_warning_and_a_whole_trace)
{
    setenv("LITL_BUFFER_DIR", "missing", 1);
    child_run(finish_without_side_file, 0);
    expect_all_events(TRACE);
    require_equal(warning_count(), 1);
    require_text(child_stderr(), "LITL_BUFFER_DIR");
}

TEST(a_side_file_that_is_cut_short_is_reported)
{
    for (int size = 0; size < 14000; size += 997) {
        start_round("cut at %d", size);
        setenv("LITL_BUFFER_SIZE", "1k", 1);
        run_as(0, record_and_die);
        shell(0, "truncate -s %d *.buffers", size);
        tally_read(TRACE);
        require(tally.status && !tally.was_refused);
        require_text(tally.damage, ".buffers");
        require(tally.total > EVENTS - 300 && tally.total == tally.writers[0].next);
    }
}

RUN_TESTS(CASE(a_clean_end_leaves_no_side_file),
          CASE(a_side_file_goes_when_its_trace_is_no_longer_kept),
          CASE(a_stale_side_file_under_the_right_name_is_not_mixed_in),
          CASE(a_missing_side_file_is_named_and_the_rest_is_read),
          CASE(finds_the_side_file_of_a_trace_that_was_moved),
          CASE(recording_goes_on_when_the_side_file_is_removed),
          CASE(buffer_dir_holds_the_side_file),
          CASE(a_side_file_from_buffer_dir_can_be_copied_beside_the_trace),
          CASE(a_missing_buffer_dir_gets_one_warning_and_a_whole_trace),
          CASE(a_side_file_that_is_cut_short_is_reported))
