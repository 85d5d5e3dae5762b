/* Order, seeking and errors in litl_reader.h. */
#include "config.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cases.h"
#include "litl_merge.h"
#include "support.h"

struct share {
    litl_write_trace_t *trace;
    uint64_t first, step, end;
};

static void *record_share(void *argument)
{
    const struct share *share = argument;

    record_filler(share->trace, share->first, share->step, share->end);
    return NULL;
}

/* Deals the times 0, 10, 20... below `end` out to the threads of files 0, 1... in turn. */
static void deal(unsigned files, unsigned threads, uint64_t end)
{
    for (uint64_t file = 0; file < files; file++) {
        char path[24];

        snprintf(path, sizeof path, "%u", (unsigned)file);
        litl_write_trace_t *trace = start_trace(path, 1);
        for (uint64_t thread = threads; thread--;)
            run_in_thread(record_share, &(struct share){trace, 10 * (thread * files + file),
                                                        (uint64_t)10 * threads * files, end});
        litl_write_finalize_trace(trace);
    }
}

static litl_reader_t *open_dealt(unsigned files)
{
    litl_reader_t *reader = open_reader("0");

    for (unsigned file = 1; file < files; file++) {
        char path[24];

        snprintf(path, sizeof path, "%u", file);
        assert_int_equal(litl_reader_add(reader, path), 0);
    }
    return reader;
}

static void expect_all(litl_reader_t *reader, uint64_t end)
{
    for (uint64_t time = 0; time < end; time += 10)
        expect_filler(reader, time);
    expect_end(reader);
}

static void expect_seeks(litl_reader_t *reader, uint64_t end)
{
    const litl_event_t *event;
    uint64_t seed = 6;

    for (unsigned i = 0; i < 200; i++) {
        uint64_t target = random_below(&seed, end), time = (target + 9) / 10 * 10;

        assert_int_equal(litl_reader_seek(reader, (int64_t)target), 0);
        for (uint64_t left = random_below(&seed, 300); left && time < end; left--, time += 10)
            expect_filler(reader, time);
    }
    assert_int_equal(litl_reader_seek(reader, INT64_MAX), 0);
    assert_int_equal(litl_reader_next(reader, &event), 0);
    assert_int_equal(litl_reader_seek(reader, INT64_MIN), 0);
    expect_all(reader, end);
}

CASE(merges_threads_and_files_by_time)
{
    deal(3, 7, 200000);
    litl_reader_t *reader = open_dealt(3);
    assert_string_equal(litl_reader_process(reader, 2)->name, "2");
    assert_null(litl_reader_process(reader, 3));
    assert_ptr_equal(litl_reader_thread(reader, 20)->process, litl_reader_process(reader, 2));
    assert_null(litl_reader_thread(reader, 21));
    expect_all(reader, 200000);
}

CASE(merges_hundreds_of_threads)
{
    deal(1, 300, 600000);
    expect_all(open_dealt(1), 600000);
}

CASE(seeks_in_both_directions)
{
    deal(2, 3, 300000);
    expect_seeks(open_dealt(2), 300000);
}

CASE(seeks_in_a_compressed_archive)
{
    setenv("LITL_COMPRESS", "zstd", 1);
    setenv("LITL_BUFFER_SIZE", "1M", 1);
    deal(2, 2, 300000);
    litl_merge_traces("archive", (char *[]){"1", "0"}, 2);
    expect_seeks(open_reader("archive"), 300000);
}

/* About 46 events fill the smallest segment, and the reader keeps 8192 chunks in memory. */
CASE(seeks_among_more_chunks_than_the_reader_keeps_in_memory)
{
    deal(1, 3, 9000000);
    expect_seeks(open_dealt(1), 9000000);
}

CASE(seeks_to_the_first_of_equal_times_that_span_chunks)
{
    litl_write_trace_t *trace = start_trace("run", 1);

    record_filler(trace, 1, 1, 7);
    for (uint64_t i = 0; i < 3000; i++)
        litl_write_probe_reg_1(trace, 2, i);
    litl_write_finalize_trace(trace);

    litl_reader_t *reader = open_reader("run");
    assert_int_equal(litl_reader_seek(reader, 7), 0);
    for (uint64_t i = 0; i < 3000; i++)
        assert_int_equal(next_event(reader)->values->u, i);
    expect_end(reader);
}

CASE(adding_a_file_goes_back_to_the_first_event)
{
    deal(2, 1, 1000);
    litl_reader_t *reader = open_dealt(1);
    expect_filler(reader, 0);
    expect_filler(reader, 20);
    assert_int_equal(litl_reader_add(reader, "1"), 0);
    expect_all(reader, 1000);
}

CASE(reads_more_files_than_it_may_have_open)
{
    struct rlimit old;

    deal(100, 1, 200000);
    require(!getrlimit(RLIMIT_NOFILE, &old));
    require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){20, old.rlim_max}));
    expect_all(open_dealt(100), 200000);
    require(!setrlimit(RLIMIT_NOFILE, &old));
}

static void expect_refusal(litl_reader_t *reader, const char *path, int result, const char *cause)
{
    assert_int_equal(litl_reader_add(reader, path), result);
    assert_memory_equal(litl_reader_error(reader), path, strlen(path));
    assert_non_null(strstr(litl_reader_error(reader), cause));
}

CASE(returns_errors_silently_and_stays_usable)
{
    FILE *file = fopen("notes", "w");
    const litl_event_t *event;

    require(file);
    deal(1, 1, 100);
    litl_reader_t *reader = open_dealt(1);
    capture_stderr();
    expect_refusal(reader, "absent", -ENOENT, "No such file");
    expect_refusal(reader, ".", -EISDIR, "folder");
    expect_refusal(reader, "notes", -EINVAL, "empty");
    fputs("some words\n", file);
    fclose(file);
    expect_refusal(reader, "notes", -EINVAL, "text file");
    expect_refusal(reader, "./0", -EINVAL, "only once");
    assert_string_equal(captured_stderr(), "");
    assert_null(litl_reader_process(reader, 1));
    for (uint64_t time = 0; time < 100; time += 10)
        expect_filler(reader, time);
    assert_int_equal(litl_reader_next(reader, &event), 0);
    litl_reader_free(reader);
}

CASE(a_reader_with_no_file_is_at_its_end)
{
    litl_reader_t *reader = litl_reader_new(0);

    assert_int_equal(litl_reader_seek(reader, 5), 0);
    assert_null(litl_reader_thread(reader, 0));
    expect_end(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(merges_threads_and_files_by_time),
        IN_FOLDER(merges_hundreds_of_threads),
        IN_FOLDER(seeks_in_both_directions),
        IN_FOLDER(seeks_in_a_compressed_archive),
        IN_FOLDER(seeks_among_more_chunks_than_the_reader_keeps_in_memory),
        IN_FOLDER(seeks_to_the_first_of_equal_times_that_span_chunks),
        IN_FOLDER(adding_a_file_goes_back_to_the_first_event),
        IN_FOLDER(reads_more_files_than_it_may_have_open),
        IN_FOLDER(returns_errors_silently_and_stays_usable),
        IN_FOLDER(a_reader_with_no_file_is_at_its_end),
    };

    return RUN_CASES(tests);
}
