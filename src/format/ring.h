/* A ring file: a log of chunks whose newest part overwrites its oldest. See doc/format.md.
 *
 * A *position* counts the bytes ever written, and a chunk is placed at its position. So the bytes
 * of an earlier lap never pass for a chunk. */
#ifndef FORMAT_RING_H
#define FORMAT_RING_H

#include "format/layout.h"

/* Two copies of the state follow the header. Whatever interrupts their rewriting spoils only one.
 */
#define RING_STATE_SIZE 56
#define RING_STATES_SIZE ((size_t)2 * RING_STATE_SIZE)
#define RING_START (HEADER_SIZE + RING_STATES_SIZE)

/* The ring holds the chunks from RING_START to `base`, and those from `oldest` on. */
struct ring_state {
    uint64_t size; /* what the user allowed, with the side file */
    uint64_t base; /* what lies before this is never overwritten */
    /* The positions at which the last two laps began. Each began at the offset `base`. */
    uint64_t previous_lap, lap;
    uint64_t oldest; /* where a checkpoint starts, or `base` if nothing has been dropped */
    uint64_t end;    /* the chunks before it are whole; more may follow unless the file is closed */
};

/* Added to the types of a checkpoint's chunks. A CHUNK_CHECKPOINT, with neither, completes it. */
enum {
    RING_REPEATED = 0x100, /* metadata, stacks, and carried events */
    RING_EARLIER = 0x200   /* the end of the events chunk with that stream and sequence number */
};

/* The items of that chunk. A position is three varints: a stream, a sequence number and a count. */
enum checkpoint_tag { CHECKPOINT_TIME = 1, CHECKPOINT_POSITION = 2 };

/* Whether a recorder may have written it. */
static inline bool header_is_of_process(const struct header *header)
{
    return header->kind == HEADER_PROCESS || header->kind == HEADER_RING;
}

void ring_state_encode(uint8_t bytes[RING_STATES_SIZE], const struct ring_state *state);

/* False unless a copy is intact and its positions are in order. */
bool ring_state_decode(const uint8_t bytes[RING_STATES_SIZE], struct ring_state *state);

static inline bool ring_has_dropped(const struct ring_state *state)
{
    return state->oldest != state->base;
}

/* Gives the offset of a position that the ring holds. A chunk may lie in two laps, so `*size` is
 * cut down to the bytes that follow there. */
uint64_t ring_locate(const struct ring_state *state, uint64_t position, size_t *size);

#endif
