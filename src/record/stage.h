/* The one way from a lane's finished chunks to the trace.
 *
 * A long write costs the kernel half as much for each byte as a short one. So a busy lane collects
 * chunks in a stage: a segment of its own buffer, where they survive a kill as records do.
 * Call these inside a guard, with the lane's lock. */
#ifndef RECORD_STAGE_H
#define RECORD_STAGE_H

#include "record/lane.h"

/* Takes a segment that is in none of the lane's lists. */
void stage_start(struct lane *lane, struct side_segment *segment);

/* Takes a wrapped chunk, which is safe from a kill on return. The lane need not have a stage. */
void stage_put(struct lane *lane, uint8_t *chunk);

/* Writes what is staged, and empties the stage. */
void stage_write(struct lane *lane);

/* Writes it too, but leaves it in the side file, in case the trace cannot be closed. */
void stage_end(struct lane *lane);

/* Whether a stage should go to the file now, if that takes no waiting. Leaving room for another
 * chunk of this size lets a thread that finds the file busy carry on. */
static inline bool stage_is_due(size_t used, size_t capacity, size_t chunk_size)
{
    return used + 2 * chunk_size > capacity;
}

#endif
