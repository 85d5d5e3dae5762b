/* Finds the time that all chosen processes have, and words it. */
#include "config.h"

#include "analysis/filter/kept_window.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "analysis/common/units.h"

struct kept_window kept_window(const struct trace_set *input, const struct filter *filter)
{
    struct kept_window window = {INT64_MIN, .until = INT64_MAX};
    int64_t first = INT64_MAX, last = INT64_MIN;

    VEC_FOR_EACH (process, &input->processes) {
        const litl_process_info_t *info = &process->info;

        if (!filter_wants_process(filter, process))
            continue;
        window.from = MAX(window.from, info->kept_from);
        window.until = MIN(window.until, info->kept_until);
        window.is_attached |= process->kept.is_attached;
        window.lacks_threads |= process->kept.lacks_threads;
        if (process->earliest > process->latest)
            continue;
        first = MIN(first, MAX(info->kept_from, sync_time(&process->line, process->earliest)));
        last = MAX(last, MIN(info->kept_until, sync_time(&process->line, process->latest)));
    }
    /* A cut's times come back from each node's clock a nanosecond or so apart. */
    window.is_uneven = (first < window.from && (uint64_t)window.from - (uint64_t)first > 1000) ||
                       (last > window.until && (uint64_t)last - (uint64_t)window.until > 1000);
    return window;
}

static struct words since_start(const struct trace_set *input, int64_t time)
{
    int64_t origin = trace_set_origin(input);

    return words_for(UNIT_TIME, time > origin ? (uint64_t)time - (uint64_t)origin : 0);
}

static struct phrase describe(const struct trace_set *input, const struct kept_window *window)
{
    struct phrase phrase;

    snprintf(phrase.text, sizeof phrase.text, "from %s until %s",
             window->from == INT64_MIN ? "its start" : since_start(input, window->from).text,
             window->until == INT64_MAX ? "its end" : since_start(input, window->until).text);
    return phrase;
}

/* The times in words are rounded, so the nearest that would do is also given exactly. */
static int refuse(struct trace_set *input, const struct kept_window *window, int64_t time)
{
    bool is_early = time <= window->from;

    return report_failure(&input->report, ERANGE,
                          "%s is %s what is kept, which is the run %s; its %s time is @%" PRId64,
                          since_start(input, time).text, is_early ? "before" : "after",
                          describe(input, window).text, is_early ? "first" : "last",
                          is_early ? window->from : window->until);
}

int kept_window_check(struct trace_set *input, const struct filter *filter,
                      const struct filter_time *moment)
{
    struct kept_window window = kept_window(input, filter);
    int64_t time;

    if (window.from >= window.until)
        return report_failure(&input->report, ERANGE,
                              "no time is kept of all processes: one is kept from %s, and another "
                              "only until %s; choose among them%s",
                              since_start(input, window.from).text,
                              since_start(input, window.until).text,
                              report_hint(&input->report, HINT_CHOOSE_PROCESSES));
    if ((filter->until.is_set && window.from != INT64_MIN &&
         (time = filter_resolve(&filter->until, input)) <= window.from) ||
        (filter->from.is_set && window.until != INT64_MAX &&
         (time = filter_resolve(&filter->from, input)) >= window.until) ||
        (moment && ((time = filter_resolve(moment, input)) < window.from || time > window.until)))
        return refuse(input, &window, time);
    return 0;
}

static struct filter_time absolute(int64_t time)
{
    return (struct filter_time){true, true, .nanoseconds = (uint64_t)time};
}

int kept_window_impose(struct trace_set *input, struct filter *filter)
{
    struct kept_window window = kept_window(input, filter);
    int result = kept_window_check(input, filter, NULL);

    if (window.from != INT64_MIN &&
        (!filter->from.is_set || filter_resolve(&filter->from, input) < window.from))
        filter->from = absolute(window.from);
    if (window.until != INT64_MAX &&
        (!filter->until.is_set || filter_resolve(&filter->until, input) > window.until))
        filter->until = absolute(window.until);
    return result;
}

void kept_window_note(const struct trace_set *input, const struct filter *filter, const char *whose,
                      struct notes *notes)
{
    struct kept_window window = kept_window(input, filter);

    if (window.is_attached)
        notes_add(notes, "%s was attached to a running process, and has nothing from before that.",
                  whose);
    if (window.from != INT64_MIN || window.until != INT64_MAX)
        notes_add(notes, "%s keeps only a part of the run, %s.", whose,
                  describe(input, &window).text);
    if (window.is_uneven)
        notes_add(notes,
                  "that is the time that all its processes have; some have more, if chosen "
                  "alone%s.",
                  report_hint(&input->report, HINT_CHOOSE_PROCESSES));
    if (window.lacks_threads)
        notes_add(notes, "%s was cut down to some of the threads.", whose);
}
