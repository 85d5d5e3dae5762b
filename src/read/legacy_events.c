/* Follows a thread's chain of chunks through a LiTL file. */
#include "config.h"

#include <inttypes.h>
#include <stdlib.h>

#include "litl_types.h"
#include "read/legacy.h"
#include "read/stream.h"

struct cursor {
    VEC(uint8_t) bytes; /* the body from `start` on */
    uint64_t start;
    uint64_t chunk, chunk_end; /* where this chunk began, and where something else does */
    uint64_t last_time;
    litl_event_t event;
    struct layout_scratch scratch;
};

static void enter_chunk(struct stream *stream, struct cursor *cursor, uint64_t position)
{
    const struct legacy_process *legacy = stream->thread->process->legacy;
    size_t low = 0, high = legacy->starts.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (legacy->starts.items[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    stream->next = cursor->chunk = position;
    cursor->chunk_end = low < legacy->starts.count ? legacy->starts.items[low] : UINT64_MAX;
}

void *legacy_new_decoder(struct stream *stream)
{
    struct cursor *cursor = calloc(1, sizeof *cursor);

    if (cursor)
        enter_chunk(stream, cursor, stream->next);
    return cursor;
}

void legacy_close(struct stream *stream)
{
    struct cursor *cursor = stream->decoder;

    free(cursor->bytes.items);
    free(cursor);
}

static const uint8_t *read_more(struct process *process, struct cursor *cursor, uint64_t position,
                                size_t size)
{
    const struct legacy_process *legacy = process->legacy;
    size_t streams = process->input->stream_count;
    size_t ahead = MIN(streams <= 16 ? 64 << 10 : 8 << 10, input_budget(process->input) / streams);

    if (position > legacy->body_size || size > legacy->body_size - position)
        return NULL;
    ahead = MIN(ahead, (size_t)process->buffer_size + 128);
    size_t wanted = (size_t)MIN(MAX(size, ahead), legacy->body_size - position);
    cursor->bytes.count = 0;
    if (!vec_reserve(&cursor->bytes, wanted))
        return NULL;
    cursor->start = position;
    cursor->bytes.count = legacy_read(process->source, &legacy->view, legacy->body + position,
                                      cursor->bytes.items, wanted);
    return cursor->bytes.count >= size ? cursor->bytes.items : NULL;
}

static inline const uint8_t *need(struct stream *stream, struct cursor *cursor, size_t size)
{
    uint64_t skip = stream->next - cursor->start;

    if (likely(skip < cursor->bytes.count && size <= cursor->bytes.count - skip))
        return cursor->bytes.items + skip;
    return read_more(stream->thread->process, cursor, stream->next, size);
}

static bool give_up(struct stream *stream, const char *problem)
{
    const struct process *process = stream->thread->process;
    const struct legacy_process *legacy = process->legacy;

    report_damage(&process->input->report,
                  "%s: the record at byte %" PRIu64 " %s; skipped the rest of thread %" PRIu64,
                  process->source->path, legacy->view.start + legacy->body + stream->next, problem,
                  stream->thread->info.tid);
    return false;
}

static bool cannot_read(struct stream *stream, size_t size)
{
    uint64_t body_size = stream->thread->process->legacy->body_size;

    if (stream->next == body_size)
        return give_up(stream,
                       "is missing: the file is cut short, or LiTL was paused when it finalized");
    if (stream->next > body_size || size > body_size - stream->next)
        return give_up(stream, "lies past the end: the file is cut short or damaged");
    legacy_report_blocks(stream->thread->process, stream->next, size);
    return give_up(stream, "cannot be read");
}

/* 32 bits of time wrap every 4.3 s; each event is taken to be the first after the one before. */
static uint64_t widen_time(const struct cursor *cursor, uint64_t time, unsigned word)
{
    return word == 8 ? time : cursor->last_time + (uint32_t)(time - cursor->last_time);
}

ALWAYS_INLINE void fill_event(struct stream *stream, struct cursor *cursor, const uint8_t *record,
                              size_t size, unsigned word, bool big)
{
    litl_event_t *event = &cursor->event;
    unsigned type = record[word + 4];

    event->time = (int64_t)cursor->last_time;
    event->thread = &stream->thread->info;
    event->kind = (litl_kind_t)(LITL_KIND_REGULAR + type);
    event->name = "";
    event->code = (uint32_t)legacy_number(record + word, 4, big);
    event->field_count = type == LITL_TYPE_REGULAR ? record[word + 5] : 0;
    event->fields = type == LITL_TYPE_REGULAR ? layout_numbered_fields : NULL;
    event->values = type == LITL_TYPE_REGULAR ? cursor->scratch.values : NULL;
    event->data = type == LITL_TYPE_REGULAR ? NULL : record + word + 9;
    event->data_size = type == LITL_TYPE_REGULAR ? 0 : size - word - 9;
    for (size_t i = 0; i < event->field_count; i++)
        cursor->scratch.values[i].u = legacy_number(record + word + 6 + i * word, word, big);
    if (likely(event->time >= stream->floor))
        stream->floor = event->time;
    else
        stream_clamp(stream, &event->time, 1);
    stream->ready = event;
    stream->times = &event->time;
    stream->count = 1;
}

ALWAYS_INLINE bool next_event(struct stream *stream, unsigned word, bool big)
{
    struct cursor *cursor = stream->decoder;
    struct process *process = stream->thread->process;
    struct legacy_process *legacy = process->legacy;

    /* A flush while LiTL was paused ends with no link, right at whatever follows. */
    while (stream->next != cursor->chunk_end) {
        const uint8_t *record = need(stream, cursor, word + 6);

        if (!record)
            return cannot_read(stream, word + 6);
        unsigned type = record[word + 4];
        if (type > LITL_TYPE_PACKED ||
            (type == LITL_TYPE_REGULAR && record[word + 5] > LITL_MAX_FIELDS))
            return give_up(stream, "has no valid type");
        if (type != LITL_TYPE_REGULAR && !(record = need(stream, cursor, word + 9)))
            return cannot_read(stream, word + 9);
        uint64_t size = type == LITL_TYPE_REGULAR
                            ? word + 6 + (uint64_t)record[word + 5] * word
                            : word + 9 + legacy_number(record + word + 5, 4, big);
        if (size > MAX_EVENT_BYTES || size > cursor->chunk_end - stream->next ||
            stream->next - cursor->chunk + size > (uint64_t)process->buffer_size + 256)
            return give_up(stream, "runs past the end of its chunk");
        if (!(record = need(stream, cursor, (size_t)size)))
            return cannot_read(stream, (size_t)size);
        if ((legacy->bytes_read += size) > legacy->body_size)
            return give_up(stream, "belongs to more than one thread");

        uint64_t time = legacy_number(record, word, big);
        if (unlikely(!time) && size == 2 * word + 6 && type == LITL_TYPE_REGULAR &&
            legacy_number(record + word, 4, big) == LITL_OFFSET_CODE) {
            uint64_t target = legacy_number(record + word + 6, word, big);

            if (target && target < stream->next + size)
                return give_up(stream, "links backwards");
            if (!target)
                return false;
            enter_chunk(stream, cursor, target);
        } else if (unlikely(!time) && cursor->last_time && !type &&
                   !legacy_number(record + word, 4, big)) {
            return give_up(stream, "is blank");
        } else {
            cursor->last_time = widen_time(cursor, time, word);
            fill_event(stream, cursor, record, (size_t)size, word, big);
            stream->next += size;
            return true;
        }
    }
    return false;
}

bool legacy_next(struct stream *stream)
{
    const struct legacy_process *legacy = stream->thread->process->legacy;

    if (likely(legacy->word_size == 8 && !legacy->is_big_endian))
        return next_event(stream, 8, false);
    return next_event(stream, legacy->word_size, legacy->is_big_endian);
}
