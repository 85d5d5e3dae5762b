/* Codes a heap event's address by how many events ago it last occurred.
 *
 * Allocators hand out what was just freed, and programs free what they just got. The distances
 * repeat where the addresses do not, which is what a compressor needs. */
#ifndef FORMAT_RECALL_H
#define FORMAT_RECALL_H

#include <stdbool.h>

#include "format/record.h"

#define RECALL_DEPTH 1024
#define RECALL_ALIGNMENT_BITS 3

/* Starts zeroed with each chunk. */
struct recall {
    uint64_t recent[RECALL_DEPTH];
    uint64_t last_new[2]; /* of allocations, and of frees */
    size_t count;
};

static inline bool recall_applies(unsigned type)
{
    return type == RECORD_ALLOC || type == RECORD_FREE;
}

/* `places` remembers where addresses are in `recent`; any contents will do. False if the address
 * cannot be coded. */
static inline bool recall_encode(struct recall *recall, uint16_t places[4 * RECALL_DEPTH],
                                 bool is_free, uint64_t address, uint64_t *code)
{
    uint16_t *place = &places[address * 0x9e3779b97f4a7c15u >> 52];
    size_t at = recall->count++ % RECALL_DEPTH;
    uint64_t step = address - recall->last_new[is_free];
    bool is_recent = recall->recent[*place] == address;

    *code = is_recent ? (at - 1 - *place) % RECALL_DEPTH
                      : RECALL_DEPTH + (zigzag(step) >> RECALL_ALIGNMENT_BITS);
    if (!is_recent)
        recall->last_new[is_free] = address;
    recall->recent[ *place = (uint16_t)at] = address;
    return is_recent || !(step % (1 << RECALL_ALIGNMENT_BITS));
}

static inline uint64_t recall_decode(struct recall *recall, bool is_free, uint64_t code)
{
    size_t at = recall->count++ % RECALL_DEPTH;

    if (code < RECALL_DEPTH)
        return recall->recent[at] = recall->recent[(at - 1 - code) % RECALL_DEPTH];
    return recall->recent[at] = recall->last_new[is_free] += unzigzag(code - RECALL_DEPTH)
                                                             << RECALL_ALIGNMENT_BITS;
}

#endif
