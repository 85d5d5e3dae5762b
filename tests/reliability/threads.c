/* Threads that probe while the trace is paused, renamed or finalized, or while others end. */
#include "reliability/tally.h"
#include "reliability/writers.h"

#include <sched.h>
#include <sys/syscall.h>

#define THREADS 4

static atomic_bool is_done;
static uint64_t *returned_before;

static void record_until_done(uint64_t writer)
{
    for (int i = 0; i < 2000 && !is_done; i++)
        emit_many(writer, 50);
    emit_many(writer, 50);
}

static void finalize_among_threads(void)
{
    start_recording(TRACE);
    threads_start(0, THREADS, record_until_done);
    await_events(draw(THREADS), 1 + draw(5000));
    for (size_t i = 0; i < THREADS; i++)
        returned_before[i] = ledger->writers[i].returned;
    stop_recording();
    is_done = true;
    threads_join();
    stop_recording();
}

TEST(finalize_keeps_what_probing_threads_had_recorded)
{
    static const char *const backings[] = {"file", "populate", "malloc"};

    returned_before = shared_memory(THREADS * sizeof *returned_before);
    for (unsigned round = 0; round < 48; round++) {
        start_round("round %u, draw %" PRIu64, round, draw(1000));
        api = round % 2;
        setenv("LITL_BUFFER_SIZE", round % 4 < 2 ? "1k" : "1M", 1);
        setenv("LITL_BUFFER_BACKING", backings[round % 3], 1);
        child_run(finalize_among_threads, 0);
        expect_prefixes(TRACE);
        for (size_t i = 0; i < THREADS; i++)
            require(tally.writers[i].count >= returned_before[i]);
        require(tally.ending == LITL_ENDING_FINISHED && !tally.lost);
        require(!file_count("*.buffers") && !warning_count());
    }
}

static void record_busily_until_done(uint64_t writer)
{
    for (int i = 0; i < 10 * BUSY_EVENTS && !is_done; i++)
        emit(writer);
}

static void finalize_beside_a_busy_thread(void)
{
    start_recording(TRACE);
    threads_start(0, 1, record_busily_until_done);
    await_events(0, BUSY_EVENTS + draw(20000));
    *returned_before = ledger->writers[0].returned;
    stop_recording();
    is_done = true;
    threads_join();
}

TEST(finalize_keeps_what_a_busy_thread_has_staged_or_half_packed)
{
    returned_before = shared_memory(sizeof *returned_before);
    for (unsigned round = 0; round < 6; round++) {
        start_round("round %u, draw %" PRIu64, round, draw(1000));
        api = round % 2;
        child_run(finalize_beside_a_busy_thread, 0);
        expect_prefixes(TRACE);
        require(tally.total >= *returned_before && !tally.lost);
        require(!file_count("*.buffers") && !warning_count());
    }
}

static void record_many(uint64_t writer)
{
    emit_many(writer, 20000);
}

static void finalize_while_paused(void)
{
    start_recording(TRACE);
    threads_start(1, 1, record_many);
    record_many(0);
    threads_join();
    set_paused(true);
    record_many(2);
    stop_recording();
    set_paused(false);
    record_many(2);
    ledger->writers[2].begun = ledger->writers[2].returned = 0;
}

TEST(finalize_while_paused_keeps_the_events_from_before)
{
    for (EACH_API) {
        start_round("API %d", api);
        child_run(finalize_while_paused, 0);
        expect_clean_trace(TRACE);
        require_equal(tally.total, 40000);
    }
}

static void record_until_cancelled(uint64_t writer)
{
    require(!pthread_cancel(pthread_self()));
    record_many(writer);
    pthread_testcancel();
    give_up("the thread was not cancelled");
}

static void cancel_threads(void)
{
    start_recording(TRACE);
    threads_start(0, THREADS, record_until_cancelled);
    threads_join();
    stop_recording();
}

TEST(a_flush_is_no_cancellation_point)
{
    child_run(cancel_threads, 0);
    expect_clean_trace(TRACE);
    require_equal(tally.total, THREADS * (uint64_t)20000);
}

#define TRACES 5
static litl_write_trace_t *traces[TRACES];

static void record_to_all(uint64_t thread)
{
    for (uint64_t i = 0; i < 25000; i++) {
        uint64_t which = i / 3 % TRACES, writer = THREADS * (1 + which) + thread;
        uint64_t sequence = ledger_begin(ledger, writer), check = check_value(writer, sequence, 0);
        litl_t *event;

        litl_write_probe_pack_3(traces[which], EVENT_CODE, writer, sequence, check, event);
        require(event);
        ledger_end(ledger, writer);
        emit(thread);
    }
}

