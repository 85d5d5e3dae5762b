/* Packs a side file's segments into the chunks that their flushes would have written, and takes
 * the chunks in its stages.
 *
 * The recorder may be running. So each lane's position is read first, and only what it had
 * committed by then is taken; and a segment counts only if its head is the same after the copy. A
 * thread may also take back its last records, so an open segment is read twice. */
#include "config.h"

#include "read/recover.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/counter.h"
#include "base/path.h"
#include "format/crc32c.h"
#include "format/pack.h"
#include "format/record.h"
#include "format/side.h"
#include "read/load_metadata.h"

struct region {
    uint64_t offset;
    struct side_region head;
};

struct side {
    struct process *process;
    struct recovery *recovery;
    struct source *source;
    struct side_header header;
    struct scale scale;
    VEC(struct region) regions;
    struct table lanes; /* stream number to region */
    struct packer *packer;
    bool is_changing; /* the end of the records that were read may be part of a newer one */
    VEC(uint8_t) records;
    VEC(uint8_t) chunk;
};

static bool read_at(struct side *side, uint64_t offset, void *data, size_t size)
{
    return source_read(side->source, offset, data, size) == size;
}

static void report_bad(struct side *side, uint64_t from, uint64_t to)
{
    side->recovery->saw_damage = true;
    report_damage(&side->process->input->report,
                  "%s: bytes %" PRIu64 " to %" PRIu64 " are damaged; skipped any events in them",
                  side->source->path, from, to - 1);
}

static bool try_path(struct side *side, const char *path)
{
    struct report ignored = {0};
    struct stat status;

    if (stat(path, &status) || !S_ISREG(status.st_mode) ||
        source_open(&side->source, &side->process->input->pool, path, &ignored))
        return false;
    if (read_at(side, 0, &side->header, sizeof side->header) &&
        !memcmp(side->header.magic, SIDE_MAGIC, FORMAT_MAGIC_SIZE) &&
        !memcmp(side->header.id, side->process->header.id, FORMAT_ID_SIZE)) {
        if (side->header.abi == SIDE_ABI)
            return true;
        side->recovery->is_foreign = true;
    }
    source_free(side->source);
    side->source = NULL;
    return false;
}

/* Beside the trace first: the two may have been moved or copied together. */
static bool find_file(struct side *side)
{
    const struct process *process = side->process;
    const char *trace = process->source->path, *recorded = process->side_path;
    char path[PATH_MAX], folder[PATH_MAX];

    if ((side->source = side->recovery->source))
        return read_at(side, 0, &side->header, sizeof side->header);
    if (side_path(path, sizeof path, NULL, trace, process->header.id) && try_path(side, path))
        return true;
    if (!recorded)
        return false;
    snprintf(path, sizeof path, "%.*s%s", (int)(path_base(trace) - trace), trace,
             path_base(recorded));
    if (try_path(side, path) || try_path(side, recorded))
        return true;
    /* A kill may have come between renaming the side file and saying so. */
    snprintf(folder, sizeof folder, "%.*s", (int)(path_base(recorded) - recorded), recorded);
    return side_path(path, sizeof path, folder, trace, process->header.id) && try_path(side, path);
}

/* A recorder that never flushed knows the rate only from its first moments, to some parts in a
 * million. On the same boot we can measure it over all the time since. The kernel's own rate has 24
 * bits of fraction, so rounding to those makes every reading of the trace agree. */
static void refine_rate(struct side *side)
{
    const uint64_t second = 1000000000, grain = (uint64_t)1 << (SCALE_RATE_BITS - 24);
    struct scale *scale = &side->scale;

    if (!scale->count || scale->count == SCALE_PIECES || !side->header.boot ||
        side->header.boot != counter_boot())
        return;
    const struct scale_piece last = scale->pieces[scale->count - 1];
    struct clock_pair now = counter_read_pair(CAREFULLY);
    uint64_t from = MAX(side->header.checked, last.tick), rate = 0;
    if (last.rate >= grain)
        from += (second << 24) / (last.rate / grain);
    if (now.tick > from && last.time >= 0)
        rate = (scale_rate(now.tick - last.tick, now.time - last.time) + grain / 2) / grain * grain;
    if (from <= last.tick || MAX(rate, last.rate) - MIN(rate, last.rate) > last.rate / 2000)
        return; /* too soon to matter, or the machine has slept */
    struct scale_piece piece = {from, scale_time(scale, from), rate};
    scale->pieces[scale->count++] = piece;
}

