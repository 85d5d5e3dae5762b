/* The copy starts at the oldest chunk and outruns the writer. If it is overtaken all the same, it
 * starts again. */
#include "config.h"

#include "read/cut/ring_log.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "read/load_metadata.h"
#include "read/ring_chunks.h"

#define TRIES 100
#define START_AGAIN 1

struct byte_range {
    uint64_t from, to;
};

struct copying {
    struct ring_log *log;
    struct process *process;
    struct ring_chunks ring;
    struct writer writer;
    uint64_t position;
    uint64_t first; /* unless 0, where a checkpoint follows one that cannot be used */
    enum { IN_CHECKPOINT, PAST_BROKEN_CHECKPOINT, IN_LOG } stage;
    struct table sequences; /* by stream: that of its last chunk, in a block of its own */
    VEC(uint8_t) tails;
    VEC(struct byte_range) damage;
};

int ring_log_write(struct process *process, int fd, uint64_t offset, const void *data, size_t size)
{
    struct rlimit limit;
    int errnum = !getrlimit(RLIMIT_FSIZE, &limit) && offset + size > limit.rlim_cur ? EFBIG : 0;

    for (size_t done = 0; !errnum && done < size;) {
        ssize_t count = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));

        if (count > 0)
            done += (size_t)count;
        else if (!count || errno != EINTR)
            errnum = count ? errno : EIO;
    }
    return errnum ? report_failure(&process->input->report, errnum,
                                   "%s: cannot copy the ring to TMPDIR: %s", process->source->path,
                                   strerror(errnum))
                  : 0;
}

static int write_copy(void *context, uint64_t offset, const void *data, size_t size)
{
    struct copying *copying = context;

    return ring_log_write(copying->process, copying->log->fd, copying->log->start + offset, data,
                          size);
}

static int no_memory(const struct copying *copying)
{
    return report_no_memory(&copying->process->input->report);
}

static struct cut_position *position_of(struct copying *copying, uint32_t stream)
{
    struct cut_position *position = table_get(&copying->log->positions, stream);

    return position ? position : table_add(&copying->log->positions, stream, sizeof *position);
}

static int end_checkpoint(struct copying *copying, const uint8_t *at, const uint8_t *end)
{
    for (struct meta_item item; meta_next(&at, end, &item);) {
        uint64_t stream, sequence, index;

        if (item.tag == CHECKPOINT_TIME)
            copying->log->from = (int64_t)item.number;
        if (item.tag != CHECKPOINT_POSITION ||
            varint_get(varint_get(varint_get(item.data, &stream), &sequence), &index) > at)
            continue;
        struct cut_position *position = position_of(copying, (uint32_t)stream);
        if (!position)
            return no_memory(copying);
        position->sequence = (uint32_t)sequence;
        position->index = (uint32_t)index;
    }
    copying->stage = IN_LOG;
    return 0;
}

static int take_from_checkpoint(struct copying *copying, uint8_t *chunk)
{
    unsigned type = load16(chunk + 4), plain_type = type & UINT8_MAX;
    size_t size = chunk_total_size(chunk);

    if (type == CHUNK_CHECKPOINT)
        return end_checkpoint(copying, chunk + CHUNK_HEAD_SIZE, chunk + size);
    store16(chunk + 4, (uint16_t)plain_type);
    if (type == (RING_EARLIER | CHUNK_EVENTS)) {
        if (!vec_reserve(&copying->tails, copying->tails.count + size))
            return no_memory(copying);
        memcpy(copying->tails.items + copying->tails.count, chunk, size);
        copying->tails.count += size;
        return 0;
    }
    if (type != (RING_REPEATED | plain_type) || plain_type == CHUNK_INDEX)
        return 0;
    if (plain_type == CHUNK_EVENTS) {
        struct cut_position *position = position_of(copying, load32(chunk + CHUNK_HEAD_SIZE));

        if (!position)
            return no_memory(copying);
        position->is_carried = true;
    }
    return writer_append(&copying->writer, chunk);
}

