/* Puts a checkpoint together in memory, makes it fit, and writes it. */
#include "config.h"

#include <errno.h>

#include "record/fold.h"
#include "record/ring_parts.h"

#define FIRST_CARRIED_STREAM 0x80000000u
#define REMEDY "record with a larger --ring or LITL_RING"

static void add_chunk(struct ring *ring, const uint8_t *chunk, unsigned added_to_type)
{
    uint8_t *copy = ring_bytes_add(ring, &ring->checkpoint, chunk, chunk_total_size(chunk));

    if (copy)
        store16(copy + 4, (uint16_t)(load16(chunk + 4) + added_to_type));
}

void ring_put(struct ring *ring, const uint8_t *chunk, unsigned added_to_type)
{
    size_t size = chunk_total_size(chunk);

    ring->wanted += size;
    if (ring->checkpoint.size + size <= ring->room)
        add_chunk(ring, chunk, added_to_type);
}

static int put_carried(void *ring, uint8_t *chunk)
{
    ring_put(ring, chunk, RING_REPEATED);
    return 0;
}

/* Gives whether it has left out any metadata. That cannot be made smaller, so it gets only a part
 * of the room, and leaves the rest to the largest blocks. */
static bool put_contents(struct ring *ring, struct carry *carry, size_t room)
{
    struct carry_packing packing = {ring, put_carried, FIRST_CARRIED_STREAM, NULL};
    const struct ring_bytes *stacks = &ring->stack_chunks;

    ring->checkpoint.size = ring->wanted = 0;
    ring->room = room / 4 * 3;
    ring_put_metadata(ring);
    bool lacks_metadata = ring->wanted > ring->checkpoint.size;
    ring->wanted = ring->checkpoint.size;
    ring->room = room;
    for (size_t at = 0; at < stacks->size; at += chunk_total_size(stacks->data + at))
        ring_put(ring, stacks->data + at, RING_REPEATED);
    ring->has_run_out |= carry_pack(carry, &packing) != 0;
    ring_put_tails(ring);
    return lacks_metadata;
}

/* First goes what can be defined again, and only then the smallest blocks. False if nothing can. */
static bool make_smaller(struct ring *ring, struct carry *carry, unsigned tries)
{
    size_t blocks = carry_block_count(carry);
    uint64_t percent = (uint64_t)ring->room * 80 / ring->wanted;

    /* Other threads hear of it while the checkpoint is put together again. */
    if (!tries && ring->new_bytes > ring->room / 8) {
        ring_begin_epoch(ring);
        return true;
    }
    if (tries && !ring->sweep_in) {
        if (!blocks)
            return false;
        carry_drop_blocks(carry, (size_t)(blocks * (tries < 5 ? percent : percent / 2) / 100));
    }
    ring_sweep(ring, carry);
    return true;
}

static void add_outcome(struct ring *ring)
{
    uint8_t chunk[CHUNK_HEAD_SIZE + UNSEEN_ITEMS_MAX], *payload = chunk + CHUNK_HEAD_SIZE;

    chunk_wrap(chunk, CHUNK_OUTCOME,
               (size_t)(outcome_put_unseen(payload, UNSEEN_RING, REMEDY) - payload));
    add_chunk(ring, chunk, RING_REPEATED);
}

static void add_position(void *context, const struct fold_position *position)
{
    struct ring *ring = context;
    uint8_t numbers[4 * VARINT_MAX], item[META_OVERHEAD + sizeof numbers];
    uint8_t *end = varint_put(varint_put(varint_put(numbers, position->stream), position->sequence),
                              position->index);

    end = meta_put_bytes(item, CHECKPOINT_POSITION, numbers, (size_t)(end - numbers));
    ring_bytes_add(ring, &ring->checkpoint, item, (size_t)(end - item));
}

static bool add_last_chunk(struct ring *ring, int64_t time)
{
    uint8_t bytes[CHUNK_HEAD_SIZE + META_OVERHEAD] = {0};
    uint8_t *end = meta_put_number(bytes + CHUNK_HEAD_SIZE, CHECKPOINT_TIME, (uint64_t)time);
    size_t start = ring->checkpoint.size;

    if (!ring_bytes_add(ring, &ring->checkpoint, bytes, (size_t)(end - bytes)))
        return false;
    fold_visit_positions(ring->trace->fold, add_position, ring);
    chunk_wrap(ring->checkpoint.data + start, CHUNK_CHECKPOINT,
               ring->checkpoint.size - start - CHUNK_HEAD_SIZE);
    return true;
}

/* Two checkpoints and the largest chunk must fit in a lap. */
static size_t room_for_contents(const struct ring *ring)
{
    uint64_t room = MIN(ring_file_area(&ring->file) / 5 * 2, SIZE_MAX / 8);
    size_t ending = 256 + ring->lanes.size / sizeof(struct lane *) * 16;

    return (size_t)(room - MIN(ending, room / 2));
}

int ring_write_checkpoint(struct ring *ring)
{
    int64_t time;
    struct carry *carry = fold_freeze(ring->trace->fold, &time);
    size_t room = room_for_contents(ring);

    /* Not at the first, which may come before other threads have heard of the epoch. */
    if (ring->sweep_in == 1)
        ring_sweep(ring, carry);
    ring->sweep_in -= ring->sweep_in > 1;
    bool is_lacking = put_contents(ring, carry, room);
    for (unsigned tries = 0; ring->wanted > room && make_smaller(ring, carry, tries); tries++)
        is_lacking = put_contents(ring, carry, room);

    struct carry_losses losses = carry_losses(carry);
    is_lacking |=
        ring->wanted > room || ring->has_run_out || losses.blocks || losses.spans || losses.events;
    if (ring->page_sample.size && ring->checkpoint.size + ring->page_sample.size <= room)
        add_chunk(ring, ring->page_sample.data, RING_REPEATED);
    if (is_lacking)
        add_outcome(ring);
    bool is_whole = add_last_chunk(ring, time);
    fold_thaw(ring->trace->fold);

    int result = is_whole ? ring_file_append_checkpoint(&ring->file, ring->checkpoint.data,
                                                        ring->checkpoint.size)
                          : -ENOMEM;
    if (!result && is_lacking && !ring->lacking_from)
        ring->lacking_from = ring->file.newest;
    return result;
}