static void take_scale(struct side *side)
{
    for (int tries = 0; tries < 100; tries++) {
        uint64_t current = side->header.current_scale;

        if (!read_at(side, 0, &side->header, sizeof side->header) ||
            side->header.current_scale == current)
            break;
    }
    side->scale = side->header.scales[side->header.current_scale % 2];
    if (side->scale.count > SCALE_PIECES)
        side->scale.count = 0;
    for (size_t i = 1; i < side->scale.count; i++)
        if (side->scale.pieces[i].tick <= side->scale.pieces[i - 1].tick)
            side->scale.count = 0;
}

/* Two readings that agree show that the cursor belongs to that segment or a later one. */
static bool read_region(struct side *side, struct region *region)
{
    struct side_region *head = &region->head, earlier;

    if (!read_at(side, region->offset, head, sizeof *head))
        return false;
    for (int tries = 0; tries < 1000; tries++) {
        earlier = *head;
        if (!read_at(side, region->offset, head, sizeof *head))
            return false;
        if (head->stream == earlier.stream && head->sequence == earlier.sequence)
            break;
    }
    if (head->size < SIDE_HEAD_SIZE || head->size > side->source->size - region->offset)
        return false;
    return !head->segment_count ||
           (head->segment_size > SIDE_HEAD_SIZE &&
            head->segment_count <= (head->size - SIDE_HEAD_SIZE) / head->segment_size);
}

/* Lists the regions from `*offset` on. */
static bool list_regions(struct side *side, uint64_t *offset)
{
    if (!read_at(side, 0, &side->header, sizeof side->header))
        return true;
    source_refresh(side->source);
    while (*offset < side->header.end) {
        struct region region = {.offset = *offset};

        if (*offset >= side->source->size || !read_region(side, &region)) {
            report_bad(side, *offset, side->header.end);
            *offset = UINT64_MAX;
            break;
        }
        if (!vec_push(&side->regions, region))
            return false;
        side->recovery->lost += region.head.lost;
        *offset += region.head.size;
    }
    return true;
}

/* A side file has no checksums, and after a power cut its pages may be old or blank. Returns how
 * many bytes are records that this segment can hold. */
static size_t check_records(const uint8_t *records, size_t used, const struct side_segment *segment,
                            uintptr_t pending, size_t *pending_at)
{
    const uint64_t skew_between_cores = 1 << 20;
    uint64_t floor =
        segment->in_ticks ? segment->opened - MIN(segment->opened, skew_between_cores) : 0;
    size_t at = 0;

    while (used - at >= RECORD_REGULAR_HEAD && (!at || used <= PACK_MAX_BYTES)) {
        unsigned type = records[at + RECORD_TYPE] & ~RECORD_UNCONFIRMED;
        uint64_t size = (uint64_t)record_head_size(type) + record_payload_size(records + at);

        if (size > used - at || type > RECORD_LAST || type == LITL_TYPE_OFFSET ||
            record_time(records + at) < floor)
            break;
        if (segment->address + at == pending)
            *pending_at = at;
        at += (size_t)size;
    }
    return at;
}

static bool keep_copy(struct side *side, const uint8_t *chunk)
{
    uint8_t *copy = malloc(chunk_total_size(chunk));

    if (!copy || !vec_push(&side->recovery->chunks, copy)) {
        free(copy);
        return false;
    }
    memcpy(copy, chunk, chunk_total_size(chunk));
    return true;
}

