/* Writes the traces that the tests of the commands read. Their times come from a clock of its own,
 * which starts at 1 s. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "litl.h"
#include "litl_timer.h"
#include "litl_write.h"

static litl_time_t now = 1000000000;

static litl_time_t read_clock(void)
{
    return now;
}

#define LATER(statement) \
    do {                 \
        now += 1000000;  \
        statement;       \
    } while (0)

static void *use_pool(void *unused)
{
    litl_id_t pool = litl_heap_define("pool");

    litl_name_thread("worker");
    LATER(litl_heap_add_region(pool, (void *)0x10000, 1 << 20));
    LATER(litl_heap_alloc(pool, (void *)0x10000, 48, "node", LITL_POINTER_FREE));
    LATER(litl_heap_realloc(pool, (void *)0x10000, (void *)0x10100, 1536, NULL, 0));
    LATER(litl_heap_free(pool, (void *)0x10100));
    LATER(litl_heap_free_all(pool));
    LATER(litl_heap_remove_region(pool, (void *)0x10000, 1 << 20));
    return unused;
}

static void write_named(void)
{
    pthread_t thread;

    LATER(LITL_BEGIN("solve", LITL_INT("step", -1)));
    LATER(LITL_EVENT("send", LITL_UINT("bytes", UINT64_MAX), LITL_POINTER("from", 0xabc),
                     LITL_STRING("to", "left")));
    LATER(LITL_COUNTER("residual", 0.1));
    if (pthread_create(&thread, NULL, use_pool, NULL) || pthread_join(thread, NULL))
        abort();
    LATER(LITL_END("solve"));
}

/* Each text is an event's name, its field's name and that field's value. */
static void write_texts(char **texts)
{
    for (; *texts; texts++)
        LATER(litl_emit(
            litl_define(LITL_KIND_EVENT, *texts, &(litl_field_t){*texts, LITL_FIELD_STRING}, 1),
            &(litl_value_t){.s = *texts}));
}

static void write_doubles(void)
{
    static const double values[] = {NAN, INFINITY, -INFINITY, 1e300, 5e-324, -2.5};

    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        LATER(LITL_COUNTER("double", values[i]));
}

static void write_count(long count)
{
    for (long i = 0; i < count; i++)
        LATER(LITL_COUNTER("count", i));
}

/* Probes on the default clock between two system calls that nothing else makes. */
static void write_between_marks(void)
{
    write_count(1);
    (void)!access("first mark", F_OK);
    write_count(40000);
    (void)!access("second mark", F_OK);
}

static int write_coded(const char *path)
{
    litl_write_trace_t *trace = litl_write_init_trace(4096);
    litl_t *last;

    litl_write_set_filename(trace, path);
    now += 500000;
    LATER(litl_write_probe_reg_2(trace, 0x10, 1, 255));
    LATER(litl_write_probe_raw(trace, 0x11, 5, "a,\"b\""));
    LATER(litl_write_probe_pack_2(trace, 0xffffffff, (uint8_t)0xab, (uint8_t)0x01, last));
    litl_write_finalize_trace(trace);
    return !last;
}

/* Usage: sample named|coded|doubles|marks FILE, count FILE N, or texts FILE TEXT... */
int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    const char *mode = argv[1];
    if (strcmp(mode, "marks") != 0)
        litl_set_timing_method(read_clock);
    litl_name_thread("main");
    if (!strcmp(mode, "coded"))
        return write_coded(argv[2]);
    if (litl_start(argv[2]))
        return 1;
    if (!strcmp(mode, "named"))
        write_named();
    else if (!strcmp(mode, "texts"))
        write_texts(argv + 3);
    else if (!strcmp(mode, "doubles"))
        write_doubles();
    else if (!strcmp(mode, "marks"))
        write_between_marks();
    else
        write_count(strtol(argv[3], NULL, 10));
    return litl_stop() != 0;
}
