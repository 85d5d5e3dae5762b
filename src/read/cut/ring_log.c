/* A chunk's checksums cover its position, so one that passes has not been overwritten. The copy
 * starts at the oldest and outruns the writer; if it is overtaken all the same, it starts again. */
#include "config.h"

#include "read/cut/ring_log.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "format/crc32c.h"
#include "format/ring.h"
#include "read/load_metadata.h"

#define TRIES 100
#define START_AGAIN 1
#define SEARCH_STEP 8192

struct byte_range {
    uint64_t from, to;
};

struct copying {
    struct ring_log *log;
    struct process *process;
    struct ring_state state;
    struct writer writer;
    uint64_t position;
    uint64_t first; /* unless 0, where a checkpoint follows one that cannot be used */
    enum { IN_CHECKPOINT, PAST_BROKEN_CHECKPOINT, IN_LOG } stage;
    struct table sequences; /* by stream: that of its last chunk, in a block of its own */
    VEC(uint8_t) chunk;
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

/* Leaves `state` alone if it is damaged. */
static bool read_state(struct copying *copying)
{
    uint8_t bytes[RING_STATES_SIZE];
    struct ring_state state;

    for (int tries = 0; tries < 3; tries++)
        if (source_read(copying->process->source, HEADER_SIZE, bytes, sizeof bytes) ==
                sizeof bytes &&
            ring_state_decode(bytes, &state)) {
            copying->state = state;
            return true;
        }
    return false;
}

static size_t read_at(const struct copying *copying, uint64_t position, uint8_t *to, size_t size)
{
    size_t done = 0;

    for (size_t part = 0, got = 0; done < size && got == part; done += got) {
        part = size - done;
        uint64_t offset = ring_locate(&copying->state, position + done, &part);
        got = source_read(copying->process->source, offset, to + done, part);
    }
    return done;
}

static bool is_head(const struct copying *copying, const uint8_t *bytes, uint64_t position,
                    struct chunk_head *head)
{
    return chunk_head_decode(bytes, position, head) &&
           head->tag == load32(copying->process->header.id);
}

/* Gives 1 if there is a sound chunk, else 0 or a failure. */
static int read_chunk(struct copying *copying)
{
    uint8_t bytes[CHUNK_HEAD_SIZE];
    struct chunk_head head;

    if (read_at(copying, copying->position, bytes, sizeof bytes) < sizeof bytes ||
        !is_head(copying, bytes, copying->position, &head))
        return 0;
    if (!vec_reserve(&copying->chunk, CHUNK_HEAD_SIZE + (size_t)head.size + (size_t)4 * VARINT_MAX))
        return no_memory(copying);
    uint8_t *payload = (uint8_t *)memcpy(copying->chunk.items, bytes, sizeof bytes) + sizeof bytes;
    memset(payload + head.size, 0, (size_t)4 * VARINT_MAX);
    return read_at(copying, copying->position + CHUNK_HEAD_SIZE, payload, head.size) == head.size &&
           head.payload == crc32c(0, payload, head.size) &&
           (!chunk_has_span(head.type & UINT8_MAX) || head.size >= EVENTS_HEAD_SIZE);
}

static uint64_t find_head(const struct copying *copying, uint64_t position, uint64_t end)
{
    uint8_t bytes[SEARCH_STEP + CHUNK_HEAD_SIZE];
    struct chunk_head head;

    while (position < end) {
        size_t size = read_at(copying, position, bytes, sizeof bytes);

        for (size_t at = 0; at < SEARCH_STEP && at + CHUNK_HEAD_SIZE <= size; at++)
            if (bytes[at] == (uint8_t)CHUNK_MAGIC[0] &&
                is_head(copying, bytes + at, position + at, &head))
                return MIN(position + at, end);
        if (size == sizeof bytes)
            position += SEARCH_STEP;
        else /* the file is cut short */
            position = position < copying->state.lap ? copying->state.lap : end;
    }
    return end;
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
        uint64_t position = copying->position, lap = copying->state.lap;
        int result = read_chunk(copying);

        if (result > 0) {
            uint64_t next = position + chunk_total_size(copying->chunk.items);

            result = take_chunk(copying, copying->chunk.items);
            copying->position = next;
        } else if (!result) {
            read_state(copying);
            if (position >= copying->state.base && position < copying->state.oldest)
                return START_AGAIN;
            if (lap != copying->state.lap)
                continue;
            if (position >= end)
                break;
            copying->position = find_head(copying, position + 1, end);
            size_t size = (size_t)MIN(copying->position - position, SIZE_MAX);
            uint64_t offset = ring_locate(&copying->state, position, &size);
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

    read_state(copying);
    if (!result)
        result = copy_chunks(copying, has_side_file ? recovery->written : copying->state.end,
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
    int result = copy_chunks(copying, copying->state.base, false);
    read_state(copying);
    copying->position = MAX(copying->state.oldest, copying->first);
    log->has_dropped = ring_has_dropped(&copying->state);
    log->from = INT64_MIN;
    copying->stage = log->has_dropped ? IN_CHECKPOINT : IN_LOG;
    if (!result && !(result = copy_chunks(copying, copying->state.end, false)))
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
    struct copying copying = {.process = process};

    return process->header.flags & HEADER_CLOSED && read_state(&copying) &&
           !ring_has_dropped(&copying.state);
}

int ring_log_copy(struct ring_log *log, struct process *process)
{
    struct copying copying = {log, process, .position = 0};
    struct source *source = process->source;
    int result = START_AGAIN;

    if (!read_state(&copying)) {
        copying.state = (struct ring_state){0,          RING_START, RING_START,
                                            RING_START, RING_START, MAX(source->size, RING_START)};
        if (!vec_push(&copying.damage, ((struct byte_range){HEADER_SIZE, RING_START})))
            return no_memory(&copying);
    }
    struct scan scan = {.offset = RING_START,
                        .end = MIN(copying.state.base, source->size),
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
    free(copying.chunk.items);
    free(copying.tails.items);
    free(copying.damage.items);
    return result;
}
