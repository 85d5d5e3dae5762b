/* Copies one process as a closed member, and checks each chunk on the way: people delete what they
 * have merged, so damage must not pass unseen. */
#include "config.h"

#include <errno.h>
#include <stdlib.h>

#include "archive/archive.h"
#include "format/crc32c.h"
#include "read/legacy.h"
#include "read/topology.h"

#define FOUND_DAMAGE 1

/* Small enough to stay in a core's cache from reading, through checking, to writing. */
#define COPY_PIECE ((size_t)64 * LEGACY_BLOCK_SIZE)

static int copy_put(struct archive_target *target, uint64_t offset, const void *data, size_t size)
{
    return target->write && size ? target->write(target->context, offset, data, size) : 0;
}

static int copy_cannot_read(const struct process *process)
{
    return report_failure(&process->input->report, errno, "%s: cannot read: %s",
                          process->source->path,
                          errno ? strerror(errno) : "it is damaged, or changed meanwhile");
}

struct copy {
    struct writer writer;
    struct process *process;
    struct archive_target *target;
    bool needs_topology, saw_damage;
    uint32_t listed, found; /* checksums of the index's entries, and of the chunks' own */

    /* Chunks that follow each other in the piece leave it in one write. */
    VEC(uint8_t) piece;
    const uint8_t *run;
    uint64_t run_offset;
    size_t run_size;
};

static int flush_run(struct copy *copy)
{
    size_t size = copy->run_size;

    copy->run_size = 0;
    return copy_put(copy->target, copy->target->end + copy->run_offset, copy->run, size);
}

static int write_member(void *context, uint64_t offset, const void *data, size_t size)
{
    struct copy *copy = context;
    bool is_in_piece = (uintptr_t)data - (uintptr_t)copy->piece.items < copy->piece.capacity;

    if (is_in_piece && copy->run_size && data == copy->run + copy->run_size &&
        offset == copy->run_offset + copy->run_size) {
        copy->run_size += size;
        return 0;
    }
    int result = flush_run(copy);
    copy->run = data;
    copy->run_offset = offset;
    copy->run_size = size;
    return result || is_in_piece ? result : flush_run(copy);
}

static int copy_topology(struct copy *copy)
{
    uint8_t *chunk = copy->needs_topology ? topology_load(copy->process) : NULL;

    copy->needs_topology = false;
    return chunk ? writer_append(&copy->writer, chunk) : 0;
}

/* The topology goes where the recorder puts it, so that splitting gives back the same bytes. */
static int copy_chunk(struct copy *copy, uint8_t *chunk)
{
    unsigned type = load16(chunk + 4);
    int result =
        type == CHUNK_INDEX || type == CHUNK_TOPOLOGY ? 0 : writer_append(&copy->writer, chunk);

    return result || type != CHUNK_PROCESS ? result : copy_topology(copy);
}

static void compare_with_index(struct copy *copy, const uint8_t *chunk,
                               const struct chunk_head *head)
{
    uint8_t entry[INDEX_ENTRY_SIZE];

    if (head->type == CHUNK_INDEX && head->size >= INDEX_LINK_SIZE) {
        copy->listed = crc32c(copy->listed, chunk + CHUNK_HEAD_SIZE + INDEX_LINK_SIZE,
                              head->size - INDEX_LINK_SIZE);
        return;
    }
    index_entry_encode(entry, chunk);
    copy->found = crc32c(copy->found, entry, sizeof entry);
}

