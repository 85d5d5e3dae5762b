/* Writes a dump's contents: the trace as far as it was captured, and then the buffers' chunks.
 *
 * A chunk's checksum covers its offset, so the trace's bytes are copied as they are. A ring's cover
 * positions instead, and it is laid out as one lap that starts with its oldest chunk. */
#include "config.h"

#include <errno.h>
#include <unistd.h>

#include "record/dump.h"

static int read_source(struct dump *dump, uint64_t offset, uint8_t *to, size_t size)
{
    while (size) {
        int fd = checked_file_fd(&dump->source);
        ssize_t count = fd < 0 ? 0 : pread(fd, to, size, (off_t)offset);

        if (count <= 0 && (!count || errno != EINTR))
            return fd < 0 ? fd : count ? -errno : -EIO;
        count = MAX(count, 0);
        to += count;
        offset += (uint64_t)count;
        size -= (size_t)count;
    }
    return 0;
}

int dump_read_ring_state(struct dump *dump, struct ring_state *state)
{
    uint8_t bytes[RING_STATES_SIZE];
    int result = 0;

    /* The recorder may be rewriting both copies. */
    for (int tries = 0; !result && tries < 100; tries++)
        if (!(result = read_source(dump, HEADER_SIZE, bytes, sizeof bytes)) &&
            ring_state_decode(bytes, state))
            return 0;
    return result ? result : -EIO;
}

static int copy_bytes(struct dump *dump, uint64_t from, uint64_t to)
{
    int result = 0;

    for (size_t size; !result && from < to; from += size) {
        size = (size_t)MIN(to - from, sizeof dump->buffer);
        if (!(result = read_source(dump, from, dump->buffer, size)))
            result = checked_file_write(&dump->file, from, dump->buffer, size);
    }
    return result;
}

/* The recorder moves `oldest` on before it overwrites anything. If it has passed the bytes that
 * were read, the copy starts over from there. */
static int copy_log(struct dump *dump)
{
    struct ring_state *state = &dump->ring, now;
    const uint64_t first = state->oldest;

    for (uint64_t at = state->oldest; at < dump->writer.end;) {
        size_t size = (size_t)MIN(dump->writer.end - at, sizeof dump->buffer);
        uint64_t offset = ring_locate(state, at, &size);
        int reading = read_source(dump, offset, dump->buffer, size);
        int result = dump_read_ring_state(dump, &now);

        if (!result && now.oldest > at) {
            if (now.oldest >= dump->writer.end || now.oldest - first > state->size / 4)
                return -EAGAIN;
            at = state->oldest = now.oldest;
            continue;
        }
        if (result || (result = reading) ||
            (result = checked_file_write(&dump->file, state->base + at - state->oldest,
                                         dump->buffer, size)))
            return result;
        at += size;
    }
    return 0;
}

static int write_at(void *context, uint64_t position, const void *data, size_t size)
{
    struct dump *dump = context;

    return checked_file_write(&dump->file, position ? position - dump->shift : 0, data, size);
}

/* A ring has no index. */
static int append_block(struct dump *dump, struct dump_block *block)
{
    struct writer *writer = &dump->writer;
    uint8_t *chunk = block->chunks, *end = chunk + block->used;
    int result = 0;

    for (; !result && chunk < end; chunk += chunk_total_size(chunk))
        if (dump_is_ring(dump))
            chunk_place(chunk, load32(writer->header.id),
                        writer->end + (size_t)(chunk - block->chunks));
        else
            result = writer_append(writer, chunk);
    if (!dump_is_ring(dump))
        return result;
    writer->end += block->used;
    return write_at(dump, writer->end - block->used, block->chunks, block->used);
}

static int close_ring(struct dump *dump)
{
    struct ring_state *state = &dump->ring;
    struct header *header = &dump->writer.header;

    state->previous_lap = state->lap = state->oldest;
    state->end = dump->writer.end;
    header->flags |= HEADER_CLOSED;
    header->length = state->end - dump->shift;
    header_encode(dump->buffer, header);
    ring_state_encode(dump->buffer + HEADER_SIZE, state);
    int result = checked_file_write(&dump->file, 0, dump->buffer, RING_START);
    /* A copy that has started over may have been longer. */
    return result || !ftruncate(checked_file_fd(&dump->file), (off_t)header->length) ? result
                                                                                     : -errno;
}

int dump_copy(struct dump *dump)
{
    bool is_ring = dump_is_ring(dump);
    /* The oldest part of a ring is the first to be overwritten. */
    int result = is_ring ? copy_log(dump) : 0;

    if (!result)
        result = copy_bytes(dump, HEADER_SIZE, is_ring ? dump->ring.base : dump->writer.end);
    dump->shift = is_ring ? dump->ring.oldest - dump->ring.base : 0;
    dump->writer.write = write_at;
    dump->writer.context = dump;
    for (struct dump_block *block = dump->first; !result && block; block = block->next)
        result = append_block(dump, block);
    if (result)
        return result;
    if (is_ring)
        return close_ring(dump);
    /* Closing makes do without the index, but leaves what it could write of it. */
    return (result = writer_close(&dump->writer)) ? result
           : dump->writer.header.index            ? 0
                                                  : -ENOSPC;
}
