/* Collects a lane's chunks for one write. */
#include "config.h"

#include "record/stage.h"

/* Release, in all of these: a reader of the side file sees what the head speaks of. */
static void set_used(struct side_segment *stage, size_t used)
{
    __atomic_store_n(&stage->used, (uint32_t)used, __ATOMIC_RELEASE);
}

void stage_start(struct lane *lane, struct side_segment *segment)
{
    set_used(segment, 0);
    __atomic_store_n(&segment->state, SEGMENT_STAGE, __ATOMIC_RELEASE);
    lane->stage = segment;
}

static bool append_staged(struct lane *lane)
{
    const struct side_segment *stage = lane->stage;

    if (!stage || !stage->used)
        return false;
    trace_append_all(lane->trace, segment_records(stage), stage->used);
    return true;
}

void stage_write(struct lane *lane)
{
    if (!append_staged(lane))
        return;
    set_used(lane->stage, 0);
    __atomic_store_n(&lane->stage->sequence, lane->stage->sequence + 1, __ATOMIC_RELEASE);
    /* A kill must not find new bytes under the old size. */
    atomic_signal_fence(memory_order_seq_cst);
}

void stage_end(struct lane *lane)
{
    append_staged(lane);
    lane->stage = NULL;
}

void stage_put(struct lane *lane, uint8_t *chunk)
{
    struct side_segment *stage = lane->stage;
    size_t size = chunk_total_size(chunk);

    if (!stage || size > stage->capacity / 2) {
        stage_write(lane);
        trace_append(lane->trace, chunk);
        return;
    }
    if (size > stage->capacity - stage->used)
        stage_write(lane);
    memcpy(segment_records(stage) + stage->used, chunk, size);
    set_used(stage, stage->used + size);
    if (stage_is_due(stage->used, stage->capacity, size) && lock_is_free(&lane->trace->lock))
        stage_write(lane);
}