static void open_several_traces(void)
{
    char name[32];

    start_recording("0.litl");
    for (int i = 0; i < TRACES; i++) {
        snprintf(name, sizeof name, "%d.litl", i + 1);
        litl_write_set_filename(traces[i] = litl_write_init_trace(8192), name);
    }
    threads_start(1, THREADS - 1, record_to_all);
    record_to_all(0);
    threads_join();
    for (int i = 0; i < TRACES; i++) {
        litl_write_finalize_trace(traces[i]);
        emit(0);
    }
    stop_recording();
}

TEST(several_open_traces_each_get_their_own_events)
{
    char name[32];

    api = API_NAMED;
    child_run(open_several_traces, 0);
    expect_clean_trace("?.litl");
    for (uint64_t i = 0; i <= TRACES; i++) {
        uint64_t own = 0;

        snprintf(name, sizeof name, "%" PRIu64 ".litl", i);
        expect_prefixes(name);
        for (uint64_t writer = THREADS * i; writer < THREADS * (i + 1); writer++)
            own += ledger->writers[writer].returned;
        require_equal(tally.total, own);
    }
}

static void record_in_each_trace(uint64_t writer)
{
    static pthread_barrier_t barrier;
    static atomic_bool is_ready;
    char name[32];

    if (!writer)
        is_ready = !pthread_barrier_init(&barrier, NULL, THREADS);
    while (!is_ready)
        usleep(100);
    for (int i = 0; i < 30; i++) {
        snprintf(name, sizeof name, "%d.litl", i);
        if (!writer)
            start_recording(name);
        pthread_barrier_wait(&barrier);
        emit_many(writer, 100);
        pthread_barrier_wait(&barrier);
        if (!writer)
            stop_recording();
    }
}

static void restart_under_threads(void)
{
    threads_start(0, THREADS, record_in_each_trace);
    threads_join();
}

TEST(threads_outlive_one_trace_and_record_to_the_next)
{
    setenv("LITL_TIMING_METHOD", "monotonic", 1);
    for (EACH_API) {
        start_round("API %d", api);
        child_run(restart_under_threads, 0);
        expect_clean_trace("*.litl");
        require_equal(tally.processes, 30);
    }
}

/* Relaxed throughout, so that only the recorder orders one thread after another. */
static long tids[THREADS];
static const void *buffers[THREADS];

static void record_after_the_last_has_gone(uint64_t writer)
{
    while (writer) {
        long tid = __atomic_load_n(&tids[writer - 1], __ATOMIC_RELAXED);

        if (tid && syscall(SYS_tgkill, getpid(), tid, 0))
            break;
        usleep(100);
    }
    emit_many(writer, 100);
    buffers[writer] = litl_self_.lane;
    __atomic_store_n(&tids[writer], syscall(SYS_gettid), __ATOMIC_RELAXED);
}

static void pass_a_buffer_along(void)
{
    cpu_set_t one; /* a buffer stays on its NUMA node */

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    require(!sched_setaffinity(0, sizeof one, &one));
    start_recording(TRACE);
    threads_start(0, THREADS, record_after_the_last_has_gone);
    threads_join();
    for (size_t i = 0; i < THREADS; i++)
        require(buffers[i] == buffers[0] && buffers[i] != litl_self_.lane);
    stop_recording();
}

TEST(a_thread_takes_over_the_buffer_of_one_that_nobody_has_joined)
{
    for (EACH_API) {
        start_round("API %d", api);
        child_run(pass_a_buffer_along, 0);
        expect_clean_trace(TRACE);
        require_equal(tally.total, THREADS * (uint64_t)100);
        require_equal(tally.threads, THREADS);
    }
}

static void rename_among_threads(void)
{
    start_recording("a.litl");
    threads_start(0, THREADS, record_until_done);
    for (uint64_t i = 1; i <= 20; i++) {
        await_events(i % THREADS, 1000 * i);
        litl_write_set_filename(coded_trace, i % 2 ? "b.litl" : TRACE);
    }
    is_done = true;
    threads_join();
    stop_recording();
}

TEST(renaming_while_threads_flush_loses_nothing)
{
    api = API_CODED;
    setenv("LITL_BUFFER_SIZE", "8k", 1);
    child_run(rename_among_threads, 0);
    expect_clean_trace(TRACE);
    require_equal(file_count("*.litl"), 1);
}

RUN_TESTS(CASE(finalize_keeps_what_probing_threads_had_recorded),
          CASE(finalize_keeps_what_a_busy_thread_has_staged_or_half_packed),
          CASE(finalize_while_paused_keeps_the_events_from_before),
          CASE(a_flush_is_no_cancellation_point),
          CASE(several_open_traces_each_get_their_own_events),
          CASE(threads_outlive_one_trace_and_record_to_the_next),
          CASE(a_thread_takes_over_the_buffer_of_one_that_nobody_has_joined),
          CASE(renaming_while_threads_flush_loses_nothing))
