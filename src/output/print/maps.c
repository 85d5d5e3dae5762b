/* The modules of each process, and when each came and went. */
#include <inttypes.h>

#include "output/print/print.h"
#include "read/stacks.h"

static void put_time(struct out *out, int64_t time, const struct sync_line *line, int64_t start)
{
    if (time == INT64_MAX)
        out_format(out, " %12s", "-");
    else
        out_format(out, " %12.6f", MAX((double)sync_time(line, time) - (double)start, 0) / 1e9);
}

static void put_module(struct out *out, const struct module *module, const struct sync_line *line,
                       int64_t origin)
{
    uint64_t start = UINT64_MAX, end = 0;

    for (const struct segment *at = module->segments;
         at && at < module->segments + module->segment_count; at++) {
        start = MIN(start, at->address);
        end = MAX(end, at->address + at->size);
    }
    out_format(out, "  0x%012" PRIx64 "-0x%012" PRIx64, module->bias + MIN(start, end),
               module->bias + end);
    put_time(out, module->loaded, line, origin);
    put_time(out, module->unloaded, line, origin);
    out_format(out, "  %-40s  ", *module->build_id ? module->build_id : "-");
    describe_text(out, module->path, strlen(module->path), false);
    out_char(out, '\n');
}

bool print_maps(struct input *input, struct filter *filter, struct out *out)
{
    int64_t origin = input_origin(input);
    bool has_any = false;

    for (size_t i = 0; i < input->processes.count; i++) {
        const struct process *process = input->processes.items[i];

        if (!process->modules.count || !filter_wants_process(filter, process))
            continue;
        out_format(out, "%sprocess %" PRId64 ": ", has_any ? "\n" : "", process->info.pid);
        describe_text(out, process->info.command, strlen(process->info.command), false);
        out_format(out, "\n  %-29s %12s %12s  %-40s  file\n", "addresses", "loaded", "unloaded",
                   "build id");
        for (size_t n = 0; n < process->modules.count; n++)
            put_module(out, process->modules.items[n], &process->raw_line,
                       process->has_start ? origin : process->start);
        has_any = true;
    }
    if (!has_any)
        report_note(&input->report, "no module map here; only litl_record's traces have one");
    return true;
}
