/* Writes an archive with a part of some traces. */
#ifndef ARCHIVE_CUT_H
#define ARCHIVE_CUT_H

#include "read/cut/cut.h"

struct archive_cut {
    struct cut_filter filter;
    bool (*wants_process)(void *context, const struct process *process);
    /* May be null. It is to give the process additions that name these sites. */
    int (*name_sites)(struct process *process, const struct table *sites);
};

/* Returns 0 or reports a failure, and then leaves no partial file. Damage is reported, and what can
 * be read is written. */
int archive_cut(struct trace_set *input, const struct archive_cut *request, const char *output);

#endif
