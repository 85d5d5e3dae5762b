/* Decides when a ring needs a checkpoint, and what is too large for it. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>

#include "record/fold.h"
#include "record/lane.h"
#include "record/page_services.h"
#include "record/ring_parts.h"
#include "record/warn.h"

#define LEAST_FOLD_BYTES ((uint64_t)4 << 20)
#define EPOCH_FRAMES (1 << 20) /* bounds the memory of a large ring */

static uint64_t side_size(const struct trace *trace)
{
    return trace->side.header ? trace->side.header->end : 0;
}

/* Threads may come at any time, so an eighth stays free for their buffers. */
static void set_limit(struct ring *ring, uint64_t side)
{
    uint64_t size = ring->file.state.size;

    ring->file.limit = (size - MIN(side + size / 8, size / 2)) & ~(uint64_t)4095;
}

void ring_start(struct trace *trace)
{
    uint64_t size = trace->settings.ring_size;
    struct ring *ring = ring_memory.allocate(NULL, sizeof *ring);

    if (!ring)
        return;
    trace->ring = ring;
    ring->trace = trace;
    ring->pool.options = &ring_memory;
    ring->file.file = &trace->sink.file;
    ring->file.writer = &trace->sink.writer;
    ring->file.state.size = size;
    set_limit(ring, 0);
    /* That is about as many blocks as a checkpoint can hold. */
    trace->fold = fold_new(trace, (size_t)MIN(MAX(4 * size, LEAST_FOLD_BYTES), SIZE_MAX / 4), NULL);
    if (trace->fold)
        trace->sink.ring = &ring->file;
    else
        ring_free(trace);
}

void ring_free(struct trace *trace)
{
    struct ring *ring = trace->ring;

    if (trace->is_preloaded)
        page_demand = PAGE_DEMAND_USUAL; /* for a later attachment */
    fold_free(trace->fold);
    pool_clear(&ring->pool);
    if (ring->packer)
        ring_memory.release(NULL, ring->packer, packer_size());
    ring_memory.release(NULL, ring, sizeof *ring);
    trace->ring = NULL;
    trace->fold = NULL;
    trace->sink.ring = NULL;
}

/* Large checkpoints come seldom, for the sake of speed. But two generations must fit, so that a
 * whole one is left when the other is dropped. */
static bool is_checkpoint_due(const struct ring_file *file, size_t size)
{
    uint64_t area = ring_file_area(file), checkpoint = file->newest_end - file->newest;
    uint64_t written = file->writer->end - file->newest_end;
    uint64_t most = MIN(MAX(area / 8, 4 * checkpoint), area / 2 - MIN(checkpoint, area / 2));

    return (written && written + size > most) || checkpoint + written + size > area ||
           file->state.oldest > file->newest;
}

/* A snapshot is of no use without the events before it. So no checkpoint may come between, and
 * there must be room for one afterwards. */
static int append_to_snapshot(struct ring *ring, uint8_t *chunk, size_t size)
{
    struct ring_file *file = &ring->file;
    bool is_last = load16(chunk + 4) == CHUNK_SNAPSHOT;
    uint64_t area = ring_file_area(file), number = ring->snapshot;
    uint64_t taken =
        file->writer->end - file->newest + (file->newest_end - file->newest) + area / 10;

    if (!is_last)
        varint_get(chunk + CHUNK_HEAD_SIZE, &number);
    if (number != ring->snapshot || !number)
        ring->snapshot_room = MIN(area / 2, area - MIN(taken, area));
    ring->snapshot = is_last ? 0 : number;
    if (size <= ring->snapshot_room) {
        ring->snapshot_room -= size;
        return ring_file_append(file, chunk, size);
    }
    ring->snapshot_room = 0;
    warn_once(&ring->has_warned_of_snapshot,
              "a snapshot does not fit in the ring, and is left out; raise --ring");
    return -EMSGSIZE;
}

/* The process's first description and the topology need no repeating. */
static bool belongs_before_base(const struct ring_file *file, unsigned type, size_t size)
{
    uint64_t base = file->state.base;

    return file->writer->end == base && file->state.lap == base &&
           (type == CHUNK_PROCESS ? base == RING_START
                                  : type == CHUNK_TOPOLOGY && size <= file->state.size / 8);
}

/* Gives whether checkpoints will repeat it. */
static bool remember(struct ring *ring, const uint8_t *chunk)
{
    unsigned type = load16(chunk + 4);
    size_t size = chunk_total_size(chunk);

    if (type == CHUNK_EVENTS)
        return false;
    if (type == CHUNK_STACKS)
        ring_bytes_add(ring, &ring->stack_chunks, chunk, size);
    else
        ring_add_metadata(ring, chunk);
    ring->new_bytes += size;
    return true;
}

static void end_epoch_if_due(struct ring *ring)
{
    int64_t time;

    if (ring->new_bytes <= ring_file_area(&ring->file) / 8 && ring->new_frames <= EPOCH_FRAMES)
        return;
    if (ring->sweep_in) {
        ring_sweep(ring, fold_freeze(ring->trace->fold, &time));
        fold_thaw(ring->trace->fold);
    }
    ring_begin_epoch(ring);
}

