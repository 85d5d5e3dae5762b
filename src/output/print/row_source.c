/* A block is read in one of three ways. A few streams are copied a stretch at a time, unmerged. A
 * wide merge lends its sorted copies. Anything else is copied event by event. */
#include "config.h"

#include "output/print/row_source.h"

#include <stdlib.h>

#include "output/print/stack.h"

#define PIECE_BYTES ((size_t)1 << 20)
#define BLOCK_BYTES (PIECE_BYTES / 4)
#define MODELS 16
#define WORD sizeof(struct thread_text)

/* With thousands of ranks, looking at each event's thread and process would miss in the cache and
 * the TLB. These texts lie close together. */
static bool describe_thread(struct row_source *source, const struct thread *thread)
{
    struct out *out = &source->thread_bytes;
    size_t start = (size_t)(out->at - out->start);

    out_bytes(out, &(size_t){0}, WORD);
    source->format->put_thread(out, &thread->info, source->format->context);
    memset(out_room(out, ROW_SHORT_TEXT), 0, ROW_SHORT_TEXT);
    if (out->error)
        return false;
    struct thread_text *text = (struct thread_text *)(out->start + start);
    text->size = (size_t)(out->at - text->bytes);
    out->at = text->bytes + round_up(text->size, WORD);
    return table_put(&source->thread_places, (uintptr_t)thread, (void *)(start / WORD + 1));
}

bool row_source_init(struct row_source *source, struct trace_set *input, struct filter *filter,
                     const struct row_format *format, unsigned jobs)
{
    *source = (struct row_source){input, format, .slice = PTHREAD_RWLOCK_INITIALIZER};
    selection_init(&source->selection, filter, input, format->is_by_process);
    source->selection.cursor.jobs = jobs;
    source->selection.cursor.has_last = true;
    source->selection.cursor.last = source->selection.last;
    source->is_plain = !source->selection.has_names && !input->name_site;
    if (!out_init(&source->thread_bytes, -1))
        return false;
    VEC_FOR_EACH (thread, &input->threads)
        if (filter_wants_thread(filter, thread) && !describe_thread(source, thread))
            return false;
    return true;
}

static bool start_threads(struct row_source *source, struct thread *const *threads, size_t count)
{
    const struct cursor *cursor = &source->selection.cursor;

    if (!selection_start(&source->selection, threads, count) ||
        !vec_reserve(&source->places, cursor->readers.count))
        return false;
    source->takes_stretches = source->is_plain && cursor->readers.count <= CURSOR_STRETCHES_MAX;
    for (size_t i = 0; i < cursor->readers.count; i++) {
        const struct stream_reader *reader = &cursor->readers.items[i];
        void *place = table_get(&source->thread_places, (uintptr_t)reader->thread);

        source->places.items[i] = (uint32_t)((uintptr_t)place - 1);
        source->takes_stretches &= !reader->is_legacy;
    }
    return true;
}

static bool start_next(struct row_source *source)
{
    const struct trace_set *input = source->input;

    if ((source->has_ended = source->next_process == input->processes.count))
        return true;
    const struct process *process = input->processes.items[source->next_process++];
    if (source->format->is_by_process)
        return start_threads(source, process->threads.items, process->threads.count);
    source->next_process = input->processes.count;
    return start_threads(source, input->threads.items, input->threads.count);
}

static __attribute__((noinline)) bool add_piece(struct row_buffer *buffer, size_t least)
{
    size_t size = MAX(least, PIECE_BYTES);
    char *piece = malloc(size);

    if (!piece || !vec_push(&buffer->pieces, piece)) {
        free(piece);
        return false;
    }
    buffer->at = piece;
    buffer->end = piece + size;
    return true;
}

ALWAYS_INLINE bool add_event(struct row_buffer *buffer, const litl_event_t *event, uint32_t place)
{
    char *end;

    while (unlikely(!(end = event_copy_pack(buffer->at, buffer->end, event))))
        if (!add_piece(buffer, event_copy_size(event)))
            return false;
    ((struct event_copy *)buffer->at)->mark = place;
    buffer->items[buffer->count++] = (struct radix_item){event->time, buffer->at};
    buffer->at = end;
    return true;
}

static bool has_room(const struct row_buffer *buffer)
{
    return buffer->count < ROW_BLOCK_EVENTS && buffer->pieces.count == 1 &&
           (size_t)(buffer->at - buffer->pieces.items[0]) < BLOCK_BYTES;
}

/* A copy from which others of its shape differ only in their time and their last words, the row. */
struct model {
    const struct event_copy *copy;
    size_t size, row_size;
};

/* Takes the events while each has a model and there is room. Gives how many are left. */
ALWAYS_INLINE size_t add_like_models(struct row_buffer *buffer, struct stream_reader *reader,
                                     const struct model models[MODELS], size_t left)
{
    const uint64_t *tag = reader->tags + reader->at;
    const int64_t *time = reader->times + reader->at;
    struct radix_item *first = buffer->items + buffer->count, *item = first;
    char *to = buffer->at;

    for (const char *end = buffer->end; left && *tag < MODELS; left--, tag++, time++) {
        const struct model model = models[*tag];
        struct shape *shape = &reader->shapes[*tag];
        const uint64_t *row = shape->rows;

        if (!model.copy || (size_t)(end - to) < model.size + 8)
            break;
        shape->rows += model.row_size / 8;
        memcpy(to, model.copy, sizeof *model.copy);
        /* The size of any data comes before the row. */
        ((struct event_copy *)to)->words[0].u = model.copy->words[0].u;
        ((struct event_copy *)to)->time = *time;
        *item++ = (struct radix_item){*time, to};
        to += model.size;
        for (char *word = to - model.row_size; word < to; word += 8)
            memcpy(word, row++, 8);
    }
    reader->at += (uint32_t)(item - first);
    buffer->count += (size_t)(item - first);
    buffer->at = to;
    return left;
}

