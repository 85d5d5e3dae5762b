/* Keeps a forgotten output name from costing a trace: the shell makes `-o run.r*.litl` name the
 * first rank's. Such a trace gets a second name, with a note. Each call returns 0 or reports a
 * failure. */
#ifndef UTILS_OVERWRITE_H
#define UTILS_OVERWRITE_H

#include "read/input.h"

/* For output that is no trace: keeps any trace. `output` may be null. */
int overwrite_check(const char *output, struct report *report);

/* The same, but not a file in LiTL's format. */
int overwrite_check_own_format(const char *output, struct report *report);

/* For an archive: keeps what seems to be a recording of the first input's job. */
int overwrite_check_job(const char *output, struct input *input);

#endif