/* A side file may still have chunks that the log has too. */
static int take_from_log(struct copying *copying, uint8_t *chunk)
{
    struct span span;

    if (!chunk_has_span(load16(chunk + 4)))
        return writer_append(&copying->writer, chunk);
    span_decode(chunk + CHUNK_HEAD_SIZE, &span);
    uint32_t *last = table_get(&copying->sequences, span.stream);
    if (last && (int32_t)(span.sequence - *last) <= 0)
        return 0;
    if (!last && !(last = table_add(&copying->sequences, span.stream, sizeof *last)))
        return no_memory(copying);
    *last = span.sequence;
    return writer_append(&copying->writer, chunk);
}

static int take_chunk(struct copying *copying, uint8_t *chunk)
{
    unsigned type = load16(chunk + 4);
    bool is_of_checkpoint = type > UINT8_MAX || type == CHUNK_CHECKPOINT;

    if (!is_of_checkpoint && copying->stage == IN_CHECKPOINT)
        copying->stage = PAST_BROKEN_CHECKPOINT;
    if (!is_of_checkpoint)
        return type == CHUNK_INDEX ? 0 : take_from_log(copying, chunk);
    if (copying->stage == PAST_BROKEN_CHECKPOINT) {
        copying->first = copying->position;
        return START_AGAIN;
    }
    return copying->stage == IN_CHECKPOINT ? take_from_checkpoint(copying, chunk) : 0;
}

/* With `may_go_on`, it also takes sound chunks after the end. */
static int copy_chunks(struct copying *copying, uint64_t end, bool may_go_on)
{
    while (copying->position < end || may_go_on) {
        uint64_t position = copying->position, lap = copying->ring.state.lap;
        int result = ring_chunks_read(&copying->ring, position);

        if (result < 0)
            return no_memory(copying);
        if (result) {
            uint64_t next = position + chunk_total_size(copying->ring.chunk.items);

            result = take_chunk(copying, copying->ring.chunk.items);
            copying->position = next;
        } else {
            ring_chunks_read_state(&copying->ring);
            if (ring_chunks_is_overwritten(&copying->ring, position))
                return START_AGAIN;
            if (lap != copying->ring.state.lap)
                continue;
            if (position >= end)
                break;
            copying->position = ring_chunks_find(&copying->ring, position + 1, end);
            size_t size = (size_t)MIN(copying->position - position, SIZE_MAX);
            uint64_t offset = ring_locate(&copying->ring.state, position, &size);
            if (!vec_push(&copying->damage, ((struct byte_range){offset, offset + size})))
                return no_memory(copying);
        }
        if (result)
            return result;
    }
    return 0;
}

static bool has_closed(struct process *process)
{
    uint8_t bytes[HEADER_SIZE];
    struct header header;

    if (source_read(process->source, 0, bytes, sizeof bytes) == sizeof bytes &&
        header_decode(bytes, &header) == HEADER_VALID && header.flags & HEADER_CLOSED &&
        !memcmp(header.id, process->header.id, FORMAT_ID_SIZE))
        process->header = header;
    return process->header.flags & HEADER_CLOSED;
}

/* The side file is read before the log's end: whatever leaves it meanwhile is in the log by then.
 */
static int copy_rest(struct copying *copying)
{
    struct recovery *recovery = &copying->log->recovery;
    int result = has_closed(copying->process) ? 0 : recover_read(copying->process, recovery);
    bool is_closed = has_closed(copying->process), has_side_file = recovery->is_found && !is_closed;

    ring_chunks_read_state(&copying->ring);
    if (!result)
        result = copy_chunks(copying, has_side_file ? recovery->written : copying->ring.state.end,
                             !has_side_file && !is_closed &&
                                 !source_is_locked(copying->process->source));
    for (size_t i = 0; !result && has_side_file && i < recovery->chunks.count; i++)
        result = take_from_log(copying, recovery->chunks.items[i]);
    for (size_t at = 0; !result && at < copying->tails.count;
         at += chunk_total_size(copying->tails.items + at)) {
        uint32_t stream = load32(copying->tails.items + at + CHUNK_HEAD_SIZE);
        struct cut_position *position = position_of(copying, stream);

        if (!position)
            return no_memory(copying);
        if (table_get(&copying->sequences, stream))
            continue;
        position->is_past_end = true;
        result = writer_append(&copying->writer, copying->tails.items + at);
    }
    return result;
}

