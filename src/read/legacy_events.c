/* Follows a thread's chain of chunks through a LiTL file. */
#include "config.h"

#include <inttypes.h>
#include <stdlib.h>

#include "litl_types.h"
#include "read/legacy.h"
#include "read/stream_reader.h"

struct legacy_decoder {
    VEC(uint8_t) bytes; /* the body from `start` on */
    uint64_t start;
    uint64_t chunk, chunk_end; /* where this chunk began, and where something else does */
    uint64_t last_time;
    litl_event_t event;
    struct layout_scratch scratch;
};

static void enter_chunk(struct stream_reader *reader, struct legacy_decoder *decoder,
                        uint64_t position)
{
    const struct legacy_process *legacy = reader->thread->process->legacy;
    size_t low = 0, high = legacy->starts.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (legacy->starts.items[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    reader->next = decoder->chunk = position;
    decoder->chunk_end = low < legacy->starts.count ? legacy->starts.items[low] : UINT64_MAX;
}

void *legacy_new_decoder(struct stream_reader *reader)
{
    struct legacy_decoder *decoder = calloc(1, sizeof *decoder);

    if (decoder)
        enter_chunk(reader, decoder, reader->next);
    return decoder;
}

void legacy_close(struct stream_reader *reader)
{
    struct legacy_decoder *decoder = reader->decoder;

    free(decoder->bytes.items);
    free(decoder);
}

static const uint8_t *read_more(struct process *process, struct legacy_decoder *decoder,
                                uint64_t position, size_t size)
{
    const struct legacy_process *legacy = process->legacy;
    size_t streams = process->input->stream_count;
    size_t ahead =
        MIN(streams <= 16 ? 64 << 10 : 8 << 10, trace_set_budget(process->input) / streams);

    if (position > legacy->body_size || size > legacy->body_size - position)
        return NULL;
    ahead = MIN(ahead, (size_t)process->buffer_size + 128);
    size_t wanted = (size_t)MIN(MAX(size, ahead), legacy->body_size - position);
    decoder->bytes.count = 0;
    if (!vec_reserve(&decoder->bytes, wanted))
        return NULL;
    decoder->start = position;
    decoder->bytes.count = legacy_read(process->source, &legacy->view, legacy->body + position,
                                       decoder->bytes.items, wanted);
    return decoder->bytes.count >= size ? decoder->bytes.items : NULL;
}

static inline const uint8_t *need(struct stream_reader *reader, struct legacy_decoder *decoder,
                                  size_t size)
{
    uint64_t skip = reader->next - decoder->start;

    if (likely(skip < decoder->bytes.count && size <= decoder->bytes.count - skip))
        return decoder->bytes.items + skip;
    return read_more(reader->thread->process, decoder, reader->next, size);
}

static bool give_up(struct stream_reader *reader, const char *problem)
{
    const struct process *process = reader->thread->process;
    const struct legacy_process *legacy = process->legacy;

    report_damage(reader->context->report,
                  "%s: the record at byte %" PRIu64 " %s; skipped the rest of thread %" PRIu64,
                  process->source->path, legacy->view.start + legacy->body + reader->next, problem,
                  reader->thread->info.tid);
    return false;
}

static bool cannot_read(struct stream_reader *reader, size_t size)
{
    uint64_t body_size = reader->thread->process->legacy->body_size;

    if (reader->next == body_size)
        return give_up(reader,
                       "is missing: the file is cut short, or LiTL was paused when it finalized");
    if (reader->next > body_size || size > body_size - reader->next)
        return give_up(reader, "lies past the end: the file is cut short or damaged");
    legacy_report_blocks(reader->context->report, reader->thread->process, reader->next, size);
    return give_up(reader, "cannot be read");
}

/* 32 bits of time wrap every 4.3 s; each event is taken to be the first after the one before. */
static uint64_t widen_time(const struct legacy_decoder *decoder, uint64_t time, unsigned word)
{
    return word == 8 ? time : decoder->last_time + (uint32_t)(time - decoder->last_time);
}

ALWAYS_INLINE void fill_event(struct stream_reader *reader, struct legacy_decoder *decoder,
                              const uint8_t *record, size_t size, unsigned word, bool big)
{
    litl_event_t *event = &decoder->event;
    unsigned type = record[word + 4];

    event->time = (int64_t)decoder->last_time;
    event->thread = &reader->thread->info;
    event->kind = (litl_kind_t)(LITL_KIND_REGULAR + type);
    event->name = "";
    event->code = (uint32_t)legacy_number(record + word, 4, big);
    event->field_count = type == LITL_TYPE_REGULAR ? record[word + 5] : 0;
    event->fields = type == LITL_TYPE_REGULAR ? layout_numbered_fields : NULL;
    event->values = type == LITL_TYPE_REGULAR ? decoder->scratch.values : NULL;
    event->data = type == LITL_TYPE_REGULAR ? NULL : record + word + 9;
    event->data_size = type == LITL_TYPE_REGULAR ? 0 : size - word - 9;
    for (size_t i = 0; i < event->field_count; i++)
        decoder->scratch.values[i].u = legacy_number(record + word + 6 + i * word, word, big);
    if (likely(event->time >= reader->floor))
        reader->floor = event->time;
    else
        stream_clamp(reader, &event->time, 1);
    reader->ready = event;
    reader->times = &event->time;
    reader->count = 1;
}

ALWAYS_INLINE bool next_event(struct stream_reader *reader, unsigned word, bool big)
{
    struct legacy_decoder *decoder = reader->decoder;
    struct process *process = reader->thread->process;
    const struct legacy_process *legacy = process->legacy;

    /* A flush while LiTL was paused ends with no link, right at whatever follows. */
    while (reader->next != decoder->chunk_end) {
        const uint8_t *record = need(reader, decoder, word + 6);

        if (!record)
            return cannot_read(reader, word + 6);
        unsigned type = record[word + 4];
        if (type > LITL_TYPE_PACKED ||
            (type == LITL_TYPE_REGULAR && record[word + 5] > LITL_MAX_FIELDS))
            return give_up(reader, "has no valid type");
        if (type != LITL_TYPE_REGULAR && !(record = need(reader, decoder, word + 9)))
            return cannot_read(reader, word + 9);
        uint64_t size = type == LITL_TYPE_REGULAR
                            ? word + 6 + (uint64_t)record[word + 5] * word
                            : word + 9 + legacy_number(record + word + 5, 4, big);
        if (size > MAX_EVENT_BYTES || size > decoder->chunk_end - reader->next ||
            reader->next - decoder->chunk + size > (uint64_t)process->buffer_size + 256)
            return give_up(reader, "runs past the end of its chunk");
        if (!(record = need(reader, decoder, (size_t)size)))
            return cannot_read(reader, (size_t)size);
        if ((reader->context->legacy_bytes.items[process->index] += size) > legacy->body_size)
            return give_up(reader, "belongs to more than one thread");

        uint64_t time = legacy_number(record, word, big);
        if (unlikely(!time) && size == 2 * word + 6 && type == LITL_TYPE_REGULAR &&
            legacy_number(record + word, 4, big) == LITL_OFFSET_CODE) {
            uint64_t target = legacy_number(record + word + 6, word, big);

            if (target && target < reader->next + size)
                return give_up(reader, "links backwards");
            if (!target)
                return false;
            enter_chunk(reader, decoder, target);
        } else if (unlikely(!time) && decoder->last_time && !type &&
                   !legacy_number(record + word, 4, big)) {
            return give_up(reader, "is blank");
        } else {
            decoder->last_time = widen_time(decoder, time, word);
            fill_event(reader, decoder, record, (size_t)size, word, big);
            reader->next += size;
            return true;
        }
    }
    return false;
}

bool legacy_next(struct stream_reader *reader)
{
    const struct legacy_process *legacy = reader->thread->process->legacy;

    if (likely(legacy->word_size == 8 && !legacy->is_big_endian))
        return next_event(reader, 8, false);
    return next_event(reader, legacy->word_size, legacy->is_big_endian);
}
