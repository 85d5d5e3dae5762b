/* Readers that share their files: threads, chosen processes and times, and batches. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cases.h"
#include "litl_merge.h"
#include "support.h"

#define FILES ((size_t)12)
#define END 60000

/* Process n has the events at n, n + FILES, n + 2 * FILES and so on, below END. */
static litl_reader_t *record_job(bool as_archive)
{
    static char *names[FILES] = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11"};

    for (size_t i = 0; i < FILES; i++) {
        litl_write_trace_t *trace = start_trace(names[i], 1);

        record_filler(trace, i, FILES, END);
        litl_write_finalize_trace(trace);
    }
    if (as_archive)
        litl_merge_traces("archive", names, FILES);
    litl_reader_t *reader = open_reader(as_archive ? "archive" : names[0]);
    for (size_t i = 1; !as_archive && i < FILES; i++)
        assert_int_equal(litl_reader_add(reader, names[i]), 0);
    return reader;
}

static litl_reader_t *open_stored(const char *name)
{
    char path[PATH_MAX];

    require(getenv("LITL_SOURCE"));
    snprintf(path, sizeof path, "%s/tests/formats/v1/%s", getenv("LITL_SOURCE"), name);
    return open_reader(path);
}

/* Only the main thread may assert. */
struct worker {
    litl_reader_t *reader;
    pthread_t thread;
    uint64_t events, in_place, frames, names;
    int result, damages;
};

static void count_damage(void *worker, litl_severity_t severity, const char *message)
{
    (void)message;
    ((struct worker *)worker)->damages += severity == LITL_DAMAGE;
}

static void *read_and_free(void *argument)
{
    struct worker *worker = argument;
    const litl_event_t *event;

    litl_reader_on_message(worker->reader, count_damage, worker);
    while ((worker->result = litl_reader_next(worker->reader, &event)) == 1) {
        worker->in_place += (uint64_t)event->time == worker->events && event->values &&
                            event->values->u == worker->events;
        worker->events++;
        for (const litl_frame_t *frame = litl_reader_stack(worker->reader, event); frame;
             frame = frame->caller, worker->frames++)
            worker->names += litl_reader_symbol(worker->reader, frame, 0) != NULL;
    }
    litl_reader_free(worker->reader);
    return NULL;
}

static void run_two(struct worker workers[2])
{
    for (int i = 0; i < 2; i++)
        require(workers[i].reader &&
                !pthread_create(&workers[i].thread, NULL, read_and_free, &workers[i]));
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i].thread, NULL);
}

static void expect_two_to_read_all(litl_reader_t *reader)
{
    struct worker workers[2] = {{.reader = reader}, {.reader = litl_reader_share(reader, 0)}};

    run_two(workers);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(workers[i].result, 0);
        assert_int_equal(workers[i].events, END);
        assert_int_equal(workers[i].in_place, END);
    }
}

CASE(two_threads_read_one_compressed_archive)
{
    setenv("LITL_COMPRESS", "zstd", 1);
    expect_two_to_read_all(record_job(true));
}

CASE(two_threads_share_fewer_descriptors_than_files)
{
    struct rlimit usual;

    require(!getrlimit(RLIMIT_NOFILE, &usual));
    require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, usual.rlim_max}));
    expect_two_to_read_all(record_job(false));
    require(!setrlimit(RLIMIT_NOFILE, &usual));
}

CASE(two_threads_get_the_stacks_and_names_that_one_does)
{
    struct worker alone = {.reader = open_stored("named.litl")};

    read_and_free(&alone);
    require(!alone.result && alone.frames && alone.names);
    for (int round = 0; round < 10; round++) {
        litl_reader_t *reader = open_stored("named.litl");
        struct worker workers[2] = {{.reader = reader}, {.reader = litl_reader_share(reader, 0)}};

        run_two(workers);
        for (int i = 0; i < 2; i++)
            require(!workers[i].result && workers[i].events == alone.events &&
                    workers[i].frames == alone.frames && workers[i].names == alone.names);
    }
}

CASE(damaged_events_trouble_only_the_reader_that_meets_them)
{
    litl_reader_free(record_job(false));
    int fd = open("1", O_WRONLY);
    require(pwrite(fd, "damaged!", 8, (off_t)file_size("1") / 2) == 8 && !close(fd));
    litl_reader_t *reader = open_reader("0");
    assert_int_equal(litl_reader_add(reader, "1"), 0);
    struct worker workers[2] = {{.reader = reader}, {.reader = litl_reader_share(reader, 0)}};
    assert_int_equal(litl_reader_select_processes(reader, (size_t[]){0}, 1), 0);

    run_two(workers);
    require(!workers[0].result && !workers[0].damages && workers[0].events == END / FILES);
    require(workers[1].result == -EBADMSG && workers[1].damages);
    assert_in_range(workers[1].events, END / FILES + 1, END / FILES * 2 - 1);
}

CASE(damage_met_on_opening_troubles_every_reader)
{
    litl_reader_free(record_job(true));
    require(!truncate("archive", (off_t)file_size("archive") - 100));
    litl_reader_t *reader = open_reader("archive");
    struct worker workers[2] = {{.reader = reader}, {.reader = litl_reader_share(reader, 0)}};

    require(strstr(litl_reader_error(workers[1].reader), "archive"));
    run_two(workers);
    require(workers[0].result == -EBADMSG && workers[1].result == -EBADMSG);
}