static int copy_once(struct copying *copying)
{
    struct ring_log *log = copying->log;

    table_free(&log->positions, free);
    table_free(&copying->sequences, free);
    recover_free(&log->recovery);
    log->recovery = (struct recovery){0};
    copying->tails.count = 0;
    writer_init(&copying->writer, write_copy, copying);
    memcpy(copying->writer.header.id, copying->process->header.id, FORMAT_ID_SIZE);

    copying->stage = IN_LOG;
    copying->position = RING_START;
    int result = copy_chunks(copying, copying->ring.state.base, false);
    ring_chunks_read_state(&copying->ring);
    copying->position = MAX(copying->ring.state.oldest, copying->first);
    log->has_dropped = ring_has_dropped(&copying->ring.state);
    log->from = INT64_MIN;
    copying->stage = log->has_dropped ? IN_CHECKPOINT : IN_LOG;
    if (!result && !(result = copy_chunks(copying, copying->ring.state.end, false)))
        result = copy_rest(copying);
    return result;
}

static int compare_ranges(const void *a, const void *b)
{
    return COMPARE(((const struct byte_range *)a)->from, ((const struct byte_range *)b)->from);
}

static void report_ranges(struct copying *copying)
{
    const char *path = copying->process->source->path;
    struct report *report = &copying->process->input->report;
    uint64_t last = 0;

    vec_sort(&copying->damage, compare_ranges);
    VEC_FOR_EACH (range, &copying->damage) {
        if (range.from != last)
            report_damage(report,
                          "%s: bytes %" PRIu64 " to %" PRIu64
                          " are damaged%s; skipped any events in them",
                          path, range.from, range.to - 1,
                          range.to > copying->process->source->size ? " or missing" : "");
        last = range.from;
    }
    if (copying->stage != IN_LOG && !copying->damage.count)
        report_damage(report, "%s: its checkpoint is not whole; skipped the events before it",
                      path);
    copying->log->saw_damage = copying->damage.count || copying->stage != IN_LOG;
}

bool ring_log_is_whole(struct process *process)
{
    struct ring_chunks ring = {.process = process};

    return process->header.flags & HEADER_CLOSED && ring_chunks_read_state(&ring) &&
           !ring_has_dropped(&ring.state);
}

int ring_log_copy(struct ring_log *log, struct process *process)
{
    struct copying copying = {log, process, .ring.process = process};
    struct source *source = process->source;
    int result = START_AGAIN;

    if (!ring_chunks_read_state(&copying.ring)) {
        copying.ring.state = (struct ring_state){
            0, RING_START, RING_START, RING_START, RING_START, MAX(source->size, RING_START)};
        if (!vec_push(&copying.damage, ((struct byte_range){HEADER_SIZE, RING_START})))
            return no_memory(&copying);
    }
    struct scan scan = {.offset = RING_START,
                        .end = MIN(copying.ring.state.base, source->size),
                        .is_quiet = true,
                        .skips_events = true};
    if (!(process->header.flags & HEADER_CLOSED) &&
        walk_scan(process, &scan, load_process_only, NULL))
        result = -ENOMEM;
    for (int tries = 0; result == START_AGAIN && tries < TRIES; tries++)
        result = copy_once(&copying);
    if (result == START_AGAIN)
        result = report_failure(&process->input->report, EAGAIN,
                                "%s: the ring is overwritten faster than it can be read; have the "
                                "program save a copy, or record with a larger ring",
                                source->path);
    if (!result && !(result = writer_close(&copying.writer)) && !copying.writer.header.index)
        result = -EIO; /* ring_log_write has said why */
    log->header = copying.writer.header;
    source_refresh(source);
    if (!result)
        report_ranges(&copying);
    table_free(&copying.sequences, free);
    free(copying.ring.chunk.items);
    free(copying.tails.items);
    free(copying.damage.items);
    return result;
}
