/* Compresses what an output buffer writes to its file. */
#ifndef OUTPUT_EXPORT_GZIP_H
#define OUTPUT_EXPORT_GZIP_H

#include "base/out.h"

#define GZIP_ENDING ".gz"

/* Comes before any output. Returns 0, or reports that this build has no zlib. */
int gzip_start(struct out *out, struct report *report);

/* Frees what a start has made, after ending the stream if `is_whole`. Flush the buffer first; a
 * failure is left in its `error`. Gives the size before compression. */
uint64_t gzip_finish(struct out *out, bool is_whole);

#endif
