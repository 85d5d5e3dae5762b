/* Turns a lane's segments into chunks in the trace. */
#include "format/record.h"
#include "record/lane.h"

static uint64_t count_records(const uint8_t *records, size_t size)
{
    uint64_t count = 0;

    for (uint64_t at = 0; at + RECORD_REGULAR_HEAD <= size; count++)
        at += record_head_size(records[at + RECORD_TYPE]) + record_payload_size(records + at);
    return count;
}

void lane_flush_segment(struct lane *lane, const struct side_segment *segment, size_t used)
{
    struct pack_job job = {.records = segment_records(segment),
                           .size = used,
                           .is_for_compression = lane->compressor,
                           .scale = segment->in_ticks ? &lane->scale : NULL,
                           .head = side_events_head(segment)};
    size_t bound = pack_bound(MAX(used, PACK_MAX_BYTES));
    uint8_t *chunk = lane->chunks;

    if (!used)
        return;
    if (used > PACK_MAX_BYTES && !(chunk = sys_alloc(bound * (lane->compressor ? 2 : 1)))) {
        trace_lose(lane->trace, 1, "no memory to write a large event");
        return;
    }
    if (job.scale)
        trace_check_clock(lane->trace, &lane->scale, &lane->scale_version);
    pack_records(lane->packer, &job, chunk);
    bool compressed =
        lane->compressor && pack_compress(lane->compressor, &job, chunk, chunk + bound);
    if (job.head.span.count)
        trace_append(lane->trace, compressed ? chunk + bound : chunk,
                     lane_holds_stacks(lane) ? 0 : job.head.span.count);
    if (job.packed < used)
        trace_lose(lane->trace, count_records(job.records + job.packed, used - job.packed),
                   "the program wrote over an event's type or size");
    if (chunk != lane->chunks)
        sys_free(chunk);
}

void lane_flush_all(struct lane *lane)
{
    struct side_region *shared = lane->shared;
    /* Acquire, here and below: the records before the cursor, and a full segment's size. */
    const struct side_segment *segment = lane->oldest;

    for (; segment; segment = __atomic_load_n(&segment->next, __ATOMIC_ACQUIRE)) {
        uint8_t *cursor = __atomic_load_n(&shared->lane.cursor, __ATOMIC_ACQUIRE);
        uint8_t *pending = __atomic_load_n(&shared->pending, __ATOMIC_ACQUIRE);
        bool is_open = __atomic_load_n(&segment->state, __ATOMIC_ACQUIRE) == SEGMENT_OPEN;
        uintptr_t start = (uintptr_t)segment_records(segment);
        size_t used = is_open ? (uintptr_t)cursor - start : segment->used;

        if ((uintptr_t)pending - start < used && record_fill_of(pending) != RECORD_FILLED) {
            pending[RECORD_TYPE] |= RECORD_UNCONFIRMED;
            lane->must_stay = true;
        }
        lane_flush_segment(lane, segment, used);
        if (is_open)
            break;
    }
    uint64_t lost = __atomic_load_n(&shared->lost, __ATOMIC_RELAXED) - lane->lost_noted;
    if (lost)
        trace_note_lane_losses(lane->trace, lost);
}
