/* Finds what one process has added. The side file is read before the trace, since whatever leaves
 * it meanwhile is in the trace by then. */
#include "config.h"

#include <sys/stat.h>

#include "base/counter.h"
#include "read/follow/steps.h"
#include "read/roles.h"

/* Events wait this long, for threads that have read the clock and not yet committed. */
#define DELAY_NS 20000000

/* Past this many new bytes, the index is a quicker way to the chunks than reading them. */
#define LONG_STRETCH ((uint64_t)32 << 20)

struct process_scan {
    struct follower *follower;
    struct followed *followed;
    struct recovery recovery;
    int64_t horizon;
};

static int take_if_new(struct process *process, const struct chunk_ref *ref, void *context)
{
    struct process_scan *scan = context;

    (void)process;
    return ref->offset < scan->followed->offset
               ? 0
               : follow_take_chunk(scan->follower, scan->followed, ref, NULL);
}

/* Only a closed trace says where its last index chunk is, but one comes every few hundred chunks.
 */
static bool find_index(struct process *process, uint64_t end, uint64_t *index, uint64_t *index_end)
{
    uint8_t bytes[CHUNK_HEAD_SIZE];
    struct chunk_head head;

    *index = 0;
    for (uint64_t at = walk_resync(process, &(struct scan){.end = end}, end - LONG_STRETCH);
         at < end && source_read(process->source, at, bytes, sizeof bytes) == sizeof bytes &&
         chunk_head_decode(bytes, at, &head) && CHUNK_HEAD_SIZE + head.size <= end - at;
         at += CHUNK_HEAD_SIZE + head.size)
        if (head.type == CHUNK_INDEX) {
            *index = at;
            *index_end = at + CHUNK_HEAD_SIZE + head.size;
        }
    return *index;
}

static int leap_by_index(struct process_scan *scan, uint64_t end)
{
    struct process *process = scan->followed->process;

    process->size = end;
    if (end - scan->followed->offset <= LONG_STRETCH ||
        !(process->header.flags & HEADER_CLOSED ||
          find_index(process, end, &process->header.index, &process->size)))
        return 0;
    int result = walk_index(process, take_if_new, scan);
    if (!result)
        scan->followed->offset = MAX(scan->followed->offset, process->size);
    return MIN(result, 0);
}

/* Without a side file, nothing says how much of a live trace is complete. */
static int scan_chunks(struct process_scan *scan, bool *is_whole)
{
    struct followed *followed = scan->followed;
    struct process *process = followed->process;
    bool is_closed = process->header.flags & HEADER_CLOSED;
    uint64_t written = is_closed                 ? process->header.length
                       : scan->recovery.is_found ? scan->recovery.written
                                                 : 0;

    if (process->header.kind == HEADER_RING)
        return follow_scan_ring(scan->follower, followed, is_closed ? 0 : written, is_whole);
    source_refresh(process->source);
    uint64_t available = process->source->size - MIN(process->base, process->source->size);
    struct scan walk = {.end = written ? MIN(written, available) : available,
                        .tail_may_tear = !written || written > available,
                        .is_quiet = !written && followed->is_live,
                        .stops_at_damage = !written && followed->is_live};
    int result = followed->offset < walk.end ? leap_by_index(scan, walk.end) : 0;

    walk.offset = followed->offset;
    if (!result)
        result = walk_scan(process, &walk, take_if_new, scan);
    followed->offset = walk.offset;
    *is_whole = walk.offset >= written;
    return result;
}

static const struct unsettled_segment *find_unsettled(const struct recovery *recovery,
                                                      const struct span *span)
{
    for (size_t i = 0; i < recovery->unsettled.count; i++)
        if (recovery->unsettled.items[i].stream == span->stream &&
            recovery->unsettled.items[i].sequence == span->sequence)
            return &recovery->unsettled.items[i];
    return NULL;
}

static int settle(struct process_scan *scan, struct followed_stream *stream, struct chunk_ref ref)
{
    struct follower *follower = scan->follower;
    struct process *process = scan->followed->process;
    uint64_t shortest = MIN(scan->recovery.min_duration, (uint64_t)INT64_MAX / 2);

    if (!process->tracers)
        return 0;
    if (!look_keep(process, stream->open, &ref) || look_decode(follower, process, &ref))
        return report_no_memory(&follower->set->report);
    stream->settled = (uint32_t)count_unchangeable(
        process, &follower->chunk.unpacker, stream->settled,
        shortest ? MAX(scan->horizon, -INT64_MAX / 2) - (int64_t)shortest : INT64_MAX);
    look_forget_kept(process);
    return 0;
}

