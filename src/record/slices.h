/* Packs a lane's full segment in short slices, between the probes that fill the next one.
 *
 * A slice reads records and changes nothing but this struct, which is the lane's owner's alone. So
 * it needs no guard and no lock, and if longjmp leaves one, the segment is only packed again. */
#ifndef RECORD_SLICES_H
#define RECORD_SLICES_H

#include "format/pack.h"

/* How often a segment's probes may stop for one. Any that are left over run in the flush. */
#define SLICES_IN_SEGMENT 32

enum slices_state { SLICES_IDLE, SLICES_DUE, SLICES_DONE };

struct slices {
    enum slices_state state; /* idle during a slice, too */
    size_t capacity, size;
    struct packer *packer;
    uint8_t *chunk;
    struct pack_job job;
    struct scale scale; /* a copy, since a thread that finalizes may change the lane's */
};

/* Null if there is no memory to spare, or too many lanes have one. Never calls malloc. */
struct slices *slices_new(size_t capacity);
void slices_free(struct slices *slices);

bool slices_can_take(const struct slices *slices, const struct pack_job *job);
void slices_begin(struct slices *slices, const struct pack_job *job);

static inline bool slices_are_due(const struct slices *slices)
{
    return slices && slices->state == SLICES_DUE;
}

/* Does nothing unless they are due. */
void slices_pack_one(struct slices *slices);

/* Completes `job` and `chunk`. False unless these records have been begun, and not abandoned. */
bool slices_finish(struct slices *slices, const uint8_t *records);

#endif
