/* Finishes the work of the module `functions`: stores the names, or says why there are none. */
#include "config.h"

#include "preload/runtime/options.h"
#include "read/function_names.h"
#include "read/namer.h"
#include "utils/litl_record/launch.h"

/* A trace that is incomplete has given its own reason. */
static bool is_explained(const struct process *process)
{
    for (size_t i = 0; i < process->definitions.capacity; i++) {
        const struct definition *definition = process->definitions.slots[i].value;

        if (definition && definition->tracer == TRACER_FUNCTIONS)
            return true;
    }
    return process->header.flags & HEADER_UNSEEN || process->info.rank > 0;
}

static void note_if_none(struct trace_set *input)
{
    struct options options;

    options_read(&options, NULL);
    if (!(options.tracers >> TRACER_FUNCTIONS & 1))
        return;
    for (size_t i = 0; i < input->processes.count; i++)
        if (is_explained(input->processes.items[i]))
            return;
    report_note(&input->report,
                "no function was recorded; compile the program with -finstrument-functions%s%s",
                options.has_include || options.has_exclude
                    ? ", and check the patterns of --include and --exclude"
                    : "",
                options.paused ? ", and resume recording" : "");
}

/* The module brings libdw, which every other run can start without. */
int launch_name_functions(struct trace_set *input)
{
    char path[PATH_MAX];

    note_if_none(input);
    if (!functions_lack_names(input, 0))
        return 0;
    const struct namer_module *namer =
        namer_load(input, launch_find_library(path, NAMER_MODULE) ? path : NULL);
    if (!namer)
        return 0;
    int result = functions_name(input, 0, true, namer->name_function, input->namer);
    namer->detach(input);
    return result;
}
