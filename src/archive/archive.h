/* Merging traces into an archive, and splitting one. Chunks are copied, never decoded.
 *
 * Both return 0 or report a failure, and then leave no partial file. Damage in an input is
 * reported, and what can be read of it is written. */
#ifndef ARCHIVE_ARCHIVE_H
#define ARCHIVE_ARCHIVE_H

#include "base/outfile.h"
#include "read/input.h"

/* Writes the input's processes, in order, to a file that the caller has checked it may replace. */
int archive_write(struct input *input, const char *output);

/* Opens the paths, and refuses an output that is one of them. */
int archive_open_inputs(struct input *input, const char *output, char *const *paths, size_t count);

/* Writes each process to a file of its own in `folder`, which is created if need be. */
int archive_split(struct input *input, const char *path, const char *folder);

/* Writes one process at `*offset`, and moves that past it. A process in LiTL's format gets a
 * header and checksums if `wrap` is set, and is otherwise a plain LiTL file. */
int archive_copy(struct process *process, struct outfile *file, uint64_t *offset, bool wrap);

int archive_put(struct outfile *file, uint64_t offset, const void *data, size_t size,
                struct report *report);

#endif
