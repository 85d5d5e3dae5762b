/* Packs the records of one segment into an events chunk. Never allocates; safe in handlers. */
#ifndef FORMAT_PACK_H
#define FORMAT_PACK_H

#include "format/layout.h"
#include "format/scale.h"

/* The most that pack_records takes at once, unless it is all one record. */
#define PACK_MAX_BYTES ((size_t)129 << 10)

/* Working memory. It is large but used sparsely: give it fresh zero pages, and then reuse it. */
struct packer;
size_t packer_size(void);
size_t packer_size_for(size_t size); /* enough for jobs of up to this many bytes */

/* Room for the chunk made from this many bytes of records. */
size_t pack_bound(size_t size);

struct pack_job {
    const uint8_t *records; /* 8 more bytes past their end must be readable */
    size_t size;
    const struct scale *scale; /* null if the times are nanoseconds already */
    bool is_for_compression;
    bool may_have_calls; /* whose arguments repeat; other named events pack better without that */
    struct events_head head; /* the caller says whose they are; packing fills in the rest */
    size_t packed;           /* set to `size`, or to where the records stopped making sense */

    /* Set to the ends of the body's long columns. Each compresses best with a code of its own. */
    uint32_t cuts[15];
    size_t cut_count;
};

/* Writes a wrapped chunk. */
void pack_records(struct packer *packer, struct pack_job *job, uint8_t *chunk);

/* The same in steps of a few microseconds: call pack_step until it gives false. A job may be
 * abandoned at any instant, and its records may turn to zeros, which spoils only its own chunk. */
void pack_begin(struct packer *packer, struct pack_job *job, uint8_t *chunk);
bool pack_step(struct packer *packer);

/* Whether the job that it has just packed may have had records that pass the test. */
bool pack_has_shape(const struct packer *packer,
                    bool (*passes)(void *context, uint32_t code, unsigned type), void *context);

/* Writes a compressed copy of a job's chunk to `to`, which is as large. False if it is no smaller.
 */
bool pack_compress(void *workspace, const struct pack_job *job, const uint8_t *chunk, uint8_t *to);

#endif
