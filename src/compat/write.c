/* The recording and timing calls of LiTL 0.1. */
#include "config.h"

#include "base/parse.h"
#include "fxt.h"
#include "litl_tools.h"
#include "record/control.h"
#include "record/probe.h"
#include "record/settings.h"

fxt_t __trace;

static struct gate *gate_of(litl_write_trace_t *trace)
{
    return (struct gate *)trace;
}

static bool is_switched_on(const char *variable)
{
    const char *value = settings_get(variable);
    bool on = true;

    if (value)
        parse_switch(value, &on);
    return on;
}

litl_write_trace_t *litl_write_init_trace(uint32_t bytes_per_thread)
{
    struct gate *gate = control_open(bytes_per_thread);

    if (!gate)
        return NULL;
    litl_write_trace_t *trace = &gate->fields, *saved = gate_saved(gate);
    trace->allow_thread_safety = saved->allow_thread_safety = is_switched_on("LITL_THREAD_SAFETY");
    trace->allow_tid_recording = saved->allow_tid_recording = is_switched_on("LITL_TID_RECORDING");
    /* A rank that LITL_RANKS leaves out has no file, and its program may print this all the same.
     */
    if (litl_key_(&gate->public) == LITL_KEY_OFF_)
        trace->filename = (char *)"/dev/null";
    return trace;
}

void litl_write_set_filename(litl_write_trace_t *trace, const char *name)
{
    control_set_name(gate_of(trace), name);
}

void litl_write_finalize_trace(litl_write_trace_t *trace)
{
    /* FxT records from fut_setup on; LiTL's programs count on getting nothing before the name. */
    if (trace == __trace)
        control_warn_if_unused(gate_of(trace), "fut_endup wrote no trace: recording starts at "
                                               "fut_set_filename, so call that after fut_setup");
    control_finalize(gate_of(trace), CALLER_FRAME());
}

void litl_write_pause_recording(litl_write_trace_t *trace)
{
    if (trace)
        gate_set_paused(gate_of(trace), true);
}

void litl_write_resume_recording(litl_write_trace_t *trace)
{
    if (trace)
        gate_set_paused(gate_of(trace), false);
}

void litl_write_buffer_flush_on(litl_write_trace_t *trace)
{
    control_set_flush(gate_of(trace), true);
}

void litl_write_buffer_flush_off(litl_write_trace_t *trace)
{
    control_set_flush(gate_of(trace), false);
}

#define IDLE_SWITCH(name, field, value)                                 \
    void litl_write_##name(litl_write_trace_t *trace)                   \
    {                                                                   \
        if (trace)                                                      \
            trace->field = gate_saved(gate_of(trace))->field = (value); \
    }
IDLE_SWITCH(thread_safety_on, allow_thread_safety, 1)
IDLE_SWITCH(thread_safety_off, allow_thread_safety, 0)
IDLE_SWITCH(tid_recording_on, allow_tid_recording, 1)
IDLE_SWITCH(tid_recording_off, allow_tid_recording, 0)

ALWAYS_INLINE litl_t *put_regular(litl_write_trace_t *trace, litl_code_t code,
                                  const litl_param_t *params, size_t count, uintptr_t frame)
{
    struct claim claim;

    if (!probe_claim(&claim, gate_of(trace), code, RECORD_REGULAR, count * sizeof *params, frame))
        return NULL;
#pragma GCC unroll 10
    for (size_t i = 0; i < count; i++)
        memcpy(claim.payload + i * sizeof *params, &params[i], sizeof *params);
    return probe_commit(&claim);
}

#define AS_PARAMETER(name, unused) , litl_param_t name
#define AS_ITEM(name, unused) name,
#define REGULAR_PROBE(name, ...)                                                            \
    litl_t *litl_write_probe_##name(litl_write_trace_t *trace,                              \
                                    litl_code_t code LITL_EACH_(AS_PARAMETER, __VA_ARGS__)) \
    {                                                                                       \
        const litl_param_t params[] = {LITL_EACH_(AS_ITEM, __VA_ARGS__) 0};                 \
        return put_regular(trace, code, params, COUNT_OF(params) - 1, CALLER_FRAME());      \
    }
REGULAR_PROBE(reg_0, code)
REGULAR_PROBE(reg_1, code, p1)
REGULAR_PROBE(reg_2, code, p1, p2)
REGULAR_PROBE(reg_3, code, p1, p2, p3)
REGULAR_PROBE(reg_4, code, p1, p2, p3, p4)
REGULAR_PROBE(reg_5, code, p1, p2, p3, p4, p5)
REGULAR_PROBE(reg_6, code, p1, p2, p3, p4, p5, p6)
REGULAR_PROBE(reg_7, code, p1, p2, p3, p4, p5, p6, p7)
REGULAR_PROBE(reg_8, code, p1, p2, p3, p4, p5, p6, p7, p8)
REGULAR_PROBE(reg_9, code, p1, p2, p3, p4, p5, p6, p7, p8, p9)
REGULAR_PROBE(reg_10, code, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10)

litl_t *litl_write_probe_raw(litl_write_trace_t *trace, litl_code_t code, litl_size_t size,
                             const void *data)
{
    size_t bytes = data ? MIN(size, MAX_EVENT_BYTES) : 0;
    struct claim claim;

    if (!probe_claim(&claim, gate_of(trace), code, RECORD_RAW, bytes + 1, CALLER_FRAME()))
        return NULL;
    if (bytes)
        memcpy(claim.payload, data, bytes);
    claim.payload[bytes] = 0;
    return probe_commit(&claim);
}

litl_t *__litl_write_get_event(litl_write_trace_t *trace, litl_type_t type, litl_code_t code,
                               int payload_bytes)
{
    size_t size = (size_t)payload_bytes;
    struct claim claim;

    if (type == LITL_TYPE_REGULAR)
        size = round_up(size, sizeof(litl_param_t));
    if (unlikely(type > LITL_TYPE_PACKED || payload_bytes < 0 ||
                 (type == LITL_TYPE_REGULAR && size > LITL_MAX_FIELDS * sizeof(litl_param_t)))) {
        if (trace && litl_key_(&gate_of(trace)->public) != LITL_KEY_OFF_)
            probe_lose(gate_of(trace), "an event's type or size is not valid");
        return NULL;
    }
    if (!probe_claim(&claim, gate_of(trace), code, type, size, CALLER_FRAME()))
        return NULL;
    return probe_commit_unfilled(&claim, CALLER_FRAME());
}

litl_size_t __litl_get_event_size(litl_type_t type, int size)
{
    size_t head = LITL_BASE_SIZE + (type == LITL_TYPE_RAW || type == LITL_TYPE_PACKED ? 4 : 1);

    return (litl_size_t)(head +
                         (size_t)size * (type == LITL_TYPE_REGULAR ? sizeof(litl_param_t) : 1));
}

litl_size_t __litl_get_reg_event_size(litl_data_t param_count)
{
    return __litl_get_event_size(LITL_TYPE_REGULAR, param_count);
}

litl_size_t __litl_get_gen_event_size(litl_t *event)
{
    bool has_size = event->type == LITL_TYPE_RAW || event->type == LITL_TYPE_PACKED;

    return __litl_get_event_size(event->type, has_size ? (int)event->parameters.packed.size
                                                       : event->parameters.regular.nb_params);
}

void litl_time_initialize(void)
{
    control_set_timing(NULL);
}

int litl_set_timing_method(litl_timing_method_t method)
{
    if (!method)
        return -1;
    control_set_timing(method);
    return 0;
}
