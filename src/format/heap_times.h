/* Codes the times of heap events, as steps of the clock. */
#ifndef FORMAT_HEAP_TIMES_H
#define FORMAT_HEAP_TIMES_H

#include "format/huffman.h"
#include "format/pack.h"

struct heap_times {
    uint64_t *times; /* they are overwritten */
    size_t count;
    const uint8_t *codes; /* the symbol of each event's code */
    /* Room to work in, for as many. */
    uint64_t *steps;
    uint8_t *symbols;
    struct huffman_encoder *encoder;
};

/* Writes the clock, two codes and the stream, and sets the span's times. Null if the times fall, or
 * leap too far. */
uint8_t *heap_put_times(uint8_t *to, struct pack_job *job, const struct heap_times *events);

#endif
