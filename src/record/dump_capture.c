/* Takes what a dump needs from the recorder.
 *
 * With every lane's lock held, no event moves between the buffers and the file. Probes go on
 * meanwhile, and only a flush waits. The dump ends at one time for all threads, so that no free
 * lacks its allocation: what is stamped later is left out. */
#include "config.h"

#include <errno.h>

#include "base/counter.h"
#include "format/meta.h"
#include "format/pack.h"
#include "format/record.h"
#include "record/clock.h"
#include "record/dump.h"
#include "record/lane.h"
#include "record/sys.h"

#define BLOCK_BYTES ((size_t)2 << 20)

struct capture {
    struct dump *dump;
    struct trace *trace;
    bool has_end, in_ticks; /* a clock of the program's own says nothing of other threads' events */
    uint64_t end;           /* the last time that it keeps, as records have it */
    uint64_t lost;
    int failure;
    struct lane **lanes; /* those that it has locked */
    size_t lane_count;
    struct packer *packer;
    uint8_t *records; /* for an open segment's */
    size_t records_capacity;
};

/* Null when out of memory. */
static uint8_t *make_room(struct capture *capture, size_t size)
{
    struct dump *dump = capture->dump;
    struct dump_block *block = dump->last;

    if (!block || size > block->capacity - block->used) {
        if (!(block = sys_alloc(sizeof *block + MAX(size, BLOCK_BYTES)))) {
            capture->failure = -ENOMEM;
            return NULL;
        }
        block->capacity = MAX(size, BLOCK_BYTES);
        *(dump->last ? &dump->last->next : &dump->first) = block;
        dump->last = block;
    }
    return block->chunks + block->used;
}

static void keep_chunks(struct capture *capture, const uint8_t *chunks, size_t size)
{
    uint8_t *to = make_room(capture, size);

    if (!to)
        return;
    memcpy(to, chunks, size);
    capture->dump->last->used += size;
}

/* How many of the bytes are whole records, up to the first that is stamped after `last`. */
static size_t count_until(const uint8_t *records, size_t size, uint64_t last)
{
    size_t at = 0;

    while (size - at >= RECORD_REGULAR_HEAD && record_time(records + at) <= last) {
        size_t head = record_head_size(records[at + RECORD_TYPE]);

        if (head > size - at || record_payload_size(records + at) > size - at - head)
            break;
        at += head + record_payload_size(records + at);
    }
    return at;
}

/* Acquire: the records before the cursor, and a full segment's size. */
static size_t committed_bytes(const struct lane *lane, const struct side_segment *segment,
                              bool *is_open)
{
    const uint8_t *cursor = __atomic_load_n(&lane->shared->lane.cursor, __ATOMIC_ACQUIRE);

    *is_open = __atomic_load_n(&segment->state, __ATOMIC_ACQUIRE) == SEGMENT_OPEN;
    return *is_open ? (size_t)(cursor - segment_records(segment)) : segment->used;
}

/* The owner may take its last records back and write others there. So only what is still
 * committed and the same after the copy counts. */
static size_t copy_open_segment(struct capture *capture, const struct lane *lane,
                                const struct side_segment *segment, size_t used)
{
    const uint8_t *records = segment_records(segment);
    size_t same = 0;
    bool is_open;

    if (used + 8 > capture->records_capacity) {
        sys_free(capture->records);
        capture->records_capacity = MAX(used, PACK_MAX_BYTES) + 8;
        if (!(capture->records = sys_alloc(capture->records_capacity))) {
            capture->failure = -ENOMEM;
            return 0;
        }
    }
    memcpy(capture->records, records, used);
    size_t committed = committed_bytes(lane, segment, &is_open);
    used = MIN(used, committed);
    if (!memcmp(capture->records, records, used))
        return used;
    while (same < used && capture->records[same] == records[same])
        same++;
    return same;
}

/* False if no later segment has anything for the dump. */
static bool capture_segment(struct capture *capture, const struct lane *lane,
                            const struct side_segment *segment)
{
    bool is_open, has_end = capture->has_end && !lane_holds_stacks(lane) &&
                            (bool)segment->in_ticks == capture->in_ticks;
    size_t used = committed_bytes(lane, segment, &is_open);
    size_t settled = is_open ? copy_open_segment(capture, lane, segment, used) : used;
    struct pack_job job = {.records = is_open ? capture->records : segment_records(segment),
                           .scale = segment->in_ticks ? &capture->dump->scale : NULL,
                           .may_have_calls =
                               capture->trace->preload.tracers & ~(1u << TRACER_MALLOC),
                           .head = side_events_head(segment)};

    job.size = count_until(job.records, settled, has_end ? capture->end : UINT64_MAX);
    uint8_t *chunk = job.size ? make_room(capture, pack_bound(job.size)) : NULL;
    if (chunk) {
        pack_records(capture->packer, &job, chunk);
        capture->dump->last->used += job.packed ? chunk_total_size(chunk) : 0;
        capture->failure = job.packed < job.size ? -EBADMSG : capture->failure;
    }
    return !is_open && job.size == used;
}

static void capture_lane(struct capture *capture, const struct lane *lane)
{
    if (!lane->shared)
        return;
    capture->lost += __atomic_load_n(&lane->shared->lost, __ATOMIC_RELAXED) - lane->lost_noted;
    if (lane->stage)
        keep_chunks(capture, segment_records(lane->stage), lane->stage->used);
    for (const struct side_segment *segment = lane->oldest;
         segment && !capture->failure && capture_segment(capture, lane, segment);)
        segment = __atomic_load_n(&segment->next, __ATOMIC_ACQUIRE);
}

