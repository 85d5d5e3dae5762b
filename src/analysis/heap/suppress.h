/* Suppression files in LeakSanitizer's form: leak:PATTERN on each line. */
#ifndef ANALYSIS_HEAP_SUPPRESS_H
#define ANALYSIS_HEAP_SUPPRESS_H

#include "analysis/heap/live_heap.h"

struct suppression {
    char *pattern;
    char *wildcard; /* the same for fnmatch */
    struct amount matched;
};

/* A zeroed one has none. */
struct suppressions {
    VEC(struct suppression) list;
    struct table verdicts; /* by site */
    bool has_failed;       /* memory has run out while matching */
};

/* Returns 0 or reports a failure, with the line. */
int suppress_read(struct suppressions *suppressions, const char *path, struct report *report);

/* The first that matches the function, file or module of any frame; null if none does. */
struct suppression *suppress_match(struct suppressions *suppressions, const struct origin *origin);

void suppress_free(struct suppressions *suppressions);

#endif
