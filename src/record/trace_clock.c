/* Keeps a trace's scale for the counter, and the name of its timing method. */
#include "config.h"

#include "record/clock.h"
#include "record/trace.h"
#include "record/warn.h"

void trace_check_clock(struct trace *trace, struct scale *copy, uint64_t *version)
{
    struct side_header *side = trace->side.header;

    if (!clock_has_counter())
        return;
    lock_take(&trace->clock_lock);
    bool changed = calibrate_check(&trace->calibration);
    trace->scale_version += changed;
    if (side && (changed || !side->scales[side->current_scale % 2].count)) {
        side->scales[(side->current_scale + 1) % 2] = trace->calibration.scale;
        /* Release: a kill at any point leaves the current scale whole. */
        __atomic_store_n(&side->current_scale, side->current_scale + 1, __ATOMIC_RELEASE);
    }
    if (side)
        side->checked = trace->calibration.checked;
    if (*version != trace->scale_version)
        *copy = trace->calibration.scale;
    *version = trace->scale_version;
    lock_release(&trace->clock_lock);
}

static const char *clock_in_use(const struct trace *trace)
{
    if (!trace->is_preloaded || clock_orders_threads())
        return clock_name();
    return clock_has_counter() ? "counter" : "monotonic_raw";
}

static bool is_raw_clock(const char *name)
{
    return !strcmp(name, "counter") || !strcmp(name, "monotonic_raw");
}

void trace_note_timing(struct trace *trace)
{
    static atomic_bool warned;
    const char *name = clock_in_use(trace);

    if (trace->is_preloaded && !clock_orders_threads())
        warn_once(&warned, "this timing method cannot order threads, so allocations are timed by "
                           "the default (see LITL_TIMING_METHOD)");
    lock_take(&trace->lock);
    const char *old = trace->clock;
    /* Events on two scales must not pass for those of one clock that readers know. */
    if (trace->is_preloaded && trace->stream_count && strcmp(name, old) != 0 &&
        !(is_raw_clock(name) && is_raw_clock(old)))
        name = "custom";
    trace->clock = name;
    if (trace->is_preloaded && trace->sink.file.is_open && strcmp(name, old) != 0)
        trace_write_description(trace);
    lock_release(&trace->lock);
}
