/* Programs that close or reuse descriptors, change folder, or load and unload the library. */
#include "reliability/tally.h"
#include "reliability/writers.h"

#include <sys/resource.h>
#include <sys/stat.h>

#define EVENTS 10000
#define DESCRIPTORS 900

static bool is_killed;

static void record_some(uint64_t writer)
{
    emit_many(writer, EVENTS);
}

/* A new thread needs the side file's descriptor, and a flush needs the trace's. */
static void record_with_new_thread(uint64_t writer)
{
    threads_start(writer, 1, record_some);
    record_some(0);
    threads_join();
}

static void end(void)
{
    if (is_killed)
        raise(SIGKILL);
    stop_recording();
}

static void expect_recording_to_go_on(void (*program)(void), void (*check)(void))
{
    for (unsigned round = 0; round < 4; round++) {
        start_round("round %u", round);
        api = round % 2;
        is_killed = round / 2;
        child_run(program, is_killed ? KILLED : 0);
        (is_killed ? expect_all_events : expect_clean_trace)(TRACE);
        require(tally.total >= 3 * (uint64_t)EVENTS && !strcmp(tally.backing, "file"));
        check();
    }
}

static void start_with_few_descriptors(void)
{
    require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){1000, 1000}));
    start_recording(TRACE);
    record_some(0);
}

static void close_everything(void)
{
    start_with_few_descriptors();
    for (uint64_t writer = 1; writer <= 3; writer++) {
        for (int fd = 0; fd < 1000; fd++)
            close(fd);
        record_with_new_thread(writer);
    }
    require_equal(open("/dev/null", O_RDONLY), 0);
    end();
}

static void expect_one_trace(void)
{
    require_equal(file_count("*.litl"), 1);
}

TEST(recording_goes_on_after_every_descriptor_is_closed)
{
    expect_recording_to_go_on(close_everything, expect_one_trace);
}

static void reuse_everything(void)
{
    start_with_few_descriptors();
    int own = open("own", O_RDWR | O_CREAT, 0666);
    require(own >= 0 && write(own, "mine", 4) == 4);
    for (int fd = 0; fd < DESCRIPTORS; fd++)
        require(dup2(own, fd) == fd);
    record_with_new_thread(1);
    end();
    for (int fd = 0; fd < DESCRIPTORS; fd++)
        require(lseek(fd, 0, SEEK_CUR) == 4);
}

static void expect_own_file_untouched(void)
{
    size_t size;
    uint8_t *bytes = file_load("own", &size);

    require(size == 4 && !memcmp(bytes, "mine", 4));
    free(bytes);
}

TEST(never_writes_to_or_closes_a_descriptor_that_the_program_reused)
{
    expect_recording_to_go_on(reuse_everything, expect_own_file_untouched);
}

static void replace_stderr_then_lose(void)
{
    start_recording(TRACE);
    file_store("own", "mine", 4);
    require(dup2(open("own", O_WRONLY | O_APPEND), STDERR_FILENO) == STDERR_FILENO);
    record_some(0);
    stop_recording();
}

static void lose_with_broken_stderr(void)
{
    int ends[2];

    require(!pipe(ends) && !close(ends[0]) && dup2(ends[1], STDERR_FILENO) == STDERR_FILENO);
    start_recording(TRACE);
    record_some(0);
    stop_recording();
}

TEST(a_warning_never_goes_into_a_file_that_took_the_place_of_stderr)
{
    setenv("LITL_BUFFER_FLUSH", "off", 1);
    child_run(replace_stderr_then_lose, 0);
    expect_losses_counted(TRACE);
    require(tally.lost > 0);
    expect_own_file_untouched();
}

TEST(a_warning_to_a_broken_pipe_raises_no_signal)
{
    setenv("LITL_BUFFER_FLUSH", "off", 1);
    child_run(lose_with_broken_stderr, 0);
    expect_losses_counted(TRACE);
    require(tally.lost > 0);
}

static void change_folder(void)
{
    start_recording(TRACE);
    require(!mkdir("away", 0777) && !chdir("away"));
    record_some(0);
    closefrom(3);
    record_with_new_thread(1);
    end();
}

static void expect_nothing_away(void)
{
    require_equal(file_count("away/*"), 0);
}

TEST(the_trace_stays_where_it_was_named_after_chdir)
{
    expect_recording_to_go_on(change_folder, expect_nothing_away);
}

static void expect_safe_unloading(const char *library)
{
    shell(0, "$LITL_BUILD/tests/reliability/loader %s a.litl 0 finalize", library);
    require(!*shell_stderr());
    shell(0, "$LITL_BUILD/tests/reliability/loader %s b.litl 2 leave", library);
    require(!*shell_stderr());
    expect_all_events("?.litl");
    require_equal(tally.total, 40000);
    require_equal(file_count("a.litl*"), 1);
}

TEST(the_shared_library_can_be_loaded_and_unloaded)
{
    expect_safe_unloading("$LITL_BUILD/.libs/liblitl.so.0");
}

TEST(so_can_a_plugin_that_holds_the_static_library)
{
    shell(0, "$CC $CFLAGS -shared -pthread -o plugin.so -Wl,-u,litl_write_init_trace "
             "$LITL_BUILD/liblitl.a $(sed -n 's/^ZSTD_LIBS = //p' $LITL_BUILD/Makefile)");
    expect_safe_unloading("./plugin.so");
}

RUN_TESTS(CASE(recording_goes_on_after_every_descriptor_is_closed),
          CASE(never_writes_to_or_closes_a_descriptor_that_the_program_reused),
          CASE(a_warning_never_goes_into_a_file_that_took_the_place_of_stderr),
          CASE(a_warning_to_a_broken_pipe_raises_no_signal),
          CASE(the_trace_stays_where_it_was_named_after_chdir),
          CASE(the_shared_library_can_be_loaded_and_unloaded),
          CASE(so_can_a_plugin_that_holds_the_static_library))