/* A lane that has begun to flush holds little, and soon needs its lock again. Stacks are buffered
 * before the events that name them, and so are read after those. */
enum turn { TURN_FLUSHING, TURN_FILLING, TURN_STACKS, TURNS };

static enum turn turn_of(const struct lane *lane)
{
    return lane_holds_stacks(lane) ? TURN_STACKS
           : lane->is_streaming    ? TURN_FLUSHING
                                   : TURN_FILLING;
}

static void stamp_end(struct capture *capture)
{
    struct trace *trace = capture->trace;
    const char *clock = trace->is_preloaded ? trace->clock : clock_name();
    uint8_t chunk[CHUNK_HEAD_SIZE + 2 * META_OVERHEAD], *payload = chunk + CHUNK_HEAD_SIZE;
    uint64_t version = 0;

    capture->in_ticks = clock_wants_counter(trace->is_preloaded);
    capture->has_end = !strcmp(clock, "counter") || strstr(clock, "monotonic");
    if (capture->has_end)
        capture->end = capture->in_ticks ? clock_ticks() : clock_stamp(trace->is_preloaded);
    trace_check_clock(trace, &capture->dump->scale, &version);
    if (!capture->has_end)
        return;
    uint64_t last = capture->in_ticks ? (uint64_t)scale_time(&capture->dump->scale, capture->end)
                                      : capture->end;
    chunk_wrap(chunk, CHUNK_PROCESS,
               (size_t)(meta_put_number(payload, PROCESS_KEPT_UNTIL, last + 1) - payload));
    keep_chunks(capture, chunk, chunk_total_size(chunk));
}

/* Needs the trace's lock. */
static int note_file(struct capture *capture)
{
    const struct trace *trace = capture->trace;
    const struct sink *sink = &trace->sink;
    struct dump *dump = capture->dump;
    struct header *header = &dump->writer.header;

    if (!sink->file.is_open || !sink->file.is_regular)
        return -ENODATA;
    dump->writer = sink->writer;
    header->flags = (header->flags & HEADER_UNSEEN) | (capture->has_end ? 0 : HEADER_NOT_FINALIZED);
    header->lost = trace->lost + trace->lanes_lost;
    dump->start_wall_time = trace->start_wall_time;
    dump->source = sink->file;
    dump->source.fd = -1;
    dump->source.pin = dump; /* as if it had the lock, so that it asks for none */
    int fd = checked_file_fd(&dump->source);
    return fd < 0 ? fd : dump_is_ring(dump) ? dump_read_ring_state(dump, &dump->ring) : 0;
}

static bool take_lanes(struct capture *capture, const struct registry *registry)
{
    if (!(capture->lanes = sys_alloc((registry->lane_count + 1) * sizeof(struct lane *))))
        return false;
    for (struct lane *lane = registry->first; lane; lane = lane->next)
        if (lane->trace == capture->trace) {
            lock_take(&lane->lock);
            capture->lanes[capture->lane_count++] = lane;
        }
    return true;
}

static void capture_and_release_lanes(struct capture *capture)
{
    for (enum turn turn = 0; turn < TURNS; turn++)
        for (struct lane **at = capture->lanes; at < capture->lanes + capture->lane_count; at++) {
            if (!*at || turn_of(*at) != turn)
                continue;
            if (!capture->failure)
                capture_lane(capture, *at);
            lock_release(&(*at)->lock);
            *at = NULL;
        }
}

static int capture_all(struct capture *capture, const struct registry *registry, bool holds_file)
{
    struct trace *trace = capture->trace;

    trace_write_definitions(trace);
    if (!take_lanes(capture, registry))
        return -ENOMEM;
    stamp_end(capture);
    lock_take(&trace->lock);
    if (!capture->failure)
        capture->failure = note_file(capture);
    if (!holds_file)
        lock_release(&trace->lock);
    capture_and_release_lanes(capture);
    if (holds_file && capture->failure)
        lock_release(&trace->lock);
    capture->dump->writer.header.lost += capture->lost;
    return capture->failure;
}

/* Its buffers' events go into its totals. */
static int capture_summary(struct capture *capture, struct registry *registry, bool holds_file)
{
    struct trace *trace = capture->trace;
    size_t size;

    summary_commit(registry, trace);
    const uint8_t *chunks = summary_latest_copy(trace, &size);
    if (chunks)
        keep_chunks(capture, chunks, size);
    lock_take(&trace->lock);
    int result = capture->failure ? capture->failure : note_file(capture);
    if (!result && !chunks)
        result = -EIO;
    if (result || !holds_file)
        lock_release(&trace->lock);
    return result;
}

int dump_capture(struct dump *dump, struct registry *registry, struct trace *trace, bool holds_file)
{
    struct capture capture = {dump, trace, .packer = sys_alloc(packer_size())};
    int result = trace->summary   ? capture_summary(&capture, registry, holds_file)
                 : capture.packer ? capture_all(&capture, registry, holds_file)
                                  : -ENOMEM;

    sys_free(capture.lanes);
    sys_free(capture.records);
    sys_free(capture.packer);
    return result;
}

void dump_forget(struct dump *dump)
{
    dump->source.pin = NULL;
    checked_file_close(&dump->source);
    for (struct dump_block *block; (block = dump->first); sys_free(block))
        dump->first = block->next;
    dump->last = NULL;
}
