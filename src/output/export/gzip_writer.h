/* A gzip stream that many threads compress, in blocks whose bounds do not depend on their number.
 */
#ifndef OUTPUT_EXPORT_GZIP_WRITER_H
#define OUTPUT_EXPORT_GZIP_WRITER_H

#include "base/report.h"

struct gzip_writer;

/* Returns 0 or reports a failure. */
int gzip_writer_open(struct gzip_writer **writer, int fd, unsigned threads, struct report *report);

/* These return 0 or a negative errno value. Half an output gets no ending, which on a pipe would
 * pass it off as whole. */
int gzip_writer_put(struct gzip_writer *writer, const void *data, size_t size);
int gzip_writer_close(struct gzip_writer *writer, bool is_whole);

#endif
