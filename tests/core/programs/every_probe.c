/* Uses every recording and reading macro, in the part of C99 that is also C++. It prints how many
 * values its probes evaluated. */
#include <fut.h>
#include <litl.h>
#include <litl_merge.h>
#include <litl_reader.h>
#include <litl_split.h>
#include <litl_timer.h>
#include <litl_tools.h>

static unsigned char evaluated;

static unsigned char next(void)
{
    return ++evaluated;
}

static void record_named(void)
{
    litl_id_t heap = litl_heap_define("heap");

    litl_start("named.litl");
    litl_name_thread("main");
    {
        LITL_SCOPE(__func__, LITL_INT("i", next()), LITL_UINT("u", next()));
        LITL_BEGIN("span");
        LITL_EVENT("event", LITL_DOUBLE("d", next()), LITL_POINTER("p", (uintptr_t)next()),
                   LITL_STRING("s", next() ? "text" : ""));
        LITL_END("span");
        LITL_COUNTER("counter", next());
    }
    litl_heap_alloc(heap, &evaluated, 1, "byte", LITL_POINTER_FREE);
    litl_stop();
}

static litl_t *record_coded(void)
{
    litl_write_trace_t *trace = litl_write_init_trace(4096);
    litl_t *event;

    litl_write_set_filename(trace, "coded.litl");
    litl_write_buffer_flush_on(trace);
    litl_write_probe_pack_0(trace, 0, event);
    litl_write_probe_pack_1(trace, 1, next(), event);
    litl_write_probe_pack_2(trace, 2, next(), next(), event);
    litl_write_probe_pack_3(trace, 3, next(), next(), next(), event);
    litl_write_probe_pack_4(trace, 4, next(), next(), next(), next(), event);
    litl_write_probe_pack_5(trace, 5, next(), next(), next(), next(), next(), event);
    litl_write_probe_pack_6(trace, 6, next(), next(), next(), next(), next(), next(), event);
    litl_write_probe_pack_7(trace, 7, next(), next(), next(), next(), next(), next(), next(),
                            event);
    litl_write_probe_pack_8(trace, 8, next(), next(), next(), next(), next(), next(), next(),
                            next(), event);
    litl_write_probe_pack_9(trace, 9, next(), next(), next(), next(), next(), next(), next(),
                            next(), next(), event);
    litl_write_probe_pack_10(trace, 10, next(), next(), next(), next(), next(), next(), next(),
                             next(), next(), next(), event);
    litl_write_probe_reg_1(trace, 11, next());
    litl_write_probe_raw(trace, next(), 4, "text");
    litl_write_finalize_trace(trace);
    return event;
}

static void record_fxt(void)
{
    fut_setup(4096, FUT_KEYMASKALL, 0);
    fut_set_filename("fxt.litl");
    FUT_DO_PROBE(1, next());
    FUT_DO_PROBESTR(next(), "text");
    fut_endup("");
    fut_done();
}

#ifndef LITL_DISABLE
static void print_back(void)
{
    litl_read_trace_t *trace = litl_read_open_trace("coded.litl");
    unsigned char bytes[55], *b = bytes;

    litl_read_init_processes(trace);
    litl_read_next_event(trace);
    litl_read_get_param_1(litl_read_next_event(trace), b[0]);
    b += 1;
    litl_read_get_param_2(litl_read_next_event(trace), b[0], b[1]);
    b += 2;
    litl_read_get_param_3(litl_read_next_event(trace), b[0], b[1], b[2]);
    b += 3;
    litl_read_get_param_4(litl_read_next_event(trace), b[0], b[1], b[2], b[3]);
    b += 4;
    litl_read_get_param_5(litl_read_next_event(trace), b[0], b[1], b[2], b[3], b[4]);
    b += 5;
    litl_read_get_param_6(litl_read_next_event(trace), b[0], b[1], b[2], b[3], b[4], b[5]);
    b += 6;
    litl_read_get_param_7(litl_read_next_event(trace), b[0], b[1], b[2], b[3], b[4], b[5], b[6]);
    b += 7;
    litl_read_get_param_8(litl_read_next_event(trace), b[0], b[1], b[2], b[3], b[4], b[5], b[6],
                          b[7]);
    b += 8;
    litl_read_get_param_9(litl_read_next_event(trace), b[0], b[1], b[2], b[3], b[4], b[5], b[6],
                          b[7], b[8]);
    b += 9;
    litl_read_get_param_10(litl_read_next_event(trace), b[0], b[1], b[2], b[3], b[4], b[5], b[6],
                           b[7], b[8], b[9]);
    for (b = bytes; b < bytes + sizeof bytes; b++)
        printf("%d\n", *b);
    litl_read_finalize_trace(trace);
}
#endif

int main(void)
{
    litl_t *last = record_coded();

    record_named();
    record_fxt();
#ifndef LITL_DISABLE
    print_back();
#endif
    printf("evaluated %d, %s\n", evaluated, last ? "recorded" : "not recorded");
    return 0;
}
