/* Machines that fail under the recorder: the program goes on, and every event is accounted for. */
#include "reliability/faults.h"
#include "reliability/tally.h"
#include "reliability/writers.h"

#include <sys/resource.h>
#include <sys/stat.h>

#define OWN_STATUS 5
#define EVENTS 600
#define ALL_EVENTS (3 * EVENTS + 1)

static const char *name = TRACE;
static rlim_t size_limit = RLIM_INFINITY;
static bool renames;

static void record_some(uint64_t writer)
{
    emit_many(writer, EVENTS);
}

/* Its threads take turns, so it makes the same calls in the same order each time. */
static void work(void)
{
    if (size_limit != RLIM_INFINITY)
        require(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){size_limit, size_limit}));
    reserve_filler(140000);
    try_recording(renames ? "first.litl" : name);
    record_some(0);
    threads_start(1, 1, record_some);
    threads_join();
    if (renames)
        litl_write_set_filename(coded_trace, name);
    emit_large(0, 140000);
    closefrom(3);
    record_some(0);
    stop_recording();
    _exit(OWN_STATUS);
}

static void prepare(const char *what, uint64_t number)
{
    start_round("API %d, %s %" PRIu64, api, what, number);
    setenv("LITL_BUFFER_SIZE", "8k", 1);
    faults_clear();
    name = TRACE;
    size_limit = RLIM_INFINITY;
    renames = false;
}

static bool has_trace(void)
{
    struct stat status;

    return !stat(TRACE, &status) && status.st_size;
}

/* With no room even for a header, the warning is all that the user can get. With no side file and
 * no way back to the trace, there is nowhere to put a count. */
static void expect_account(void)
{
    child_run(work, OWN_STATUS);
    require_equal(ledger_total(), ALL_EVENTS);
    tally.total = tally.lost = 0;
    if (has_trace())
        tally_read(TRACE);
    if (has_trace() && faults->plans[CALL_OPEN].last == UINT64_MAX && !file_count("*.buffers") &&
        tally.ending != LITL_ENDING_FINISHED)
        require_text(tally.notes, "are missing");
    else if (has_trace())
        expect_losses_counted(TRACE);
    if (tally.total < ALL_EVENTS)
        require_equal(warning_count(), 1);
    require(warning_count() <= 1);
}

static void fail_each_in_turn(enum call call, int errnum, bool without_mmap)
{
    for (unsigned round = 0; round < 4; round++) {
        uint64_t number = 0;

        api = round % 2;
        do {
            prepare(round / 2 ? "every call from" : "call", ++number);
            faults_plan(call, EFFECT_FAIL, number, round / 2 ? UINT64_MAX : number, errnum);
            if (without_mmap)
                faults_plan(CALL_MMAP, EFFECT_FAIL, 1, UINT64_MAX, ENOMEM);
            expect_account();
            /* Both of these have something to fall back on. */
            if (call == CALL_MMAP || call == CALL_FALLOCATE)
                require_equal(tally.total, ALL_EVENTS);
        } while (faults->calls[call] >= number);
        require(number > 3 && tally.total == ALL_EVENTS);
    }
}

TEST(survives_a_failure_of_each_mmap)
{
    fail_each_in_turn(CALL_MMAP, ENOMEM, false);
}

TEST(survives_a_failure_of_each_fallocate)
{
    fail_each_in_turn(CALL_FALLOCATE, ENOSPC, false);
}

TEST(survives_a_failure_of_each_malloc_once_mmap_is_refused)
{
    fail_each_in_turn(CALL_ALLOC, ENOMEM, true);
}

TEST(survives_a_failure_of_each_write)
{
    fail_each_in_turn(CALL_PWRITE, EIO, false);
}

TEST(survives_a_failure_of_each_open)
{
    fail_each_in_turn(CALL_OPEN, EMFILE, false);
}

TEST(short_and_interrupted_calls_lose_nothing)
{
    for (EACH_API) {
        prepare("stutter", 0);
        faults_plan(CALL_PWRITE, EFFECT_STUTTER, 1, UINT64_MAX, 0);
        faults_plan(CALL_FALLOCATE, EFFECT_STUTTER, 1, UINT64_MAX, 0);
        faults_plan(CALL_OPEN, EFFECT_STUTTER, 1, UINT64_MAX, 0);
        child_run(work, OWN_STATUS);
        expect_clean_trace(TRACE);
        require(faults->strikes > 100);
    }
}

