/* Turns a lane's segments into chunks in the trace. */
#include "format/record.h"
#include "record/lane.h"
#include "record/ring.h"
#include "record/slices.h"
#include "record/stage.h"
#include "record/workspace.h"

static uint64_t count_records(const uint8_t *records, size_t size)
{
    uint64_t count = 0;

    for (uint64_t at = 0; at + RECORD_REGULAR_HEAD <= size; count++)
        at += record_head_size(records[at + RECORD_TYPE]) + record_payload_size(records + at);
    return count;
}

static void lose_records(struct lane *lane, const uint8_t *records, size_t size, const char *reason)
{
    if (lane_holds_stacks(lane))
        trace_set_flag(lane->trace, HEADER_UNSEEN);
    else
        trace_lose(lane->trace, count_records(records, size), reason);
}

static struct pack_job job_for(const struct lane *lane, const struct side_segment *segment,
                               size_t used)
{
    return (struct pack_job){.records = segment_records(segment),
                             .size = used,
                             .scale = segment->in_ticks ? &lane->scale : NULL,
                             .may_have_calls =
                                 lane->trace->preload.tracers & ~(1u << TRACER_MALLOC),
                             .head = side_events_head(segment)};
}

static void make_times_final(struct lane *lane, const struct pack_job *job)
{
    if (job->scale)
        trace_check_clock(lane->trace, &lane->scale, &lane->scale_version);
}

static void pass_on(struct lane *lane, const struct pack_job *job, const struct packer *packer,
                    uint8_t *chunk)
{
    if (lane_is_folded(lane))
        fold_segment(lane, (const void *)(job->records - SIDE_HEAD_SIZE), job->size, job, packer);
    if (lane->trace->ring)
        ring_note_segment(lane, job);
    if (job->head.span.count)
        stage_put(lane, chunk);
    if (job->packed < job->size)
        lose_records(lane, job->records + job->packed, job->size - job->packed,
                     "the program wrote over an event's type or size");
}

static void pack_in(struct lane *lane, struct workspace *workspace, struct pack_job *job,
                    uint8_t *chunk)
{
    uint8_t *smaller = chunk + pack_bound(MAX(job->size, workspace->capacity));

    make_times_final(lane, job);
    pack_records(workspace->packer, job, chunk);
    if (job->is_for_compression && pack_compress(workspace->compressor, job, chunk, smaller))
        chunk = smaller;
    pass_on(lane, job, workspace->packer, chunk);
}

/* Leaves the lane's slices alone, so any thread may call it. */
static void flush_at_once(struct lane *lane, const struct side_segment *segment, size_t used)
{
    struct pack_job job = job_for(lane, segment, used);

    if (unlikely(lane->trace->summary))
        summary_trim_job(lane, segment, &job);
    if (!job.size)
        return;
    bool compresses = trace_compresses(lane->trace);
    struct workspace *workspace = workspace_take(segment->capacity, compresses);
    if (!workspace) {
        lose_records(lane, job.records, used, "no memory to write events");
        return;
    }
    job.is_for_compression = compresses && workspace->compressor;
    uint8_t *chunk = used > PACK_MAX_BYTES
                         ? sys_alloc(pack_bound(used) * (job.is_for_compression ? 2 : 1))
                         : workspace->chunks;
    if (chunk)
        pack_in(lane, workspace, &job, chunk);
    else
        lose_records(lane, job.records, used, "no memory to write a large event");
    if (chunk != workspace->chunks)
        sys_free(chunk);
    workspace_release(workspace);
}

void lane_begin_slices(struct lane *lane, const struct side_segment *segment)
{
    struct pack_job job = job_for(lane, segment, segment->used);

    if (!lane->slices || trace_compresses(lane->trace) || !slices_can_take(lane->slices, &job))
        return;
    make_times_final(lane, &job);
    slices_begin(lane->slices, &job);
}

void lane_flush_segment(struct lane *lane, const struct side_segment *segment)
{
    struct slices *slices = lane->slices;

    /* So new slices take their page faults here, and not between flushes. */
    if (slices && !slices->job.records)
        lane_begin_slices(lane, segment);
    if (slices && slices_finish(slices, segment_records(segment)))
        pass_on(lane, &slices->job, slices->packer, slices->chunk);
    else
        flush_at_once(lane, segment, segment->used);
}

void lane_flush_all(struct lane *lane)
{
    struct side_region *shared = lane->shared;
    /* Acquire, here and below: the records before the cursor, and a full segment's size. */
    const struct side_segment *segment = lane->oldest;

    lane->is_ending = true;
    stage_end(lane);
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
        flush_at_once(lane, segment, used);
        if (lane_is_folded(lane))
            fold_segment(lane, segment, used, NULL, NULL);
        if (is_open)
            break;
    }
    if (lane_is_folded(lane))
        fold_remove_lane(lane, false);
    uint64_t lost = __atomic_load_n(&shared->lost, __ATOMIC_RELAXED) - lane->lost_noted;
    if (lost)
        trace_note_lane_losses(lane->trace, lost);
}
