/* The table of services for liblitl-alloc and liblitl-mpi. */
#include "config.h"

#include "base/counter.h"
#include "record/clock_offsets.h"
#include "record/control.h"
#include "record/define.h"
#include "record/named.h"
#include "record/page_services.h"
#include "record/probe.h"
#include "record/ring.h"
#include "record/summary.h"
#include "record/warn.h"

static bool queue_metadata(enum chunk_type type, const uint8_t *payload, size_t size)
{
    struct trace *trace = registry_process_trace(registry_lock());
    bool is_added = define_add_chunk(type, payload, size);

    if (trace && !is_added)
        trace_set_flag(trace, HEADER_UNSEEN);
    registry_unlock();
    return is_added;
}

static void write_metadata(void)
{
    struct trace *trace = registry_process_trace(registry_lock());

    if (trace)
        trace_write_definitions(trace);
    registry_unlock();
}

static bool add_metadata(enum chunk_type type, const uint8_t *payload, size_t size)
{
    bool is_added = queue_metadata(type, payload, size);

    write_metadata();
    return is_added;
}

static bool add_chunk(enum chunk_type type, uint8_t *chunk, size_t payload_size)
{
    chunk_wrap(chunk, type, payload_size);
    struct trace *trace = registry_process_trace(registry_lock());

    if (trace)
        trace_start(trace);
    bool is_added = trace && ((trace->summary && summary_drops_chunk(trace, chunk)) ||
                              trace_append(trace, chunk));
    registry_unlock();
    return is_added;
}

static void note_unseen(enum unseen_cause cause, const char *subject)
{
    uint8_t chunk[CHUNK_HEAD_SIZE + UNSEEN_ITEMS_MAX], *payload = chunk + CHUNK_HEAD_SIZE;
    size_t size = (size_t)(outcome_put_unseen(payload, cause, subject) - payload);
    bool holds_after_fork = cause >= UNSEEN_ALLOCATOR;
    struct trace *trace = registry_process_trace(registry_lock());

    if (trace) {
        trace->inherits_unseen |= holds_after_fork;
        trace_start(trace);
        trace_set_flag(trace, HEADER_UNSEEN);
    }
    chunk_wrap(chunk, CHUNK_OUTCOME, size);
    if (trace && holds_after_fork && define_add_chunk(CHUNK_OUTCOME, payload, size))
        trace_write_definitions(trace);
    else if (trace)
        trace_append(trace, chunk);
    registry_unlock();
}

static void note_clocks(const struct sync *sync)
{
    struct guard guard;
    struct scale scale;
    uint64_t version = 0;

    if (!guard_enter(&guard))
        return;
    struct registry *registry = registry_lock();
    if (!sync->world_size)
        warn_note_stderr();
    clock_offsets_update(sync);
    for (struct trace *trace = registry->traces; trace && sync->world_size; trace = trace->next) {
        trace_note_clocks(trace);
        /* A job that aborts before its first flush then has a scale as good as the measurement. */
        trace_check_clock(trace, &scale, &version);
    }
    registry_unlock();
    guard_leave(&guard);
}

/* Gives whether the process's trace has a ring, and has that keep the stack unless it is none. */
static bool ask_ring(uint32_t stack)
{
    struct guard guard;
    struct registry *registry = control_enter(&guard);

    if (!registry)
        return false;
    struct trace *trace = registry_process_trace(registry);
    bool has_ring = trace && trace->settings.ring_size;
    if (has_ring && trace->ring && stack)
        ring_keep_stack(trace, stack);
    control_leave(&guard);
    return has_ring;
}

static bool has_ring(void)
{
    return ask_ring(0);
}

static void keep_stack(uint32_t stack)
{
    ask_ring(stack);
}

const struct preload_services litl_private_services_ = {.start = control_start_preloaded,
                                                        .note_exit = control_note_exit,
                                                        .define_type = named_type,
                                                        .guard_enter = guard_enter,
                                                        .guard_leave = guard_leave,
                                                        .is_nested = probe_is_nested,
                                                        .add_metadata = add_metadata,
                                                        .warn_once = warn_once,
                                                        .stack_lane_slot = probe_stack_lane_slot,
                                                        .put_stack_record = probe_put_stack_record,
                                                        .note_clocks = note_clocks,
                                                        .add_chunk = add_chunk,
                                                        .define_own = named_own,
                                                        .note_unseen = note_unseen,
                                                        .note_exec = control_note_exec,
                                                        .queue_metadata = queue_metadata,
                                                        .write_metadata = write_metadata,
                                                        .boot = counter_boot,
                                                        .define_event = named_define_event,
                                                        .put_text = named_put_text,
                                                        .claim_last = probe_claim_last,
                                                        .mark_time = probe_mark_time,
                                                        .put_earlier = probe_put_earlier,
                                                        .await_resumption = probe_await_resumption,
                                                        .put_at_resumption =
                                                            probe_put_at_resumption,
                                                        .add_id_holder = ring_add_holder,
                                                        .has_ring = has_ring,
                                                        .keep_stack = keep_stack,
                                                        .note_growth = summary_note_growth,
                                                        .pages = &page_services};