static bool list_if_unsettled(struct side *side, const struct side_segment *segment,
                              const struct side_region *lane, size_t size, size_t pending_at)
{
    const uint8_t *records = side->records.items;
    struct unsettled_segment found = {segment->stream, segment->sequence, 0, 0};
    size_t at = 0;

    for (size_t next; at < size; at = next, found.sound++) {
        next = at + record_head_size(records[at + RECORD_TYPE]) + record_payload_size(records + at);
        if ((at == pending_at && record_fill_of(records + at) != RECORD_FILLED) ||
            (next == size && side->is_changing && lane->withdrawn &&
             record_time(records + at) == lane->withdrawn))
            break;
    }
    found.cursor = segment->address + at;
    return (at == size && !side->is_changing) || vec_push(&side->recovery->unsettled, found);
}

static bool keep_chunk(struct side *side, uint64_t offset, size_t used,
                       const struct side_segment *segment, const struct side_region *lane)
{
    uint8_t *records = side->records.items;
    size_t pending_at = SIZE_MAX;
    struct pack_job job = {
        .records = records,
        .size = check_records(records, used, segment, (uintptr_t)lane->pending, &pending_at),
        .scale = segment->in_ticks ? &side->scale : NULL,
        .head = side_events_head(segment)};

    if (side->recovery->so_far && side->recovery->is_live) {
        if (!list_if_unsettled(side, segment, lane, job.size, pending_at))
            return false;
    } else if (pending_at != SIZE_MAX) {
        records[pending_at + RECORD_TYPE] |= RECORD_UNCONFIRMED;
    }
    if (job.scale && !job.scale->count)
        job.size = 0;
    if (!vec_reserve(&side->chunk, pack_bound(job.size)))
        return false;
    pack_records(side->packer, &job, side->chunk.items);
    if (job.packed < used && !side->is_changing)
        report_bad(side, offset + SIDE_HEAD_SIZE + job.packed, offset + SIDE_HEAD_SIZE + used);
    return !job.packed || keep_copy(side, side->chunk.items);
}

static bool holds_records(const struct side_segment *segment)
{
    return segment->state != SEGMENT_FREE && segment->state != SEGMENT_STAGE;
}

static const struct recovered_so_far *find_so_far(const struct side *side, uint32_t stream)
{
    return side->recovery->so_far ? table_get(side->recovery->so_far, stream) : NULL;
}

static bool has_news(const struct side *side, const struct side_region *lane)
{
    const struct recovered_so_far *so_far = find_so_far(side, lane->stream);

    if (!so_far || so_far->sequence != lane->sequence)
        return !so_far || (int32_t)(lane->sequence - so_far->sequence) > 0;
    return !so_far->cursor || so_far->cursor != (uintptr_t)lane->lane.cursor;
}

/* Null if that segment was opened after the lanes' positions were read, or is not wanted. */
static const struct region *find_lane(const struct side *side, uint32_t stream, uint32_t sequence)
{
    const struct region *region = table_get(&side->lanes, stream);
    const struct recovered_so_far *so_far = find_so_far(side, stream);

    if (so_far && (int32_t)(sequence - so_far->sequence) < 0)
        return NULL;
    return region && (int32_t)(sequence - region->head.sequence) <= 0 ? region : NULL;
}

static bool is_same_segment(struct side *side, uint64_t offset, const struct side_segment *segment)
{
    struct side_segment again;

    return read_at(side, offset, &again, sizeof again) && holds_records(&again) &&
           again.stream == segment->stream && again.sequence == segment->sequence;
}

/* How many of the bytes that were read are still committed, and still the same. */
static size_t count_settled(struct side *side, uint64_t offset, const struct side_segment *segment,
                            const struct region *lane, size_t used)
{
    struct side_region now;
    uint8_t *again = side->records.items + used + 32;
    size_t same = 0;

    if (read_at(side, lane->offset, &now, sizeof now) && now.sequence == segment->sequence)
        used = (size_t)MIN(used, (uint64_t)((uintptr_t)now.lane.cursor - segment->address));
    if (read_at(side, offset + SIDE_HEAD_SIZE, again, used))
        while (same < used && again[same] == side->records.items[same])
            same++;
    return same;
}

