/* A moment of a run, as --at names it. */
#ifndef ANALYSIS_HEAP_MOMENT_H
#define ANALYSIS_HEAP_MOMENT_H

#include "analysis/filter/filter.h"

#define MOMENT_LAST UINT64_MAX

/* A zeroed one is the end. */
struct moment {
    enum { MOMENT_END, MOMENT_PEAK, MOMENT_TIME, MOMENT_MARK } kind;
    const char *text;
    struct filter_time time;

    /* A mark. */
    const char *name;
    size_t name_size;
    uint64_t occurrence; /* from 1, or MOMENT_LAST */
    bool is_span_end;
    enum role role; /* if set, the mark is the recorder's, whatever its name */
};

/* end, peak, a time, or a mark: NAME, /NAME for the end of a span, then maybe #3 or #last;
 * mark:NAME takes any name as it is. The text must outlive the moment. False if it is empty. */
bool moment_parse(struct moment *moment, const char *text);

static inline bool event_is_mark(const litl_event_t *event)
{
    return event->kind >= LITL_KIND_EVENT && event->kind <= LITL_KIND_END;
}

/* Whether an event that is a mark is an occurrence of this one. */
bool moment_matches(const struct moment *moment, const litl_event_t *event);

#endif
