/* Programs that fork: each process gets a trace of its own, and no event is in two. */
#include "reliability/tally.h"
#include "reliability/writers.h"

#define CHILDREN 30
#define FIRST_CHILD 10
#define EVENTS 3000

static pid_t (*fork_somehow)(void);
static pid_t *pids; /* by writer */
static atomic_bool is_done;

static pid_t fork_writer(uint64_t writer, void (*program)(uint64_t))
{
    pid_t child = fork_somehow();

    require(child >= 0);
    if (!child) {
        pids[writer] = getpid();
        program(writer);
        _exit(0);
    }
    return child;
}

static void record_and_end(uint64_t writer)
{
    emit_many(writer, EVENTS);
    if (writer % 2)
        stop_recording();
}

static void record_until_done(uint64_t writer)
{
    for (int i = 0; i < 2000 && !is_done; i++)
        emit_many(writer, 200);
}

static void fork_among_threads(void)
{
    start_recording(TRACE);
    emit(0);
    threads_start(1, 2, record_until_done);
    for (uint64_t writer = FIRST_CHILD; writer < FIRST_CHILD + CHILDREN; writer++) {
        pid_t child = fork_writer(writer, record_and_end);

        emit_many(0, 100);
        require_equal(child_wait(child), 0);
    }
    is_done = true;
    threads_join();
    stop_recording();
}

static void expect_own_trace(uint64_t writer, uint64_t count)
{
    char name[64];

    snprintf(name, sizeof name, "run.%ld.litl", (long)pids[writer]);
    expect_prefixes(name);
    require(tally.total == count && tally.writers[writer].count == count);
}

static void prepare(pid_t (*function)(void))
{
    fork_somehow = function;
    pids = shared_memory((FIRST_CHILD + CHILDREN) * sizeof *pids);
    setenv("LITL_BUFFER_SIZE", "16k", 1);
}

static void expect_separate_traces(pid_t (*function)(void))
{
    prepare(function);
    for (EACH_API) {
        start_round("API %d", api);
        child_run(fork_among_threads, 0);
        require_equal(warning_count(), 0);
        expect_all_events("run*.litl");
        require_equal(tally.processes, 1 + CHILDREN);
        for (uint64_t writer = FIRST_CHILD; writer < FIRST_CHILD + CHILDREN; writer++)
            expect_own_trace(writer, EVENTS);
    }
}

TEST(fork_among_recording_threads_gives_each_child_its_own_trace)
{
    expect_separate_traces(fork);
}

TEST(so_does_a_fork_that_runs_no_handlers)
{
    expect_separate_traces(_Fork);
}

static void fork_again(uint64_t writer)
{
    emit_many(writer, EVENTS);
    if (writer < 3)
        require_equal(child_wait(fork_writer(writer + 1, fork_again)), 0);
    emit_many(writer, EVENTS);
    stop_recording();
}

static void fork_generations(void)
{
    start_recording(TRACE);
    fork_again(0);
}

TEST(grandchildren_get_traces_too_with_any_backing)
{
    static const char *const backings[] = {"file", "populate", "malloc"};

    for (unsigned round = 0; round < 6; round++) {
        start_round("round %u", round);
        prepare(round % 2 ? fork : _Fork);
        setenv("LITL_BUFFER_BACKING", backings[round / 2], 1);
        child_run(fork_generations, 0);
        expect_clean_trace("run*.litl");
        for (uint64_t writer = 1; writer <= 3; writer++)
            expect_own_trace(writer, 2 * (uint64_t)EVENTS);
    }
}

static void end_without_events(uint64_t writer)
{
    if (writer % 2)
        stop_recording();
    exit(0);
}

static void fork_idle_children(void)
{
    start_recording(TRACE);
    for (uint64_t writer = 1; writer <= 2; writer++) {
        emit_many(0, EVENTS);
        require_equal(child_wait(fork_writer(writer, end_without_events)), 0);
    }
    emit_many(0, EVENTS);
    raise(SIGKILL);
}

TEST(a_child_that_only_finalizes_or_exits_leaves_the_parents_files_alone)
{
    for (unsigned round = 0; round < 4; round++) {
        start_round("round %u", round);
        prepare(round / 2 ? fork : _Fork);
        api = round % 2;
        child_run(fork_idle_children, KILLED);
        expect_all_events(TRACE);
        require(tally.ending == LITL_ENDING_UNFINISHED && file_count("*.litl") == 1);
    }
}

static void probe_then_resume(uint64_t writer)
{
    emit_many(writer + 1, 10);
    set_paused(false);
    emit_many(writer, EVENTS);
    stop_recording();
}

static void fork_while_paused(void)
{
    start_recording(TRACE);
    emit(0);
    set_paused(true);
    require_equal(child_wait(fork_writer(1, probe_then_resume)), 0);
    stop_recording();
}

TEST(a_child_of_a_paused_parent_starts_paused)
{
    for (unsigned round = 0; round < 4; round++) {
        start_round("round %u", round);
        prepare(round / 2 ? fork : _Fork);
        api = round % 2;
        child_run(fork_while_paused, 0);
        expect_own_trace(1, EVENTS);
    }
}

RUN_TESTS(CASE(fork_among_recording_threads_gives_each_child_its_own_trace),
          CASE(so_does_a_fork_that_runs_no_handlers),
          CASE(grandchildren_get_traces_too_with_any_backing),
          CASE(a_child_that_only_finalizes_or_exits_leaves_the_parents_files_alone),
          CASE(a_child_of_a_paused_parent_starts_paused))
