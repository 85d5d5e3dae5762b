/* Decodes chunks into events in stored form, and merges streams by time. */
#include "config.h"

#include "read/cut/reader.h"

#include <inttypes.h>
#include <stdio.h>

#include "read/time_heap.h"
#include "read/walk.h"

#define WINDOW 256

static void report_chunk(struct cut_reader *reader, const char *problem, uint64_t count)
{
    struct cut_chunk *chunk = reader->chunk;
    char consequence[80];

    reader->open.unpacker.left = 0;
    if (!strcmp(problem, CHUNK_NO_MEMORY)) {
        reader->has_failed = true;
        return;
    }
    snprintf(consequence, sizeof consequence, "%" PRIu64 " events of thread %" PRIu64, count,
             reader->stream->thread->thread->info.tid);
    walk_report_to(reader->report, reader->cut->process, chunk->entry.offset, chunk->entry.size,
                   problem, consequence);
    chunk->is_damaged = true;
}

void cut_reader_give_up(struct cut_reader *reader)
{
    report_chunk(reader, CHUNK_MALFORMED, reader->chunk->entry.count - reader->taken);
}

static void note_shapes(struct cut_reader *reader)
{
    const struct shape *shapes = reader->open.unpacker.shapes.items;
    struct cut_kind **kinds = reader->kinds.items;
    bool is_wanted = reader->stream->thread->is_wanted, drops_mpi = false;
    uint8_t tracers = 0;

    for (size_t i = 0, count = reader->open.unpacker.shapes.count; i < count; i++) {
        const struct cut_kind *kind = kinds[i] =
            cut_kind_of(reader->cut, shapes[i].code, shapes[i].type);

        tracers |= kind->begun_by;
        drops_mpi |= kind->is_mpi & !(kind->is_wanted & is_wanted);
    }
    reader->chunk->tracers = is_wanted ? tracers : 0;
    reader->chunk->drops_mpi = drops_mpi;
}

bool cut_reader_open(struct cut_reader *reader, struct cut_stream *stream, size_t number)
{
    struct cut_chunk *chunk = reader->chunk = &stream->chunks.items[number];
    const struct events_head *head = &reader->open.head;

    reader->stream = stream;
    reader->at = reader->count = reader->taken = 0;
    reader->open.unpacker.left = 0;
    reader->event.stored.time = chunk->entry.earliest;
    if (chunk->is_damaged)
        return false;
    const char *problem =
        chunk_open(&reader->open, &reader->buffers, reader->cut->process, &chunk->entry, WINDOW);
    if (!problem && !vec_reserve(&reader->kinds, reader->open.unpacker.shapes.count))
        problem = CHUNK_NO_MEMORY;
    if (problem) {
        report_chunk(reader, problem, chunk->entry.count);
        return false;
    }
    chunk->is_opened = true;
    chunk->is_compressed = head->codec;
    chunk->sequence = head->span.sequence;
    chunk->lost = head->lost;
    chunk->pause = head->pause;
    note_shapes(reader);
    return true;
}

bool cut_reader_next(struct cut_reader *reader)
{
    struct unpacker *unpacker = &reader->open.unpacker;
    struct cut_event *event = &reader->event;

    if (unlikely(reader->at == reader->count)) {
        int count = unpack_window(unpacker);

        if (count < 0)
            cut_reader_give_up(reader);
        if (count <= 0)
            return false;
        reader->at = 0;
        reader->count = (uint32_t)count;
    }
    uint64_t tag = unpacker->tags[reader->at];
    int64_t time = (int64_t)unpacker->times[reader->at++];
    struct shape *shape = &unpacker->shapes.items[tag];

    reader->taken++;
    event->stored.time = MAX(event->stored.time, MIN(time, reader->chunk->entry.latest));
    event->stored.code = shape->code;
    event->stored.type = shape->type & (uint8_t)~RECORD_UNCONFIRMED;
    event->stored.word_count = shape->bytes / 8;
    event->stored.words = shape->rows;
    event->stored.tail = shape->tails;
    event->stored.tail_size = shape->has_tail ? (size_t)shape->rows[shape->stride - 1] : 0;
    event->kind = reader->kinds.items[tag];
    event->flags = shape->type & RECORD_UNCONFIRMED;
    event->bytes = shape->bytes;
    event->has_tail = shape->has_tail;
    shape->rows += shape->stride;
    if (shape->has_tail)
        shape->tails += event->stored.tail_size;
    return true;
}

void cut_reader_free(struct cut_reader *reader)
{
    reader->cut->has_failed |= reader->has_failed;
    chunk_free(&reader->open);
    chunk_buffers_free(&reader->buffers);
    free(reader->kinds.items);
}

/* A stream holds no memory until the merge reaches it, and none after its end. */
struct merging {
    struct cut_stream *stream;
    size_t next;
    struct cut_reader *reader;
};

static bool find_needed(struct merging *merging, int64_t last)
{
    const struct cut_stream *stream = merging->stream;

    while (merging->next < stream->chunks.count && !stream->chunks.items[merging->next].is_needed)
        merging->next++;
    return merging->next < stream->chunks.count &&
           stream->chunks.items[merging->next].entry.earliest <= last;
}

static bool advance(struct merging *merging, int64_t last)
{
    while (!cut_reader_next(merging->reader)) {
        if (!find_needed(merging, last))
            return false;
        cut_reader_open(merging->reader, merging->stream, merging->next++);
    }
    return merging->reader->event.stored.time <= last;
}

static void stop(struct merging *merging)
{
    if (merging->reader)
        cut_reader_free(merging->reader);
    free(merging->reader);
    merging->reader = NULL;
}

void cut_merge(struct cut *cut, int64_t last,
               void (*take)(void *context, struct cut_reader *reader), void *context)
{
    struct merging *all = calloc(cut->streams.count + 1, sizeof *all);
    struct time_item *heap = calloc(cut->streams.count + 1, sizeof *heap);
    size_t count = 0;

    cut->has_failed |= !all || !heap;
    for (size_t i = 0; !cut->has_failed && i < cut->streams.count; i++) {
        struct cut_stream *stream = all[i].stream = cut->streams.items[i];

        if (find_needed(&all[i], last))
            heap[count++] =
                (struct time_item){stream->chunks.items[all[i].next].entry.earliest, i, &all[i]};
    }
    time_heap_make(heap, count);
    while (count && !cut->has_failed) {
        struct merging *top = heap->owner;

        if (top->reader) {
            take(context, top->reader);
        } else if ((top->reader = malloc(sizeof *top->reader))) {
            *top->reader = (struct cut_reader){cut, cut->report, .has_failed = false};
        } else {
            cut->has_failed = true;
            break;
        }
        if (advance(top, last)) {
            heap->time = top->reader->event.stored.time;
        } else {
            stop(top);
            *heap = heap[--count];
        }
        if (count > 1)
            time_heap_sift(heap, count, 0);
    }
    for (size_t i = 0; all && i < cut->streams.count; i++)
        stop(&all[i]);
    free(all);
    free(heap);
}
