/* Keeps a forgotten output name from costing a trace: the shell makes `-o run.r*.litl` name the
 * first rank's. Each call returns 0 or reports a failure. */
#ifndef UTILS_OVERWRITE_H
#define UTILS_OVERWRITE_H

#include "read/input.h"

/* For output that is no trace: fails if `output`, unless null, is one. */
int overwrite_check(const char *output, struct report *report);

/* The same, but a file in LiTL's format may be replaced. */
int overwrite_check_own_format(const char *output, struct report *report);

/* For an archive: fails if `output` was recorded by the same job as the first
 * input. */
int overwrite_check_job(const char *output, struct input *input);

#endif
