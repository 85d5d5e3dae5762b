/* Binaries built against LiTL 0.1.9 that die or take signals while they run on our library. */
#include "reliability/tally.h"

#define TRACE "run.litl"

static void run_old(const char *mode, uint64_t number, int status)
{
    label_round("%s %" PRIu64, mode, number);
    memset(ledger->writers, 0, ledger->writer_count * sizeof *ledger->writers);
    shell(status, "LD_LIBRARY_PATH=$LITL_BUILD/.libs exec ./old " TRACE " %s %" PRIu64, mode,
          number);
    require(!*shell_stderr() && !*shell_stdout());
    expect_all_events(TRACE);
    require(tally.backing[0]); /* LiTL's own files have none */
}

TEST(a_finished_old_binary_has_only_confirmed_events)
{
    build_old_writer();
    run_old("finish", 5000, 0);
    require(tally.total == 15000 && !tally.unconfirmed && !tally.notes[0]);
}

/* Enough places for the record to be the first, the last and in the middle of a segment. */
TEST(a_record_that_a_kill_left_half_written_is_marked)
{
    build_old_writer();
    for (uint64_t place = 100; place < 220; place++) {
        run_old("halfway", place, KILLED);
        require_equal(tally.writers[0].count, place);
        require(tally.unconfirmed == 1 && tally.unfinished == 1);
    }
    require_text(tally.notes, "unconfirmed");
    shell(0, "litl_print " TRACE " | grep -c unconfirmed");
    require(!strcmp(shell_stdout(), "1\n"));
    shell(0, "litl_print -f " TRACE " | grep -c Packed");
    require_equal(strtoull(shell_stdout(), NULL, 10), tally.total);

    shell(0, "litl_merge -o all.litl " TRACE);
    expect_all_events("all.litl");
    require(tally.unconfirmed == 1 && tally.unfinished == 1);
}

TEST(old_binaries_keep_events_after_kills_at_random_moments)
{
    uint64_t unfinished = 0;

    build_old_writer();
    for (int round = 0; round < 200; round++) {
        run_old("timed", 1 + draw(3000), KILLED);
        require(tally.unconfirmed <= 2);
        unfinished += tally.unfinished;
    }
    printf("# %" PRIu64 " half-written records in 200 kills, all marked\n", unfinished);
}

TEST(a_handler_that_fills_many_buffers_leaves_the_open_record_alone)
{
    build_old_writer();
    run_old("handler", 150, 0);
    require(tally.total == 450 + 5000 && !tally.unconfirmed);
}

TEST(finalizing_in_a_handler_marks_the_open_record)
{
    build_old_writer();
    run_old("finalize", 150, 0);
    require(tally.total == 300 && tally.unfinished == 1);
}

TEST(old_binaries_lose_nothing_to_a_storm_of_signals)
{
    build_old_writer();
    run_old("storm", 100000, 0);
    require(tally.writers[2].count == 100000 && !tally.unfinished);
}

RUN_TESTS(CASE(a_finished_old_binary_has_only_confirmed_events),
          CASE(a_record_that_a_kill_left_half_written_is_marked),
          CASE(old_binaries_keep_events_after_kills_at_random_moments),
          CASE(a_handler_that_fills_many_buffers_leaves_the_open_record_alone),
          CASE(finalizing_in_a_handler_marks_the_open_record),
          CASE(old_binaries_lose_nothing_to_a_storm_of_signals))
