/* Decides what of a flush goes into the file of a summary. */
#include "config.h"

#include "format/meta.h"
#include "record/lane.h"
#include "record/summary_state.h"

void summary_count_flush(struct summary *summary, uint64_t time)
{
    summary->flushes++;
    summary->flush_time += time;
    for (uint64_t longest = summary->longest_flush;
         time > longest && !atomic_compare_exchange_weak(&summary->longest_flush, &longest, time);)
        continue;
}

/* Stacks are written at each copy of the totals too, so a segment of them may come many times. */
void summary_trim_job(struct lane *lane, const struct side_segment *segment, struct pack_job *job)
{
    struct summary_lane *own = &lane->summary;
    int32_t lead =
        own->stream == segment->stream ? (int32_t)(segment->sequence - own->sequence) : 1;
    size_t size = job->size;

    if (!lane_holds_stacks(lane)) {
        if (segment->pause)
            summary_count_flush(lane->trace->summary, segment->pause);
        job->size = lane->trace->settings.summary_has_events ? size : 0;
        return;
    }
    size_t written = lead > 0 ? 0 : lead < 0 ? size : MIN(own->written, size);
    job->records += written;
    job->size -= written;
    if (lead >= 0) {
        own->stream = segment->stream;
        own->sequence = segment->sequence;
        own->written = (uint32_t)size;
    }
}

bool summary_drops_chunk(struct trace *trace, const uint8_t *chunk)
{
    const uint8_t *at = chunk + CHUNK_HEAD_SIZE, *end = chunk + chunk_total_size(chunk);
    struct meta_item item;

    if (load16(chunk + 4) != CHUNK_OUTCOME)
        return !trace->settings.summary_has_events;
    while (meta_next(&at, end, &item))
        if (item.tag == OUTCOME_END_TIME)
            trace->summary->exit_time = (int64_t)item.number;
    return false;
}
