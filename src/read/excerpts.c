/* Decodes the whole chunk in memory that all streams share, and keeps a part of it, packed.
 *
 * Nothing but a count of events carries over from one part to the next. So each part costs a
 * reading of the chunk, but compressed bodies and recalled addresses need no state in a stream. */
#include "read/excerpts.h"

#include <stdlib.h>

/* This bounds the time that rereading takes, however many streams there are. */
#define MOST_PARTS 32

/* An excerpt is in columns, where an event of a coded chunk takes about five bytes. */
static size_t size_in_columns(const struct open_chunk *whole)
{
    return MAX(whole->head.body_size, whole->unpacker.coding ? 5 * whole->head.span.count : 0);
}

static size_t size_without_tails(const struct open_chunk *whole)
{
    size_t size = size_in_columns(whole);

    for (size_t i = 0; i < whole->unpacker.shapes.count; i++)
        size -= whole->unpacker.shapes.items[i].tail_end - whole->unpacker.shapes.items[i].tail;
    return size;
}

static const char *cut(struct excerpts *shared, const struct sync_line *line,
                       struct excerpt_request *request, size_t share)
{
    struct open_chunk *whole = &shared->whole;
    size_t total = whole->head.span.count, first = request->first;
    size_t event_size = size_without_tails(whole) / total + 1;
    size_t limit = MAX(share, (size_in_columns(whole) + total) / MOST_PARTS + 1);
    bool is_seeking = !first && request->from > sync_time(line, whole->head.span.earliest);
    int count = unpack_up_to(&whole->unpacker, is_seeking ? total : first + limit / event_size + 1);

    if (count < 0)
        return CHUNK_MALFORMED;
    while (is_seeking && first + 1 < total &&
           sync_time(line, (int64_t)whole->unpacker.times[first]) < request->from)
        first++;
    if (first)
        whole->head.lost = whole->head.pause = 0;
    if (!excerpt_make(&shared->part, &whole->unpacker, first, (size_t)count, event_size, limit))
        return CHUNK_NO_MEMORY;
    request->first = first + shared->part.event_count;
    return NULL;
}

/* Leaves the chunk no more memory than the part needs, give or take. */
static bool keep(struct open_chunk *chunk, const struct excerpt *part, size_t share)
{
    size_t size = part->body.count + COLUMN_SLACK;

    if (!chunk->bytes.items || chunk->bytes.capacity < size ||
        chunk->bytes.capacity > 2 * MAX(size, share)) {
        free(chunk->bytes.items);
        chunk->bytes.items = malloc(size + size / 16);
        chunk->bytes.capacity = chunk->bytes.items ? size + size / 16 : 0;
    }
    free(chunk->unpacker.recall);
    chunk->unpacker.recall = NULL;
    if (!chunk->bytes.items)
        return false;
    memcpy(chunk->bytes.items, part->body.items, size);
    return true;
}

const char *excerpts_open(struct excerpts *shared, struct open_chunk *chunk,
                          struct chunk_buffers *buffers, struct process *process,
                          const struct catalog_entry *entry, struct excerpt_request *request)
{
    const struct trace_set *input = process->input;
    size_t share = trace_set_budget(input) / input->stream_count;
    const char *problem;

    if ((problem = chunk_open(&shared->whole, buffers, process, entry, MAX_CHUNK_EVENTS)))
        return problem;
    if (request->first >= shared->whole.head.span.count)
        return CHUNK_MALFORMED;
    if ((problem = cut(shared, &process->line, request, share)))
        return problem;
    chunk->head = shared->whole.head;
    return keep(chunk, &shared->part, share) &&
                   !unpack_open(&chunk->unpacker, chunk->bytes.items, shared->part.body.count,
                                shared->part.event_count, request->window)
               ? NULL
               : CHUNK_NO_MEMORY;
}

void excerpts_free(struct excerpts *shared)
{
    chunk_free(&shared->whole);
    excerpt_free(&shared->part);
}
