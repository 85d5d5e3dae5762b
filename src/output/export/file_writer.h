/* The last stage of an export that is one file: it compresses on all threads, or writes on a spare
 * one. The bytes do not depend on their number. One thread at a time may call. */
#ifndef OUTPUT_EXPORT_FILE_WRITER_H
#define OUTPUT_EXPORT_FILE_WRITER_H

#include "base/pipeline.h"

struct gzip_writer;

/* Set `fd` in a zeroed one. */
struct file_writer {
    int fd;
    bool has_spare_thread;
    struct gzip_writer *gzip; /* null unless it compresses; see gzip_writer.h */
    uint64_t size;            /* before any compression */

    struct pipeline pipeline; /* its slots come empty, and go back full */
    struct report unheard;
    char *buffers;
    size_t used[PIPELINE_SLOTS];
    int slot;
};

/* Fits `encode` of a struct out. A failure may show only in a later call. */
int file_writer_put(void *writer, const void *data, size_t size);

/* Frees it. Only a whole output gets its ending. Returns 0 or a negative errno value. */
int file_writer_close(struct file_writer *writer, bool is_whole);

#endif
