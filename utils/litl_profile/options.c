/* Parses the options of litl_profile. */
#include "config.h"

#include "utils/litl_profile/options.h"

#include <stdio.h>
#include <unistd.h>

#include "utils/common/filter_options.h"
#include "utils/common/symbol_options.h"

/* Only some commands take those before JSON. */
enum { BY = 256, ROWS, BOTTOM_UP, SAMPLES, DEPTH, TIME_LIMIT, EFFICIENCY, BASELINE, JSON, NAMES };

const struct command profile_command = {
    "litl_profile",
    "Usage: litl_profile [COMMAND] [OPTION]... FILE...\n"
    "Say where a traced program's time went. With no command, give an overview.\n\n"
    "  overview             the biggest finding, time by activity, and what tracing cost\n"
    "  flat                 each region's calls and time, and the hot functions\n"
    "      --by=WHAT          exclusive (time, the default), inclusive, calls or allocated\n"
    "      --name=PATTERN     only the rows whose names match\n"
    "  tree                 the same by call path\n"
    "      --bottom-up        from each region to its callers\n"
    "      --samples          sampled stacks, even if there are spans\n"
    "      --depth=N          levels to show; 0 for all\n"
    "  ranks                the imbalance, its regions, and the outliers\n"
    "  io                   time, bytes and access sizes by file\n"
    "  diff OLD NEW         what got slower, also between runs of different sizes; takes --name\n"
    "  check                exit with 1 if a limit is not met, or the trace is incomplete\n"
    "      --time=LIMIT       of the run, 90s; of a region, solve=2.5s; with a baseline, "
    "solve=+10%\n"
    "      --efficiency=LIMIT  of an MPI job: 80%, or with a baseline -5%\n"
    "      --baseline=OLD     the run to compare with: a file, a folder or a quoted pattern\n"
    "  waits                who waited for whom, where, and how long\n"
    "  path                 the critical path: the regions that are worth speeding up\n"
    "  matrix               who sends how much to whom, and what was never received\n"
    "  where                what each thread of a hung, running or killed job is inside\n"
    "  report -o F.html     one offline page on time and memory, with a timeline\n"
    "  watch                a running job's threads and time, redrawn as in top; takes "
    "--name\n" WATCH_HELP "\n"
    "      --json           write one JSON object\n"
    "  -o, --output=FILE    write to FILE instead of stdout\n"
    "  -n, --limit=N        rows in each table; 0 for all, as with --json\n"
    "      --names=FILE     a table that names numeric codes; see litl_print "
    "--names-template\n" FILTER_HELP SYMBOL_HELP CLI_JOBS_HELP,
    ":o:n:",
    (const struct option[]){{"json", no_argument, NULL, JSON},
                            {"output", required_argument, NULL, 'o'},
                            {"limit", required_argument, NULL, 'n'},
                            {"names", required_argument, NULL, NAMES},
                            {"name", required_argument, NULL, ROWS},
                            {"by", required_argument, NULL, BY},
                            {"bottom-up", no_argument, NULL, BOTTOM_UP},
                            {"samples", no_argument, NULL, SAMPLES},
                            {"depth", required_argument, NULL, DEPTH},
                            {"time", required_argument, NULL, TIME_LIMIT},
                            {"efficiency", required_argument, NULL, EFFICIENCY},
                            {"baseline", required_argument, NULL, BASELINE},
                            WATCH_OPTIONS,
                            FILTER_OPTIONS,
                            CLI_JOBS_OPTION,
                            SYMBOL_OPTIONS,
                            CLI_COMMON_OPTIONS}};
#define command (&profile_command)

static const char *name_of(int option)
{
    const struct option *known = command->options;

    while (known->val != option)
        known++;
    return known->name;
}

static void read_option(struct profile_request *request, int option, char *value)
{
    struct profile_query *query = &request->query;

    if (watch_option(command, &request->watch, option, value))
        return;
    /* Those of filters and of symbols have the numbers after ours. */
    if (option >= NAMES)
        must_push(&query->scope_options, (struct given_option){name_of(option), value});
    if (option == JSON)
        request->is_json = true;
    else if (option == 'o')
        request->output = value;
    else if (option == 'n' && (query->has_limit = true))
        query->limit = cli_count(command, value);
    else if (option == NAMES)
        request->names = value;
    else if (option == ROWS)
        must_push(&query->rows.names.patterns, value);
    else if (option == BOTTOM_UP)
        query->is_bottom_up = true;
    else if (option == SAMPLES)
        query->wants_samples = true;
    else if (option == DEPTH)
        request->depth = cli_count(command, value);
    else if (option == TIME_LIMIT || option == EFFICIENCY)
        limits_add(&request->limits, command, name_of(option), value,
                   option == TIME_LIMIT ? UNIT_TIME : UNIT_SHARE);
    else if (option == BASELINE)
        limits_add_baseline(&request->limits, value);
    else if (option == BY)
        query->order = cli_choose(command, "by", value,
                                  CLI_WORDS("exclusive", "inclusive", "calls", "allocated"));
    else if (!filter_option(command, query->run.filter, option, value))
        symbol_option(command, &request->symbols, option, value);
}

/* An option that did nothing would pass for a result. */
static void check_options(const struct profile_subcommand *subcommand, uint32_t given)
{
    for (int option = BY; option < JSON; option++) {
        char word[32];

        snprintf(word, sizeof word, " %s ", name_of(option));
        if (given >> (option - BY) & 1 && !strstr(subcommand->options, word))
            cli_usage_error(command, "%s does not take --%s", subcommand->name, name_of(option));
    }
}

void profile_parse(struct profile_request *request, int argc, char **argv)
{
    struct profile_query *query = &request->query;
    uint32_t given = 0;

    for (int option; (option = cli_next_option(command, argc, argv)) != -1;) {
        given |= option >= BY && option < JSON ? 1u << (option - BY) : 0;
        read_option(request, option, optarg);
    }
    const struct profile_subcommand *subcommand = request->subcommand =
        profile_read_subcommand(argc, argv);
    request->paths = argv + optind;
    request->path_count = (size_t)(argc - optind);
    request->compares_runs = !strcmp(subcommand->name, "diff");
    check_options(subcommand, given);
    if (subcommand->run == profile_check)
        limits_check(&request->limits, command, "--time or --efficiency");
    query->limits = &request->limits;
    query->has_from = query->run.filter->from.is_set;
    query->has_until = query->run.filter->until.is_set;
    watch_check_options(command, &request->watch, !subcommand->run, request->output);
    if (subcommand->ending && !request->output)
        cli_usage_error(command, "name the file to write: %s -o FILE.%s", subcommand->name,
                        subcommand->ending);
    if (request->compares_runs && request->path_count != 2)
        cli_usage_error(command, "diff takes two runs; each may be a file, a folder or an @LIST");
    if (!request->path_count)
        cli_usage_error(command, "name a trace");
    if (!query->has_limit && (!request->is_json || subcommand->ending))
        query->limit = subcommand->limit;
    if (!query->limit)
        query->limit = SIZE_MAX;
}
