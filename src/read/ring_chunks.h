/* Reads the chunks of a ring by their positions, while its writer may be overwriting them. */
#ifndef READ_RING_CHUNKS_H
#define READ_RING_CHUNKS_H

#include "format/ring.h"
#include "read/trace_set.h"

/* Set `process` in a zeroed one, and read the state first. Free `chunk.items`. */
struct ring_chunks {
    struct process *process;
    struct ring_state state;
    VEC(uint8_t) chunk; /* that was read last, and then zeros for decoders to read ahead */
};

/* False if it is damaged, and then leaves `state` alone. */
bool ring_chunks_read_state(struct ring_chunks *ring);

/* Gives 1 if there is a sound chunk at that position, else 0 or -ENOMEM. It reports nothing. */
int ring_chunks_read(struct ring_chunks *ring, uint64_t position);

/* Gives the first position from this one on that has a sound head, or `end`. */
uint64_t ring_chunks_find(const struct ring_chunks *ring, uint64_t position, uint64_t end);

static inline bool ring_chunks_is_overwritten(const struct ring_chunks *ring, uint64_t position)
{
    return position >= ring->state.base && position < ring->state.oldest;
}

#endif
