/* Loads a stream's chunks one after another. */
#include "config.h"

#include "read/stream_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "read/legacy.h"
#include "read/walk.h"

struct decoder {
    struct catalog_entry entry;
    struct open_chunk chunk;
    size_t held;   /* its part of the context's */
    size_t resume; /* if it holds an excerpt and more follow, the number of the next one's event */
    VEC(struct event_layout) layouts;
    uint32_t held_back; /* size of a window that waits behind the recorder's own events */
    uint32_t part_end, whole_count; /* the first is 0 unless a part of the window is yet to come */
    bool is_shifted;                /* its process's line changes times */
    bool has_sequence, has_skipped; /* the second, until that has been given as a loss */
    uint32_t sequence;              /* of the latest chunk */
    struct layout_scratch scratch;
    litl_event_t own;
};

void read_context_free(struct read_context *context)
{
    chunk_buffers_free(&context->buffers);
    excerpts_free(&context->excerpts);
    if (!context->parts)
        free(context->legacy_bytes.items);
}

void read_context_split(struct read_context *part, const struct read_context *whole, unsigned count)
{
    *part = (struct read_context){.wants_recorder_events = whole->wants_recorder_events,
                                  .legacy_bytes = whole->legacy_bytes,
                                  .parts = count};
}

void stream_move(struct stream_reader *reader, struct read_context *context)
{
    const struct decoder *decoder = reader->is_legacy ? NULL : reader->decoder;
    size_t held = decoder ? decoder->held : 0;

    reader->context->held -= held;
    reader->context = context;
    context->held += held;
}

void stream_close(struct stream_reader *reader)
{
    struct decoder *decoder = reader->decoder;

    if (decoder && reader->is_legacy) {
        legacy_close(reader);
    } else if (decoder) {
        reader->context->held -= decoder->held;
        chunk_free(&decoder->chunk);
        free(decoder->layouts.items);
        free(decoder);
    }
    reader->decoder = NULL;
    reader->briefs = NULL;
    reader->at = reader->count = 0;
    reader->next = 0;
}

bool stream_has_one_shape(const struct stream_reader *reader)
{
    const struct decoder *decoder = reader->decoder;

    return decoder->chunk.unpacker.present_count == 1;
}

/* Enough for the usual few shapes. A prefetch past the end of a block does no harm. */
#define PREFETCHED_SHAPES 4
#define PREFETCHED_WINDOW 2048

void stream_prefetch(const struct stream_reader *reader)
{
    if (!reader->shapes)
        return;
    prefetch_bytes(reader->decoder, reader->decoder ? offsetof(struct decoder, scratch) : 0);
    prefetch_bytes(reader->shapes, PREFETCHED_SHAPES * sizeof *reader->shapes);
    prefetch_bytes(reader->layouts, PREFETCHED_SHAPES * sizeof *reader->layouts);
    prefetch_bytes(reader->times, PREFETCHED_WINDOW);
}

void stream_prefetch_columns(const struct stream_reader *reader)
{
    if (!reader->shapes || !reader->decoder)
        return;
    const struct unpacker *unpacker = &((const struct decoder *)reader->decoder)->chunk.unpacker;
    if (!unpacker->left)
        return;
    prefetch_bytes(unpacker->body + unpacker->time_column.dense, 192);
    prefetch_bytes(unpacker->body + unpacker->tag_column.dense, 64);
    for (size_t i = 0; i < MIN(unpacker->columns.count, 16); i++) {
        const struct column *column = &unpacker->columns.items[i];

        if (column->width)
            prefetch_bytes(unpacker->body + column->dense, 128);
    }
}

