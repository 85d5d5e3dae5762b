/* What the figures of an analysis must be read with, as sentences. */
#ifndef ANALYSIS_COMMON_NOTES_H
#define ANALYSIS_COMMON_NOTES_H

#include "base/report.h"
#include "base/vec.h"

/* A zeroed one is empty. It owns its texts. */
struct notes {
    VEC(char *) list;
    bool has_failed; /* memory ran out, so some are missing */
};

/* A note that is there already is not added again. */
void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2);

/* For an output that has no place for them. */
void notes_report(const struct notes *notes, struct report *report);

void notes_free(struct notes *notes);

#endif
