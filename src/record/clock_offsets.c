/* A closed trace ends with a chunk of measurements, and later ones are written over it. */
#include "config.h"

#include "record/clock_offsets.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/rank.h"
#include "record/ring_file.h"
#include "record/sys.h"

#define CLOSED_MAX 1024

struct closed {
    uint8_t id[FORMAT_ID_SIZE];
    uint64_t position;
    struct ring_state laps; /* zeros without a ring, which make each position its offset */
    char path[];
};

static struct sync latest;
static bool is_expected;
static struct closed *closed[CLOSED_MAX]; /* the newest, as a ring */
static size_t closed_count;

bool clock_offsets_wrap(uint8_t chunk[MEASURED_CHUNK_SIZE])
{
    if (!is_expected)
        return false;
    sync_encode(chunk + CHUNK_HEAD_SIZE, &latest);
    chunk_wrap(chunk, CHUNK_CLOCK, SYNC_SIZE);
    return true;
}

void clock_offsets_remember(const struct sink *sink)
{
    size_t path_size = strlen(sink->file.path) + 1;
    struct closed *trace = sink->file.is_regular ? sys_alloc(sizeof *trace + path_size) : NULL;

    if (!trace)
        return;
    memcpy(trace->id, sink->writer.header.id, FORMAT_ID_SIZE);
    trace->position = sink->writer.end - MEASURED_CHUNK_SIZE;
    if (sink->ring)
        trace->laps = sink->ring->state;
    memcpy(trace->path, sink->file.path, path_size);
    sys_free(closed[closed_count % CLOSED_MAX]);
    closed[closed_count++ % CLOSED_MAX] = trace;
}

/* Reads or writes the start of its last chunk. */
static bool transfer(int fd, const struct closed *trace, uint8_t *bytes, size_t size, bool writes)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = size - done;
        off_t offset = (off_t)ring_locate(&trace->laps, trace->position + done, &piece);

        if ((writes ? pwrite(fd, bytes + done, piece, offset)
                    : pread(fd, bytes + done, piece, offset)) != (ssize_t)piece)
            return false;
    }
    return true;
}

static bool is_as_it_was_left(int fd, const struct closed *trace)
{
    uint8_t bytes[HEADER_SIZE];
    struct header header;
    struct chunk_head head;

    return pread(fd, bytes, HEADER_SIZE, 0) == HEADER_SIZE &&
           header_decode(bytes, &header) == HEADER_VALID &&
           !memcmp(header.id, trace->id, FORMAT_ID_SIZE) &&
           transfer(fd, trace, bytes, CHUNK_HEAD_SIZE, false) &&
           chunk_head_decode(bytes, trace->position, &head) && head.type == CHUNK_CLOCK &&
           head.size == SYNC_SIZE;
}

/* A file that has moved keeps what it has, and readers show the wider bound. */
static void amend(const struct closed *trace)
{
    uint8_t chunk[MEASURED_CHUNK_SIZE];
    int fd = open(trace->path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return;
    if (is_as_it_was_left(fd, trace) && clock_offsets_wrap(chunk)) {
        chunk_place(chunk, load32(trace->id), trace->position);
        transfer(fd, trace, chunk, sizeof chunk, true);
    }
    close(fd);
}

void clock_offsets_update(const struct sync *sync)
{
    latest = *sync;
    is_expected = true;
    rank_take_from_mpi(sync->rank, sync->world_size);
    for (size_t i = 0; i < MIN(closed_count, CLOSED_MAX); i++)
        amend(closed[i]);
}
