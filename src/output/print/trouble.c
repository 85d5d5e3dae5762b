/* Words deaths, failed allocations and gaps. */
#include "config.h"

#include <inttypes.h>

#include "analysis/filter/missing.h"
#include "output/print/print.h"
#include "read/gaps.h"

void print_death(struct out *out, const struct process *process, int64_t origin)
{
    out_format(out, "killed by %s after ", gaps_signal_name(process->info.signal).text);
    describe_duration(out, gaps_time_to_end(process, origin));
}

static void put_first_death(struct out *out, const struct trace_set *input,
                            const struct filter *filter, int64_t origin)
{
    const struct process *first = NULL;
    size_t count = 0;

    VEC_FOR_EACH (process, &input->processes) {
        if (process->info.signal && filter_wants_process(filter, process) &&
            (!count++ || gaps_time_to_end(process, origin) < gaps_time_to_end(first, origin)))
            first = process;
    }
    if (!first)
        return;
    out_format(out, "deaths           %zu, %s", count, count > 1 ? "first " : "");
    if (first->info.rank >= 0)
        out_format(out, "rank %" PRId64 " ", first->info.rank);
    out_format(out, "pid %" PRId64 ", ", first->info.pid);
    print_death(out, first, origin);
    out_char(out, '\n');
}

static void put_gap(struct out *out, bool is_there, const char *text)
{
    if (!is_there)
        return;
    out_text(out, "incomplete       ");
    describe_text(out, text, strlen(text), false);
    out_char(out, '\n');
}

void print_trouble(struct out *out, const struct trace_set *input, const struct filter *filter,
                   const struct trouble *trouble, int64_t origin)
{
    struct missing_ranks ranks = missing_ranks(input, filter, false);
    unsigned gaps = input->report.trouble ? LITL_GAP_DAMAGED : 0;

    out_check(out, !ranks.has_failed);
    put_first_death(out, input, filter, origin);
    if (trouble->failed) {
        out_format(out, "failed           %" PRIu64 " allocation%s of up to ", trouble->failed,
                   trouble->failed > 1 ? "s" : "");
        describe_size(out, trouble->largest_failed);
        out_char(out, '\n');
    }
    VEC_FOR_EACH (process, &input->processes) {
        gaps |= filter_wants_process(filter, process) ? process->info.gaps : 0;
        for (size_t n = 0; process->info.unseen[n]; n++)
            put_gap(out, missing_is_wanted(filter, process, n), process->info.unseen[n]);
    }
    put_gap(out, gaps & LITL_GAP_LOST, "events were lost");
    put_gap(out, gaps & LITL_GAP_DAMAGED, "a part is damaged or missing");
    put_gap(out, trouble->was_paused, "recording was paused");
    put_gap(out, *ranks.text, ranks.text);
}
