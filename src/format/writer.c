/* Lays out a member: header, chunks, and an index chunk after every few hundred. */
#include "format/writer.h"

#include "base/bytes.h"

void writer_init(struct writer *writer, writer_fn *write, void *context)
{
    writer->write = write;
    writer->context = context;
    writer->header = (struct header){.version = FORMAT_VERSION, .kind = HEADER_PROCESS};
    writer->end = HEADER_SIZE;
    writer->last_index = 0;
    writer->entry_count = 0;
}

int writer_put_header(struct writer *writer)
{
    uint8_t bytes[HEADER_SIZE];

    header_encode(bytes, &writer->header);
    return writer->write(writer->context, 0, bytes, sizeof bytes);
}

static int put_chunks(struct writer *writer, uint8_t *chunks, unsigned count)
{
    size_t size = 0;

    for (; count--; size += chunk_total_size(chunks + size))
        chunk_place(chunks + size, load32(writer->header.id), writer->end + size);
    int result = writer->write(writer->context, writer->end, chunks, size);
    if (!result)
        writer->end += size;
    return result;
}

static int put_index(struct writer *writer)
{
    uint64_t offset = writer->end;

    store64(writer->index + CHUNK_HEAD_SIZE, writer->last_index);
    chunk_wrap(writer->index, CHUNK_INDEX,
               INDEX_LINK_SIZE + (size_t)writer->entry_count * INDEX_ENTRY_SIZE);
    int result = put_chunks(writer, writer->index, 1);
    if (!result) {
        writer->last_index = offset;
        writer->entry_count = 0;
    }
    return result;
}

int writer_append_run(struct writer *writer, uint8_t *chunks, unsigned count)
{
    int result = writer->entry_count == INDEX_MAX_ENTRIES ? put_index(writer) : 0;

    if (result || (result = put_chunks(writer, chunks, count)))
        return result;
    for (; count--; chunks += chunk_total_size(chunks))
        index_entry_encode(writer->index + CHUNK_HEAD_SIZE + INDEX_LINK_SIZE +
                               (size_t)writer->entry_count++ * INDEX_ENTRY_SIZE,
                           chunks);
    return 0;
}

int writer_append(struct writer *writer, uint8_t *chunk)
{
    return writer_append_run(writer, chunk, 1);
}

int writer_close(struct writer *writer)
{
    writer->header.index = put_index(writer) ? 0 : writer->last_index;
    writer->header.length = writer->end;
    writer->header.flags |= HEADER_CLOSED;
    return writer_put_header(writer);
}

uint64_t writer_member_size(uint64_t chunks, uint64_t bytes)
{
    uint64_t indexes = MAX((chunks + INDEX_MAX_ENTRIES - 1) / INDEX_MAX_ENTRIES, 1);

    return HEADER_SIZE + bytes + chunks * INDEX_ENTRY_SIZE +
           indexes * (CHUNK_HEAD_SIZE + INDEX_LINK_SIZE);
}