void stream_prefetch_turn(const struct stream_reader *reader)
{
    const size_t shapes_most = 32, words_most = 4096;

    if (!reader->shapes || !reader->decoder || reader->is_legacy)
        return;
    const struct unpacker *unpacker = &((const struct decoder *)reader->decoder)->chunk.unpacker;
    size_t shapes = MIN(unpacker->shapes.count, shapes_most), words = 2 * unpacker->window;

    if (unpacker->coding)
        return;
    prefetch_bytes(reader->shapes, shapes * sizeof *reader->shapes);
    prefetch_bytes(reader->layouts, shapes * sizeof *reader->layouts);
    for (size_t i = 0; i < unpacker->present_count; i++) {
        const struct shape *shape = &reader->shapes[unpacker->present[i]];

        words += (size_t)shape->row_count * shape->stride;
    }
    prefetch_bytes(unpacker->times, MIN(words, words_most) * sizeof *unpacker->times);
    prefetch_bytes(unpacker->columns.items,
                   MIN(unpacker->columns.count, 4 * shapes_most) * sizeof(struct column));
}

static bool get_entry(struct stream_reader *reader, struct catalog_entry *entry)
{
    struct process *process = reader->thread->process;

    if (!reader->next)
        return false;
    if (spill_read(&process->input->spill, reader->next, entry, sizeof *entry)) {
        entry->earliest = sync_time(&process->line, entry->earliest);
        entry->latest = sync_time(&process->line, entry->latest);
        return true;
    }
    report_damage(
        reader->context->report,
        "%s: cannot read back a temporary file in TMPDIR; skipped the rest of thread %" PRIu64,
        process->source->path, reader->thread->info.tid);
    return false;
}

int stream_start(struct stream_reader *reader, int64_t *bound)
{
    const struct process *process = reader->thread->process;
    struct read_context *context = reader->context;
    int64_t from = reader->from, earliest = reader->stream->earliest;
    struct catalog_entry entry;

    reader->next = reader->stream->first;
    reader->floor = INT64_MIN;
    reader->is_legacy = process->legacy;
    if (process->legacy) {
        if (!vec_reserve(&context->legacy_bytes, process->index + 1))
            return -ENOMEM;
        context->legacy_bytes.items[process->index] = 0;
        *bound = earliest == INT64_MAX ? from : MAX(from, earliest);
        return reader->next && *bound <= reader->last;
    }
    for (; get_entry(reader, &entry); reader->next = entry.next) {
        if (entry.latest >= from) {
            *bound = MAX(from, MAX(reader->floor, entry.earliest));
            return *bound <= reader->last;
        }
        reader->floor = MAX(reader->floor, entry.latest);
    }
    return 0;
}

static void skip_chunk(struct stream_reader *reader, const char *problem, uint64_t count)
{
    struct decoder *decoder = reader->decoder;
    char consequence[80];

    snprintf(consequence, sizeof consequence, "%" PRIu64 " events of thread %" PRIu64, count,
             reader->thread->info.tid);
    walk_report_to(reader->context->report, reader->thread->process, decoder->entry.offset,
                   decoder->entry.size, problem, consequence);
    reader->context->report->lacked_memory |= !strcmp(problem, CHUNK_NO_MEMORY);
    decoder->chunk.unpacker.left = decoder->resume = 0;
    decoder->chunk.head.lost = decoder->chunk.head.pause = 0;
    decoder->has_skipped = true;
}

/* A chunk that was found damaged as the file was opened is not in the catalog. */
static void check_sequence(const struct stream_reader *reader, struct decoder *decoder)
{
    const struct process *process = reader->thread->process;
    uint32_t sequence = decoder->chunk.head.span.sequence;

    decoder->has_skipped |=
        decoder->has_sequence && sequence - decoder->sequence > 1 &&
        (reader->context->report->trouble || process->info.gaps & LITL_GAP_DAMAGED);
    decoder->has_sequence = true;
    decoder->sequence = sequence;
}

static void note_unconfirmed(struct stream_reader *reader)
{
    const struct process *process = reader->thread->process;

    if (!atomic_exchange(&reader->stream->told_of_unconfirmed, true))
        report_note(reader->context->report,
                    "%s: thread %" PRIu64
                    " has an event marked unconfirmed: a binary built against LiTL 0.1 "
                    "may not have finished writing its values",
                    process->source->path, reader->thread->info.tid);
}

