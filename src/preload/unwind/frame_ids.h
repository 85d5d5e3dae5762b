/* Hands out the ids of frames, in blocks. Safe anywhere.
 *
 * Under a ring, tables start over for ever, so ids go round. Half way through each half of them,
 * the ring says which it still has of the other half, and the next round passes those by. */
#ifndef PRELOAD_UNWIND_FRAME_IDS_H
#define PRELOAD_UNWIND_FRAME_IDS_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

#define ID_BLOCK 60

/* The first id of a block, or 0 if none is left. */
uint32_t frame_ids_take(void);

/* These three are for one thread at a time. If the first gives true, the second is due for each id
 * that is still defined. */
bool frame_ids_want_kept(void);
void frame_ids_keep(uint32_t id);

/* A caller's id must be lower than its callee's, so a round begins only here, before all tables
 * start over. */
void frame_ids_begin_epoch(void);

#pragma GCC visibility pop

#endif
