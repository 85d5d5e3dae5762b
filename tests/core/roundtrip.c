/* Records random streams under each setting, and compares what is read back value by value. */
#include "config.h"

#include <time.h>
#include <unistd.h>

#include "cases.h"
#include "litl.h"
#include "litl_timer.h"
#include "stream.h"

#define THREADS_MAX 4
#define EVENTS_MAX 30000
#define COUNTER_TOLERANCE_NS 100000

enum { ZERO_CLOCK = -1, TEST_CLOCK = -2 };

struct clock {
    const char *name; /* as the trace reports it */
    clockid_t reference;
};

struct trip {
    unsigned threads, events, variety, first_sort;
    const char *buffer_size;
    struct clock clock;
};

/* Each thread records to two traces at once: stream 0 by the 0.1 calls, and 1 by litl.h. */
static const char *const paths[] = {"coded.litl", "named.litl"};

static struct worker {
    const struct trip *trip;
    litl_write_trace_t *trace;
    pthread_t handle;
    pid_t tid;
    struct event_stream streams[2];
    int64_t before[EVENTS_MAX], after[EVENTS_MAX];
} workers[THREADS_MAX];

static struct clock default_clock(void)
{
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "r");
    bool has_counter = false;

    for (char word[64]; file && fscanf(file, "%63s", word) == 1;)
        has_counter |= !strcmp(word, "tsc") || !strcmp(word, "arch_sys_counter");
    if (file)
        fclose(file);
    return (struct clock){has_counter && LITL_HAVE_COUNTER_ ? "counter" : "monotonic_raw",
                          CLOCK_MONOTONIC_RAW};
}

static int64_t reference_time(clockid_t clock)
{
    struct timespec now;

    if (clock < 0)
        return clock == TEST_CLOCK ? (int64_t)test_time : 0;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static pid_t tid_from_proc(void)
{
    char link[64] = "";

    require(readlink("/proc/thread-self", link, sizeof link - 1) > 0);
    return (pid_t)strtol(strrchr(link, '/') + 1, NULL, 10);
}

static const char *expected_backing(void)
{
#ifdef HAVE_MMAP
    const char *asked = getenv("LITL_BUFFER_BACKING");

#ifndef HAVE_MAP_POPULATE
    if (asked && !strcmp(asked, "populate"))
        return "touch";
#endif
    return asked ? asked : "file";
#else
    return "malloc";
#endif
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct event_stream streams[] = {worker->streams[0], worker->streams[1]};
    uint64_t seed = streams[0].seed;

    worker->tid = tid_from_proc();
    for (unsigned i = 0; i < worker->trip->events; i++) {
        test_time += random_below(&seed, i % 100 ? 300 : (uint64_t)1 << 50);
        worker->before[i] = reference_time(worker->trip->clock.reference);
        stream_record(&streams[0], worker->trace);
        stream_record(&streams[1], NULL);
        worker->after[i] = reference_time(worker->trip->clock.reference);
    }
    return NULL;
}

static void record(const struct trip *trip)
{
    setenv("LITL_BUFFER_SIZE", trip->buffer_size, 1);
    litl_write_trace_t *trace = start_trace(paths[0], 1);
    assert_int_equal(litl_start(paths[1]), 0);
    for (unsigned i = 0; i < trip->threads; i++) {
        workers[i].trip = trip;
        workers[i].trace = trace;
        for (unsigned named = 0; named < 2; named++)
            workers[i].streams[named] = (struct event_stream){
                1000 * trip->variety + 2 * i + named, 0, trip->variety, trip->first_sort, named};
        require(!pthread_create(&workers[i].handle, NULL, work, &workers[i]));
    }
    for (unsigned i = 0; i < trip->threads; i++)
        pthread_join(workers[i].handle, NULL);
    litl_write_finalize_trace(trace);
    assert_int_equal(litl_stop(), 0);
}

static struct worker *worker_of(const struct trip *trip, const litl_thread_info_t *thread)
{
    struct worker *worker = workers;

    while (worker->tid != (pid_t)thread->tid)
        require(++worker < workers + trip->threads);
    assert_int_equal(thread->handle, worker->handle);
    return worker;
}

static void compare(const struct trip *trip, unsigned named)
{
    litl_reader_t *reader = open_reader(paths[named]);
    const litl_process_info_t *process = litl_reader_process(reader, 0);
    int64_t tolerance = strcmp(trip->clock.name, "counter") ? 0 : COUNTER_TOLERANCE_NS, last = 0;

    assert_string_equal(process->backing, expected_backing());
    assert_string_equal(process->clock, trip->clock.name);
    assert_int_equal(process->pid, getpid());
    assert_int_equal(process->lost, 0);
    assert_int_equal(process->ending, LITL_ENDING_FINISHED);
    for (unsigned i = 0; i < trip->threads * trip->events; i++) {
        const litl_event_t *event = next_event(reader);
        struct worker *worker = worker_of(trip, event->thread);
        uint64_t index = worker->streams[named].index;

        require(index < trip->events);
        require(event->time >= last);
        last = event->time;
        assert_in_range(event->time, worker->before[index] - tolerance,
                        worker->after[index] + tolerance);
        stream_expect(&worker->streams[named], event);
    }
    expect_end(reader);
}

static void make_trip(struct trip trip)
{
    if (!trip.clock.name)
        trip.clock = default_clock();
    record(&trip);
    compare(&trip, 0);
    compare(&trip, 1);
}

static void make_trips_on(const char *backing)
{
    setenv("LITL_BUFFER_BACKING", backing, 1);
    for (unsigned compress = 0; compress < 2; compress++) {
        setenv("LITL_COMPRESS", compress ? "zstd" : "none", 1);
        make_trip((struct trip){3, 1500, 12, 20 * compress, .buffer_size = "1"});
        make_trip((struct trip){2, 6000, 60, .buffer_size = "300K"});
    }
}

CASE(keeps_events_with_the_default_settings)
{
    make_trip((struct trip){THREADS_MAX, EVENTS_MAX, 200, .buffer_size = ""});
}

CASE(keeps_events_in_file_buffers)
{
    make_trips_on("file");
}

CASE(keeps_events_in_populated_buffers)
{
    make_trips_on("populate");
}

CASE(keeps_events_in_touched_buffers)
{
    make_trips_on("touch");
}

CASE(keeps_events_in_malloc_buffers)
{
    make_trips_on("malloc");
}

CASE(keeps_long_runs_of_one_or_two_sorts_of_event)
{
    for (unsigned sort = 0; sort < 60; sort++)
        make_trip(
            (struct trip){1, 1 + sort * sort * 2, 1 + sort % 3 / 2, sort, .buffer_size = "256K"});
}

CASE(keeps_thousands_of_distinct_codes_and_names)
{
    make_trip((struct trip){2, 10000, 5000, .buffer_size = "1M"});
}

CASE(keeps_events_in_a_buffer_that_never_fills)
{
    make_trip((struct trip){1, EVENTS_MAX, 30, .buffer_size = "16M"});
}

CASE(stamps_with_each_timing_method)
{
    const struct {
        const char *setting;
        struct clock clock;
    } methods[] = {{"monotonic_raw", {"monotonic_raw", CLOCK_MONOTONIC_RAW}},
                   {"monotonic", {"monotonic", CLOCK_MONOTONIC}},
                   {"ticks", default_clock()},
                   {"realtime", {"realtime", CLOCK_REALTIME}},
                   {"process_cputime", {"process_cputime", CLOCK_PROCESS_CPUTIME_ID}},
                   {"best", default_clock()},
                   {"thread_cputime", {"thread_cputime", CLOCK_THREAD_CPUTIME_ID}},
                   {"none", {"none", ZERO_CLOCK}}};

    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        setenv("LITL_TIMING_METHOD", methods[i].setting, 1);
        make_trip((struct trip){2, 2000, 25, 0, "16K", methods[i].clock});
    }
}

