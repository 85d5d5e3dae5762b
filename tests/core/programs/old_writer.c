/* A LiTL 0.1 program, for either set of headers. It records fixed events on a clock of its own,
 * and prints them as old_reader does. Usage: old_writer FILE FIRST_TIME LATE_THREADS */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <litl_timer.h>
#include <litl_write.h>

static litl_write_trace_t *trace;
static litl_time_t now;

static litl_time_t read_clock(void)
{
    return now;
}

static void announce(litl_code_t code, const char *type)
{
    printf("%" PRIu64 " %" PRIx32 " %s", now += 7, code, type);
}

static void record_regular(uint64_t n)
{
    announce(0x100, "regular\n");
    litl_write_probe_reg_0(trace, 0x100);
    announce(0x102, "regular");
    printf(" %" PRIx64 " %" PRIx64 "\n", n, ~n);
    litl_write_probe_reg_2(trace, 0x102, n, ~n);
    announce(0xfffffffe, "regular");
    printf(" %" PRIx64 " 2 3 4 5 6 7 8 9 a\n", n << 40);
    litl_write_probe_reg_10(trace, 0xfffffffe, n << 40, 2, 3, 4, 5, 6, 7, 8, 9, 10);
}

static void record_packed(uint64_t n)
{
    uint8_t byte = (uint8_t)n;
    uint64_t word = n * 0x0123456789abcdef;
    int negative = -(int)n;
    double real = (double)n / 4;
    litl_t *first, *second;

    announce(0x200, "packed\n");
    litl_write_probe_pack_0(trace, 0x200, first);
    announce(0x204, "packed");
    printf(" %d %" PRIx64 " %d %g\n", byte, word, negative, real);
    litl_write_probe_pack_4(trace, 0x204, byte, word, negative, real, second);
    if (!first || !second)
        abort();
}

static void record_raw(uint64_t n)
{
    litl_data_t text[] = "tab\t, \"quote\" and \xff";
    litl_size_t size = (litl_size_t)(n % sizeof text);

    announce(0x300, "raw");
    printf(" %.*s\n", (int)size, (char *)text);
    litl_write_probe_raw(trace, 0x300, size, text);
}

static void *record(void *unused)
{
    for (unsigned i = 0; i < 60; i++) {
        record_regular(now);
        record_packed(now);
        record_raw(now);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc != 4)
        return 2;
    trace = litl_write_init_trace(2048);
    litl_set_timing_method(read_clock);
    litl_write_set_filename(trace, argv[1]);
    litl_write_buffer_flush_on(trace);
    now = strtoull(argv[2], NULL, 10);
    record(NULL);
    for (long left = strtol(argv[3], NULL, 10); left; left--) {
        if (pthread_create(&thread, NULL, record, NULL) || pthread_join(thread, NULL))
            return 1;
        record(NULL);
    }
    litl_write_pause_recording(trace);
    litl_write_probe_reg_0(trace, 0xbad);
    litl_write_resume_recording(trace);
    litl_write_finalize_trace(trace);
    return 0;
}