static uint64_t next_size(uint64_t size)
{
    return size + 13 + size / 5;
}

TEST(a_full_disk_costs_only_what_does_not_fit)
{
    for (EACH_API) {
        for (uint64_t size = 0; size < 800000; size = next_size(size)) {
            prepare("disk of", size);
            faults->has_disk_limit = true;
            faults->disk_left = size;
            expect_account();
            require(size < 80000 || tally.total >= ALL_EVENTS / 2);
            require(warning_count() == (faults->strikes > 0) && !file_count("*.buffers"));
        }
        require_equal(tally.total, ALL_EVENTS);
    }
}

/* The limit also holds for the file that takes the warning, so it starts with room for that. */
TEST(a_file_size_limit_raises_no_signal)
{
    for (EACH_API) {
        prepare("limit", 0);
        size_limit = 0;
        child_run(work, OWN_STATUS);
        for (uint64_t size = 700; size < 800000; size = next_size(size)) {
            prepare("limit", size);
            size_limit = size;
            expect_account();
            require(size < 40000 || tally.total >= ALL_EVENTS - 1);
            require(size > 100000 || tally.lost > 0);
        }
        require_equal(tally.total, ALL_EVENTS);
    }
}

TEST(a_path_that_cannot_be_written_gets_one_warning_that_names_it)
{
    static const char *const paths[] = {"missing/run.litl", "ledger/run.litl", "folder",
                                        "/proc/run.litl", "/dev/full"};

    for (EACH_API) {
        for (size_t i = 0; i < COUNT_OF(paths); i++) {
            prepare(paths[i], 0);
            require(!mkdir("folder", 0777));
            name = paths[i];
            child_run(work, OWN_STATUS);
            require_equal(warning_count(), 1);
            require_text(child_stderr(), paths[i]);
            require_equal(file_count("*.litl*"), 0);
        }
    }
}

static void kill_at(enum call call, uint64_t number)
{
    prepare(call_names[call], number);
    renames = api == API_CODED;
    faults_plan(call, EFFECT_KILL, number, number, 0);
    int status = child_wait(child_start(work));
    require_equal(status, faults->strikes ? KILLED : OWN_STATUS);
    shell(0, "find . -name '*.litl' -empty -delete");
    if (ledger_total())
        expect_all_events("*.litl");
}

TEST(keeps_events_after_a_kill_inside_each_call)
{
    for (EACH_API) {
        for (enum call call = 0; call < CALL_KINDS; call++)
            for (uint64_t number = 1; number == 1 || faults->strikes; number++)
                kill_at(call, number);
    }
}

TEST(a_side_file_that_a_kill_left_after_finalize_goes_with_its_trace)
{
    api = API_NAMED;
    kill_at(CALL_UNLINK, 2); /* the first is that of the name's lock */
    require(tally.ending == LITL_ENDING_FINISHED && file_count("*.buffers") == 1);
    faults_clear();
    for (int run = 0; run < 2; run++) {
        memset(ledger->writers, 0, 2 * sizeof *ledger->writers);
        child_run(work, OWN_STATUS);
    }
    expect_clean_trace(TRACE);
}

TEST(records_and_recovers_without_a_trusted_counter)
{
    for (EACH_API) {
        prepare("no counter", 0);
        faults->hides_counter = true;
        faults_plan(CALL_PWRITE, EFFECT_KILL, 12, 12, 0);
        child_run(work, KILLED);
        expect_all_events(TRACE);
        require(tally.total > 0 && !strcmp(tally.clock, "monotonic_raw"));
    }
}

RUN_TESTS(CASE(survives_a_failure_of_each_mmap), CASE(survives_a_failure_of_each_fallocate),
          CASE(survives_a_failure_of_each_malloc_once_mmap_is_refused),
          CASE(survives_a_failure_of_each_write), CASE(survives_a_failure_of_each_open),
          CASE(short_and_interrupted_calls_lose_nothing),
          CASE(a_full_disk_costs_only_what_does_not_fit), CASE(a_file_size_limit_raises_no_signal),
          CASE(a_path_that_cannot_be_written_gets_one_warning_that_names_it),
          CASE(keeps_events_after_a_kill_inside_each_call),
          CASE(a_side_file_that_a_kill_left_after_finalize_goes_with_its_trace),
          CASE(records_and_recovers_without_a_trusted_counter))