/* Opens the whole chunk while the budget lasts, and otherwise its next excerpt. */
static const char *open_entry(struct stream_reader *reader, struct decoder *decoder)
{
    struct process *process = reader->thread->process;
    const struct trace_set *input = process->input;
    struct read_context *context = reader->context;
    struct open_chunk *chunk = &decoder->chunk;
    /* With many streams taking turns, small windows keep them all in the cache. Large ones
     * spread the work for each shape over more events. */
    size_t window = context->has_few_streams                               ? 1024
                    : context->has_long_turns || input->stream_count <= 16 ? 256
                                                                           : 64;
    struct excerpt_request request = {decoder->resume, INT64_MIN, window};
    const char *problem;

    context->held -= decoder->held;
    decoder->held = 0;
    if (!decoder->resume && (context->held + decoder->entry.size <=
                                 trace_set_budget(input) / 2 / MAX(context->parts, 1) ||
                             !decoder->entry.count)) {
        problem = chunk_open(chunk, &context->buffers, process, &decoder->entry, window);
        decoder->held = chunk->bytes.capacity + unpack_size(&chunk->unpacker) +
                        chunk->unpacker.shapes.count * sizeof(struct event_layout);
        context->held += decoder->held;
        return problem;
    }
    if (reader->floor < reader->from)
        request.from = reader->from;
    if (!(problem = excerpts_open(&context->excerpts, chunk, &context->buffers, process,
                                  &decoder->entry, &request)))
        decoder->resume = request.first < chunk->head.span.count ? request.first : 0;
    return problem;
}

static const char *load_chunk(struct stream_reader *reader, struct decoder *decoder)
{
    struct unpacker *unpacker = &decoder->chunk.unpacker;
    const struct sync_line *line = &reader->thread->process->line;

    unpacker->wants_briefs = reader->wants_briefs;
    unpacker->briefs.addresses = NULL;
    reader->briefs = NULL;
    const char *problem = open_entry(reader, decoder);

    if (problem)
        return problem;
    if (!vec_reserve(&decoder->layouts, unpacker->shapes.count))
        return CHUNK_NO_MEMORY;
    for (size_t i = 0; i < unpacker->shapes.count; i++) {
        layout_prepare(&decoder->layouts.items[i], &unpacker->shapes.items[i], reader->thread,
                       &decoder->scratch);
        if (decoder->layouts.items[i].event.flags & LITL_UNCONFIRMED)
            note_unconfirmed(reader);
    }
    decoder->is_shifted = line->offset || line->drift != 0;
    reader->shapes = unpacker->shapes.items;
    reader->layouts = decoder->layouts.items;
    reader->tags = unpacker->tags;
    reader->briefs = unpacker->briefs.addresses ? &unpacker->briefs : NULL;
    if (!reader->context->wants_recorder_events)
        decoder->chunk.head.lost = decoder->chunk.head.pause = 0;
    return NULL;
}

static bool give_own_event(struct stream_reader *reader, struct decoder *decoder, bool is_loss,
                           uint64_t value)
{
    static const litl_field_t count = {"count", LITL_FIELD_UINT},
                              duration = {"duration_ns", LITL_FIELD_UINT};

    decoder->scratch.values[0].u = value;
    decoder->own = (litl_event_t){.time = reader->times[0],
                                  .thread = &reader->thread->info,
                                  .kind = is_loss ? LITL_KIND_LOST : LITL_KIND_FLUSH,
                                  .name = "",
                                  .field_count = 1,
                                  .fields = is_loss ? &count : &duration,
                                  .values = decoder->scratch.values};
    reader->ready = &decoder->own;
    reader->count = 1;
    return true;
}

/* A chunk's head may tell of a loss and of a flush. They come just before its first event. */
static bool give_recorder_event(struct stream_reader *reader, struct decoder *decoder)
{
    struct events_head *head = &decoder->chunk.head;

    if (!head->lost && !head->pause)
        return false;
    give_own_event(reader, decoder, head->lost, head->lost ? head->lost : head->pause);
    if (head->lost)
        head->lost = 0;
    else
        head->pause = 0;
    return true;
}