/* Copies the whole chunks from `*offset` on that one read brings. */
static int copy_piece(struct copy *copy, uint64_t *offset)
{
    struct process *process = copy->process;
    size_t size = (size_t)MIN(process->size - *offset, copy->piece.capacity), at = 0;
    struct chunk_head head = {0};
    int result = 0;

    if (source_read(process->source, process->base + *offset, copy->piece.items, size) < size)
        return copy_cannot_read(process);
    for (; !result && size - at >= CHUNK_HEAD_SIZE; at += CHUNK_HEAD_SIZE + head.size) {
        uint8_t *chunk = copy->piece.items + at;

        if (!chunk_head_decode(chunk, *offset + at, &head) ||
            head.tag != load32(process->header.id) ||
            CHUNK_HEAD_SIZE + head.size > process->size - *offset - at)
            return FOUND_DAMAGE;
        if (CHUNK_HEAD_SIZE + head.size > size - at)
            break;
        if (head.payload != crc32c(0, chunk + CHUNK_HEAD_SIZE, head.size))
            return FOUND_DAMAGE;
        compare_with_index(copy, chunk, &head);
        result = copy_chunk(copy, chunk);
    }
    *offset += at;
    if (result || (result = flush_run(copy)) || at)
        return result;
    if (size < CHUNK_HEAD_SIZE)
        return FOUND_DAMAGE;
    return vec_reserve(&copy->piece, CHUNK_HEAD_SIZE + (size_t)head.size)
               ? 0
               : report_no_memory(&process->input->report);
}

static int copy_intact(struct copy *copy)
{
    struct process *process = copy->process;
    int result = vec_reserve(&copy->piece, (size_t)MIN(process->size, COPY_PIECE))
                     ? 0
                     : report_no_memory(&process->input->report);

    for (uint64_t offset = HEADER_SIZE; !result && offset < process->size;)
        result = copy_piece(copy, &offset);
    return !result && process->header.index && copy->listed != copy->found ? FOUND_DAMAGE : result;
}

static int copy_if_sound(struct process *process, const struct chunk_ref *chunk, void *context)
{
    struct copy *copy = context;
    uint8_t *bytes = walk_peek(process, chunk);

    copy->saw_damage |= !bytes;
    return bytes ? copy_chunk(copy, bytes) : 0;
}

static int copy_recovered(struct copy *copy, size_t number)
{
    size_t size = copy->process->recovered.items[number].size - CHUNK_HEAD_SIZE;
    struct chunk_ref chunk = {
        .offset = CATALOG_RECOVERED | number, .size = (uint32_t)size, .type = CHUNK_EVENTS};
    uint8_t *bytes = walk_load(copy->process, &chunk);

    copy->saw_damage |= !bytes;
    return bytes ? writer_append(&copy->writer, bytes) : 0;
}

static int copy_damaged(struct copy *copy)
{
    struct process *process = copy->process;
    bool was_unfinished = !(process->header.flags & HEADER_CLOSED) &&
                          process->header.flags & (HEADER_NOT_FINALIZED | HEADER_EXITED);
    struct scan scan = {.end = process->size, .is_quiet = true, .tail_may_tear = was_unfinished};
    int result = walk_scan(process, &scan, copy_if_sound, copy);

    for (size_t i = 0; !result && i < process->recovered.count; i++)
        result = copy_recovered(copy, i);
    if (!was_unfinished || scan.saw_damage || copy->saw_damage)
        copy->writer.header.flags |= HEADER_INCOMPLETE;
    return result;
}

static int copy_member(struct process *process, struct archive_target *target)
{
    struct copy copy = {
        .process = process, .target = target, .needs_topology = process->stores_topology};
    struct writer *writer = &copy.writer;

    writer_init(writer, write_member, &copy);
    writer->header = process->header;
    int result = process->is_intact ? copy_intact(&copy) : copy_damaged(&copy);
    if (!result)
        result = copy_topology(&copy);
    for (size_t i = 0; !result && i < process->additions.count; i++)
        result = writer_append(writer, process->additions.items[i]);
    if (!result && !(result = writer_close(writer)) && !writer->header.index)
        result = -EIO; /* the target has said why */
    if (!result)
        target->end += writer->end;
    free(copy.piece.items);
    return result;
}

