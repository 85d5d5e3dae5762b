/* The 0.1 interface with packed events. It builds against litl-ng and against LiTL. */
#include <string.h>

#include <litl_read.h>
#include <litl_timer.h>
#include <litl_write.h>

#include "values.h"

static litl_write_trace_t *trace;

/* Threads take strict turns on this clock, which is the hardest order to merge. */
static litl_time_t take_turns(void)
{
    static _Atomic litl_time_t threads;
    static __thread litl_time_t time;

    return time += time ? MAX_THREADS : ++threads;
}

static void tracer_open(const char *path, uint32_t bytes)
{
    trace = litl_write_init_trace(bytes);
    litl_write_set_filename(trace, (char *)path);
    litl_write_buffer_flush_on(trace);
    if (getenv("BENCH_TAKE_TURNS"))
        litl_set_timing_method(take_turns);
}

INLINE void tracer_probe(struct pair pair)
{
    litl_t *event;

    litl_write_probe_pack_2(trace, 0x101, pair.number, pair.pointer, event);
    (void)event;
}

static void tracer_pause(bool paused)
{
    (paused ? litl_write_pause_recording : litl_write_resume_recording)(trace);
}

static void tracer_close(void)
{
    litl_write_finalize_trace(trace);
}

static void tracer_read(const char *path, struct check *check)
{
    litl_read_trace_t *input = litl_read_open_trace(path);
    struct pair pair;

    litl_read_init_processes(input);
    for (litl_read_event_t *event; (event = litl_read_next_event(input));) {
        if (LITL_READ_GET_TYPE(event) != LITL_TYPE_PACKED)
            continue; /* LiTL delivers some of its own links */
        litl_read_get_param_2(event, pair.number, pair.pointer);
        check_event(check, LITL_READ_GET_TID(event), LITL_READ_GET_TIME(event), pair);
    }
    litl_read_finalize_trace(input);
}

#include "measure.h"
