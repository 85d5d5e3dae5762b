/* Appends chunks to a member and indexes them, in constant memory. The caller does any locking. */
#ifndef FORMAT_WRITER_H
#define FORMAT_WRITER_H

#include "format/layout.h"

/* Writes all of `data` at an offset in the member. Returns 0 or a negative errno value. */
typedef int writer_fn(void *context, uint64_t offset, const void *data, size_t size);

/* All calls return 0 or the callback's failure. A chunk that fails leaves no gap: the next one
 * takes its place. */
struct writer {
    writer_fn *write;
    void *context;
    struct header header;
    uint64_t end, last_index;
    unsigned entry_count;
    uint8_t index[INDEX_MAX_SIZE];
};

/* Writes nothing yet. The caller then fills in the header's id, flags, lost count and owner. */
void writer_init(struct writer *writer, writer_fn *write, void *context);

int writer_put_header(struct writer *writer);

/* Takes a chunk that chunk_wrap has prepared, and completes its head. */
int writer_append(struct writer *writer, uint8_t *chunk);

/* The same in one write, for chunks that follow each other: at most as many as writer_run_limit
 * gives. All of them are appended, or none. */
int writer_append_run(struct writer *writer, uint8_t *chunks, unsigned count);

static inline unsigned writer_run_limit(const struct writer *writer)
{
    return INDEX_MAX_ENTRIES - writer->entry_count % INDEX_MAX_ENTRIES;
}

/* Writes the last index chunk and the closed header. If only the index fails, the member is still
 * whole: readers scan it instead. */
int writer_close(struct writer *writer);

/* How long a closed member is that holds these chunks, whose heads count among the bytes. */
uint64_t writer_member_size(uint64_t chunks, uint64_t bytes);

#endif
