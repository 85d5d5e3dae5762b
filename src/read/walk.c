/* Walks members, and checks chunks. */
#include "config.h"

#include "read/walk.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "format/column.h"
#include "format/crc32c.h"

static bool head_is_sound(struct process *process, const uint8_t *bytes, uint64_t offset,
                          struct chunk_head *head)
{
    if (!chunk_head_decode(bytes, offset, head))
        return false;
    if (!process->has_tag) {
        store32(process->header.id, head->tag);
        process->has_tag = true;
    }
    return head->tag == load32(process->header.id);
}

const char *walk_read(struct process *process, uint64_t offset, uint32_t size, uint8_t *buffer)
{
    size_t total = CHUNK_HEAD_SIZE + (size_t)size;
    struct chunk_head head;

    memset(buffer + total, 0, COLUMN_SLACK);
    if (offset & CATALOG_RECOVERED) {
        const struct recovered_chunk *item = &process->recovered.items[offset & ~CATALOG_RECOVERED];

        return trace_set_read_spill(process->input, item->position, buffer, item->size)
                   ? NULL
                   : "cannot be read back from TMPDIR";
    }
    if (source_read(process->source, process->base + offset, buffer, total) < total)
        return errno ? "cannot be read" : "is cut short";
    if (!head_is_sound(process, buffer, offset, &head) || head.size != size ||
        head.payload != crc32c(0, buffer + CHUNK_HEAD_SIZE, size))
        return "fails its checksum";
    return NULL;
}

void walk_report_to(struct report *report, const struct process *process, uint64_t offset,
                    uint32_t size, const char *problem, const char *consequence)
{
    uint64_t start = process->base + offset;

    if (offset & CATALOG_RECOVERED)
        report_damage(report, "%s: a buffer in its side file %s; skipped %s", process->source->path,
                      problem, consequence);
    else
        report_damage(report, "%s: the chunk at bytes %" PRIu64 " to %" PRIu64 " %s; skipped %s",
                      process->source->path, start, start + CHUNK_HEAD_SIZE + size - 1, problem,
                      consequence);
}

void walk_report(struct process *process, uint64_t offset, uint32_t size, const char *problem,
                 const char *consequence)
{
    process->is_intact = false;
    walk_report_to(&process->input->report, process, offset, size, problem, consequence);
}

static const char *read_to_scratch(struct process *process, uint64_t offset, uint32_t size)
{
    struct trace_set *input = process->input;

    if (!vec_reserve(&input->scratch, CHUNK_HEAD_SIZE + (size_t)size + COLUMN_SLACK))
        return "does not fit in memory";
    return walk_read(process, offset, size, input->scratch.items);
}

uint8_t *walk_peek(struct process *process, const struct chunk_ref *chunk)
{
    return read_to_scratch(process, chunk->offset, chunk->size) ? NULL
                                                                : process->input->scratch.items;
}

uint8_t *walk_load(struct process *process, const struct chunk_ref *chunk)
{
    const char *problem = read_to_scratch(process, chunk->offset, chunk->size);

    if (!problem)
        return process->input->scratch.items;
    walk_report(process, chunk->offset, chunk->size, problem,
                chunk->type == CHUNK_EVENTS     ? "its events"
                : chunk->type == CHUNK_STACKS   ? "the stacks in it"
                : chunk->type == CHUNK_CLOCK    ? "its clock measurement"
                : chunk->type == CHUNK_TOPOLOGY ? "the topology in it"
                : chunk->type == CHUNK_OUTCOME  ? "what it says of the process's end"
                : chunk->type == CHUNK_TOTALS   ? "the summary's totals"
                : chunk->type == CHUNK_PAGES    ? "the page sample in it"
                : chunk->type > CHUNK_TOPOLOGY  ? "that part of a snapshot"
                                                : "the names in it");
    return NULL;
}

static struct chunk_ref decode_entry(const uint8_t *entry, uint64_t offset)
{
    struct chunk_ref chunk = {.offset = offset, .type = load16(entry), .size = load32(entry + 4)};

    span_decode(entry + 8, &chunk.span);
    return chunk;
}

struct index {
    uint64_t previous, first; /* the index chunk before it, and the first chunk that it lists */
    uint64_t end;
    size_t count;
    const uint8_t *entries;
    uint8_t bytes[INDEX_MAX_SIZE + COLUMN_SLACK];
};

static bool read_index(struct process *process, uint64_t offset, struct index *index)
{
    struct chunk_head head;

    if (offset >= process->size ||
        source_read(process->source, process->base + offset, index->bytes, CHUNK_HEAD_SIZE) <
            CHUNK_HEAD_SIZE ||
        !head_is_sound(process, index->bytes, offset, &head) || head.type != CHUNK_INDEX ||
        head.size > INDEX_MAX_SIZE - CHUNK_HEAD_SIZE ||
        head.size % INDEX_ENTRY_SIZE != INDEX_LINK_SIZE ||
        walk_read(process, offset, head.size, index->bytes))
        return false;
    index->previous = load64(index->bytes + CHUNK_HEAD_SIZE);
    index->entries = index->bytes + CHUNK_HEAD_SIZE + INDEX_LINK_SIZE;
    index->count = head.size / INDEX_ENTRY_SIZE;
    index->first = offset;
    index->end = offset + CHUNK_HEAD_SIZE + head.size;
    for (size_t i = 0; i < index->count; i++) {
        uint64_t size = decode_entry(index->entries + i * INDEX_ENTRY_SIZE, 0).size;

        if (size > MAX_CHUNK_BYTES || CHUNK_HEAD_SIZE + size > index->first)
            return false;
        index->first -= CHUNK_HEAD_SIZE + size;
    }
    return true;
}

