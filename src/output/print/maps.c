/* The modules of each process, and when each came and went. */
#include <inttypes.h>

#include "output/print/print.h"
#include "output/table/text_column.h"
#include "read/stacks.h"

enum { ADDRESSES, LOADED, UNLOADED, BUILD_ID, PATH };
static const struct text_column columns[] = {{"addresses", 2, -29},
                                             {"loaded", 1, 12},
                                             {"unloaded", 1, 12},
                                             {"build id", 2, -40},
                                             {"file", 2, 0}};

static void put_time(struct out *out, const struct text_column *column, int64_t time,
                     const struct sync_line *line, int64_t start)
{
    if (time == INT64_MAX)
        text_column_put(out, column, "-");
    else
        text_column_format(out, column, "%.6f",
                           MAX((double)sync_time(line, time) - (double)start, 0) / 1e9);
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
    text_column_format(out, &columns[ADDRESSES], "0x%012" PRIx64 "-0x%012" PRIx64,
                       module->bias + MIN(start, end), module->bias + end);
    put_time(out, &columns[LOADED], module->loaded, line, origin);
    put_time(out, &columns[UNLOADED], module->unloaded, line, origin);
    text_column_put(out, &columns[BUILD_ID], *module->build_id ? module->build_id : "-");
    text_column_escape(out, &columns[PATH], module->path);
    out_char(out, '\n');
}

bool print_maps(struct trace_set *input, struct filter *filter, struct out *out)
{
    int64_t origin = trace_set_origin(input);
    bool has_any = false;

    VEC_FOR_EACH (process, &input->processes) {
        if (!process->modules.count || !filter_wants_process(filter, process))
            continue;
        out_format(out, "%sprocess %" PRId64 ": ", has_any ? "\n" : "", process->info.pid);
        describe_text(out, process->info.command, strlen(process->info.command), false);
        out_char(out, '\n');
        text_column_titles(out, columns, COUNT_OF(columns));
        out_char(out, '\n');
        for (size_t n = 0; n < process->modules.count; n++)
            put_module(out, process->modules.items[n], &process->raw_line,
                       process->has_start ? origin : process->start);
        has_any = true;
    }
    if (!has_any)
        report_note(&input->report, "no module map here; only litl_record's traces have one");
    return true;
}
