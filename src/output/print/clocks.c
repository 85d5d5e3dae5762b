/* Says how the times of different hosts were brought together, and how well. */
#include <inttypes.h>

#include "output/print/print.h"

static bool is_corrected(const struct process *process)
{
    return process->line.doubt > 0 || process->line.offset;
}

void print_clocks(struct out *out, const struct trace_set *input, const struct filter *filter)
{
    size_t counts[LITL_ALIGNED_DRIFT + 1] = {0};
    const char *host = NULL;
    bool has_hosts = false;
    uint64_t bound = 0;
    uint32_t reference = 0;

    VEC_FOR_EACH (process, &input->processes) {
        if (!filter_wants_process(filter, process))
            continue;
        counts[process->info.alignment]++;
        bound = MAX(bound, process->info.clock_error);
        if (process->sync.count && process->info.alignment != LITL_ALIGNED_WALL)
            reference = process->sync.reference_rank;
        has_hosts |= host && strcmp(host, process->info.host) != 0;
        host = process->info.host;
    }
    size_t measured = counts[LITL_ALIGNED_OFFSET] + counts[LITL_ALIGNED_DRIFT];
    const char *separator = "clocks           ";

    if (measured) {
        out_format(out, "%smeasured against rank %" PRIu32 ", error at most ", separator,
                   reference);
        describe_duration(out, bound);
        out_text(out, counts[LITL_ALIGNED_OFFSET] && bound ? " (drift not measured)" : "");
        separator = "; others ";
    }
    if (counts[LITL_ALIGNED_WALL]) {
        out_format(out,
                   "%saligned by the wall clock, error unknown (litl_record --mpi measures it)",
                   separator);
        separator = "; others ";
    }
    if (counts[LITL_ALIGNED_NONE] && (has_hosts || measured))
        out_format(out, "%snot aligned: they keep their own clocks", separator);
    if (measured || counts[LITL_ALIGNED_WALL] || (counts[LITL_ALIGNED_NONE] && has_hosts))
        out_char(out, '\n');
}

void print_process_clock(struct out *out, const struct process *process)
{
    const struct sync_line *line = &process->line;
    litl_alignment_t alignment = process->info.alignment;

    if (alignment == LITL_ALIGNED_NONE)
        return;
    if (!is_corrected(process)) {
        out_text(out, "\n  clock is the one that the others are aligned to");
        return;
    }
    out_format(out, "\n  clock corrected by %+.9f s", (double)line->offset / 1e9);
    if (alignment == LITL_ALIGNED_WALL) {
        out_text(out, " from the wall clock, error unknown");
        return;
    }
    if (alignment == LITL_ALIGNED_DRIFT)
        out_format(out, " and %+.3f ppm", line->drift * 1e6);
    out_text(out, ", error at most ");
    describe_duration(out, process->info.clock_error);
    if (process->info.clock_error <= sync_error(line, line->first))
        return;
    out_text(out, " (");
    describe_duration(out, sync_error(line, line->first));
    out_text(out, alignment == LITL_ALIGNED_DRIFT ? " between MPI_Init and MPI_Finalize)"
                                                  : " at MPI_Init, its only measurement)");
}
