/* Keeps each stream's chunks that have been found and not yet given. They are in a spill, since a
 * reader that starts late has all of a long trace ahead. */
#include "config.h"

#include "read/follow/steps.h"

#define IN_MEMORY ((size_t)16 << 20)
#define WORTH_COMPACTING ((uint64_t)256 << 10)

struct followed_stream *backlog_stream(struct followed *followed, uint64_t key, uint32_t sequence)
{
    struct followed_stream *stream = table_get(&followed->streams, key);

    if (!stream && (stream = table_add(&followed->streams, key, sizeof *stream)))
        *stream = (struct followed_stream){
            {.sequence = sequence}, followed, key, sequence, .floor = INT64_MIN};
    return stream;
}

bool backlog_list(struct followed_stream *stream)
{
    return stream->is_waiting || (stream->is_waiting = vec_push(&stream->owner->waiting, stream));
}

static uint64_t size_of(const struct queued_chunk *chunk)
{
    return sizeof *chunk + (chunk->copy ? CHUNK_HEAD_SIZE + (uint64_t)chunk->ref.size : 0);
}

static bool append(struct follower *follower, struct followed_stream *stream,
                   const struct chunk_ref *ref, const uint8_t *bytes)
{
    struct spill *spill = &follower->backlog;
    struct queued_chunk chunk = {.ref = *ref};

    if (bytes && !(chunk.copy = spill_add(spill, bytes, CHUNK_HEAD_SIZE + ref->size, IN_MEMORY)))
        return false;
    follower->backlog_used += size_of(&chunk);
    follower->backlog_size += size_of(&chunk);
    if (!stream->has_queue) {
        stream->head = chunk;
        stream->last = 0;
        return stream->has_queue = true;
    }
    uint64_t position = spill_add(spill, &chunk, sizeof chunk, IN_MEMORY);
    if (!stream->last)
        stream->head.next = position;
    else if (!spill_overwrite(spill, stream->last + offsetof(struct queued_chunk, next), &position,
                              sizeof position))
        return false;
    return (stream->last = position);
}

bool backlog_add(struct follower *follower, struct followed_stream *stream,
                 const struct chunk_ref *ref, const uint8_t *bytes)
{
    stream->so_far = (struct recovered_so_far){.sequence = ref->span.sequence + 1};
    stream->owner->queued += ref->span.count;
    return backlog_list(stream) && append(follower, stream, ref, bytes);
}

bool backlog_pop(struct follower *follower, struct followed_stream *stream)
{
    uint64_t next = stream->head.next;

    follower->backlog_used -= size_of(&stream->head);
    stream->owner->queued -= stream->head.ref.span.count;
    stream->last = next == stream->last ? 0 : stream->last;
    stream->has_queue =
        next && spill_read(&follower->backlog, next, &stream->head, sizeof stream->head);
    return stream->has_queue || !next;
}

static bool move_queue(struct follower *follower, struct followed_stream *stream,
                       const struct spill *from)
{
    struct queued_chunk chunk = stream->head;

    for (stream->has_queue = false;;) {
        size_t size = chunk.copy ? CHUNK_HEAD_SIZE + (size_t)chunk.ref.size : 0;

        if (size && !(vec_reserve(&follower->bytes, size) &&
                      spill_read(from, chunk.copy, follower->bytes.items, size)))
            return false;
        if (!append(follower, stream, &chunk.ref, size ? follower->bytes.items : NULL))
            return false;
        if (!chunk.next)
            return true;
        if (!spill_read(from, chunk.next, &chunk, sizeof chunk))
            return false;
    }
}

bool backlog_compact(struct follower *follower)
{
    struct spill old = follower->backlog;
    bool has_memory = true;

    if (follower->backlog_size < MAX(4 * follower->backlog_used, WORTH_COMPACTING))
        return true;
    follower->backlog = (struct spill){0};
    follower->backlog_used = follower->backlog_size = 0;
    VEC_FOR_EACH (followed, &follower->active)
        VEC_FOR_EACH (stream, &followed->waiting)
            has_memory = has_memory && (!stream->has_queue || move_queue(follower, stream, &old));
    spill_free(&old);
    return has_memory;
}

void backlog_rewind(struct follower *follower, struct followed *followed)
{
    VEC_FOR_EACH (stream, &followed->waiting) {
        while (stream->has_queue)
            backlog_pop(follower, stream);
        free(stream->open);
        stream->open = NULL;
        stream->is_waiting = false;
        stream->so_far = (struct recovered_so_far){.sequence = stream->sequence};
    }
    followed->waiting.count = 0;
}

void backlog_free_streams(struct follower *follower, struct followed *followed)
{
    backlog_rewind(follower, followed);
    table_free(&followed->streams, free);
}