CASE(each_reader_keeps_to_its_processes_and_times)
{
    litl_reader_t *whole = record_job(true), *part = litl_reader_share(whole, 0);
    const litl_event_t *event;
    uint64_t seed = 1, position = 0;

    assert_int_equal(litl_reader_select_processes(part, (size_t[]){7, 2, 7}, 3), 0);
    for (int round = 0; round < 100; round++) {
        uint64_t first = random_below(&seed, END / 2), last = first + random_below(&seed, 2000);

        assert_int_equal(litl_reader_select_times(part, (int64_t)first, (int64_t)last), 0);
        if (round % 2)
            assert_int_equal(litl_reader_seek(part, 0), 0);
        for (uint64_t time = first; time <= last; time++)
            if (time % FILES == 2 || time % FILES == 7) {
                expect_filler(part, time);
                expect_filler(whole, position++);
            }
        assert_int_equal(litl_reader_next(part, &event), 0);
    }
    litl_reader_free(whole);
    assert_int_equal(litl_reader_select_processes(part, NULL, 0), 0);
    assert_int_equal(litl_reader_select_times(part, 5, 5), 0);
    expect_filler(part, 5);
    expect_end(part);
}

CASE(refuses_bad_choices_and_files_while_shared)
{
    litl_reader_t *reader = record_job(true), *other = litl_reader_share(reader, 0);
    const litl_batch_t *batch;

    expect_filler(reader, 0);
    assert_null(litl_reader_share(reader, 0x80));
    assert_int_equal(litl_reader_select_processes(reader, (size_t[]){0, FILES}, 2), -EINVAL);
    require(strstr(litl_reader_error(reader), "no process 12"));
    assert_int_equal(litl_reader_select_times(reader, 2, 1), -EINVAL);
    assert_int_equal(litl_reader_next_batch(reader, 0, &batch), -EINVAL);
    assert_int_equal(litl_reader_add(reader, "absent"), -EBUSY);
    expect_filler(reader, 1);
    litl_reader_free(other);
    assert_int_equal(litl_reader_add(reader, "absent"), -ENOENT);
    litl_reader_free(reader);
}

static void expect_same(const litl_event_t *got, const litl_event_t *wanted)
{
    litl_event_t rest = *got;

    rest.values = wanted->values;
    rest.data = wanted->data;
    assert_memory_equal(&rest, wanted, offsetof(litl_event_t, stack) + sizeof rest.stack);
    if (wanted->data_size)
        assert_memory_equal(got->data, wanted->data, wanted->data_size);
    for (uint32_t i = 0; i < wanted->field_count; i++)
        if (wanted->fields[i].type == LITL_FIELD_STRING)
            assert_string_equal(got->values[i].s, wanted->values[i].s);
        else
            assert_int_equal(got->values[i].u, wanted->values[i].u);
}

static void expect_batches(litl_reader_t *single)
{
    litl_reader_t *batched = litl_reader_share(single, 0);
    const litl_batch_t *batch;

    for (size_t most = 1; most < 1000000; most *= 9) {
        size_t largest = 0;

        require(!litl_reader_seek(single, INT64_MIN) && !litl_reader_seek(batched, INT64_MIN));
        while (litl_reader_next_batch(batched, most, &batch) == 1) {
            largest = MAX(largest, batch->count);
            for (size_t i = 0; i < batch->count; i++)
                expect_same(litl_batch_event(batch, i), next_event(single));
        }
        assert_in_range(largest, MIN(most, 2), most);
        assert_int_equal(litl_reader_next_batch(single, most, &batch), 0);
    }
    expect_end(batched);
    expect_end(single);
}

CASE(batches_hold_the_events_that_come_one_by_one)
{
    static char text[5000];
    litl_write_trace_t *trace = start_trace("large", 1 << 20);
    uint64_t seed = 2;

    for (int i = 0; i < 2000; i++) {
        size_t size = random_below(&seed, i % 20 ? 50 : sizeof text);

        memset(text, 'a' + i % 26, size);
        litl_write_probe_raw(trace, 1, (litl_size_t)size, (litl_data_t *)text);
    }
    litl_write_finalize_trace(trace);
    expect_batches(open_reader("large"));
    expect_batches(open_stored("mixed.litl"));
    expect_batches(open_stored("named.litl"));
    expect_batches(record_job(true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(two_threads_read_one_compressed_archive),
        IN_FOLDER(two_threads_share_fewer_descriptors_than_files),
        IN_FOLDER(two_threads_get_the_stacks_and_names_that_one_does),
        IN_FOLDER(damaged_events_trouble_only_the_reader_that_meets_them),
        IN_FOLDER(damage_met_on_opening_troubles_every_reader),
        IN_FOLDER(each_reader_keeps_to_its_processes_and_times),
        IN_FOLDER(refuses_bad_choices_and_files_while_shared),
        IN_FOLDER(batches_hold_the_events_that_come_one_by_one),
    };

    return RUN_CASES(tests);
}
