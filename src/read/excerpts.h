/* Reads a chunk in parts, for when too many streams overlap for each to hold a whole one. */
#ifndef READ_EXCERPTS_H
#define READ_EXCERPTS_H

#include "format/excerpt.h"
#include "read/chunk.h"

/* The memory that streams share to make excerpts. A zeroed one is ready. */
struct excerpts {
    struct open_chunk whole;
    struct excerpt part;
};

struct excerpt_request {
    size_t first; /* the number of the first event wanted; moved past the last one given */
    int64_t from; /* earlier events at the start may be left out */
    size_t window;
};

/* As chunk_open, but `chunk` gets only a stream's share of the input's budget. Its head is that of
 * the whole, without the loss and the pause unless it starts with the first event. */
const char *excerpts_open(struct excerpts *shared, struct open_chunk *chunk,
                          struct chunk_buffers *buffers, struct process *process,
                          const struct catalog_entry *entry, struct excerpt_request *request);

void excerpts_free(struct excerpts *shared);

#endif
