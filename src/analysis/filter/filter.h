/* The filters that commands share: which threads, which times and which names. */
#ifndef ANALYSIS_FILTER_FILTER_H
#define ANALYSIS_FILTER_FILTER_H

#include "analysis/filter/codes.h"
#include "read/cursor.h"

struct filter_range {
    uint64_t first, last;
};

struct filter_set {
    VEC(struct filter_range) numbers;
    VEC(const char *) patterns;
};

struct filter_time {
    bool is_set, is_absolute, is_from_end;
    uint64_t nanoseconds;
};

/* A zeroed one lets all of the program's events through. */
struct filter {
    struct filter_set ranks, pids, threads, names;
    struct filter_time from, until;
    bool wants_recorder_events; /* flushes and losses */
    bool wants_earlier;         /* see cursor.h */
    struct table matches;       /* by the address of a name: 1, plus 1 if it passes */
    struct codes *codes;        /* names for numeric codes; may be null */
};

/* Adds numbers and ranges such as 0,8-15; any other text is a shell pattern, if those are allowed.
 * The text must outlive the filter. False if it is not valid. */
bool filter_parse_set(struct filter_set *set, const char *text, bool allow_pattern);

/* A duration since the start of the trace, - and one before its end, or @ and a time_ns value. */
bool filter_parse_time(struct filter_time *time, const char *text);

/* A time before the start means the start. See set_end_time about threads. */
int64_t filter_resolve(const struct filter_time *time, struct trace_set *input);

/* Reads the table of --names, which `output` must not be. Returns 0 or reports a failure. */
int filter_read_names(struct filter *filter, char *path, const char *output,
                      struct trace_set *input);

/* Tells the user if no thread passes. */
void filter_note_no_match(const struct filter *filter, struct trace_set *input);

void filter_free(struct filter *filter);

/* Makes a copy for another thread to use. False when out of memory. */
bool filter_borrow(struct filter *copy, const struct filter *filter);

/* Frees such a copy, or a zeroed one, and leaves it zeroed. Its notes go to `report`, unless that
 * is null. One thread at a time may call. */
void filter_give_back(struct filter *copy, struct report *report);

/* Whether it may leave out some of a wanted process's events. */
bool filter_cuts_processes(const struct filter *filter);

bool filter_wants_process(const struct filter *filter, const struct process *process);
bool filter_wants_thread(const struct filter *filter, const struct thread *thread);

/* For a filter that has names, and no table of codes. Without a `name`, it goes by the code. */
bool filter_wants_name(const struct filter *filter, const char *name, uint32_t code);

/* Goes through the events of some threads that pass a filter. */
struct selection {
    struct filter *filter;
    struct cursor cursor;
    int64_t from, last;
    bool keep_steps, has_names;
};

void selection_init(struct selection *selection, struct filter *filter, struct trace_set *input,
                    bool keep_steps);

/* Replaces the threads. False when out of memory. */
bool selection_start(struct selection *selection, struct thread *const *threads, size_t count);

const litl_event_t *filter_by_name(struct filter *filter, const litl_event_t *event);

/* The event, under its name from the table if it has one; null if its name does not pass. */
ALWAYS_INLINE const litl_event_t *selection_admit(struct selection *selection,
                                                  const litl_event_t *event)
{
    return likely(!selection->has_names) ? event : filter_by_name(selection->filter, event);
}

ALWAYS_INLINE const litl_event_t *selection_next(struct selection *selection)
{
    for (const litl_event_t *event;
         (event = cursor_next(&selection->cursor)) && event->time <= selection->last;)
        if (likely(event = selection_admit(selection, event)))
            return event;
    return NULL;
}

#endif
