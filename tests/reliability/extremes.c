/* Events that are larger than the buffer, and a clock that steps back. */
#include "reliability/tally.h"
#include "reliability/writers.h"

#define MIB ((size_t)1 << 20)
#define LIMIT (64 * MIB)

static const size_t *sizes; /* ends with 0 */
static bool is_killed;

static void record_sizes(void)
{
    start_recording(TRACE);
    for (const size_t *size = sizes; *size; size++) {
        reserve_filler(*size);
        emit_many(0, 10);
        emit_large(0, *size);
    }
    emit_many(0, 10);
    if (is_killed)
        raise(SIGKILL);
    stop_recording();
}

static void run_sizes(const size_t *list, bool killed)
{
    sizes = list;
    is_killed = killed;
    child_run(record_sizes, killed ? KILLED : 0);
}

TEST(events_larger_than_the_buffer_are_kept)
{
    static const size_t list[] = {4000,   4400,   4500,   131000, 131072, 132000, 132100,   262100,
                                  262144, 300000, 300000, 300000, 5000,   MIB,    16 * MIB, 0};

    for (unsigned round = 0; round < 8; round++) {
        start_round("round %u", round);
        api = round % 2;
        setenv("LITL_BUFFER_SIZE", round & 4 ? "1k" : "1M", 1);
        setenv("LITL_COMPRESS", round % 3 ? "none" : "zstd", 1);
        run_sizes(list, round & 2);
        expect_all_events(TRACE);
        require_equal(tally.total, 11 * COUNT_OF(list) - 1);
    }
}

/* What an event holds besides its filler: the values, a count of them if named, and a zero. */
static size_t largest_filler(void)
{
    return LIMIT - (api == API_NAMED ? 34 : 25);
}

TEST(an_event_of_64_mib_is_kept)
{
    for (EACH_API) {
        start_round("API %d", api);
        run_sizes((const size_t[]){largest_filler(), 0}, api == API_CODED);
        expect_all_events(TRACE);
        require(tally.total == 21 && !warning_count());
    }
}

TEST(a_larger_event_is_counted_as_lost)
{
    for (EACH_API) {
        start_round("API %d", api);
        run_sizes((const size_t[]){largest_filler() + 1, LIMIT + 1, 0}, api == API_NAMED);
        expect_losses_counted(TRACE);
        require(tally.lost == 2 && warning_count() == 1);
        require_text(child_stderr(), "64 MiB");
    }
}

#define STEP_AT 5000
#define STEP 3000

static int64_t clock_at(uint64_t sequence)
{
    return 1000000 + 10 * (int64_t)(sequence < STEP_AT ? sequence : sequence - STEP);
}

/* It also sets errno, which must not reach the program. */
static litl_time_t stepping_clock(void)
{
    errno = ERANGE;
    return (litl_time_t)clock_at(ledger->writers[0].returned);
}

static void record_across_a_step(void)
{
    litl_set_timing_method(stepping_clock);
    start_recording(TRACE);
    emit_many(0, 2 * (uint64_t)STEP_AT);
    stop_recording();
}

static void check_time(uint64_t writer, uint64_t sequence, const litl_event_t *event)
{
    int64_t floor = sequence < STEP_AT ? 0 : clock_at(STEP_AT - 1);

    (void)writer;
    require_equal(event->time, MAX(clock_at(sequence), floor));
}

TEST(a_clock_that_steps_back_is_reported_and_time_stands_still)
{
    setenv("LITL_BUFFER_SIZE", "16k", 1);
    for (EACH_API) {
        start_round("API %d", api);
        child_run(record_across_a_step, 0);
        tally_listener = check_time;
        expect_all_events(TRACE);
        tally_listener = NULL;
        require_text(tally.notes, "stepped back by 29990 ns at time 1049990");
        shell(0, "litl_print --summary " TRACE);
        require_text(shell_stdout(), "duration         69.990 us");
        require_text(shell_stderr(), "stepped back");
    }
}

RUN_TESTS(CASE(events_larger_than_the_buffer_are_kept), CASE(an_event_of_64_mib_is_kept),
          CASE(a_larger_event_is_counted_as_lost),
          CASE(a_clock_that_steps_back_is_reported_and_time_stands_still))