CASE(gives_back_the_exact_times_of_a_custom_clock)
{
    assert_int_equal(litl_set_timing_method(test_clock), 0);
    make_trip((struct trip){3, 5000, 25, 0, "64K", {"custom", TEST_CLOCK}});
}

CASE(zstd_shrinks_repeated_text)
{
    static const char text[] = "the same forty or so bytes, time after time";

    for (unsigned compress = 0; compress < 2; compress++) {
        setenv("LITL_COMPRESS", compress ? "zstd" : "none", 1);
        litl_write_trace_t *trace = start_trace(compress ? "zstd" : "plain", 1 << 20);
        for (unsigned i = 0; i < 20000; i++)
            litl_write_probe_raw(trace, 1, sizeof text, text);
        litl_write_finalize_trace(trace);
    }
    assert_in_range(file_size("zstd"), 1, file_size("plain") / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(keeps_events_with_the_default_settings),
        IN_FOLDER(keeps_events_in_file_buffers),
        IN_FOLDER(keeps_events_in_populated_buffers),
        IN_FOLDER(keeps_events_in_touched_buffers),
        IN_FOLDER(keeps_events_in_malloc_buffers),
        IN_FOLDER(keeps_long_runs_of_one_or_two_sorts_of_event),
        IN_FOLDER(keeps_thousands_of_distinct_codes_and_names),
        IN_FOLDER(keeps_events_in_a_buffer_that_never_fills),
        IN_FOLDER(stamps_with_each_timing_method),
        IN_FOLDER(gives_back_the_exact_times_of_a_custom_clock),
        IN_FOLDER(zstd_shrinks_repeated_text),
    };

    return RUN_CASES(tests);
}