int ring_append_in_turn(struct ring *ring, uint8_t *chunks, size_t size, bool is_repeated)
{
    if (size > ring_file_area(&ring->file) / 5)
        return is_repeated ? ring_write_checkpoint(ring) : -EMSGSIZE;
    int result = is_checkpoint_due(&ring->file, size) ? ring_write_checkpoint(ring) : 0;
    return result ? result : ring_file_append(&ring->file, chunks, size);
}

static void warn_of_trouble(struct ring *ring)
{
    const struct ring_file *file = &ring->file;

    if (file->is_full)
        warn_once(&ring->has_warned_of_disk,
                  "there is no room for %.400s to grow; its ring stays at %" PRIu64
                  " bytes until there is",
                  file->file->path, file->file_size);
    /* Until then, the events themselves say what a checkpoint does not. */
    if (ring->lacking_from && file->state.oldest >= ring->lacking_from)
        warn_once(&ring->has_warned_of_size,
                  "the live blocks, open spans, stacks and names have outgrown the ring, so the "
                  "trace is incomplete; it keeps the largest blocks (raise --ring or LITL_RING)");
}

int ring_append(struct trace *trace, uint8_t *chunks, unsigned count)
{
    struct ring *ring = trace->ring;
    struct ring_file *file = &ring->file;
    unsigned type = load16(chunks + 4);
    size_t size = chunk_total_size(chunks);
    bool is_repeated = false;
    int result;

    if (type == CHUNK_POINTERS || type == CHUNK_SNAPSHOT)
        return append_to_snapshot(ring, chunks, size);
    if (type == CHUNK_PAGES)
        return ring_append_page_sample(ring, chunks);
    if (count == 1 && belongs_before_base(file, type, size))
        return (result = ring_file_append(file, chunks, size)) ? result
                                                               : ring_file_raise_base(file);
    /* A large machine's would leave a small ring no room for events. */
    if (type == CHUNK_TOPOLOGY && size > file->state.size / 32)
        return 0;
    size = 0;
    for (unsigned i = 0; i < count; i++, size += chunk_total_size(chunks + size))
        is_repeated = remember(ring, chunks + size);
    end_epoch_if_due(ring);
    ring_age_page_sample(ring, size);

    uint64_t area = ring_file_area(file);
    if ((result = ring_append_in_turn(ring, chunks, size, is_repeated)) &&
        ring_file_area(file) < area)
        result = ring_append_in_turn(ring, chunks, size, is_repeated);
    warn_of_trouble(ring);
    if (result == -EMSGSIZE && count == 1)
        warn_once(&trace->has_warned,
                  "%zu bytes of events are too many for the ring at once; such events are counted "
                  "as lost (raise --ring or LITL_RING)",
                  size);
    return result;
}

/* The second checkpoint is for when the first lies in two laps. */
static bool shrink(struct ring *ring)
{
    for (int tries = 0; !ring_file_shrink(&ring->file); tries++)
        if (tries == 2 || ring_write_checkpoint(ring))
            return false;
    return true;
}

bool ring_lets_side_grow(struct trace *trace, size_t size, bool is_needed)
{
    struct ring *ring = trace->ring;
    uint64_t total = ring->file.state.size, side = side_size(trace) + size;
    bool fits;

    if (!is_needed || size > total / 8) {
        fits = side <= total / 8 * 3 && ring->file.file_size + side + total / 16 <= total;
    } else if ((fits = side <= total / 2)) {
        set_limit(ring, side);
        fits = ring->file.file_size + side <= total || shrink(ring);
    }
    set_limit(ring, fits ? side : side - size);
    if (!fits && is_needed && size <= total / 8)
        warn_once(&ring->has_warned_of_side,
                  "the ring is too small for so many threads: a kill would lose the last events of "
                  "those that start now (raise --ring or LITL_RING)");
    return fits;
}

void ring_forget_lanes(struct trace *trace)
{
    trace->ring->lanes.size = 0;
}

static void add_under_lock(struct trace *trace, struct ring_bytes *to, const void *data,
                           size_t size)
{
    lock_take(&trace->lock);
    ring_bytes_add(trace->ring, to, data, size);
    lock_release(&trace->lock);
}

void ring_add_lane(struct lane *lane)
{
    add_under_lock(lane->trace, &lane->trace->ring->lanes, &lane, sizeof(struct lane *));
}

void ring_keep_stack(struct trace *trace, uint32_t stack)
{
    add_under_lock(trace, &trace->ring->kept_stacks, &stack, sizeof stack);
}

void ring_note_segment(struct lane *lane, const struct pack_job *job)
{
    struct trace *trace = lane->trace;

    if (!lane_holds_stacks(lane) && !lane->is_ending)
        return;
    lock_take(&trace->lock);
    if (lane_holds_stacks(lane))
        ring_add_frames(trace->ring, job->records, job->packed);
    else
        ring_add_tail(trace->ring, job);
    lock_release(&trace->lock);
}
