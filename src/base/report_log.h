/* Keeps the messages of another thread until it is their turn. */
#ifndef BASE_REPORT_LOG_H
#define BASE_REPORT_LOG_H

#include "base/report.h"
#include "base/vec.h"

/* A zeroed one is empty. It holds no pointers but `bytes`, which the owner frees. */
struct report_log {
    VEC(char) bytes; /* for each message, a letter for its kind, its text, and a zero */
    bool has_failed; /* for lack of memory */
};

/* Makes `report` one with the hints of `parent`, no trouble, and messages that go to the log. */
void report_log_attach(struct report_log *log, struct report *report, const struct report *parent);

/* Adds how the work ended: its failure's message, if `result` is one, and any lack of memory. */
void report_log_end(struct report_log *log, const struct report *report, int result);

/* For messages that came in no fixed order: puts them in that of their texts. Gives the log. */
struct report_log *report_log_sort(struct report_log *log);

/* Gives all of it to `to`, and empties the log. Returns `result`, or a failure if messages were
 * lost. */
int report_log_replay(struct report_log *log, struct report *to, int result);

#endif
