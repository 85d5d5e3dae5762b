/* Reads LiTL's own files, in their four layouts and either byte order. They have no checksums, so
 * every position is checked against its bounds and every link must lead forward. */
#ifndef READ_LEGACY_H
#define READ_LEGACY_H

#include <string.h>

#include "read/trace_set.h"

/* Both look at a file's first LEGACY_HEADERS_MAX bytes. The second says what is wrong with one
 * that starts like a LiTL file but is not recognized, and otherwise gives null. */
bool legacy_recognize(const uint8_t *bytes, size_t size);
const char *legacy_refusal(const uint8_t *bytes, size_t size);

/* Adds the view's processes. Returns 0, -EINVAL if it is not recognized, or reports a failure. */
int legacy_open(struct trace_set *input, struct source *source, const struct legacy_view *view);

/* Returns how many bytes could be read, and have good checksums if the view has any. */
size_t legacy_read(struct source *source, const struct legacy_view *view, uint64_t offset,
                   void *data, size_t size);

/* After a failed read of the body: names the blocks there that fail their checksums, if any. */
void legacy_report_blocks(struct report *report, const struct process *process, uint64_t position,
                          size_t size);

static inline uint64_t legacy_number(const uint8_t *bytes, unsigned size, bool is_big_endian)
{
    uint64_t number = 0;

    memcpy(&number, bytes, size);
    number = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap64(number) : number;
    return is_big_endian ? __builtin_bswap64(number) >> (64 - 8 * size) : number;
}

/* For stream_reader.c. Each window is one event. */
struct stream_reader;
void *legacy_new_decoder(struct stream_reader *reader);
bool legacy_next(struct stream_reader *reader);
void legacy_close(struct stream_reader *reader);

#endif
