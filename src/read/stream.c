/* Loads a stream's chunks one after another. */
#include "config.h"

#include "read/stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/recall.h"
#include "read/excerpts.h"
#include "read/legacy.h"
#include "read/walk.h"

struct decoder {
    struct catalog_entry entry;
    struct open_chunk chunk;
    size_t held;   /* its part of the input's */
    size_t resume; /* if it holds an excerpt and more follow, the number of the next one's event */
    VEC(struct event_layout) layouts;
    uint32_t held_back; /* size of a window that waits behind the recorder's own events */
    struct layout_scratch scratch;
    litl_event_t own;
};

void stream_close(struct stream *stream)
{
    struct decoder *decoder = stream->decoder;

    if (decoder && stream->thread->process->legacy) {
        legacy_close(stream);
    } else if (decoder) {
        stream->thread->process->input->held -= decoder->held;
        chunk_free(&decoder->chunk);
        free(decoder->layouts.items);
        free(decoder);
    }
    stream->decoder = NULL;
    stream->at = stream->count = 0;
    stream->next = 0;
}

static bool get_entry(struct stream *stream, struct catalog_entry *entry)
{
    struct process *process = stream->thread->process;

    if (!stream->next)
        return false;
    if (catalog_get(&process->input->catalog, stream->next, entry)) {
        entry->earliest = sync_time(&process->line, entry->earliest);
        entry->latest = sync_time(&process->line, entry->latest);
        return true;
    }
    report_damage(
        &process->input->report,
        "%s: cannot read back a temporary file in TMPDIR; skipped the rest of thread %" PRIu64,
        process->source->path, stream->thread->info.tid);
    return false;
}

bool stream_seek(struct stream *stream, int64_t time, int64_t *bound)
{
    struct legacy_process *legacy = stream->thread->process->legacy;
    struct catalog_entry entry;

    stream_close(stream);
    stream->next = stream->first;
    stream->floor = INT64_MIN;
    stream->from = time;
    if (legacy) {
        legacy->bytes_read = 0;
        *bound = stream->earliest == INT64_MAX ? time : MAX(time, stream->earliest);
        return stream->next;
    }
    for (; get_entry(stream, &entry); stream->next = entry.next) {
        if (entry.latest >= time) {
            *bound = MAX(time, MAX(stream->floor, entry.earliest));
            return true;
        }
        stream->floor = MAX(stream->floor, entry.latest);
    }
    return false;
}

void stream_clamp(struct stream *stream, int64_t *times, size_t count)
{
    const struct process *process = stream->thread->process;
    uint64_t signs = (uint64_t)times[0];

    for (size_t i = 1; i < count; i++)
        signs |= (uint64_t)times[i] | ((uint64_t)times[i] - (uint64_t)times[i - 1]);
    if (likely(!(signs >> 63) && times[0] >= stream->floor)) {
        stream->floor = times[count - 1];
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (times[i] < stream->floor && !stream->told_of_step) {
            report_note(&process->input->report,
                        "%s: the clock of thread %" PRIu64 " stepped back by %" PRIu64
                        " ns at time %" PRId64 "%s",
                        process->source->path, stream->thread->info.tid,
                        (uint64_t)stream->floor - (uint64_t)times[i], stream->floor,
                        stream->keeps_steps
                            ? ""
                            : "; its events keep that time until the clock catches up");
            stream->told_of_step = true;
        }
        stream->floor = MAX(stream->floor, times[i]);
        if (!stream->keeps_steps)
            times[i] = stream->floor;
    }
}

static void skip_chunk(struct stream *stream, const char *problem, uint64_t count)
{
    struct decoder *decoder = stream->decoder;
    char consequence[80];

    snprintf(consequence, sizeof consequence, "%" PRIu64 " events of thread %" PRIu64, count,
             stream->thread->info.tid);
    walk_report(stream->thread->process, decoder->entry.offset, decoder->entry.size, problem,
                consequence);
    decoder->chunk.unpacker.left = decoder->resume = 0;
    decoder->chunk.head.lost = decoder->chunk.head.pause = 0;
}

static void tell_of_unconfirmed(struct stream *stream)
{
    const struct process *process = stream->thread->process;

    if (!stream->told_of_unconfirmed)
        report_note(&process->input->report,
                    "%s: thread %" PRIu64
                    " has an event marked unconfirmed: a binary built against LiTL 0.1 "
                    "may not have finished writing its values",
                    process->source->path, stream->thread->info.tid);
    stream->told_of_unconfirmed = true;
}

