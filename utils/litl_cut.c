/* litl_cut: writes a smaller, whole trace. */
#include <errno.h>

#include "archive/cut.h"
#include "utils/common/filter_options.h"
#include "utils/common/symbol_options.h"

enum { NO_SYMBOLIZE = 256 };

/* A budget that keeps the list of chunks in memory, for some gigabytes of traces. */
#define BUDGET ((size_t)4000 << 20)

static const struct command command = {
    "litl_cut",
    "Usage: litl_cut [OPTION]... -o OUT IN...\n"
    "Write a smaller, whole trace: the events that pass the filters, with the blocks\n"
    "that are live and the spans that are open at its start. It needs neither side\n"
    "files nor the program. Each IN is a file, a folder of traces, or @LIST with a\n"
    "path on each line.\n\n"
    "  -o, --output=OUT     the trace to write\n" FILTER_HELP NAME_HELP CLI_JOBS_HELP
    "      --no-symbolize   do not look up and store the names of frames\n" SYMBOL_HELP,
    ":o:",
    (const struct option[]){{"output", required_argument, NULL, 'o'},
                            {"no-symbolize", no_argument, NULL, NO_SYMBOLIZE},
                            FILTER_OPTIONS,
                            NAME_OPTION,
                            CLI_JOBS_OPTION,
                            SYMBOL_OPTIONS,
                            CLI_COMMON_OPTIONS}};

static bool wants_process(void *filter, const struct process *process)
{
    return filter_wants_process(filter, process);
}

static bool wants_thread(void *filter, const struct thread *thread)
{
    return filter_wants_thread(filter, thread);
}

static bool wants_name(void *filter, const char *name, uint32_t code)
{
    return filter_wants_name(filter, name, code);
}

static bool is_set(const struct filter_set *set)
{
    return set->numbers.count || set->patterns.count;
}

static int cut(struct trace_set *input, struct filter *filter, const char *output)
{
    struct selection window;

    selection_init(&window, filter, input, false);
    struct archive_cut request = {{window.from, window.last, trace_set_origin(input), filter,
                                   is_set(&filter->threads) ? wants_thread : NULL,
                                   is_set(&filter->names) ? wants_name : NULL},
                                  wants_process,
                                  input->name_site ? symbols_store_sites : NULL};

    return window.from > window.last
               ? report_failure(&input->report, EINVAL, "--from is not before --until")
               : archive_cut(input, &request, output);
}

int main(int argc, char **argv)
{
    static struct trace_set input = {.budget = BUDGET};
    static struct symbols symbols;
    static struct filter filter;
    const char *output = NULL;
    bool symbolizes = true;

    for (int option; (option = cli_next_option(&command, argc, argv)) != -1;)
        if (option == NO_SYMBOLIZE)
            symbolizes = false;
        else if (!filter_option(&command, &filter, option, optarg) &&
                 !symbol_option(&command, &symbols, option, optarg))
            output = optarg;
    if (!output)
        cli_usage_error(&command, "name the trace to write with -o");
    if (optind == argc)
        cli_usage_error(&command, "name the traces to cut");
    cli_start(&command, &input);
    if (symbolizes)
        symbols_attach(&symbols, &input);
    int result = trace_set_add_all(&input, argv + optind, (size_t)(argc - optind), output);
    if (!result)
        result = symbols_name_functions(&symbols, &input, true);
    if (!result)
        result = cut(&input, &filter, output);
    symbols_free(&symbols);
    filter_free(&filter);
    return cli_finish(&command, &input, result);
}
