/* Moves the oldest events that wait into the trace set. A chunk of which only a part is due is cut
 * by the number of events, so times that are provisional or equal never repeat or lose one. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>

#include "read/follow/steps.h"
#include "read/time_heap.h"

/* A look decodes about one chunk of each stream in vain, so it must take about as many. */
#define LOOK_EVENTS ((uint64_t)1 << 18)
#define EVENTS_PER_STREAM 8192
#define BYTES_PER_EVENT 32

static struct chunk_ref next_chunk(const struct followed_stream *stream)
{
    return stream->has_queue ? stream->head.ref : follow_describe(stream->open);
}

/* Gives null, or what is wrong with it. */
static const char *keep_next(struct follower *follower, struct followed_stream *stream,
                             struct chunk_ref *ref)
{
    struct process *process = stream->owner->process;
    size_t size = CHUNK_HEAD_SIZE + (size_t)ref->size;
    const char *problem = NULL;

    if (!vec_reserve(&follower->bytes, size + COLUMN_SLACK))
        return CHUNK_NO_MEMORY;
    if (stream->has_queue && !stream->head.copy)
        problem = walk_read(process, ref->offset, ref->size, follower->bytes.items);
    else if (stream->has_queue &&
             !spill_read(&follower->backlog, stream->head.copy, follower->bytes.items, size))
        problem = "cannot be read back from TMPDIR";
    if (problem)
        return problem;
    return look_keep(process, stream->has_queue ? follower->bytes.items : stream->open, ref)
               ? NULL
               : CHUNK_NO_MEMORY;
}

/* A file that has gone is no damage: its chunks are found again where it has moved to. */
static void give_up(struct follower *follower, struct followed_stream *stream, const char *problem)
{
    struct followed *followed = stream->owner;
    struct chunk_ref ref = next_chunk(stream);
    char consequence[40];

    follow_check_header(followed);
    follower->set->report.lacked_memory |= !strcmp(problem, CHUNK_NO_MEMORY);
    if (followed->is_lost)
        return;
    snprintf(consequence, sizeof consequence, "%" PRIu32 " events", ref.span.count);
    walk_report(followed->process,
                stream->has_queue && !stream->head.copy ? ref.offset : CATALOG_RECOVERED, ref.size,
                problem, consequence);
}

static size_t count_until(const struct process *process, const struct unpacker *window,
                          size_t first, size_t end, int64_t time)
{
    while (first < end && sync_time(&process->line, (int64_t)window->times[first]) <= time)
        first++;
    return first;
}

/* Gives the next chunk's events from `first` to before `*end`, and up to `time`. Lowers `*end` to
 * where it has stopped. False when out of memory. */
static bool give_part(struct follower *follower, struct followed_stream *stream, size_t first,
                      size_t *end, int64_t time)
{
    struct followed *followed = stream->owner;
    struct process *process = followed->process;
    struct chunk_ref ref = next_chunk(stream);
    const struct unpacker *window = &follower->chunk.unpacker;
    int64_t earliest = sync_time(&process->line, ref.span.earliest);
    int64_t latest = sync_time(&process->line, ref.span.latest);
    bool is_whole =
        !first && *end == ref.span.count && latest <= time && earliest > followed->skips_until;

    if (first >= *end || latest < follower->from || latest <= followed->skips_until)
        return true;
    if (!look_list(follower, followed))
        return false;
    const char *problem = keep_next(follower, stream, &ref);
    if (problem || (!is_whole && (problem = look_decode(follower, process, &ref)))) {
        give_up(follower, stream, problem);
        *end = followed->is_lost ? first : *end;
        return true;
    }
    if (!is_whole) {
        if (followed->skips_until > INT64_MIN)
            first = count_until(process, window, first, *end, followed->skips_until);
        if (latest > time)
            *end = count_until(process, window, first, *end, time);
        if (first == *end)
            return true;
    }
    return (is_whole || look_keep_excerpt(follower, process, first, *end, &ref)) &&
           look_enter(follower, stream, &ref);
}

static size_t taken_of_next(const struct followed_stream *stream)
{
    return next_chunk(stream).span.sequence == stream->sequence ? stream->taken : 0;
}