/* Takes over the chunk if its segment is still open. */
static int take_buffer(struct process_scan *scan, uint8_t **chunk)
{
    struct followed *followed = scan->followed;
    struct chunk_ref ref = follow_describe(*chunk);
    const struct unsettled_segment *open = find_unsettled(&scan->recovery, &ref.span);
    struct followed_stream *stream = backlog_stream(followed, ref.span.stream, ref.span.sequence);

    if (!stream)
        return report_no_memory(&scan->follower->set->report);
    if (stream->open || sequence_precedes(ref.span.sequence, stream->so_far.sequence))
        return 0;
    if (!open)
        return follow_take_chunk(scan->follower, followed, &ref, *chunk);
    if (ref.type == CHUNK_STACKS) {
        stream->so_far = (struct recovered_so_far){ref.span.sequence, open->cursor};
        return follow_load_chunk(scan->follower, followed, ref, *chunk);
    }
    if (!backlog_list(stream))
        return report_no_memory(&scan->follower->set->report);
    follow_note_span(followed->process, &ref.span);
    stream->open = *chunk;
    *chunk = NULL;
    stream->cursor = open->cursor;
    stream->settled = MIN(open->sound, ref.span.count);
    return settle(scan, stream, ref);
}

static int read_side_file(struct process_scan *scan)
{
    struct followed *followed = scan->followed;
    struct process *process = followed->process;
    struct stat status;

    /* A trace that goes on after a failed exec has a new one. */
    if (followed->side &&
        (process->header.flags & HEADER_CLOSED ||
         (followed->is_live && (fstat(followed->side->fd, &status) || !status.st_nlink)))) {
        source_free(followed->side);
        followed->side = NULL;
    }
    if (process->header.flags & HEADER_CLOSED)
        return 0;
    scan->recovery = (struct recovery){
        .so_far = &followed->streams, .source = followed->side, .is_live = followed->is_live};
    int result = recover_read(process, &scan->recovery);
    struct source *side = scan->recovery.source;
    if (!side)
        follow_check_header(followed); /* it may have been closed just now */
    if (side && !followed->side && followed->is_held && source_hold(side))
        followed->side = side;
    else if (side && !followed->side)
        source_free(side);
    return result;
}

/* An event that a later one depends on was committed before that was stamped. So all that is
 * needed has been found for the events up to the start of this scan. Where our clock says nothing
 * of the trace's, the latest event of the scans before is as safe. */
static int64_t find_horizon(const struct followed *followed, int64_t present)
{
    struct process *process = followed->process;
    int64_t now = sync_time(&process->raw_line, present);
    int64_t seen =
        process->latest == INT64_MIN ? INT64_MIN : sync_time(&process->line, process->latest);

    if (!process->has_start || !process->boot || process->boot != counter_boot() || seen > now)
        return followed->is_live ? seen : INT64_MAX;
    if (followed->is_live)
        process->outcome.alive_time = present;
    return now - DELAY_NS;
}

static int finish_metadata(struct follower *follower, struct followed *followed)
{
    struct process *process = followed->process;

    stacks_link_new(process, &followed->unlinked);
    if (!followed->has_new_definitions)
        return 0;
    followed->has_new_definitions = false;
    return roles_assign(process) &&
                   (!follower->name_function ||
                    functions_name_process(process, follower->name_function, follower->namer))
               ? 0
               : report_no_memory(&follower->set->report);
}

static int scan_files(struct follower *follower, struct followed *followed)
{
    struct process *process = followed->process;
    bool is_whole = false;

    follow_check_writer(follower, followed);
    struct process_scan scan = {follower, followed,
                                .horizon = find_horizon(followed, follower->scanned_at)};
    if (followed->is_lost) {
        backlog_rewind(follower, followed);
        return 0;
    }
    if (process->kept.is_summary) { /* its totals are rewritten, and must be read whole */
        followed->horizon = scan.horizon;
        followed->is_complete = !followed->is_live;
        return 0;
    }
    VEC_FOR_EACH (stream, &followed->waiting) {
        free(stream->open);
        stream->open = NULL;
    }
    int result = read_side_file(&scan);
    if (!result)
        result = scan_chunks(&scan, &is_whole);
    for (size_t i = 0; !result && is_whole && i < scan.recovery.chunks.count; i++)
        result = take_buffer(&scan, &scan.recovery.chunks.items[i]);

    /* A side file that was there is being renamed, or removed as the trace is closed. */
    bool lacks_buffers = !scan.recovery.is_found && !(process->header.flags & HEADER_CLOSED);
    followed->had_buffers |= scan.recovery.is_found;
    followed->lacks_buffers = followed->is_live && ((lacks_buffers && !followed->had_buffers) ||
                                                    process->header.flags & HEADER_VOLATILE);
    if (!followed->is_live || (is_whole && !(lacks_buffers && followed->had_buffers)))
        followed->horizon = scan.horizon;
    followed->is_complete = !followed->is_live && is_whole && !lacks_buffers;
    process->info.lost = MAX(process->header.lost, scan.recovery.lost);
    recover_free(&scan.recovery);
    return result ? result : finish_metadata(follower, followed);
}

int follow_scan_process(struct follower *follower, struct followed *followed)
{
    int result = scan_files(follower, followed);

    if (result || !followed->copy.source ||
        (!followed->is_lost && (followed->is_live || followed->is_complete)))
        return result;
    follow_take_copy(follower, followed);
    return scan_files(follower, followed);
}
