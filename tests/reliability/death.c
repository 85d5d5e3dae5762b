/* Programs that die without finalizing, and traces that are read while they are written. */
#include "reliability/tally.h"
#include "reliability/writers.h"

#define THREADS 3
#define EVENTS 10000

#ifdef __SANITIZE_ADDRESS__
#define KILLS 80
#else
#define KILLS 400
#endif

static void (*die)(void);
static uint64_t delay;

static void by_sigkill(void)
{
    raise(SIGKILL);
}

static void by_segfault(void)
{
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *page = 1;
}

static void by_quick_exit(void)
{
    _exit(7);
}

static void by_exec(void)
{
    execlp("sh", "sh", "-c", "exit 8", (char *)NULL);
}

static void by_exit(void)
{
    exit(9);
}

static void record_and_stay(uint64_t writer)
{
    emit_many(writer, EVENTS);
    sleep_forever();
}

/* The other threads are still recording when it dies. */
static void record_and_die(void)
{
    start_recording(TRACE);
    threads_start(1, THREADS, record_and_stay);
    emit_many(0, EVENTS);
    for (uint64_t writer = 1; writer <= THREADS; writer++)
        await_events(writer, 1);
    die();
}

static void expect_survival(void (*way)(void), int status)
{
    die = way;
    for (EACH_API) {
        start_round("API %d", api);
        child_run(record_and_die, status);
        expect_all_events(TRACE);
        require_equal(tally.writers[0].count, EVENTS);
        require_equal(tally.ending, LITL_ENDING_UNFINISHED);
        shell(0, "litl_print --format=jsonl " TRACE);
        require_equal(line_count(shell_stdout()), tally.total);
        require_text(shell_stderr(), "did not finish its trace");
        require_equal(line_count(shell_stderr()), 1);
    }
}

TEST(keeps_events_after_sigkill)
{
    expect_survival(by_sigkill, KILLED);
}

TEST(keeps_events_after_sigsegv)
{
    expect_survival(by_segfault, 128 + SIGSEGV);
}

TEST(keeps_events_after_abort)
{
    expect_survival(abort, 128 + SIGABRT);
}

TEST(keeps_events_after_underscore_exit)
{
    expect_survival(by_quick_exit, 7);
}

TEST(keeps_events_after_exec)
{
    expect_survival(by_exec, 8);
}

TEST(keeps_events_after_exit_without_finalize)
{
    expect_survival(by_exit, 9);
}

static void exit_alone(void)
{
    start_recording(TRACE);
    emit_many(0, EVENTS);
    exit(0);
}

TEST(exit_of_a_lone_thread_leaves_one_whole_file_with_any_backing)
{
    static const char *const backings[] = {"file", "populate", "touch", "malloc"};

    for (size_t i = 0; i < COUNT_OF(backings); i++) {
        start_round("%s", backings[i]);
        setenv("LITL_BUFFER_BACKING", backings[i], 1);
        child_run(exit_alone, 0);
        expect_all_events(TRACE);
        require_equal(tally.total, EVENTS);
        require_text(tally.notes, "did not finish its trace");
        require_equal(file_count("*.buffers"), 0);
    }
}

static void record_with_large_events(uint64_t writer)
{
    for (uint64_t i = 1; i <= 100; i++) {
        emit_many(writer, 1000);
        emit_large(writer, 1500 * i);
    }
}

static void record_briefly(uint64_t writer)
{
    emit_many(writer, 300);
}

static void *come_and_go(void *unused)
{
    for (uint64_t first = 3; first < 400; first += 2) {
        threads_start(first, 2, record_briefly);
        threads_join();
    }
    return unused;
}

static void *record_steadily(void *unused)
{
    record_with_large_events(1);
    return unused;
}

/* Every part of a thread's life happens all the time: start, flush, growth and end. */
static void record_busily(void)
{
    pthread_t threads[2];

    reserve_filler(150000);
    start_recording(TRACE);
    emit(0);
    require(!pthread_create(&threads[0], NULL, come_and_go, NULL));
    require(!pthread_create(&threads[1], NULL, record_steadily, NULL));
    if (delay)
        kill_after(delay);
    emit_many(0, 200000);
    require(!pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL));
    if (delay)
        sleep_forever();
    stop_recording();
}

