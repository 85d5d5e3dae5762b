/* For a file that has one order of all events: one thread notes them as compact records, and all
 * threads turn blocks of those into text, which is written in order. */
#ifndef OUTPUT_EXPORT_BLOCK_WRITER_H
#define OUTPUT_EXPORT_BLOCK_WRITER_H

#include "output/export/export.h"

/* A block is due once it has this many bytes of records. */
#define BLOCK_RECORD_BYTES ((size_t)48 << 10)

struct block_writer;

struct block_format {
    /* Called once. It may use the export, but for writing to `out`. */
    void (*note_records)(void *context, struct block_writer *writer);
    /* Several threads call it at once. */
    void (*put_text)(struct out *text, const char *records, const char *end,
                     uint64_t omitted[OMISSIONS]);
    void *context;
};

/* The text follows what the whole export has so far. A failure stays in its `out`. */
void block_writer_run(struct export *export, const struct block_format *format);

/* Takes whole records from an output in memory, and leaves that empty. */
void block_writer_put(struct block_writer *writer, struct out *records);

#endif