/* False only when out of memory. */
static bool read_segment(struct side *side, uint64_t offset, uint64_t room)
{
    struct side_segment segment;

    if (!read_at(side, offset, &segment, sizeof segment) || !holds_records(&segment))
        return true;
    /* The first reading may have caught the head in mid-change; one that follows it has not. */
    struct side_segment first = segment;
    if (!read_at(side, offset, &segment, sizeof segment) || !holds_records(&segment) ||
        segment.stream != first.stream || segment.sequence != first.sequence)
        return true;
    const struct region *region = find_lane(side, segment.stream, segment.sequence);
    if (!region)
        return true;
    const struct side_region *lane = &region->head;
    uint64_t used =
        first.state == SEGMENT_OPEN ? (uintptr_t)lane->lane.cursor - segment.address : segment.used;
    if (first.state > SEGMENT_FULL || used > room || used > MAX_CHUNK_BYTES - 4096) {
        report_bad(side, offset, offset + SIDE_HEAD_SIZE + room);
        return true;
    }
    side->is_changing = first.state == SEGMENT_OPEN && side->recovery->is_live;
    if (!vec_reserve(&side->records, ((size_t)used << side->is_changing) + 32))
        return false;
    memset(side->records.items + used, 0, 32);
    if (!used || !read_at(side, offset + SIDE_HEAD_SIZE, side->records.items, (size_t)used))
        return true;
    if (side->is_changing)
        used = count_settled(side, offset, &segment, region, (size_t)used);
    return !is_same_segment(side, offset, &segment) ||
           keep_chunk(side, offset, (size_t)used, &segment, lane);
}

static struct span span_of(const uint8_t *chunk)
{
    struct span span;

    span_decode(chunk + CHUNK_HEAD_SIZE, &span);
    return span;
}

/* The rest of its head is filled in only on the way to the trace. */
static bool is_staged_chunk(const uint8_t *chunk, size_t left)
{
    if (left < CHUNK_HEAD_SIZE + EVENTS_HEAD_SIZE)
        return false;
    size_t size = load32(chunk + 8);
    return chunk_has_span(load16(chunk + 4)) && size >= EVENTS_HEAD_SIZE &&
           size <= left - CHUNK_HEAD_SIZE &&
           load32(chunk + 12) == crc32c(0, chunk + CHUNK_HEAD_SIZE, size);
}

/* False only when out of memory. Chunks that a running recorder overwrites are in the trace. */
static bool read_stage(struct side *side, uint64_t offset, uint64_t room)
{
    struct side_segment stage, again;
    size_t at = 0;

    if (!read_at(side, offset, &stage, sizeof stage) || stage.state != SEGMENT_STAGE || !stage.used)
        return true;
    size_t used = (size_t)MIN(stage.used, room);
    if (!vec_reserve(&side->records, used))
        return false;
    const uint8_t *chunks = side->records.items;
    bool is_read = read_at(side, offset + SIDE_HEAD_SIZE, side->records.items, used);
    for (; is_read && is_staged_chunk(chunks + at, used - at);
         at += chunk_total_size(chunks + at)) {
        struct span span = span_of(chunks + at);

        if (find_lane(side, span.stream, span.sequence) && !keep_copy(side, chunks + at))
            return false;
    }
    if (at < stage.used && !side->recovery->is_live &&
        read_at(side, offset, &again, sizeof again) && again.sequence == stage.sequence)
        report_bad(side, offset + SIDE_HEAD_SIZE + at, offset + SIDE_HEAD_SIZE + MAX(used, at + 1));
    return true;
}

static bool visit_segments(struct side *side, const struct region *region,
                           bool (*visit)(struct side *, uint64_t offset, uint64_t room))
{
    if (region->head.stream && !has_news(side, &region->head))
        return true;
    for (uint64_t n = 0; n < region->head.segment_count; n++)
        if (!visit(side, region->offset + SIDE_HEAD_SIZE + n * region->head.segment_size,
                   region->head.segment_size - SIDE_HEAD_SIZE))
            return false;
    return true;
}

/* Events move from a segment to a stage, so the stages come last, in the regions that there are by
 * then. Damage to a region's head has been reported. */
