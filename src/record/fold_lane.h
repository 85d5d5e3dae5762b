/* A lane's part in its trace's fold; see fold.h. Unless it says otherwise, call each of these
 * inside a guard, with the lane's lock and without the trace's, and only if the lane `is_folded`.
 */
#ifndef RECORD_FOLD_LANE_H
#define RECORD_FOLD_LANE_H

#include "format/pack.h"
#include "format/side.h"

struct lane;

struct fold_lane {
    struct fold_thread *thread; /* null if the lane is not folded */

    /* Under that thread's lock, without which no segment is freed. Null if the lane has none. */
    const struct side_segment *segment;
    uint32_t offset; /* in `segment`, of the first record that is not folded */
    uint32_t stream, sequence, index;

    /* These keep the owner from taking back a record while another thread reads it. */
    const uint8_t *pinned;
    uint32_t pin_count, pins_seen;
    _Alignas(8) uint64_t claim;
};

/* For a new stream, in a trace that has a fold. The lane's last thread, if any, has ended. */
void fold_add_lane(struct lane *lane);
void fold_remove_lane(struct lane *lane, bool has_thread_ended);

/* The lane had no segment, and has opened one. */
void fold_first_segment(struct lane *lane);

/* Folds what is left of a segment's first `used` bytes; earlier segments must be folded. The job
 * that has just packed them, and its packer, save looking at them. Both may be null. */
void fold_segment(struct lane *lane, const struct side_segment *segment, size_t used,
                  const struct pack_job *job, const struct packer *packer);

/* Just before the oldest segment is freed. Holding a workspace would keep others waiting. */
void fold_release_segment(struct lane *lane, const struct side_segment *segment);

/* For the owner, with no guard and no lock: whether it may still change its last record, and take
 * back those from `first` on, which may be null. A refusal also means that earlier records must not
 * be changed any more. */
bool fold_allows_claim(struct lane *lane, const uint8_t *first, const uint8_t *record);

#endif
