/* What recording and reading take: page faults, bytes and memory. Sanitizers would hide these. */
#include "config.h"

#include <malloc.h>
#include <sys/resource.h>

#include "cases.h"
#include "litl.h"
#include "litl_timer.h"
#include "support.h"

static long page_faults(void)
{
    struct rusage usage;

    require(!getrusage(RUSAGE_THREAD, &usage));
    return usage.ru_minflt + usage.ru_majflt;
}

/* Nearly fills a new buffer of 1 MiB after its first probe. */
static long faults_while_filling(void)
{
    long start = 0;

    assert_int_equal(litl_start("run.litl"), 0);
    for (unsigned i = 0; i < 30000; i++) {
        LITL_EVENT("fill", LITL_UINT("a", i), LITL_UINT("b", i));
        if (!i)
            start = page_faults();
    }
    long faults = page_faults() - start;
    assert_int_equal(litl_stop(), 0);
    return faults;
}

/* The kernel may fault on its own account, to load code or after a writeback, but a buffer that
 * was not made ready faults in every attempt. */
CASE(probes_cause_no_page_fault_on_any_backing)
{
    static const char *const backings[] = {"file", "populate", "touch", "malloc"};

    setenv("LITL_BUFFER_SIZE", "1M", 1);
    for (size_t i = 0; i < COUNT_OF(backings); i++) {
        long faults = 1;

        setenv("LITL_BUFFER_BACKING", backings[i], 1);
        require(mallopt(M_MMAP_THRESHOLD, 64 << 10)); /* or malloc would reuse touched pages */
        for (unsigned attempt = 0; faults && attempt < 5; attempt++)
            faults = faults_while_filling();
        assert_int_equal(faults, 0);
    }
}

CASE(twelve_random_bits_and_a_near_pointer_take_at_most_seven_bytes)
{
    const uint64_t count = 200000;
    litl_write_trace_t *trace = start_trace("run.litl", 1 << 20);
    uint64_t seed = 7;
    litl_t *event;

    litl_set_timing_method(test_clock);
    for (uint64_t i = 0; i < count; i++) {
        test_time += 10 + random_below(&seed, 30);
        litl_write_probe_pack_2(trace, 1, random_below(&seed, 4096),
                                0x7f3a00001230 + 16 * random_below(&seed, 4096), event);
        require(event);
    }
    litl_write_finalize_trace(trace);
    assert_in_range(file_size("run.litl"), 3 * count, 7 * count);
}

static size_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();

    return heap.uordblks + heap.hblkhd;
}

static size_t heap_for_reading(uint64_t count)
{
    litl_write_trace_t *trace = start_trace("run.litl", 1);

    record_filler(trace, 0, 1, count);
    litl_write_finalize_trace(trace);

    size_t before = heap_in_use(), peak = 0;
    litl_reader_t *reader = open_reader("run.litl");
    for (uint64_t i = 0; i < count; i++) {
        expect_filler(reader, i);
        if (i % 10000 == 0)
            peak = MAX(peak, heap_in_use() - before);
    }
    expect_end(reader);
    return peak;
}

/* These make about 11,000 and 65,000 chunks. */
CASE(a_longer_trace_takes_no_more_memory_to_read)
{
    size_t shorter = heap_for_reading(500000);

    assert_in_range(heap_for_reading(3000000), 1, shorter + (32 << 10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(probes_cause_no_page_fault_on_any_backing),
        IN_FOLDER(twelve_random_bits_and_a_near_pointer_take_at_most_seven_bytes),
        IN_FOLDER(a_longer_trace_takes_no_more_memory_to_read),
    };

    return RUN_CASES(tests);
}
