/* The latest copy of a summary's totals, in a file that is not closed.
 *
 * It lies past the end of the other chunks, and the header has both that end and its place. A new
 * copy never goes over it, and chunks that would reach it move it first. So a kill at any instant
 * leaves a whole one. Call these inside a guard, with the trace's lock. */
#ifndef RECORD_SUMMARY_COPY_H
#define RECORD_SUMMARY_COPY_H

#include "record/sink.h"
#include "record/summary_tables.h"

/* A zeroed one is none. */
struct summary_copy {
    struct sink *sink;
    struct chunk_buffer chunks;
    uint64_t offset; /* 0 unless it is in the file */
    ino_t inode;     /* of that file */
    dev_t device;
    int refusal; /* to all further writes */
};

/* Writes a new copy, and swaps the buffer for the old one's. From then on it sees all the sink's
 * writes. Returns 0 or a negative errno value, and then the old copy stays. */
int summary_copy_write(struct summary_copy *copy, struct sink *sink, struct chunk_buffer *chunks);

/* For when the last totals cannot be appended: keeps the file from being closed and cut back, if
 * it has a copy. */
void summary_copy_keep(struct summary_copy *copy, int failure);

#endif
