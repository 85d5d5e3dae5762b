/* Copies a process in LiTL's format: wrapped with checksums, or as a plain file again. */
#include "config.h"

#include "archive/copy.h"
#include "base/bytes.h"
#include "format/crc32c.h"
#include "read/legacy.h"

static size_t read_plain(struct process *process, uint64_t offset, uint8_t *bytes, size_t size)
{
    const struct legacy_process *legacy = process->legacy;
    size_t headers = offset ? 0 : legacy->headers_size;

    memcpy(bytes, legacy->headers, headers);
    return headers + legacy_read(process->source, &legacy->view,
                                 legacy->body + (offset + headers - legacy->headers_size),
                                 bytes + headers, size - headers);
}

int copy_legacy(struct process *process, struct archive_target *target, bool wrap)
{
    struct input *input = process->input;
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