static bool add_stretch(struct row_buffer *buffer, struct stream_stretch stretch, uint32_t place)
{
    struct stream_reader *reader = stretch.reader;
    struct model models[MODELS] = {0};

    if (reader->ready)
        return add_event(buffer, stream_take(reader), place);
    for (size_t left = stretch.count; left;
         left = add_like_models(buffer, reader, models, left - 1)) {
        uint64_t tag = reader->tags[reader->at];

        if (!add_event(buffer, stream_take(reader), place))
            return false;
        const char *copy = buffer->items[buffer->count - 1].value;
        if (tag < MODELS && layout_is_row(&reader->layouts[tag]))
            models[tag] = (struct model){(const void *)copy, (size_t)(buffer->at - copy),
                                         (size_t)8 * reader->shapes[tag].stride};
    }
    return true;
}

static bool copy_stretches(struct row_source *source, struct row_buffer *buffer)
{
    struct cursor *cursor = &source->selection.cursor;
    struct stream_stretch stretches[CURSOR_STRETCHES_MAX];

    for (size_t count;
         has_room(buffer) && (count = cursor_stretches(cursor, ROW_STRETCH_EVENTS,
                                                       source->selection.last, stretches));) {
        buffer->is_unsorted |= count > 1;
        for (size_t i = 0; i < count; i++)
            if (!add_stretch(buffer, stretches[i],
                             source->places.items[stretches[i].reader - cursor->readers.items]))
                return false;
    }
    return true;
}

static bool copy_events(struct row_source *source, struct row_buffer *buffer)
{
    struct selection *selection = &source->selection;

    do {
        const litl_event_t *event = selection_next(selection);

        if (!event)
            return start_next(source);
        if (!add_event(buffer, event, source->places.items[cursor_last_reader(&selection->cursor)]))
            return false;
        if (event->stack)
            stack_name_sites(event);
    } while (has_room(buffer) && !(unlikely(selection->cursor.wide) && source->is_plain));
    return true;
}

static bool borrow(struct row_source *source, struct row_buffer *buffer)
{
    struct selection *selection = &source->selection;

    buffer->count =
        wide_take(selection->cursor.wide, buffer->copies, ROW_BLOCK_EVENTS, selection->last);
    if (buffer->count) {
        pthread_rwlock_rdlock(&source->slice);
    } else { /* the next slice must be ready, and the one after it takes this one's memory */
        pthread_rwlock_wrlock(&source->slice);
        pthread_rwlock_unlock(&source->slice);
    }
    return buffer->is_borrowed = buffer->count;
}

bool row_source_read(struct row_source *source, struct row_buffer *buffer)
{
    buffer->was_wide = source->selection.cursor.wide;
    if (source->is_plain && buffer->was_wide && borrow(source, buffer))
        return true;
    if (!buffer->pieces.count && !add_piece(buffer, 0))
        return false;
    if (source->takes_stretches && !copy_stretches(source, buffer))
        return false;
    return buffer->count || copy_events(source, buffer);
}

bool row_source_claim_task(struct row_source *source, size_t *task)
{
    struct wide *wide = source->selection.cursor.wide;

    if (!wide || !source->is_plain || source->has_ended || !wide_claim_task(wide, task))
        return false;
    pthread_rwlock_rdlock(&source->slice);
    return true;
}

void row_source_do_task(struct row_source *source, size_t task)
{
    wide_do_task(source->selection.cursor.wide, task);
    pthread_rwlock_unlock(&source->slice);
}

void row_source_prepare(const struct row_source *source, struct row_buffer *buffer,
                        struct row_block *block)
{
    const struct radix_item *items = buffer->items;

    if (buffer->is_unsorted)
        items = radix_sort(buffer->items, buffer->spare, buffer->count);
    for (size_t i = 0; !buffer->is_borrowed && i < buffer->count; i++)
        buffer->copies[i] = items[i].value;
    block->copies = buffer->copies;
    block->count = buffer->count;
    block->thread_texts = source->thread_bytes.start;
    block->places = buffer->is_borrowed ? source->places.items : NULL;
}

void row_source_release(struct row_source *source, struct row_buffer *buffer)
{
    if (buffer->is_borrowed)
        pthread_rwlock_unlock(&source->slice);
    while (buffer->pieces.count > 1)
        free(buffer->pieces.items[--buffer->pieces.count]);
    if (buffer->pieces.count) {
        buffer->at = buffer->pieces.items[0];
        buffer->end = buffer->at + PIECE_BYTES;
    }
    buffer->count = 0;
    buffer->is_borrowed = buffer->is_unsorted = false;
}

void row_source_free(struct row_source *source)
{
    cursor_free(&source->selection.cursor);
    free(source->places.items);
    out_free(&source->thread_bytes);
    table_free(&source->thread_places, NULL);
}

void row_buffer_free(struct row_buffer *buffer)
{
    VEC_FOR_EACH (piece, &buffer->pieces)
        free(piece);
    free(buffer->pieces.items);
}
