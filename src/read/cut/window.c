/* Keeps the events of a cut's window, and those after it that end what it has begun. */
#include "config.h"

#include "format/mpi_events.h"
#include "read/cut/reader.h"

/* A call seldom has any events inside, so the search for its end goes no further than this. */
#define CHUNKS_FOR_A_CALL 4

static bool overlaps(const struct cut_chunk *chunk, int64_t from, int64_t last)
{
    return chunk->entry.latest >= from && chunk->entry.earliest <= last;
}

/* Of the threads that are left out, keeps what the answers about the others depend on. */
static void take_for_others(void *context, struct cut_reader *reader)
{
    struct cut *cut = context;
    struct cut_stream *stream = reader->stream;
    const struct cut_event *event = &reader->event;
    bool is_heap = cut_is_heap_type(event->stored.type);
    struct cut_release freed;

    if (event->stored.time < cut->from || !event->kind->is_wanted)
        return;
    bool has_freed = is_heap && cut_release_block(cut, event, &freed);
    if (stream->thread->is_wanted) {
        if (is_heap)
            cut_add_block(cut, event);
    } else if (has_freed || cut_is_shared(event->kind)) {
        cut_keep(cut, &stream->output, has_freed ? &freed.event : event);
    }
}

static void keep_for_others(struct cut *cut)
{
    VEC_FOR_EACH (stream, &cut->streams)
        for (size_t i = 0; i < stream->chunks.count; i++)
            stream->chunks.items[i].is_needed =
                overlaps(&stream->chunks.items[i], cut->from, cut->last) &&
                !stream->output.is_earlier && (cut->has_heaps || !stream->thread->is_wanted);
    cut_merge(cut, cut->last, take_for_others, cut);
    cut_free_blocks(&cut->blocks);
}

/* One whose times have been moved forward must be packed again, with those. */
static bool can_copy(const struct cut_reader *reader, int64_t from)
{
    const struct catalog_entry *entry = &reader->chunk->entry;

    for (size_t i = 0; i < reader->open.unpacker.shapes.count; i++)
        if (!reader->kinds.items[i]->is_wanted)
            return false;
    return entry->earliest >= from && entry->latest <= reader->cut->last &&
           entry->earliest == reader->open.head.span.earliest;
}

static void copy_chunk(struct cut_reader *reader)
{
    const struct unpacker *unpacker = &reader->open.unpacker;
    struct cut *cut = reader->cut;
    bool names_more = false;

    for (size_t i = 0; i < unpacker->shapes.count; i++) {
        reader->kinds.items[i]->is_used = true;
        names_more |= cut_names_more(cut, &unpacker->shapes.items[i], reader->kinds.items[i]);
    }
    while (names_more && cut_reader_next(reader))
        cut_use(cut, reader->stream->thread, &reader->event);
    cut_put_chunk(cut, &reader->stream->output, reader->chunk);
}

static void keep_stream(struct cut_reader *reader, struct cut_stream *stream)
{
    struct cut *cut = reader->cut;
    int64_t from = stream->output.is_earlier ? cut->earlier_from : cut->from;

    for (size_t i = 0; i < stream->chunks.count && !cut->has_failed; i++) {
        if (!overlaps(&stream->chunks.items[i], from, cut->last) ||
            !cut_reader_open(reader, stream, i))
            continue;
        cut_pass_chunks(cut, stream, i + 1);
        if (can_copy(reader, from)) {
            copy_chunk(reader);
            continue;
        }
        while (cut_reader_next(reader) && reader->event.stored.time <= cut->last)
            if (reader->event.stored.time >= from && reader->event.kind->is_wanted)
                cut_keep(cut, &stream->output, &reader->event);
    }
}

struct ending {
    struct cut *cut;
    struct cut_stream *stream;
    struct table inner; /* as a thread's `depths`, of the spans begun after the window */
    size_t open;        /* how many of the window's spans are still open */
    bool is_in_call;    /* as far as is known, one that began before the window's end */
};

static bool is_call(const struct definition *definition)
{
    return definition->tracer == TRACER_MPI || definition->tracer == TRACER_IO ||
           definition->tracer == TRACER_PTHREAD;
}

static bool ends_open_span(struct ending *ending, const struct cut_kind *kind)
{
    uintptr_t inner = MAX((uintptr_t)table_get(&ending->inner, kind->name), 1);
    bool is_begin = kind->definition->kind == LITL_KIND_BEGIN;

    if (is_begin || inner > 1) {
        inner = is_begin ? inner + 1 : inner - 1;
        ending->cut->has_failed |= !table_put(&ending->inner, kind->name, (void *)inner);
        return false;
    }
    bool is_open = (uintptr_t)table_get(&ending->stream->thread->depths, kind->name) > 1;
    ending->open -= is_open;
    return is_open;
}

/* A call's bytes, count and completions come with its end. */
static void take_later(struct ending *ending, const struct cut_event *event)
{
    const struct definition *definition = event->kind->definition;
    bool is_kept;

    if (cut_is_span(event->kind)) {
        ending->is_in_call &= definition->kind == LITL_KIND_END && is_call(definition);
        is_kept =
            ending->cut->follows_spans ? ends_open_span(ending, event->kind) : ending->is_in_call;
    } else {
        is_kept =
            ending->is_in_call && definition->tracer == TRACER_MPI &&
            (definition->operation == MPI_OP_COMPLETE || definition->operation == MPI_OP_CANCELLED);
    }
    if (is_kept && event->kind->is_wanted)
        cut_keep(ending->cut, &ending->stream->output, event);
}

static void keep_ends(struct cut_reader *reader, struct cut_stream *stream)
{
    struct cut *cut = reader->cut;
    struct ending ending = {cut, stream, .is_in_call = cut->has_calls};
    const struct table *depths = &stream->thread->depths;

    for (size_t i = 0; i < depths->capacity; i++)
        ending.open += MAX((uintptr_t)depths->slots[i].value, 1) - 1;
    for (size_t i = 0, read = 0; i < stream->chunks.count && (ending.open || ending.is_in_call);
         i++) {
        if (stream->chunks.items[i].entry.latest <= cut->last)
            continue;
        cut_reader_open(reader, stream, i);
        while ((ending.open || ending.is_in_call) && cut_reader_next(reader))
            if (reader->event.stored.time > cut->last)
                take_later(&ending, &reader->event);
        ending.is_in_call &= ++read < CHUNKS_FOR_A_CALL;
    }
    table_free(&ending.inner, NULL);
}

/* A loss began at some time after the chunk before the one that tells of it. */
static void forget_later_losses(struct cut_reader *reader, struct cut_stream *stream)
{
    struct cut *cut = reader->cut;

    for (size_t i = 1; i < stream->chunks.count && cut->lost; i++)
        if (stream->chunks.items[i - 1].entry.latest > cut->last &&
            cut_reader_open(reader, stream, i))
            cut->lost -= MIN(cut->lost, reader->chunk->lost);
}

void cut_window(struct cut *cut)
{
    struct cut_reader reader = {cut, cut->report, .has_failed = false};

    if (cut->lacks_threads)
        keep_for_others(cut);
    VEC_FOR_EACH (stream, &cut->streams) {
        if (stream->thread->is_wanted)
            keep_stream(&reader, stream);
        cut_finish_output(cut, &stream->output);
    }
    VEC_FOR_EACH (stream, &cut->streams) {
        if (stream->thread->is_wanted && stream->thread->goes_on && !stream->output.is_earlier)
            keep_ends(&reader, stream);
        forget_later_losses(&reader, stream);
    }
    cut_reader_free(&reader);
}
