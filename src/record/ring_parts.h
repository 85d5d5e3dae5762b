/* What a ring remembers for its checkpoints. All of this needs a guard and the trace's lock.
 *
 * Memory and checkpoints stay bounded by *epochs*. When one has brought enough metadata and stacks,
 * the tracers are told to forget their ids, and define anew what they use. A *sweep* then drops
 * whatever is from an earlier epoch, unless an event that is carried or not written yet needs it.
 */
#ifndef RECORD_RING_PARTS_H
#define RECORD_RING_PARTS_H

#include "carry/memory.h"
#include "format/pack.h"
#include "record/ring.h"
#include "record/ring_file.h"
#include "record/trace.h"

/* A growable array of bytes, with some readable ones past its end. A zeroed one is empty. */
struct ring_bytes {
    uint8_t *data;
    size_t size, room;
};

struct ring {
    struct ring_file file;
    struct trace *trace;
    struct pool pool;
    bool has_run_out; /* of memory, so checkpoints may lack anything */

    struct ring_bytes lanes, kept_stacks; /* of pointers, and of ids */
    struct ring_bytes metadata;           /* chunks, with an epoch in place of the member's id */
    struct ring_bytes frames;             /* sites too, in the order of their definitions */
    struct ring_bytes stack_chunks;       /* the same, packed */
    struct ring_bytes tails, tail_records;
    struct ring_bytes page_sample;             /* the latest chunk of those */
    uint64_t since_fresh_sample, sample_bytes; /* of other chunks, and of samples */

    uint32_t epoch;
    uint64_t new_bytes, new_frames; /* in this epoch */
    unsigned sweep_in;              /* checkpoints until the last epoch is swept; 0 once it is */
    struct map needs;               /* during a sweep */

    struct packer *packer;
    uint8_t *packed; /* room for one chunk */

    struct ring_bytes checkpoint;
    size_t room, wanted;   /* for that checkpoint */
    uint64_t lacking_from; /* the start of the first that lacks something, or 0 */

    uint64_t snapshot; /* the number of the one that is being written, or 0 */
    uint64_t snapshot_room;
    atomic_bool has_warned_of_size, has_warned_of_snapshot, has_warned_of_side, has_warned_of_disk;
};

/* In ring_memory.c. Memory that a forked child does not get. */
extern const struct carry_options ring_memory;

/* Adds `size` bytes, from `data` unless that is null, and gives their place. Null when out of
 * memory, which the ring notes. */
void *ring_bytes_add(struct ring *ring, struct ring_bytes *bytes, const void *data, size_t size);

/* Packs records whose times are not ticks. The chunk lasts until the next call. Null when out of
 * memory. */
uint8_t *ring_pack(struct ring *ring, const uint8_t *records, size_t size, struct events_head head);

/* In ring.c. Writes a checkpoint first if one is due. -EMSGSIZE if the chunks are too large. */
int ring_append_in_turn(struct ring *ring, uint8_t *chunks, size_t size, bool is_repeated);

/* In ring_pages.c. The second is for the size of any other chunks. */
int ring_append_page_sample(struct ring *ring, uint8_t *chunk);
void ring_age_page_sample(struct ring *ring, size_t size);

/* In ring_checkpoint.c. */
int ring_write_checkpoint(struct ring *ring);
void ring_put(struct ring *ring, const uint8_t *chunk, unsigned added_to_type);

/* In ring_sweep.c. The first needs the fold frozen. */
void ring_sweep(struct ring *ring, struct carry *carry);
void ring_begin_epoch(struct ring *ring);

/* A need has a value that is not null. A frame's or a site's is the ring until it has been met. */
enum ring_need {
    NEED_FRAME,
    NEED_SITE,
    NEED_MODULE,
    NEED_DEFINITION,
    NEED_THREAD,
    NEED_EPOCH,
    NEED_KINDS /* a sweep's steps may use further numbers */
};

void ring_need(struct ring *ring, enum ring_need kind, uint32_t id);
void ring_need_for_site(struct ring *ring, uint32_t first); /* takes its record's first word */
void ring_need_records(struct ring *ring, const uint8_t *records, size_t size);

static inline uint64_t ring_key(unsigned kind, uint32_t id)
{
    return (uint64_t)kind << 32 | id;
}

static inline bool ring_needs(const struct ring *ring, enum ring_need kind, uint32_t id)
{
    return map_get(&ring->needs, ring_key(kind, id));
}

/* In ring_stacks.c. */
void ring_add_frames(struct ring *ring, const uint8_t *records, size_t size);
void ring_sweep_frames(struct ring *ring);
void ring_list_frames(const struct ring *ring, void (*take)(uint32_t id));

/* In ring_metadata.c. */
void ring_add_metadata(struct ring *ring, const uint8_t *chunk);
void ring_sweep_metadata(struct ring *ring);
void ring_put_metadata(struct ring *ring);

/* In ring_tails.c: the last events of threads that have ended. */
void ring_add_tail(struct ring *ring, const struct pack_job *job);
void ring_need_tails(struct ring *ring);
void ring_put_tails(struct ring *ring);

static inline size_t record_total_size(const uint8_t *record)
{
    return record_head_size(record[RECORD_TYPE]) + record_payload_size(record);
}

#endif
