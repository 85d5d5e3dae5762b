/* The error path of everything that reads traces: messages go to a callback, and trouble sticks. */
#ifndef BASE_REPORT_H
#define BASE_REPORT_H

#include <stdbool.h>

#include "litl_reader.h"

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

/* Troubles for which the next step depends on who asks: a command names its options. */
enum hint {
    HINT_NO_MODULE,
    HINT_NO_DEBUG_FILE,
    HINT_NO_CODES,
    HINT_NO_THREAD,
    HINT_UNCLEARED,
    HINT_MISSING_RANKS,
    HINT_UNSEEN,
    HINT_TIME_LIMIT,
    HINT_NO_PROCESS,
    HINT_UNTIL,
    HINT_RECORD,
    HINT_TRACE_MALLOC,
    HINT_HEAPS,
    HINT_MALLOC_HEAP,
    HINT_MOMENTS,
    HINT_CHOOSE_PROCESSES,
    HINT_KINDS
};

struct report {
    litl_message_fn *function; /* hears notes and damage; may be null */
    void *context;
    void (*progress)(void *context, const char *work, uint64_t done, uint64_t total); /* or null */
    const char *const *hints; /* for each kind, the end of its message; or null */
    int trouble;              /* the first damage, as a negative errno value, or 0 */
    bool lacked_memory;       /* and so a reader has skipped events, as it does damaged ones */
    char message[5120];       /* the latest failure or damage */
};

static inline const char *report_hint(const struct report *report, enum hint hint)
{
    return report->hints ? report->hints[hint] : "";
}

void report_note(struct report *report, const char *format, ...) PRINTF_LIKE(2);

/* Part of the input cannot be read, and the work goes on. */
void report_damage(struct report *report, const char *format, ...) PRINTF_LIKE(2);

/* The work stops. Only stores the message, for whoever receives the returned -errnum to show. */
int report_failure(struct report *report, int errnum, const char *format, ...) PRINTF_LIKE(3);
int report_no_memory(struct report *report);

/* A null `work` says that it has ended. */
static inline void report_progress(struct report *report, const char *work, uint64_t done,
                                   uint64_t total)
{
    if (report->progress)
        report->progress(report->context, work, done, total);
}

/* A callback that prints to stderr, after the program name given as its context. */
litl_message_fn report_to_stderr;

#endif
