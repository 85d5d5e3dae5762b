/* Words the kept part of a job, and of a process. */
#include "config.h"

#include "output/print/kept.h"

#include "analysis/filter/kept_window.h"
#include "read/event_text.h"

static void put_window(struct out *out, const struct kept_window *window, int64_t origin)
{
    out_text(out, "from ");
    if (window->from == INT64_MIN)
        out_text(out, window->is_attached ? "the attach" : "the start");
    else
        describe_duration(out, (uint64_t)MAX(window->from, origin) - (uint64_t)origin);
    out_text(out, " until ");
    if (window->until == INT64_MAX)
        out_text(out, "the end");
    else
        describe_duration(out, (uint64_t)MAX(window->until, origin) - (uint64_t)origin);
    out_text(out, window->lacks_threads ? ", of some threads" : "");
    out_text(out, window->is_uneven ? "; more of some processes" : "");
}

void print_kept(struct out *out, const struct trace_set *input, const struct filter *filter,
                int64_t origin)
{
    struct kept_window window = kept_window(input, filter);

    if (kept_window_is_whole(&window))
        return;
    out_text(out, "kept             ");
    if (window.from < window.until)
        put_window(out, &window, origin);
    else
        out_text(out, "no time of all processes at once");
    out_char(out, '\n');
}

void print_process_kept(struct out *out, const struct process *process, int64_t origin)
{
    struct kept_window window = {process->info.kept_from, process->info.kept_until,
                                 .is_attached = process->kept.is_attached,
                                 .lacks_threads = process->kept.lacks_threads};

    if (kept_window_is_whole(&window))
        return;
    out_text(out, "\n  kept ");
    put_window(out, &window, origin);
}
