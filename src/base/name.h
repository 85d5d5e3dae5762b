/* The names of trace files. Buffers have PATH_MAX bytes; false means that the name is too long. */
#ifndef BASE_NAME_H
#define BASE_NAME_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_NAME "trace.%p.litl"

/* Makes a pattern absolute, so that a later chdir does not matter. */
bool name_anchor(char *absolute_pattern, const char *pattern);

/* Replaces %p, %h, %r and %% by the process id, the host, the rank and a percent sign. */
bool name_expand(char *path, const char *pattern);
bool name_expand_as(char *path, const char *pattern, int64_t rank);

/* Anchors and expands. */
bool name_resolve(char *path, const char *pattern);

/* Whether the pattern has the placeholder with this letter. */
bool name_has(const char *pattern, char letter);

/* Makes run.r%r.litl of run.litl, unless %r or %p keeps the ranks of a job apart already. */
bool name_for_ranks(char *new_pattern, const char *pattern);

/* Derives run.PID.litl from run.litl, then run.PID-1.litl and so on; in `folder` unless empty. */
bool name_derive(char *path, const char *from, const char *folder, unsigned attempt);

/* Whether name_derive makes this base name from `from`, in some process. */
bool name_is_derived(const char *base, const char *from);

#endif
