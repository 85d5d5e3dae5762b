/* A lane: one thread's buffer for one trace, as a pool of segments that fill one after another.
 *
 * The owner records and moves on to free segments without a lock. Anything that writes out or
 * frees a segment is done inside a guard, with the lane's lock. */
#ifndef RECORD_LANE_H
#define RECORD_LANE_H

#include "format/pack.h"
#include "record/fold_lane.h"
#include "record/guard.h"
#include "record/placement.h"
#include "record/summary.h"
#include "record/trace.h"

struct lane {
    /* The owner's own. Aligned, so that neighbours share no cache line. */
    _Alignas(64) struct side_region *shared;
    struct gate *gate;
    uintptr_t key; /* the gate's key when the lane last looked at the trace's settings */
    struct lane *sibling;
    void *attachment;        /* of a stack lane: what its thread knows of stacks */
    uintptr_t pending_frame; /* of the call that handed out the pending record */
    bool in_ticks, flushes, needs_order;
    bool is_full;         /* flushing is off, and the buffer has had all that it may hold */
    bool is_streaming;    /* it has filled once, and from now on keeps to two cached segments */
    size_t budget, held;  /* bytes asked for, and bytes in full segments */
    size_t capacity;      /* of the segments in use, apart from those made for large events */
    size_t full_capacity; /* the same, once the lane has grown */
    size_t flushed;       /* bytes, since it last tried to grow */
    uint64_t lost_noted;
    struct side_segment *free, *open;
    struct side_segment *opening; /* set while it replaces `open`, or awaits a large event */
    struct slices *slices;        /* see slices.h; null until the lane is busy */
    bool stops_for_slice;         /* the limit is short of the open segment's end */

    /* Under the registry's lock. */
    struct lane *previous, *next;
    unsigned level;
    unsigned node; /* the NUMA node of its buffer */
    bool is_exiting;
    bool must_stay; /* its trace is gone, but its owner may still fill in a record */

    struct lock lock;
    struct trace *trace;         /* null once finished; changing it takes both locks */
    bool is_ending;              /* what is flushed now is the last of its thread */
    struct side_segment *oldest; /* leads, through the full ones, to `open` */
    struct side_segment *stage;  /* see stage.h; null until the lane is busy */
    struct region region;        /* leads to the others */
    struct region grown[3];      /* the first of those */
    unsigned grown_count;
    uint32_t thread, tid;
    uint64_t handle, description_hash;
    struct placement placement;

    uint64_t scale_version;
    struct scale scale;

    struct fold_lane fold;
    struct summary_lane summary;
};

/* Relaxed: a thread that finalizes may end it while the owner asks. */
static inline bool lane_is_folded(const struct lane *lane)
{
    return unlikely(__atomic_load_n(&lane->fold.thread, __ATOMIC_RELAXED));
}

static inline bool lane_holds_stacks(const struct lane *lane)
{
    return lane->level >= LEVELS;
}

/* Has no buffer yet. Null when out of memory. Both need the registry's lock. */
struct lane *lane_new(struct trace *trace, unsigned level, unsigned node);
void lane_free(struct lane *lane);

/* Gets and pre-faults the buffer, from the thread that will use it. */
bool lane_map(struct lane *lane);

/* The capacity of the segment that an event of this size should go to. */
size_t lane_capacity_for(const struct lane *lane, size_t size);

/* For the owner: these put new, pre-faulted segments on the free list. The first does so if the
 * lane has outgrown its small ones and there is room. The second gives false when out of memory. */
void lane_grow_if_busy(struct lane *lane);
bool lane_add_segment(struct lane *lane, size_t capacity);
bool lane_add_spare_segment(struct lane *lane); /* only if the lane's own backing has room */
void lane_release_segment(struct lane *lane, struct side_segment *segment);

/* Starts a new stream for the calling thread, in a lane that holds no events. */
void lane_adopt(struct lane *lane, uint32_t stream);

/* Writes the calling thread's name and placement to the trace, if they are new. */
void lane_describe_thread(struct lane *lane);

/* For the owner, with no guard and no system call: gets room for `size` bytes, after packing a
 * slice or by moving on to a free segment. False if that takes lane_make_room. */
bool lane_advance(struct lane *lane, size_t size);

/* Puts the lane in order after a probe that a signal handler may have left by longjmp. */
void lane_mend(struct lane *lane);

/* Catches up with the trace's settings, and flushes if need be. False if the event is lost. */
bool lane_make_room(struct lane *lane, size_t size);

static inline void lane_count_loss(struct lane *lane)
{
    uint64_t *lost = &lane->shared->lost;

    /* Relaxed, and not one instruction: only the owner writes it. */
    __atomic_store_n(lost, __atomic_load_n(lost, __ATOMIC_RELAXED) + 1, __ATOMIC_RELAXED);
}

/* Writes out every event and frees every segment. The owner is the caller, or has ended. */
void lane_drain(struct lane *lane);

/* Writes out every committed event, while the owner may still be recording. */
void lane_flush_all(struct lane *lane);

/* Cuts the lane off from its trace, and gives back its pages. */
void lane_orphan(struct lane *lane);

/* Packs a full segment, and passes its chunk on. The owner is the caller, or has ended. */
void lane_flush_segment(struct lane *lane, const struct side_segment *segment);

/* For the owner: starts to pack a full segment in slices, if the lane can. */
void lane_begin_slices(struct lane *lane, const struct side_segment *segment);

static inline uint8_t *segment_records(const struct side_segment *segment)
{
    return (uint8_t *)segment + SIDE_HEAD_SIZE;
}

#endif
