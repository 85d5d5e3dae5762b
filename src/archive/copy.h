/* What the two ways of copying a process share. */
#ifndef ARCHIVE_COPY_H
#define ARCHIVE_COPY_H

#include <errno.h>

#include "archive/archive.h"

/* Small enough to stay in a core's cache from reading, through checking, to writing. */
#define COPY_PIECE ((size_t)64 * LEGACY_BLOCK_SIZE)

static inline int copy_put(struct archive_target *target, uint64_t offset, const void *data,
                           size_t size)
{
    return target->write && size ? target->write(target->context, offset, data, size) : 0;
}

static inline int copy_cannot_read(const struct process *process)
{
    return report_failure(&process->input->report, errno, "%s: cannot read: %s",
                          process->source->path,
                          errno ? strerror(errno) : "it is damaged, or changed meanwhile");
}

int copy_legacy(struct process *process, struct archive_target *target, bool wrap);

#endif
