/* Goes round a ring file. The state on disk changes before the bytes that it names, so a kill at
 * any point leaves a whole checkpoint and all that followed it. */
#include "config.h"

#include "record/ring_file.h"

#include <errno.h>
#include <unistd.h>

#include "base/bytes.h"

/* On a disk with less room than this, what the file has is worth more than what would fit. */
#define LEAST_AREA ((uint64_t)64 << 10)

int ring_file_start(struct ring_file *ring)
{
    uint8_t bytes[RING_START];

    ring->state = (struct ring_state){ring->state.size, RING_START, RING_START,
                                      RING_START,       RING_START, RING_START};
    ring->writer->header.kind = HEADER_RING;
    ring->writer->end = ring->file_size = ring->newest = ring->newest_end = RING_START;
    ring->checkpoint_count = 0;
    ring->is_full = false;
    header_encode(bytes, &ring->writer->header);
    ring_state_encode(bytes + HEADER_SIZE, &ring->state);
    return checked_file_write(ring->file, 0, bytes, sizeof bytes);
}

static int put_state(struct ring_file *ring, struct ring_state state)
{
    uint8_t bytes[RING_STATES_SIZE];

    state.end = ring->writer->end;
    ring_state_encode(bytes, &state);
    int result = checked_file_write(ring->file, HEADER_SIZE, bytes, sizeof bytes);
    if (!result)
        ring->state = state;
    return result;
}

/* Writes `state`, with the first checkpoint from `position` on as its oldest. */
static int drop_before(struct ring_file *ring, struct ring_state state, uint64_t position)
{
    unsigned dropped = 0;

    while (state.oldest < position) {
        if (dropped == ring->checkpoint_count)
            return -ENOSPC;
        state.oldest = ring->checkpoints[dropped++];
    }
    int result = put_state(ring, state);
    if (!result) {
        ring->checkpoint_count -= dropped;
        memmove(ring->checkpoints, ring->checkpoints + dropped,
                ring->checkpoint_count * sizeof *ring->checkpoints);
    }
    return result;
}

static bool truncate_to(struct ring_file *ring, uint64_t size)
{
    if (ring->file->is_regular && ftruncate(checked_file_fd(ring->file), (off_t)size))
        return false;
    ring->file_size = size;
    return true;
}

static int begin_lap(struct ring_file *ring, uint64_t position)
{
    struct ring_state state = ring->state;
    uint64_t offset = state.base + position - state.lap;

    state.previous_lap = state.lap;
    state.lap = position;
    int result = drop_before(ring, state, state.previous_lap);
    if (!result && ring->file_size > offset)
        truncate_to(ring, offset);
    return result;
}

/* Frees the current lap's place up to `position`. */
static int make_room(struct ring_file *ring, uint64_t position)
{
    const struct ring_state *state = &ring->state;

    if (position <= state->lap)
        return 0;
    uint64_t needed = MIN(state->previous_lap + (position - state->lap), state->lap);
    return state->oldest < needed ? drop_before(ring, *state, needed) : 0;
}

static bool can_go_round(const struct ring_file *ring, int failure)
{
    return (failure == -ENOSPC || failure == -EDQUOT || failure == -EFBIG) &&
           ring->file_size - ring->state.base >= LEAST_AREA;
}

/* Writes what lies in one piece from `position`, and sets `*size` to that: 0 if a lap has begun
 * instead. A full disk is asked again in each lap. */
static int write_piece(struct ring_file *ring, uint64_t position, const uint8_t *data, size_t *size)
{
    uint64_t offset = ring_locate(&ring->state, position, size);
    uint64_t end = offset < ring->file_size ? MIN(ring->limit, ring->file_size) : ring->limit;

    if (position >= ring->state.lap && offset >= ring->limit) {
        *size = 0;
        return begin_lap(ring, position);
    }
    if (position >= ring->state.lap)
        *size = (size_t)MIN(*size, end - offset);
    int result = make_room(ring, position + *size);
    if (result)
        return result;
    if (!(result = checked_file_write(ring->file, offset, data, *size))) {
        ring->file_size = MAX(ring->file_size, offset + *size);
        ring->is_full &= ring->file_size < ring->limit;
    } else if (offset >= ring->file_size && truncate_to(ring, offset) &&
               can_go_round(ring, result)) {
        /* The first time, the caller must plan for the smaller area. */
        if (ring->is_full)
            result = begin_lap(ring, position);
        ring->is_full = true;
        *size = 0;
    }
    return result;
}

int ring_file_append(struct ring_file *ring, uint8_t *chunks, size_t size)
{
    struct writer *writer = ring->writer;
    int result = 0;

    for (size_t at = 0; at < size; at += chunk_total_size(chunks + at))
        chunk_place(chunks + at, load32(writer->header.id), writer->end + at);
    for (size_t done = 0, piece; !result && done < size; done += piece) {
        piece = size - done;
        result = write_piece(ring, writer->end + done, chunks + done, &piece);
    }
    if (!result)
        writer->end += size;
    return result;
}

int ring_file_append_checkpoint(struct ring_file *ring, uint8_t *chunks, size_t size)
{
    uint64_t start = ring->writer->end;

    /* Two generations then count as one. */
    if (ring->checkpoint_count == RING_CHECKPOINTS)
        ring->checkpoints[RING_CHECKPOINTS - 2] = ring->checkpoints[--ring->checkpoint_count];
    ring->checkpoints[ring->checkpoint_count++] = start;
    int result = ring_file_append(ring, chunks, size);
    if (!result) {
        ring->newest = start;
        ring->newest_end = ring->writer->end;
    } else if (ring->checkpoint_count) {
        ring->checkpoint_count--;
    }
    return result;
}

int ring_file_raise_base(struct ring_file *ring)
{
    uint64_t end = ring->writer->end;
    int result = put_state(ring, (struct ring_state){ring->state.size, end, end, end, end, end});

    if (!result)
        ring->newest = ring->newest_end = end;
    return result;
}

bool ring_file_shrink(struct ring_file *ring)
{
    const struct ring_state *state = &ring->state;

    return ring->newest >= state->lap &&
           state->base + ring->writer->end - state->lap <= ring->limit &&
           !drop_before(ring, *state, state->lap) &&
           truncate_to(ring, MIN(ring->limit, ring->file_size));
}

int ring_file_close(struct ring_file *ring)
{
    struct header *header = &ring->writer->header;
    int result = put_state(ring, ring->state);

    if (result)
        return result;
    header->length = ring->file_size;
    header->flags |= HEADER_CLOSED;
    return writer_put_header(ring->writer);
}
