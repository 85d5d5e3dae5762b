/* A running recorder writes each copy where the last one is not, and then the header. So a copy
 * that the header names, both before and after it is read, is whole. */
#include "config.h"

#include "read/latest_totals.h"

#include <inttypes.h>

#include "format/column.h"
#include "format/totals.h"
#include "read/load_metadata.h"

#define TRIES 100

struct totals_copy {
    VEC(uint8_t) chunks;
    bool has_failed; /* for lack of memory */
};

static bool read_header(struct process *process, struct header *header)
{
    uint8_t bytes[HEADER_SIZE];

    return source_read(process->source, process->base, bytes, sizeof bytes) == sizeof bytes &&
           header_decode(bytes, header) == HEADER_VALID &&
           !memcmp(header->id, process->header.id, FORMAT_ID_SIZE);
}

/* Adds the chunk at this offset, and gives it. Null if it is not sound. */
static const uint8_t *read_chunk(struct process *process, struct totals_copy *copy, uint64_t offset)
{
    uint8_t bytes[CHUNK_HEAD_SIZE];
    struct chunk_head head;
    uint64_t available = process->source->size - MIN(process->base, process->source->size);

    if (offset > available ||
        source_read(process->source, process->base + offset, bytes, sizeof bytes) < sizeof bytes ||
        !chunk_head_decode(bytes, offset, &head) || head.size > available - offset)
        return NULL;
    size_t total = CHUNK_HEAD_SIZE + (size_t)head.size;
    if ((copy->has_failed |=
         !vec_reserve(&copy->chunks, copy->chunks.count + total + COLUMN_SLACK)))
        return NULL;
    uint8_t *chunk = copy->chunks.items + copy->chunks.count;
    if (walk_read(process, offset, head.size, chunk))
        return NULL;
    copy->chunks.count += total;
    return chunk;
}

/* Nothing tells whether page samples follow, so whatever else is there ends them. */
static void read_page_samples(struct process *process, struct totals_copy *copy, uint64_t start)
{
    for (int i = 0; i < 2; i++) {
        size_t size = copy->chunks.count;
        const uint8_t *chunk = read_chunk(process, copy, start + size);

        if (!chunk || load16(chunk + 4) != CHUNK_PAGES) {
            copy->chunks.count = size;
            return;
        }
    }
}

static bool read_copy(struct process *process, struct totals_copy *copy, uint64_t start)
{
    struct totals_head expected = {0};

    copy->chunks.count = 0;
    for (const uint8_t *chunk; (chunk = read_chunk(process, copy, start + copy->chunks.count));) {
        if (load16(chunk + 4) == CHUNK_THREAD)
            continue;
        if (load16(chunk + 4) != CHUNK_TOTALS || load32(chunk + 8) < TOTALS_HEAD_SIZE)
            return false;
        struct totals_head head = totals_head_decode(chunk + CHUNK_HEAD_SIZE);
        if (head.place != expected.place || (head.place && head.copy != expected.copy))
            return false;
        if (head.place + 1 >= head.count) {
            read_page_samples(process, copy, start);
            return true;
        }
        expected = head;
        expected.place++;
    }
    return false;
}

/* Leaves the header that goes with the copy. False if there is no such pair. */
static bool read_steadily(struct process *process, struct totals_copy *copy)
{
    struct header after;

    for (int tries = 0; tries < TRIES && !copy->has_failed; tries++) {
        const struct header *header = &process->header;

        source_refresh(process->source);
        if (header->flags & HEADER_CLOSED)
            return true;
        bool is_whole = !header->index || read_copy(process, copy, header->index);
        if (!read_header(process, &after))
            continue;
        bool is_steady = after.index == header->index && !after.length == !header->length &&
                         after.flags == header->flags;
        if (is_steady && (is_whole || !source_is_locked(process->source)))
            return is_whole;
        process->header = after;
    }
    return false;
}

static int adopt(struct process *process, const struct totals_copy *copy)
{
    int result = 0;

    for (size_t at = 0, size; !result && at < copy->chunks.count; at += size) {
        const uint8_t *bytes = copy->chunks.items + at;
        struct chunk_ref chunk = {.offset = CATALOG_RECOVERED | process->recovered.count,
                                  .size = load32(bytes + 8),
                                  .type = load16(bytes + 4)};
        struct recovered_chunk kept = {.size = size = chunk_total_size(bytes)};

        if (!(kept.position = trace_set_spill(process->input, bytes, size)) ||
            !vec_push(&process->recovered, kept))
            return report_no_memory(&process->input->report);
        result = load_chunk(process, &chunk, NULL);
    }
    return result;
}

/* Until there is a copy, the header has no length, and the last chunk may be torn. */
static int load_all(struct process *process, const struct totals_copy *copy, bool is_whole)
{
    struct report *report = &process->input->report;
    struct source *source = process->source;
    uint64_t available = source->size - MIN(process->base, source->size);
    uint64_t length = process->header.length;
    struct scan scan = {.end = length ? MIN(length, available) : available,
                        .tail_may_tear = !length || length > available};
    int result = walk_scan(process, &scan, load_chunk, NULL);

    process->size = scan.end;
    process->info.ending = source_is_locked(source) ? LITL_ENDING_RUNNING : LITL_ENDING_UNFINISHED;
    if (!is_whole)
        report_damage(report,
                      "%s: its latest totals, at byte %" PRIu64 ", are damaged or cut short",
                      source->path, process->base + process->header.index);
    if (scan.saw_damage || !is_whole || length > available)
        process->header.flags |= HEADER_INCOMPLETE;
    return result || !is_whole ? result : adopt(process, copy);
}

int latest_totals_open(struct process *process)
{
    struct totals_copy copy = {0};
    bool is_whole = read_steadily(process, &copy);
    int result = copy.has_failed                         ? report_no_memory(&process->input->report)
                 : process->header.flags & HEADER_CLOSED ? 1
                                                         : load_all(process, &copy, is_whole);

    free(copy.chunks.items);
    return result;
}
