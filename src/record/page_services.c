/* Gives page samples their time, and their place in a trace of any kind. */
#include "config.h"

#include "record/page_services.h"

#include "format/record.h"
#include "record/attached.h"
#include "record/clock.h"
#include "record/lane.h"
#include "record/own_memory.h"
#include "record/registry.h"
#include "record/ring.h"
#include "record/summary.h"
#include "record/thread.h"
#include "record/trace.h"

/* A summary writes its samples with every copy of its totals. */
#define SUMMARY_SAMPLE_BYTES ((size_t)96 << 10)

_Atomic enum page_demand page_demand;

static size_t most_bytes(struct trace *trace)
{
    lock_take(&trace->lock);
    size_t most = trace->ring      ? ring_room_for_page_sample(trace)
                  : trace->summary ? SUMMARY_SAMPLE_BYTES
                                   : MAX_CHUNK_BYTES;
    lock_release(&trace->lock);
    return most;
}

static bool ask_room(struct page_room *room)
{
    struct trace *trace = registry_process_trace(registry_lock());

    if (trace)
        *room = (struct page_room){.is_started = trace->is_started,
                                   .is_summary = trace->summary,
                                   .most_bytes = most_bytes(trace)};
    registry_unlock();
    return trace;
}

static __thread struct {
    uint64_t time; /* 0 for none */
    bool in_ticks;
} last_free LITL_TLS_MODEL_;

/* A free has its address, and maybe a size and a stack. */
static void find_free(const struct lane *lane, uint64_t address)
{
    const uint8_t *end = lane->shared->lane.cursor, *first = segment_records(lane->open);

    for (size_t size = 8; size <= 24 && end >= first + RECORD_HEAD + size; size += 16) {
        const uint8_t *record = end - size - RECORD_HEAD;

        if (record[RECORD_TYPE] == RECORD_FREE && record_payload_size(record) == size &&
            load_host64(record + RECORD_HEAD) == address) {
            last_free.time = record_time(record);
            last_free.in_ticks = lane->in_ticks;
        }
    }
}

static void turn_back_to_free(const void *block)
{
    struct gate *gate = (struct gate *)litl_gate_now_();

    last_free.time = 0;
    if (!block || *self_busy(0))
        return;
    *self_busy(0) = CALLER_FRAME();
    atomic_signal_fence(memory_order_seq_cst);
    const struct lane *lane = thread_lane(gate, 0);
    if (lane && lane->key == litl_key_(&gate->public) && lane->open)
        find_free(lane, (uintptr_t)block);
    atomic_signal_fence(memory_order_seq_cst);
    *self_busy(0) = 0;
}

static int64_t time_of_ticks(uint64_t ticks)
{
    static struct scale scale; /* under the registry's lock */
    struct trace *trace = registry_process_trace(registry_lock());
    uint64_t version = UINT64_MAX;

    if (trace)
        trace_check_clock(trace, &scale, &version);
    int64_t time = trace && scale.count ? scale_time(&scale, ticks) : clock_now();
    registry_unlock();
    return time;
}

static bool read_clock(int64_t *time, bool may_call_program)
{
    if (!may_call_program && !strcmp(clock_name(), "custom"))
        return false;
    if (last_free.time)
        *time = (last_free.in_ticks ? time_of_ticks(last_free.time) : (int64_t)last_free.time) - 1;
    else
        *time = clock_wants_counter(true) ? clock_now() : (int64_t)clock_stamp(true);
    return true;
}

static void add_sample(uint8_t *chunk, size_t payload_size)
{
    chunk_wrap(chunk, CHUNK_PAGES, payload_size);
    struct registry *registry = registry_lock();
    struct trace *trace = registry_process_trace(registry);

    if (trace && trace->summary)
        summary_add_page_sample(registry, trace, chunk);
    else if (trace)
        trace_append(trace, chunk);
    registry_unlock();
}

const struct page_services page_services = {.demand = &page_demand,
                                            .add_own = own_memory_add,
                                            .remove_own = own_memory_remove,
                                            .find_own = own_memory_find,
                                            .turn_back_to_free = turn_back_to_free,
                                            .bypass_libc_memory = sys_bypass_libc_memory,
                                            .ask_room = ask_room,
                                            .read_clock = read_clock,
                                            .add_sample = add_sample};