static size_t read_plain(struct process *process, uint64_t offset, uint8_t *bytes, size_t size)
{
    const struct legacy_process *legacy = process->legacy;
    size_t headers = offset ? 0 : legacy->headers_size;

    memcpy(bytes, legacy->headers, headers);
    return headers + legacy_read(process->source, &legacy->view,
                                 legacy->body + (offset + headers - legacy->headers_size),
                                 bytes + headers, size - headers);
}

/* LiTL's format is wrapped with checksums, or becomes a plain file again. */
static int copy_legacy(struct process *process, struct archive_target *target, bool wrap)
{
    struct trace_set *input = process->input;
    uint64_t total = process->legacy->headers_size + process->legacy->body_size;
    uint64_t start = target->end + (wrap ? HEADER_SIZE : 0), end = start + total;

    if (process->is_intact)
        legacy_report_blocks(&input->report, process, 0,
                             (size_t)MIN(process->legacy->body_size, SIZE_MAX / 2));
    int result = vec_reserve(&input->scratch, COPY_PIECE) ? 0 : report_no_memory(&input->report);
    for (uint64_t done = 0; !result && done < total; done += COPY_PIECE) {
        uint8_t *bytes = input->scratch.items, sums[4 * COPY_PIECE / LEGACY_BLOCK_SIZE],
                *sum = sums;
        size_t size = (size_t)MIN(total - done, COPY_PIECE);

        if (read_plain(process, done, bytes, size) < size)
            return copy_cannot_read(process);
        for (size_t at = 0; wrap && at < size; at += LEGACY_BLOCK_SIZE, sum += 4)
            store32(sum, crc32c(0, bytes + at, MIN(size - at, LEGACY_BLOCK_SIZE)));
        if (!(result = copy_put(target, start + done, bytes, size)))
            result = copy_put(target, end, sums, (size_t)(sum - sums));
        end += (size_t)(sum - sums);
    }
    if (!result && wrap) {
        struct header header = {FORMAT_VERSION, HEADER_LEGACY, HEADER_CLOSED,
                                .length = end - target->end, .index = total};
        uint8_t bytes[HEADER_SIZE];

        header_encode(bytes, &header);
        result = copy_put(target, target->end, bytes, sizeof bytes);
    }
    target->end = end;
    return result;
}

static int check_chunk(struct process *process, const struct chunk_ref *chunk, void *context)
{
    (void)context;
    walk_load(process, chunk);
    return 0;
}

int archive_copy(struct process *process, struct archive_target *target, bool wrap)
{
    if (process->legacy)
        return copy_legacy(process, target, wrap);
    int result = copy_member(process, target);
    if (result != FOUND_DAMAGE)
        return result;
    if ((result = walk_index(process, check_chunk, NULL)) < 0)
        return result;
    if (process->is_intact)
        report_damage(&process->input->report,
                      "%s: its chunks and its index disagree; copied the chunks that are sound",
                      process->source->path);
    process->is_intact = false;
    return copy_member(process, target);
}

struct measure {
    uint64_t chunks, bytes;
};

static int count_chunk(struct process *process, const struct chunk_ref *chunk, void *context)
{
    struct measure *measure = context;

    (void)process;
    if (chunk->type != CHUNK_TOPOLOGY) {
        measure->chunks++;
        measure->bytes += CHUNK_HEAD_SIZE + (size_t)chunk->size;
    }
    return 0;
}

int archive_measure(struct process *process, struct archive_target *target)
{
    struct measure measure = {0};
    struct archive_target counter = {.end = target->end};
    int result = process->is_intact && !process->legacy && !process->additions.count
                     ? walk_index(process, count_chunk, &measure)
                     : 1;

    if (!result) {
        const uint8_t *topology = process->stores_topology ? topology_load(process) : NULL;

        counter.end +=
            writer_member_size(measure.chunks + (topology != NULL),
                               measure.bytes + (topology ? chunk_total_size(topology) : 0));
    } else if (result == 1) {
        result = archive_copy(process, &counter, true);
    }
    target->end = counter.end;
    return result;
}