static bool read_stages(struct side *side)
{
    struct region region = {.offset = MAX(side->header.size, sizeof side->header)};

    read_at(side, 0, &side->header, sizeof side->header);
    source_refresh(side->source);
    for (; region.offset < MIN(side->header.end, side->source->size) && read_region(side, &region);
         region.offset += region.head.size)
        if (!visit_segments(side, &region, read_stage))
            return false;
    return true;
}

static bool read_segments(struct side *side)
{
    uint64_t offset = MAX(side->header.size, sizeof side->header);

    if (!list_regions(side, &offset))
        return false;
    /* Those lanes may have added regions while they were listed. New lanes are left out. */
    size_t lane_count = side->regions.count;
    if (!list_regions(side, &offset))
        return false;
    take_scale(side);
    refine_rate(side);
    for (size_t i = 0; i < lane_count; i++) {
        struct region *region = &side->regions.items[i];

        if (region->head.stream && has_news(side, &region->head) &&
            !table_put(&side->lanes, region->head.stream, region))
            return false;
    }
    if (side->recovery->so_far && !side->lanes.count)
        return true;
    for (size_t i = 0; i < side->regions.count; i++)
        if (!visit_segments(side, &side->regions.items[i], read_segment))
            return false;
    return read_stages(side);
}

static int compare_chunks(const void *a, const void *b)
{
    struct span first = span_of(*(uint8_t *const *)a), second = span_of(*(uint8_t *const *)b);

    if (first.stream != second.stream)
        return COMPARE(first.stream, second.stream);
    return (int32_t)(first.sequence - second.sequence);
}

int recover_read(struct process *process, struct recovery *recovery)
{
    struct side side = {.process = process, .recovery = recovery};

    if (!(recovery->is_found = find_file(&side)))
        return 0;
    if (!recovery->so_far)
        recovery->is_live = source_is_locked(side.source);
    bool has_memory = (side.packer = calloc(1, packer_size())) && read_segments(&side);
    read_at(&side, 0, &side.header, sizeof side.header);
    vec_sort(&recovery->chunks, compare_chunks);
    recovery->written = MAX(side.header.written, HEADER_SIZE);
    recovery->lost += side.header.lost;
    process->header.flags |= side.header.flags & HEADER_UNSEEN;
    recovery->min_duration = side.header.min_duration;

    if (recovery->so_far)
        recovery->source = side.source;
    else
        source_free(side.source);
    table_free(&side.lanes, NULL);
    free(side.packer);
    free(side.regions.items);
    free(side.records.items);
    free(side.chunk.items);
    return has_memory ? 0 : report_no_memory(&process->input->report);
}

int recover_adopt(struct process *process, struct recovery *recovery)
{
    struct trace_set *input = process->input;
    int result = 0;

    for (size_t i = 0; !result && i < recovery->chunks.count; i++) {
        uint8_t *bytes = recovery->chunks.items[i];
        struct chunk_ref chunk = {.offset = CATALOG_RECOVERED | process->recovered.count,
                                  .size = (uint32_t)(chunk_total_size(bytes) - CHUNK_HEAD_SIZE),
                                  .type = load16(bytes + 4),
                                  .span = span_of(bytes)};
        const struct stream *stream = table_get(&process->stream_numbers, chunk.span.stream);

        if (stream && (int32_t)(chunk.span.sequence - stream->last_sequence) <= 0)
            continue;
        struct recovered_chunk kept = {.size = chunk_total_size(bytes)};
        if (!(kept.position = trace_set_spill(input, bytes, kept.size)) ||
            !vec_push(&process->recovered, kept))
            return report_no_memory(&input->report);
        free(bytes);
        recovery->chunks.items[i] = NULL;
        result = load_chunk(process, &chunk, NULL);
    }
    return result;
}

void recover_free(struct recovery *recovery)
{
    for (size_t i = 0; i < recovery->chunks.count; i++)
        free(recovery->chunks.items[i]);
    free(recovery->chunks.items);
    free(recovery->unsettled.items);
}
