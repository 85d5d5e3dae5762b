/* Writes the log of a ring file, as format/ring.h lays it out. Call these inside a guard, with the
 * trace's lock. Failures are negative errno values. */
#ifndef RECORD_RING_FILE_H
#define RECORD_RING_FILE_H

#include "format/ring.h"
#include "format/writer.h"
#include "record/checked_file.h"

#define RING_CHECKPOINTS 64

/* Set the first three members and `state.size` in a zeroed one. */
struct ring_file {
    struct checked_file *file;
    struct writer *writer; /* has the header, and the position of the log's end */
    uint64_t limit;        /* the offset at which a lap ends; it may be changed at any time */
    struct ring_state state;
    uint64_t file_size;
    bool is_full; /* the disk has refused to let the file reach its limit */
    unsigned checkpoint_count;
    uint64_t checkpoints[RING_CHECKPOINTS]; /* the starts of those after `state.oldest` */
    uint64_t newest, newest_end; /* of the last checkpoint; both are `base` if there is none */
};

/* Writes the header and an empty log. */
int ring_file_start(struct ring_file *ring);

/* The bytes in a lap. */
static inline uint64_t ring_file_area(const struct ring_file *ring)
{
    return (ring->is_full ? ring->file_size : ring->limit) - ring->state.base;
}

/* Each takes wrapped chunks that lie end to end, and appends all or none. The oldest generations
 * make room. Only a checkpoint may overwrite the last checkpoint, which leaves nothing to read
 * until it is whole. A full disk may shrink the area, and then another try may succeed. */
int ring_file_append(struct ring_file *ring, uint8_t *chunks, size_t size);
int ring_file_append_checkpoint(struct ring_file *ring, uint8_t *chunks, size_t size);

/* Has what was appended so far stay for ever. Nothing may have been dropped, or checkpointed. */
int ring_file_raise_base(struct ring_file *ring);

/* Cuts the file down to its limit, at the cost of the previous lap. False if the log's end or its
 * last checkpoint is in the way: another checkpoint or two will change that. */
bool ring_file_shrink(struct ring_file *ring);

/* Writes the closed header. The ring may still be opened again. */
int ring_file_close(struct ring_file *ring);

#endif
