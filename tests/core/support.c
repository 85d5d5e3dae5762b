/* The helpers that support.h declares. */
#include "config.h"

#include "support.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "litl.h"
#include "litl_timer.h"

static char folder[PATH_MAX];

int enter_folder(void **state)
{
    static const char *const settings[] = {
        "LITL_BUFFER_SIZE",   "LITL_BUFFER_FLUSH",  "LITL_BUFFER_BACKING",
        "LITL_BUFFER_DIR",    "LITL_COMPRESS",      "LITL_TIMING_METHOD",
        "LITL_THREAD_SAFETY", "LITL_TID_RECORDING", "LITL_OUTPUT"};
    const char *parent = getenv("TMPDIR");

    (void)state;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        unsetenv(settings[i]);
    snprintf(folder, sizeof folder, "%s/litl-test-XXXXXX", parent ? parent : "/tmp");
    return !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int leave_folder(void **state)
{
    (void)state;
    litl_stop();
    litl_set_timing_method(litl_get_time_ticks);
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

uint64_t random_word(uint64_t *seed)
{
    uint64_t word = *seed = *seed * 6364136223846793005u + 1442695040888963407u;

    word = (word ^ word >> 32) * 0xd6e8feb86659fd93u;
    return word ^ word >> 32;
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return limit ? random_word(seed) % limit : 0;
}

_Thread_local uint64_t test_time;

litl_time_t test_clock(void)
{
    return test_time;
}

litl_write_trace_t *start_trace(const char *path, uint32_t buffer_size)
{
    litl_write_trace_t *trace = litl_write_init_trace(buffer_size);

    require(trace);
    litl_write_set_filename(trace, path);
    return trace;
}

void run_in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    require(!pthread_create(&thread, NULL, function, argument));
    require(!pthread_join(thread, NULL));
}

size_t file_size(const char *path)
{
    struct stat status;

    require(!stat(path, &status));
    return (size_t)status.st_size;
}

static int real_stderr, capture;

void capture_stderr(void)
{
    require((capture = open("stderr", O_RDWR | O_CREAT | O_TRUNC, 0600)) >= 0);
    require((real_stderr = dup(STDERR_FILENO)) >= 0);
    dup2(capture, STDERR_FILENO);
}

const char *captured_stderr(void)
{
    static char text[4096];
    ssize_t size = pread(capture, text, sizeof text - 1, 0);

    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    close(capture);
    require(size >= 0);
    text[size] = '\0';
    return text;
}

litl_reader_t *open_reader(const char *path)
{
    litl_reader_t *reader = litl_reader_new(0);

    require(reader);
    if (litl_reader_add(reader, path))
        fail_msg("%s", litl_reader_error(reader));
    return reader;
}

const litl_event_t *next_event(litl_reader_t *reader)
{
    const litl_event_t *event;

    assert_int_equal(litl_reader_next(reader, &event), 1);
    return event;
}

void expect_end(litl_reader_t *reader)
{
    const litl_event_t *event;

    assert_int_equal(litl_reader_next(reader, &event), 0);
    assert_string_equal(litl_reader_error(reader), "");
    litl_reader_free(reader);
}

void record_filler(litl_write_trace_t *trace, uint64_t first, uint64_t step, uint64_t end)
{
    litl_set_timing_method(test_clock);
    for (test_time = first; test_time < end; test_time += step)
        litl_write_probe_reg_10(trace, 1, test_time, 0, 0, 0, 0, 0, 0, 0, 0, 0);
}

void expect_filler(litl_reader_t *reader, uint64_t number)
{
    const litl_event_t *event = next_event(reader);

    assert_int_equal(event->time, number);
    assert_int_equal(event->values[0].u, number);
}