/* Gives what is due of the next chunk, and moves past that. */
static bool give(struct follower *follower, struct followed_stream *stream, int64_t time)
{
    const struct span span = next_chunk(stream).span;
    size_t first = taken_of_next(stream), end = stream->has_queue ? span.count : stream->settled;

    if (!give_part(follower, stream, first, &end, time))
        return false;
    stream->sequence = span.sequence;
    stream->taken = (uint32_t)MAX(first, end);
    if (stream->taken < span.count || stream->owner->is_lost)
        return true;
    if (stream->has_queue) {
        stream->sequence++;
        stream->taken = 0;
        return backlog_pop(follower, stream);
    }
    stream->so_far = (struct recovered_so_far){span.sequence, stream->cursor};
    free(stream->open);
    stream->open = NULL;
    return true;
}

static bool has_whole_chunk(const struct followed_stream *stream, int64_t *latest)
{
    const struct followed *followed = stream->owner;

    if (!stream->has_queue || followed->is_lost)
        return false;
    *latest = sync_time(&followed->process->line, stream->head.ref.span.latest);
    return *latest <= followed->horizon;
}

/* Gives whole chunks in the order of their ends, and lowers `*time` if that uses up the budget. */
static bool give_chunks(struct follower *follower, int64_t *time)
{
    VEC(struct time_item) heap = {0};
    bool has_memory = true;
    int64_t latest;

    VEC_FOR_EACH (followed, &follower->active)
        VEC_FOR_EACH (stream, &followed->waiting)
            if (has_whole_chunk(stream, &latest))
                has_memory &= vec_push(&heap, (struct time_item){latest, heap.count, stream});
    time_heap_make(heap.items, heap.count);
    for (uint64_t left = MAX(LOOK_EVENTS, heap.count * EVENTS_PER_STREAM);
         has_memory && heap.count;) {
        struct followed_stream *stream = heap.items->owner;
        const struct chunk_ref *ref = &stream->head.ref;

        if (!left) {
            *time = latest;
            break;
        }
        if ((latest = heap.items->time) >= follower->from)
            left -= MIN(left, MAX(ref->span.count, ref->size / BYTES_PER_EVENT) + 1);
        has_memory = give(follower, stream, latest);
        if (!has_whole_chunk(stream, &heap.items->time))
            *heap.items = heap.items[--heap.count];
        time_heap_sift(heap.items, heap.count, 0);
    }
    free(heap.items);
    return has_memory;
}

static bool give_rest(struct follower *follower, struct followed *followed, int64_t time)
{
    const struct process *process = followed->process;
    bool has_memory = true;
    size_t left = 0;

    time = MIN(time, followed->horizon);
    VEC_FOR_EACH (stream, &followed->waiting) {
        if ((stream->has_queue || stream->open) && !followed->is_lost &&
            sync_time(&process->line, next_chunk(stream).span.earliest) <= time)
            has_memory &= give(follower, stream, time);
        if ((stream->is_waiting = stream->has_queue || stream->open))
            followed->waiting.items[left++] = stream;
    }
    followed->waiting.count = left;
    if (!followed->is_lost)
        followed->time =
            MAX(followed->time, followed->is_live ? time : MIN(time, trace_set_end_time(process)));
    return has_memory;
}

bool follow_give_due(struct follower *follower, int64_t *time)
{
    bool has_memory = give_chunks(follower, time);

    VEC_FOR_EACH (followed, &follower->active)
        has_memory = has_memory && give_rest(follower, followed, *time);
    return has_memory;
}

int follower_peek(struct follower *follower)
{
    look_clear(follower);
    VEC_FOR_EACH (followed, &follower->active)
        VEC_FOR_EACH (stream, &followed->waiting) {
            if (stream->has_queue || !stream->open || taken_of_next(stream) < stream->settled)
                continue;
            size_t end = next_chunk(stream).span.count;
            int64_t floor = stream->floor;

            if (!give_part(follower, stream, taken_of_next(stream), &end, INT64_MAX))
                return report_no_memory(&follower->set->report);
            stream->floor = floor;
        }
    return 0;
}
