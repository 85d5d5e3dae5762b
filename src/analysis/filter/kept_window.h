/* The stretch of a run that rings, cuts and dumps have kept, for all chosen processes together. */
#ifndef ANALYSIS_FILTER_KEPT_WINDOW_H
#define ANALYSIS_FILTER_KEPT_WINDOW_H

#include "analysis/common/notes.h"
#include "analysis/filter/filter.h"

struct kept_window {
    /* On the common clock: the latest start and the earliest end. INT64_MIN and INT64_MAX if none
     * has one. */
    int64_t from, until;
    bool is_uneven;                  /* some processes have events beyond it */
    bool is_attached, lacks_threads; /* any of them */
};

struct kept_window kept_window(const struct trace_set *input, const struct filter *filter);

static inline bool kept_window_is_whole(const struct kept_window *window)
{
    return window->from == INT64_MIN && window->until == INT64_MAX && !window->is_attached &&
           !window->lacks_threads;
}

/* Returns 0, or reports that the filter's times or the `moment`, unless null, lie outside it. */
int kept_window_check(struct trace_set *input, const struct filter *filter,
                      const struct filter_time *moment);

/* Moves the filter's times into the window, for an analysis of time. Fails as the check does. */
int kept_window_impose(struct trace_set *input, struct filter *filter);

/* Says what is kept, unless that is all. `whose` is "the trace" or the like. */
void kept_window_note(const struct trace_set *input, const struct filter *filter, const char *whose,
                      struct notes *notes);

#endif
