/* A ring's memory, which comes without malloc. */
#include "config.h"

#include "record/fold_thread.h"
#include "record/ring_parts.h"

#define READ_SLACK 64 /* the packer and varint_get read whole words */

const struct carry_options ring_memory = {.allocate = fold_allocate, .release = fold_release};

static bool enlarge(struct ring *ring, struct ring_bytes *bytes, size_t size)
{
    size_t room = MAX(2 * bytes->room, round_up(size, 4096));
    uint8_t *data = pool_take(&ring->pool, room);

    if (!data)
        return false;
    if (bytes->size)
        memcpy(data, bytes->data, bytes->size);
    pool_give(&ring->pool, bytes->data, bytes->room);
    *bytes = (struct ring_bytes){data, bytes->size, room};
    return true;
}

void *ring_bytes_add(struct ring *ring, struct ring_bytes *bytes, const void *data, size_t size)
{
    size_t needed = bytes->size + size + READ_SLACK;

    if (needed > bytes->room && !enlarge(ring, bytes, needed)) {
        ring->has_run_out = true;
        return NULL;
    }
    uint8_t *place = bytes->data + bytes->size;
    bytes->size += size;
    return data ? memcpy(place, data, size) : place;
}

uint8_t *ring_pack(struct ring *ring, const uint8_t *records, size_t size, struct events_head head)
{
    struct pack_job job = {.records = records, .size = size, .head = head};

    if (!ring->packer)
        ring->packer = fold_allocate(NULL, packer_size());
    if (!ring->packed)
        ring->packed = pool_take(&ring->pool, pack_bound(PACK_MAX_BYTES));
    if (!ring->packer || !ring->packed) {
        ring->has_run_out = true;
        return NULL;
    }
    pack_records(ring->packer, &job, ring->packed);
    return ring->packed;
}
