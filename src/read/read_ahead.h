/* Copies the earliest events of some streams to blocks, for a wide merge to sort. */
#ifndef READ_READ_AHEAD_H
#define READ_READ_AHEAD_H

#include "base/radix_sort.h"
#include "read/stream_reader.h"
#include "read/time_heap.h"

#define AHEAD_BLOCK_MAX                                                       \
    ((size_t)63 * 64) /* an odd number of lines spreads blocks over the cache \
                       */
#define AHEAD_BLOCK_MIN ((size_t)3 * 64)

/* One stream's copies. A zeroed one has none. */
struct ahead_queue {
    struct ahead_block *first, *last;
    const litl_event_t *held; /* its next event; null if the heap has only a lower bound */
};

/* Those that share no streams and no read_context may be filled by different threads at once. */
struct read_ahead {
    /* Set these in a zeroed one. The heap's owners are stream readers, and it owns the heap. */
    VEC(struct time_item) heap;          /* by the time of the first event that is not copied */
    const struct stream_reader *readers; /* a copy's mark is an index in these */
    struct ahead_queue *queues;          /* by the order of the heap's items */
    size_t block_size, spare_count;      /* the second, of blocks beyond one for each stream */
    bool keeps_a_slice;                  /* collected copies outlive one fill */

    size_t block_count, large_bytes;
    struct ahead_block *blocks, *unused;
    struct ahead_block *collected, *kept; /* since the last fill, and before it */
    char *memory;                         /* of the blocks */
};

static inline size_t read_ahead_block_count(const struct read_ahead *ahead)
{
    return ahead->heap.count + (ahead->spare_count << ahead->keeps_a_slice);
}

/* `memory` stays the caller's, and has room for all blocks. False when out of memory. */
bool read_ahead_start(struct read_ahead *ahead, char *memory);

/* Fills the spare blocks. It ends the life of the copies that have been collected, but see
 * `keeps_a_slice`. */
void read_ahead_fill(struct read_ahead *ahead);

/* Lists a queue's copies up to the time `last`, and gives the end of the list. */
struct radix_item *read_ahead_collect(struct ahead_queue *queue, int64_t last,
                                      struct radix_item *to);
void read_ahead_prefetch(const struct ahead_queue *queues, size_t count);

void read_ahead_free(struct read_ahead *ahead);

#endif
