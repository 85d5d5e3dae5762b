/* Finds each copy of the totals a place. Copies take turns between a low and a high one. */
#include "config.h"

#include "record/summary_copy.h"

#define LEAST_GAP 4096

static int put_header(struct summary_copy *copy, uint64_t end, uint64_t offset)
{
    struct header *header = &copy->sink->writer.header;
    uint8_t bytes[HEADER_SIZE];

    header->length = end;
    header->index = offset;
    header_encode(bytes, header);
    return checked_file_write(&copy->sink->file, 0, bytes, sizeof bytes);
}

/* A trace that has moved to another file system has left its copy behind. */
static bool is_in_file(const struct summary_copy *copy)
{
    const struct checked_file *file = &copy->sink->file;

    return copy->offset && copy->inode == file->inode && copy->device == file->device;
}

/* `reach` is where the other chunks are about to end. The gap leaves them room to grow. */
static int place(struct summary_copy *copy, const struct chunk_buffer *chunks, uint64_t reach)
{
    struct sink *sink = copy->sink;
    uint64_t end = sink->writer.end, offset = reach + reach / 4 + LEAST_GAP;
    uint64_t old = is_in_file(copy) ? copy->offset : 0;

    if (old && offset + chunks->size > old)
        offset = MAX(offset, old + copy->chunks.size);
    for (size_t at = 0; at < chunks->size; at += chunk_total_size(chunks->bytes + at))
        chunk_place(chunks->bytes + at, load32(sink->writer.header.id), offset + at);
    /* Without a length, a reader would take the gap for damage. */
    int result = old ? 0 : put_header(copy, end, 0);
    if (!result)
        result = checked_file_write(&sink->file, offset, chunks->bytes, chunks->size);
    if (!result && (result = put_header(copy, end, offset)))
        sink->writer.header.index = old;
    if (!result) {
        copy->offset = offset;
        copy->inode = sink->file.inode;
        copy->device = sink->file.device;
    }
    return result;
}

static int write_beside_copy(void *context, uint64_t offset, const void *data, size_t size)
{
    struct summary_copy *copy = context;
    bool must_move = offset && copy->offset && (!is_in_file(copy) || offset + size > copy->offset);
    int result = copy->refusal ? copy->refusal
                 : must_move   ? place(copy, &copy->chunks, offset + size)
                               : 0;

    if (!result)
        result = checked_file_write(&copy->sink->file, offset, data, size);
    return result || !offset ? result : put_header(copy, offset + size, copy->offset);
}

int summary_copy_write(struct summary_copy *copy, struct sink *sink, struct chunk_buffer *chunks)
{
    struct chunk_buffer old = copy->chunks;

    copy->sink = sink;
    sink->writer.write = write_beside_copy;
    sink->writer.context = copy;
    int result = place(copy, chunks, sink->writer.end);
    if (!result) {
        copy->chunks = *chunks;
        *chunks = old;
    }
    return result;
}

void summary_copy_keep(struct summary_copy *copy, int failure)
{
    if (!copy->offset)
        return;
    copy->refusal = failure;
    copy->sink->writer.end = copy->offset + copy->chunks.size;
}