static bool next_window(struct stream_reader *reader, struct decoder *decoder)
{
    while (!decoder->held_back) {
        if (unlikely(decoder->has_skipped) && reader->context->takes_damage_as_loss) {
            decoder->has_skipped = false;
            reader->times = &reader->floor;
            return give_own_event(reader, decoder, true, 0);
        }
        size_t left = decoder->chunk.unpacker.left;
        int count = unpack_window(&decoder->chunk.unpacker);

        if (count > 0) {
            decoder->held_back = (uint32_t)count;
            reader->times = (const int64_t *)decoder->chunk.unpacker.times;
            if (decoder->is_shifted)
                stream_align(&reader->thread->process->line,
                             (int64_t *)decoder->chunk.unpacker.times, (size_t)count);
            stream_clamp(reader, (int64_t *)decoder->chunk.unpacker.times, (size_t)count);
        } else if (count < 0) {
            skip_chunk(reader, CHUNK_MALFORMED, left);
        } else if (decoder->resume || get_entry(reader, &decoder->entry)) {
            uint64_t unread = decoder->entry.count - MIN(decoder->resume, decoder->entry.count);
            const char *problem = load_chunk(reader, decoder);

            reader->next = decoder->entry.next;
            /* The merge has relied on this bound, so it holds even where the chunk disagrees. */
            reader->floor = MAX(reader->floor, decoder->entry.earliest);
            if (problem)
                skip_chunk(reader, problem, unread);
            else
                check_sequence(reader, decoder);
        } else {
            return false;
        }
    }
    if (!give_recorder_event(reader, decoder)) {
        reader->ready = NULL;
        reader->count = decoder->held_back;
        decoder->held_back = 0;
    }
    return true;
}

static unsigned flag_at(const struct stream_reader *reader, uint32_t at)
{
    const litl_process_info_t *info = &reader->thread->process->info;
    bool is_kept = reader->times[at] >= info->kept_from && reader->times[at] < info->kept_until;

    return is_kept && reader->kept_flag == LITL_CARRIED ? 0 : reader->kept_flag;
}

/* The events of a shape share their flags, so a window is given in parts where the kept part starts
 * or ends. Sets `at`. */
static bool next_flagged_window(struct stream_reader *reader, struct decoder *decoder)
{
    reader->at = decoder->part_end;
    if (decoder->part_end)
        reader->count = decoder->whole_count;
    else if (!next_window(reader, decoder))
        return false;
    unsigned flag = flag_at(reader, reader->at);
    uint32_t end = flag || flag_at(reader, reader->count - 1) ? reader->at + 1 : reader->count;

    while (end < reader->count && flag_at(reader, end) == flag)
        end++;
    decoder->whole_count = reader->count;
    decoder->part_end = end < reader->count ? end : 0;
    reader->count = end;
    decoder->own.flags = flag;
    for (size_t i = 0; !reader->ready && i < decoder->chunk.unpacker.shapes.count; i++)
        reader->layouts[i].event.flags =
            (reader->layouts[i].event.flags & ~(unsigned)reader->kept_flag) | flag;
    return true;
}

static bool next_events(struct stream_reader *reader)
{
    if (unlikely(reader->kept_flag))
        return next_flagged_window(reader, reader->decoder);
    bool has_more = reader->is_legacy ? legacy_next(reader) : next_window(reader, reader->decoder);
    reader->at = 0;
    return has_more;
}

bool stream_refill(struct stream_reader *reader)
{
    if (!reader->decoder && !reader->next)
        return false;
    if (!reader->decoder &&
        !(reader->decoder =
              reader->is_legacy ? legacy_new_decoder(reader) : calloc(1, sizeof(struct decoder)))) {
        reader->context->report->lacked_memory = true;
        report_damage(reader->context->report, "%s: out of memory; skipped thread %" PRIu64,
                      reader->thread->process->source->path, reader->thread->info.tid);
    }
    while (reader->decoder && next_events(reader)) {
        while (reader->count && unlikely(reader->times[reader->count - 1] > reader->last))
            reader->count--;
        if (!reader->count)
            break;
        for (; reader->at < reader->count; stream_take(reader))
            if (likely(reader->times[reader->at] >= reader->from))
                return true;
    }
    stream_close(reader);
    return false;
}
