/* A counter of blocks that never goes back, and a bit for each block that is not free yet. */
#include "config.h"

#include "preload/unwind/frame_ids.h"

#include "preload/runtime/runtime.h"

#define FIRST_ID (STACK_CUT + 1)
#define HALF ((uint64_t)UINT32_MAX / ID_BLOCK / 2 - 2) /* in blocks */
#define ROUND (2 * HALF)
#define BITMAP_SIZE ((size_t)HALF / 8 + 1)

static _Atomic uint64_t next, end = ROUND;
static uint8_t *kept[2]; /* for each half; null in the first round */

uint32_t frame_ids_take(void)
{
    for (uint64_t block; (block = next++) < end;) {
        const uint8_t *bits = block < ROUND ? NULL : kept[block / HALF % 2];

        if (!bits || !(bits[block % HALF / 8] >> block % HALF % 8 & 1))
            return (uint32_t)(FIRST_ID + block % ROUND * ID_BLOCK);
    }
    return 0;
}

bool frame_ids_want_kept(void)
{
    uint8_t **bits = &kept[end / HALF % 2];

    if (next < end - HALF / 2 || next >= end)
        return false;
    runtime_free_pages(*bits, BITMAP_SIZE);
    if ((*bits = runtime_pages(BITMAP_SIZE)))
        end += HALF;
    return *bits;
}

void frame_ids_keep(uint32_t id)
{
    uint64_t block = (id - FIRST_ID) / ID_BLOCK, half = (end / HALF - 1) % 2;

    if (id >= FIRST_ID && block / HALF == half)
        kept[half][block % HALF / 8] |= (uint8_t)(1 << block % HALF % 8);
}

void frame_ids_begin_epoch(void)
{
    uint64_t block = next, next_round = (block / ROUND + 1) * ROUND;

    /* No epoch takes that many. */
    if (next_round - block < HALF / 4 && end > next_round)
        next = next_round;
}
