/* Follows a ring's log. Each chunk is copied as it is found, since the writer comes round again. */
#include "config.h"

#include <inttypes.h>

#include "read/follow/steps.h"
#include "read/ring_chunks.h"

struct ring_scan {
    struct follower *follower;
    struct followed *followed;
    struct ring_chunks ring;
    bool lacks_memory;
};

static bool try_chunk(struct ring_scan *scan, uint64_t position)
{
    int result = ring_chunks_is_overwritten(&scan->ring, position)
                     ? 0
                     : ring_chunks_read(&scan->ring, position);

    scan->lacks_memory |= result < 0;
    return result > 0;
}

/* Reads the chunk at `*position`, and moves past it. The writer may have begun a lap meanwhile. */
static bool read_chunk(struct ring_scan *scan, uint64_t *position, struct chunk_ref *ref)
{
    if (!try_chunk(scan, *position) &&
        (!ring_chunks_read_state(&scan->ring) || !try_chunk(scan, *position)))
        return false;
    *ref = follow_describe(scan->ring.chunk.items);
    *position += CHUNK_HEAD_SIZE + (uint64_t)ref->size;
    return true;
}

static int finish(struct ring_scan *scan, int result)
{
    free(scan->ring.chunk.items);
    return scan->lacks_memory ? report_no_memory(&scan->follower->set->report) : result;
}

int follow_open_ring(struct follower *follower, struct followed *followed)
{
    struct ring_scan scan = {follower, followed, .ring.process = followed->process};
    struct chunk_ref ref;

    return finish(&scan, ring_chunks_read_state(&scan.ring) &&
                                 read_chunk(&scan, &(uint64_t){RING_START}, &ref)
                             ? follow_load_chunk(follower, followed, ref, scan.ring.chunk.items)
                             : 0);
}

static void note_missed(const struct ring_scan *scan, int64_t until)
{
    const struct followed *followed = scan->followed;
    const struct process *process = followed->process;
    int64_t origin = trace_set_origin(process->input), from = MAX(followed->horizon, origin);

    scan->follower->overtaken_count++;
    report_note(&process->input->report,
                "%s: the ring has overwritten %" PRIu64
                " bytes before they were read; missed events from %.3f s to %.3f s",
                process->source->path, scan->ring.state.oldest - followed->offset,
                (double)time_between(origin, from) / 1e9,
                (double)time_between(origin, MAX(from, sync_time(&process->line, until))) / 1e9);
}

/* The events before each stream's position have gone into the carried ones. */
static bool take_positions(struct ring_scan *scan, const struct chunk_ref *ref, bool starts_over)
{
    struct followed *followed = scan->followed;
    const uint8_t *at = scan->ring.chunk.items + CHUNK_HEAD_SIZE, *end = at + ref->size;
    int64_t time = INT64_MIN;

    for (struct meta_item item; meta_next(&at, end, &item);) {
        uint64_t number, sequence, index;

        if (item.tag == CHECKPOINT_TIME)
            time = (int64_t)item.number;
        if (item.tag != CHECKPOINT_POSITION || !starts_over ||
            varint_get(varint_get(varint_get(item.data, &number), &sequence), &index) > at)
            continue;
        struct followed_stream *stream =
            backlog_stream(followed, (uint32_t)number, (uint32_t)sequence);
        if (!stream)
            return false;
        stream->taken = (uint32_t)index;
    }
    if (followed->horizon != INT64_MIN)
        note_missed(scan, time);
    if (starts_over) {
        followed->process->kept.has_from = followed->has_new_clock = true;
        followed->process->kept.from = time;
    }
    return true;
}

static int take_repeated(struct ring_scan *scan, struct chunk_ref ref, bool starts_over)
{
    if ((ref.type &= ~RING_REPEATED) != CHUNK_EVENTS)
        return follow_load_chunk(scan->follower, scan->followed, ref, scan->ring.chunk.items);
    if (starts_over) {
        struct followed_stream *stream =
            backlog_stream(scan->followed, FOLLOW_CARRIED | ref.span.stream, ref.span.sequence);

        follow_note_span(scan->followed->process, &ref.span);
        scan->lacks_memory =
            !stream || !backlog_add(scan->follower, stream, &ref, scan->ring.chunk.items);
    }
    return 0;
}

/* A caller with no state takes the carried events only at first: later, it has had most of them.
 * Moves the offset only if the checkpoint is whole. */
static int take_checkpoint(struct ring_scan *scan)
{
    struct followed *followed = scan->followed;
    bool starts_over = scan->follower->replays || followed->horizon == INT64_MIN;
    uint64_t position = scan->ring.state.oldest;
    struct chunk_ref ref;
    int result = 0;

    if (starts_over)
        backlog_free_streams(scan->follower, followed);
    followed->must_restart |= starts_over;
    follow_forget_metadata(followed->process);
    while (!result && !scan->lacks_memory && read_chunk(scan, &position, &ref)) {
        if (ref.type == CHUNK_CHECKPOINT) {
            scan->lacks_memory = !take_positions(scan, &ref, starts_over);
            followed->offset = position;
            break;
        }
        if (ref.type & RING_REPEATED)
            result = take_repeated(scan, ref, starts_over);
    }
    return result;
}

static int take_log(struct ring_scan *scan, uint64_t end)
{
    struct followed *followed = scan->followed;
    struct chunk_ref ref;
    int result = 0;

    while (!result && followed->offset < end && read_chunk(scan, &followed->offset, &ref))
        if (ref.type < RING_REPEATED)
            result = follow_take_chunk(scan->follower, followed, &ref, scan->ring.chunk.items);
    return result;
}

int follow_scan_ring(struct follower *follower, struct followed *followed, uint64_t end,
                     bool *is_whole)
{
    struct ring_scan scan = {follower, followed, .ring.process = followed->process};
    struct process *process = followed->process;

    if (!ring_chunks_read_state(&scan.ring)) {
        report_damage(&follower->set->report, "%s: the state of its ring is damaged",
                      process->source->path);
        return 0;
    }
    uint64_t whole_until = MAX(end, scan.ring.state.end);
    followed->offset = MAX(followed->offset, RING_START);
    int result = take_log(&scan, scan.ring.state.base);
    if (!result && ring_chunks_is_overwritten(&scan.ring, followed->offset))
        result = take_checkpoint(&scan);
    /* Without an end, it stops after one lap: the writer may be as fast. */
    if (!result)
        result = take_log(&scan, end ? whole_until : whole_until + scan.ring.state.size);
    if (followed->offset < whole_until &&
        !ring_chunks_is_overwritten(&scan.ring, followed->offset) && !result &&
        !scan.lacks_memory) {
        report_damage(&follower->set->report,
                      "%s: the ring is damaged at position %" PRIu64 "; skipped %" PRIu64 " bytes",
                      process->source->path, followed->offset, whole_until - followed->offset);
        followed->offset = whole_until;
    }
    *is_whole = followed->offset >= whole_until;
    return finish(&scan, result);
}