/* Opens the whole chunk while the budget lasts, and otherwise its next excerpt. */
static const char *open_entry(struct stream *stream, struct decoder *decoder)
{
    struct process *process = stream->thread->process;
    struct input *input = process->input;
    struct open_chunk *chunk = &decoder->chunk;
    /* With many streams taking turns, small windows keep them all in the cache. */
    size_t window = input->stream_count <= 16 ? 256 : 64;
    struct excerpt_request request = {decoder->resume, INT64_MIN, window};
    const char *problem;

    input->held -= decoder->held;
    decoder->held = 0;
    if (!decoder->resume &&
        (input->held + decoder->entry.size <= input_budget(input) / 2 || !decoder->entry.count)) {
        problem = chunk_open(chunk, process, &decoder->entry, window);
        decoder->held =
            chunk->bytes.capacity + (chunk->unpacker.recall ? sizeof(struct recall) : 0);
        input->held += decoder->held;
        return problem;
    }
    if (stream->floor < stream->from)
        request.from = stream->from;
    if (!(problem = excerpts_open(chunk, process, &decoder->entry, &request)))
        decoder->resume = request.first < chunk->head.span.count ? request.first : 0;
    return problem;
}

static const char *load_chunk(struct stream *stream, struct decoder *decoder)
{
    struct process *process = stream->thread->process;
    struct unpacker *unpacker = &decoder->chunk.unpacker;
    const char *problem = open_entry(stream, decoder);

    if (problem)
        return problem;
    if (!vec_reserve(&decoder->layouts, unpacker->shapes.count))
        return CHUNK_NO_MEMORY;
    for (size_t i = 0; i < unpacker->shapes.count; i++) {
        layout_prepare(&decoder->layouts.items[i], &unpacker->shapes.items[i], stream->thread,
                       &decoder->scratch);
        if (decoder->layouts.items[i].event.flags & LITL_UNCONFIRMED)
            tell_of_unconfirmed(stream);
    }
    stream->shapes = unpacker->shapes.items;
    stream->layouts = decoder->layouts.items;
    stream->tags = unpacker->tags;
    stream->times = (const int64_t *)unpacker->times;
    if (!process->input->wants_recorder_events)
        decoder->chunk.head.lost = decoder->chunk.head.pause = 0;
    return NULL;
}

/* A chunk's head may tell of a loss and of a flush. They come just before its first event. */
static bool offer_own_event(struct stream *stream, struct decoder *decoder)
{
    static const litl_field_t count = {"count", LITL_FIELD_UINT},
                              duration = {"duration_ns", LITL_FIELD_UINT};
    struct events_head *head = &decoder->chunk.head;

    if (!head->lost && !head->pause)
        return false;
    decoder->scratch.values[0].u = head->lost ? head->lost : head->pause;
    decoder->own = (litl_event_t){.time = stream->times[0],
                                  .thread = &stream->thread->info,
                                  .kind = head->lost ? LITL_KIND_LOST : LITL_KIND_FLUSH,
                                  .name = "",
                                  .field_count = 1,
                                  .fields = head->lost ? &count : &duration,
                                  .values = decoder->scratch.values};
    if (head->lost)
        head->lost = 0;
    else
        head->pause = 0;
    stream->ready = &decoder->own;
    stream->count = 1;
    return true;
}

static void align_times(const struct sync_line *shared, int64_t *times, size_t count)
{
    const struct sync_line line = *shared;

    for (size_t i = 0; (line.offset || line.drift != 0) && i < count; i++)
        times[i] = sync_time(&line, times[i]);
}

static bool next_window(struct stream *stream, struct decoder *decoder)
{
    while (!decoder->held_back) {
        size_t left = decoder->chunk.unpacker.left;
        int count = unpack_window(&decoder->chunk.unpacker);

        if (count > 0) {
            decoder->held_back = (uint32_t)count;
            align_times(&stream->thread->process->line, (int64_t *)decoder->chunk.unpacker.times,
                        (size_t)count);
            stream_clamp(stream, (int64_t *)decoder->chunk.unpacker.times, (size_t)count);
        } else if (count < 0) {
            skip_chunk(stream, CHUNK_MALFORMED, left);
        } else if (decoder->resume || get_entry(stream, &decoder->entry)) {
            uint64_t unread = decoder->entry.count - MIN(decoder->resume, decoder->entry.count);
            const char *problem = load_chunk(stream, decoder);

            stream->next = decoder->entry.next;
            /* The merge has relied on this bound, so it holds even where the chunk disagrees. */
            stream->floor = MAX(stream->floor, decoder->entry.earliest);
            if (problem)
                skip_chunk(stream, problem, unread);
        } else {
            return false;
        }
    }
    if (!offer_own_event(stream, decoder)) {
        stream->ready = NULL;
        stream->count = decoder->held_back;
        decoder->held_back = 0;
    }
    return true;
}

bool stream_refill(struct stream *stream)
{
    struct process *process = stream->thread->process;

    if (!stream->decoder && !stream->next)
        return false;
    if (!stream->decoder &&
        !(stream->decoder =
              process->legacy ? legacy_new_decoder(stream) : calloc(1, sizeof(struct decoder))))
        report_damage(&process->input->report, "%s: out of memory; skipped thread %" PRIu64,
                      process->source->path, stream->thread->info.tid);
    while (stream->decoder &&
           (process->legacy ? legacy_next(stream) : next_window(stream, stream->decoder))) {
        for (stream->at = 0; stream->at < stream->count; stream_take(stream))
            if (likely(stream->times[stream->at] >= stream->from))
                return true;
    }
    stream_close(stream);
    return false;
}
