/* How the 0.1 reading, merging and splitting calls fail: their callers test for nothing. */
#ifndef COMPAT_FATAL_H
#define COMPAT_FATAL_H

#include <stdio.h>
#include <stdlib.h>

#include "base/report.h"

#define REPORT_TO_STDERR                                \
    {                                                   \
        .function = report_to_stderr, .context = "litl" \
    }

static inline _Noreturn void compat_fail(const char *message)
{
    fprintf(stderr, "litl: %s\n", message);
    exit(EXIT_FAILURE);
}

#endif