static void vary_settings(unsigned round)
{
    static const char *const sizes[] = {"1k", "20k", "256k", "1M"};

    api = round % 2;
    setenv("LITL_BUFFER_SIZE", sizes[round / 2 % 4], 1);
    setenv("LITL_COMPRESS", round % 5 ? "none" : "zstd", 1);
    setenv("LITL_TIMING_METHOD", round % 7 ? "ticks" : "monotonic", 1);
}

TEST(keeps_events_after_kills_at_random_moments)
{
    for (unsigned round = 0; round < KILLS; round++) {
        delay = 1 + draw(round % 4 ? 3000 : 12000);
        start_round("round %u", round);
        vary_settings(round);
        child_run(record_busily, KILLED);
        expect_all_events(TRACE);
        require_equal(tally.unconfirmed, 0);
    }
}

TEST(merge_turns_a_killed_trace_into_one_finished_file)
{
    for (unsigned round = 0; round < 8; round++) {
        delay = 1 + draw(8000);
        start_round("round %u", round);
        vary_settings(round);
        child_run(record_busily, KILLED);
        shell(0, "litl_print --format=jsonl " TRACE " >before; litl_merge -o all.litl " TRACE);
        shell(0, "rm " TRACE "*; litl_print --format=jsonl all.litl | cmp - before");
        expect_all_events("all.litl");
        require(!tally.notes[0]);
    }
}

TEST(a_killed_trace_with_anonymous_buffers_says_what_is_missing)
{
    static const char *const backings[] = {"populate", "touch", "malloc"};

    die = by_sigkill;
    setenv("LITL_BUFFER_SIZE", "16k", 1);
    for (size_t i = 0; i < COUNT_OF(backings); i++) {
        start_round("%s", backings[i]);
        setenv("LITL_BUFFER_BACKING", backings[i], 1);
        child_run(record_and_die, KILLED);
        require_equal(file_count("*.buffers"), 0);
        expect_prefixes(TRACE);
        require(!strcmp(tally.backing, backings[i]));
        /* An event takes at least 38 bytes of the buffer. */
        require(tally.writers[0].count > EVENTS - 17000 / 38 && tally.writers[0].count < EVENTS);
        require_text(tally.notes, "events still in its buffers are missing");
        shell(0, "litl_merge -o all.litl " TRACE);
        expect_prefixes("all.litl");
        require_text(tally.notes, "events still in its buffers are missing");
    }
}

static void record_and_wait(void)
{
    start_recording(TRACE);
    record_and_stay(0);
}

TEST(reads_every_event_of_a_program_that_is_still_running)
{
    pid_t child = child_start(record_and_wait);

    await_events(0, EVENTS);
    expect_all_events(TRACE);
    require_equal(tally.ending, LITL_ENDING_RUNNING);
    shell(0, "litl_print --format=jsonl " TRACE);
    require_equal(line_count(shell_stdout()), EVENTS);
    require_text(shell_stderr(), "is still running");
    require(!kill(child, SIGKILL) && child_wait(child) == KILLED);
}

TEST(a_live_reading_is_a_gapless_prefix_with_all_that_came_before_it)
{
    delay = 0;
    for (unsigned round = 0; round < 24; round++) {
        start_round("round %u", round);
        vary_settings(round);
        pid_t child = child_start(record_busily);
        await_events(0, 1);
        do {
            static uint64_t before[512];

            for (size_t i = 0; i < COUNT_OF(before); i++)
                before[i] = ledger->writers[i].returned;
            expect_prefixes(TRACE);
            for (size_t i = 0; i < COUNT_OF(before); i++)
                require(tally.writers[i].count >= before[i]);
        } while (tally.ending == LITL_ENDING_RUNNING);
        require_equal(child_wait(child), 0);
        expect_clean_trace(TRACE);
    }
}

RUN_TESTS(CASE(keeps_events_after_sigkill), CASE(keeps_events_after_sigsegv),
          CASE(keeps_events_after_abort), CASE(keeps_events_after_underscore_exit),
          CASE(keeps_events_after_exec), CASE(keeps_events_after_exit_without_finalize),
          CASE(exit_of_a_lone_thread_leaves_one_whole_file_with_any_backing),
          CASE(keeps_events_after_kills_at_random_moments),
          CASE(merge_turns_a_killed_trace_into_one_finished_file),
          CASE(a_killed_trace_with_anonymous_buffers_says_what_is_missing),
          CASE(reads_every_event_of_a_program_that_is_still_running),
          CASE(a_live_reading_is_a_gapless_prefix_with_all_that_came_before_it))
