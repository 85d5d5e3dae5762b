/* Reads the events of a cut's input in stored form. */
#ifndef READ_CUT_READER_H
#define READ_CUT_READER_H

#include "read/cut/state.h"

/* Set `cut` and `report` in a zeroed one. Several threads may read different chunks. */
struct cut_reader {
    struct cut *cut;
    struct report *report;
    bool has_failed; /* for lack of memory */

    struct cut_stream *stream;
    struct cut_chunk *chunk;
    struct open_chunk open;
    struct chunk_buffers buffers;
    VEC(struct cut_kind *) kinds; /* by shape */

    struct cut_event event;
    uint32_t taken; /* of the chunk's events, with that one */
    uint32_t at, count;
};

/* False if the chunk is damaged, which is reported once. */
bool cut_reader_open(struct cut_reader *reader, struct cut_stream *stream, size_t chunk);

/* Sets `event`, which lasts until the next call. False at the chunk's end. */
bool cut_reader_next(struct cut_reader *reader);

/* Reports what is left of the open chunk as malformed. */
void cut_reader_give_up(struct cut_reader *reader);

/* Tells the cut if it has failed. */
void cut_reader_free(struct cut_reader *reader);

/* Gives the events of all needed chunks up to the time `last`, in the order of a cursor. */
void cut_merge(struct cut *cut, int64_t last,
               void (*take)(void *context, struct cut_reader *reader), void *context);

static inline size_t cut_reader_chunk(const struct cut_reader *reader)
{
    return (size_t)(reader->chunk - reader->stream->chunks.items);
}

#endif