static int visit_entries(struct process *process, const struct index *index, walk_fn *visit,
                         void *context)
{
    uint64_t offset = index->first;
    int result = 0;

    for (size_t i = 0; !result && i < index->count; i++) {
        struct chunk_ref chunk = decode_entry(index->entries + i * INDEX_ENTRY_SIZE, offset);

        result = visit(process, &chunk, context);
        offset += CHUNK_HEAD_SIZE + chunk.size;
    }
    return result;
}

int walk_index(struct process *process, walk_fn *visit, void *context)
{
    VEC(uint64_t) chain = {0};
    uint64_t covered_from = process->size;
    struct index index;
    int result = 0;

    /* The chain must account for every byte of the member, which also rules out loops. */
    for (uint64_t offset = process->header.index; offset && !result; offset = index.previous) {
        if (!read_index(process, offset, &index) || index.end != covered_from)
            break;
        if (!vec_push(&chain, offset))
            result = report_no_memory(&process->input->report);
        covered_from = index.first;
    }
    if (!result && (covered_from != HEADER_SIZE || !chain.count))
        result = 1;
    for (size_t i = chain.count; !result && i-- > 0;)
        if (chain.count == 1 || read_index(process, chain.items[i], &index))
            result = visit_entries(process, &index, visit, context);
        else
            result = report_failure(&process->input->report, EIO, "%s: changed while it was read",
                                    process->source->path);
    free(chain.items);
    return result;
}

static bool is_file_header(const uint8_t *bytes, size_t size)
{
    struct header header;

    return size >= HEADER_SIZE && header_decode(bytes, &header) == HEADER_VALID;
}

uint64_t walk_resync(struct process *process, const struct scan *scan, uint64_t offset)
{
    enum { STEP = 8192 };
    uint8_t bytes[STEP + HEADER_SIZE];
    struct chunk_head head;

    for (; offset < scan->end; offset += STEP) {
        size_t wanted = (size_t)MIN(sizeof bytes, scan->end - offset);
        size_t size = source_read(process->source, process->base + offset, bytes, wanted);

        if (!size && !errno)
            break;
        for (size_t at = 0; at < STEP && at + CHUNK_HEAD_SIZE <= size; at++)
            if ((bytes[at] == (uint8_t)CHUNK_MAGIC[0] &&
                 head_is_sound(process, bytes + at, offset + at, &head)) ||
                (bytes[at] == (uint8_t)FORMAT_MAGIC[0] && scan->seeks_header &&
                 is_file_header(bytes + at, size - at)))
                return offset + at;
    }
    return scan->end;
}

static void report_range(struct process *process, struct scan *scan, uint64_t from, uint64_t to)
{
    scan->saw_damage = true;
    if (!scan->is_quiet)
        report_damage(&process->input->report,
                      "%s: bytes %" PRIu64 " to %" PRIu64
                      " are damaged; skipped any events in them",
                      process->source->path, process->base + from, process->base + to - 1);
}

/* A scan takes an events chunk's span from its payload, which it must therefore check. Index
 * chunks are checked only so that damage to them is reported. */
static int scan_chunk(struct process *process, struct scan *scan, struct chunk_ref *chunk,
                      walk_fn *visit, void *context)
{
    bool is_events = chunk_has_span(chunk->type);

    if (is_events && scan->skips_events)
        return 0;
    if ((is_events || chunk->type == CHUNK_INDEX) &&
        (read_to_scratch(process, chunk->offset, chunk->size) ||
         (is_events && chunk->size < EVENTS_HEAD_SIZE))) {
        report_range(process, scan, chunk->offset, chunk->offset + CHUNK_HEAD_SIZE + chunk->size);
        return 0;
    }
    if (is_events)
        span_decode(process->input->scratch.items + CHUNK_HEAD_SIZE, &chunk->span);
    return chunk->type == CHUNK_INDEX ? 0 : visit(process, chunk, context);
}

int walk_scan(struct process *process, struct scan *scan, walk_fn *visit, void *context)
{
    int result = 0;

    for (uint64_t offset = MAX(scan->offset, HEADER_SIZE);
         !result && !(scan->stops_at_damage && scan->saw_damage) &&
         (scan->offset = offset) < scan->end;) {
        uint8_t bytes[HEADER_SIZE];
        size_t size = source_read(process->source, process->base + offset, bytes,
                                  (size_t)MIN(sizeof bytes, scan->end - offset));
        struct chunk_head head;
        bool is_sound = size >= CHUNK_HEAD_SIZE && head_is_sound(process, bytes, offset, &head);

        if (scan->seeks_header && is_file_header(bytes, size)) {
            scan->end = offset;
        } else if (is_sound && CHUNK_HEAD_SIZE + head.size <= scan->end - offset) {
            struct chunk_ref chunk = {.offset = offset, .size = head.size, .type = head.type};

            result = scan_chunk(process, scan, &chunk, visit, context);
            offset += CHUNK_HEAD_SIZE + head.size;
        } else if (scan->tail_may_tear && (is_sound || scan->end - offset < CHUNK_HEAD_SIZE)) {
            break;
        } else {
            uint64_t next = scan->stops_at_damage ? offset : walk_resync(process, scan, offset + 1);

            report_range(process, scan, offset, next);
            offset = next;
        }
    }
    return result;
}
