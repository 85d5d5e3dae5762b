/* Copies one process: as it is when it is intact, and as a new, closed member when not. */
#include "config.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/bytes.h"
#include "format/crc32c.h"
#include "format/writer.h"
#include "read/legacy.h"
#include "read/walk.h"

#define PIECE ((size_t)64 * LEGACY_BLOCK_SIZE)

int archive_put(struct outfile *file, uint64_t offset, const void *data, size_t size,
                struct report *report)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(file->fd, (const char *)data + done, size - done, (off_t)(offset + done));

        if (count > 0)
            done += (size_t)count;
        else if (!count || errno != EINTR)
            return outfile_write_failed(file, count ? errno : EIO, report);
    }
    return 0;
}

static int cannot_read(const struct process *process)
{
    return report_failure(&process->input->report, errno, "%s: cannot read: %s",
                          process->source->path,
                          errno ? strerror(errno) : "it is damaged, or changed meanwhile");
}

static int copy_intact(struct process *process, struct outfile *file, uint64_t offset)
{
    struct input *input = process->input;
    uint64_t done = 0;

#ifdef HAVE_COPY_FILE_RANGE
    /* The kernel copies, or only shares the blocks. On any trouble, the loop below takes over. */
    for (ssize_t count = 1; count > 0 && done < process->size; done += (uint64_t)MAX(count, 0)) {
        off_t from = (off_t)(process->base + done), to = (off_t)(offset + done);

        count = copy_file_range(source_fd(process->source), &from, file->fd, &to,
                                (size_t)MIN(process->size - done, 1 << 30), 0);
    }
#endif
    while (done < process->size) {
        size_t size = (size_t)MIN(process->size - done, PIECE);

        if (!vec_reserve(&input->scratch, size))
            return report_no_memory(&input->report);
        if (source_read(process->source, process->base + done, input->scratch.items, size) < size)
            return cannot_read(process);
        int result = archive_put(file, offset + done, input->scratch.items, size, &input->report);
        if (result)
            return result;
        done += size;
    }
    return 0;
}

struct rewrite {
    struct writer writer;
    struct outfile *file;
    struct report *report;
    uint64_t base;
    bool saw_damage;
};

static int write_member(void *context, uint64_t offset, const void *data, size_t size)
{
    struct rewrite *rewrite = context;

    return archive_put(rewrite->file, rewrite->base + offset, data, size, rewrite->report);
}

static int rewrite_chunk(struct process *process, const struct chunk_ref *chunk, void *context)
{
    struct rewrite *rewrite = context;
    uint8_t *bytes = walk_peek(process, chunk);

    rewrite->saw_damage |= !bytes;
    return bytes ? writer_append(&rewrite->writer, bytes) : 0;
}

static int copy_rewriting(struct process *process, struct outfile *file, uint64_t *offset)
{
    struct rewrite rewrite = {.file = file, .report = &process->input->report, .base = *offset};
    struct writer *writer = &rewrite.writer;
    bool was_closed = process->header.flags & HEADER_CLOSED;
    bool was_unfinished =
        !was_closed && process->header.flags & (HEADER_NOT_FINALIZED | HEADER_EXITED);
    struct scan scan = {.end = process->size, .is_quiet = true, .tail_may_tear = was_unfinished};

    writer_init(writer, write_member, &rewrite);
    writer->header = process->header;
    int result = walk_scan(process, &scan, rewrite_chunk, &rewrite);
    for (size_t i = 0; !result && i < process->recovered.count; i++)
        result = writer_append(writer, process->recovered.items[i]);
    for (size_t i = 0; !result && i < process->additions.count; i++)
        result = writer_append(writer, process->additions.items[i]);
    if ((!was_unfinished && !process->is_intact) || scan.saw_damage || rewrite.saw_damage)
        writer->header.flags |= HEADER_INCOMPLETE;
    if (!result && !(result = writer_close(writer)) && !writer->header.index)
        result = -EIO; /* write_member has said why */
    *offset += writer->end;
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

static int copy_legacy(struct process *process, struct outfile *file, uint64_t *offset, bool wrap)
{
    struct input *input = process->input;
    uint64_t total = process->legacy->headers_size + process->legacy->body_size;
    uint64_t start = *offset + (wrap ? HEADER_SIZE : 0), end = start + total;
    int result = vec_reserve(&input->scratch, PIECE) ? 0 : report_no_memory(&input->report);

    for (uint64_t done = 0; !result && done < total; done += PIECE) {
        uint8_t *bytes = input->scratch.items, sums[4 * PIECE / LEGACY_BLOCK_SIZE], *sum = sums;
        size_t size = (size_t)MIN(total - done, PIECE);

        if (read_plain(process, done, bytes, size) < size)
            return cannot_read(process);
        for (size_t at = 0; wrap && at < size; at += LEGACY_BLOCK_SIZE, sum += 4)
            store32(sum, crc32c(0, bytes + at, MIN(size - at, LEGACY_BLOCK_SIZE)));
        if (!(result = archive_put(file, start + done, bytes, size, &input->report)))
            result = archive_put(file, end, sums, (size_t)(sum - sums), &input->report);
        end += (size_t)(sum - sums);
    }
    if (!result && wrap) {
        struct header header = {FORMAT_VERSION, HEADER_LEGACY, HEADER_CLOSED,
                                .length = end - *offset, .index = total};
        uint8_t bytes[HEADER_SIZE];

        header_encode(bytes, &header);
        result = archive_put(file, *offset, bytes, sizeof bytes, &input->report);
    }
    *offset = end;
    return result;
}

static int check_chunk(struct process *process, const struct chunk_ref *chunk, void *context)
{
    (void)context;
    if (chunk->type == CHUNK_EVENTS)
        walk_load(process, chunk);
    return 0;
}

/* People delete what they have merged, so damage must not pass unseen. */
static int check_intact(struct process *process)
{
    if (process->legacy)
        legacy_report_blocks(process, 0, (size_t)MIN(process->legacy->body_size, SIZE_MAX / 2));
    int result = process->legacy ? 0 : walk_index(process, check_chunk, NULL);
    return MIN(result, 0); /* without an index, opening has checked every chunk */
}

int archive_copy(struct process *process, struct outfile *file, uint64_t *offset, bool wrap)
{
    int result = process->is_intact ? check_intact(process) : 0;

    if (result)
        return result;
    if (process->legacy && !(wrap && process->is_intact))
        return copy_legacy(process, file, offset, wrap);
    if (!process->is_intact || process->additions.count)
        return copy_rewriting(process, file, offset);
    *offset += process->size;
    return copy_intact(process, file, *offset - process->size);
}
