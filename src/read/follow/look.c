/* Holds the events of one look in memory, as the catalogs of the trace set's streams. */
#include "config.h"

#include "read/follow/steps.h"

void look_forget_kept(struct process *process)
{
    process->input->spill.recent.count = process->recovered.count = 0;
}

void look_clear(struct follower *follower)
{
    struct trace_set *set = follower->set;

    VEC_FOR_EACH (thread, &set->threads)
        thread->streams = NULL;
    VEC_FOR_EACH (followed, &follower->news) {
        look_forget_kept(followed->process);
        followed->process->threads.count = followed->process->event_count = 0;
        followed->has_news = false;
    }
    set->threads.count = set->stream_count = follower->news.count = 0;
}

static uint64_t keep_bytes(struct process *process, const void *data, size_t size)
{
    return spill_add(&process->input->spill, data, size, SIZE_MAX);
}

bool look_keep(struct process *process, const uint8_t *chunk, struct chunk_ref *ref)
{
    struct recovered_chunk kept = {.size = CHUNK_HEAD_SIZE + (size_t)ref->size};

    ref->offset = CATALOG_RECOVERED | process->recovered.count;
    return (kept.position = keep_bytes(process, chunk, kept.size)) &&
           vec_push(&process->recovered, kept);
}

const char *look_decode(struct follower *follower, struct process *process,
                        const struct chunk_ref *ref)
{
    struct open_chunk *chunk = &follower->chunk;
    const char *problem = chunk_open(
        chunk, &follower->buffers, process,
        &(struct catalog_entry){.offset = ref->offset, .size = ref->size}, MAX_CHUNK_EVENTS);

    if (!problem && (chunk->head.span.count != ref->span.count ||
                     unpack_window(&chunk->unpacker) != (int)ref->span.count))
        return CHUNK_MALFORMED;
    return problem;
}

bool look_list(struct follower *follower, struct followed *followed)
{
    if (!followed->has_news)
        followed->process->threads.count = 0; /* it has listed those that its chunks describe */
    return followed->has_news || (followed->has_news = vec_push(&follower->news, followed));
}

/* Where times are equal, carried events come first, and then those of the lower stream. */
static uint64_t order_of(const struct stream *stream)
{
    const char *start = (const char *)stream - offsetof(struct followed_stream, stream);

    return ((const struct followed_stream *)start)->key ^ FOLLOW_CARRIED;
}

/* A thread lists the stream that comes last first. */
static struct stream *list_stream(struct follower *follower, struct followed_stream *from,
                                  uint32_t number)
{
    struct process *process = from->owner->process;
    struct trace_set *set = follower->set;
    size_t listed = process->threads.count;
    struct stream *stream = &from->stream, **link;
    struct thread *thread = stream->thread ? stream->thread : trace_set_thread(process, number);

    process->threads.count = listed;
    if (!thread || (!thread->streams &&
                    !(vec_push(&process->threads, thread) && vec_push(&set->threads, thread))))
        return NULL;
    for (link = &thread->streams; *link && *link != stream; link = &(*link)->sibling)
        if (order_of(*link) < order_of(stream))
            break;
    if (*link == stream)
        return stream;
    stream->thread = thread;
    stream->first = 0;
    stream->sibling = *link;
    /* A buffer's times are provisional, and may be a little later than its chunk's will be. */
    stream->told_of_step |= !strcmp(process->info.clock, "counter");
    set->stream_count++;
    return *link = stream;
}

bool look_enter(struct follower *follower, struct followed_stream *from,
                const struct chunk_ref *ref)
{
    struct process *process = from->owner->process;
    const struct span *span = &ref->span;
    struct catalog_entry entry = {0,           ref->offset,    ref->size,
                                  span->count, span->earliest, span->latest};
    int64_t earliest = sync_time(&process->line, span->earliest);
    struct stream *stream = list_stream(follower, from, span->thread);

    /* Cursors keep a chunk's times from going back before this one. */
    if (earliest < from->floor)
        entry.earliest = time_between(time_between(from->floor, earliest), span->earliest);
    entry.latest = MAX(entry.latest, entry.earliest);
    uint64_t position = stream ? keep_bytes(process, &entry, sizeof entry) : 0;
    if (!position)
        return false;
    if (stream->first)
        spill_overwrite(&follower->set->spill,
                        stream->last_entry + offsetof(struct catalog_entry, next), &position,
                        sizeof position);
    else
        stream->first = position;
    stream->last_entry = position;
    from->floor = MAX(from->floor, sync_time(&process->line, span->latest));
    process->event_count += span->count;
    return true;
}

bool look_keep_excerpt(struct follower *follower, struct process *process, size_t first, size_t end,
                       struct chunk_ref *ref)
{
    const size_t heads = CHUNK_HEAD_SIZE + EVENTS_HEAD_SIZE;
    struct unpacker *window = &follower->chunk.unpacker;
    struct events_head head = follower->chunk.head;
    const struct excerpt *excerpt = &follower->excerpt;

    head.span.count = (uint32_t)(end - first);
    head.span.earliest = INT64_MAX;
    head.span.latest = INT64_MIN;
    for (size_t i = first; i < end; i++) {
        head.span.earliest = MIN(head.span.earliest, (int64_t)window->times[i]);
        head.span.latest = MAX(head.span.latest, (int64_t)window->times[i]);
    }
    if (!excerpt_make(&follower->excerpt, window, first, end, 0, SIZE_MAX) ||
        !vec_reserve(&follower->bytes, heads + excerpt->body.count))
        return false;
    head.codec = CODEC_NONE;
    head.body_size = (uint32_t)excerpt->body.count;
    if (first)
        head.lost = head.pause = 0;
    events_head_encode(follower->bytes.items + CHUNK_HEAD_SIZE, &head);
    memcpy(follower->bytes.items + heads, excerpt->body.items, head.body_size);
    *ref = (struct chunk_ref){.size = EVENTS_HEAD_SIZE + head.body_size, .span = head.span};
    return look_keep(process, follower->bytes.items, ref);
}
