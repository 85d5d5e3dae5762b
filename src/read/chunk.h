/* A chunk of events or stacks, in memory and ready to be unpacked. */
#ifndef READ_CHUNK_H
#define READ_CHUNK_H

#include "format/unpack.h"
#include "read/trace_set.h"

/* A zeroed one is ready, and can be reused for chunk after chunk. */
struct open_chunk {
    struct events_head head;
    VEC(uint8_t) bytes;
    struct unpacker unpacker;
};

/* What decompressing needs, and no chunk keeps. A zeroed one is ready. */
struct chunk_buffers {
    VEC(uint8_t) packed;
    void *decompressor;
};

#define CHUNK_NO_MEMORY "does not fit in memory"
#define CHUNK_MALFORMED "is malformed"

/* Returns null, or what is wrong in words that follow "the chunk". */
const char *chunk_open(struct open_chunk *chunk, struct chunk_buffers *buffers,
                       struct process *process, const struct catalog_entry *entry, size_t window);
void chunk_free(struct open_chunk *chunk);
void chunk_buffers_free(struct chunk_buffers *buffers);

#endif
