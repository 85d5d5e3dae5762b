/* Parses the options of litl_heap. */
#include "config.h"

#include "utils/litl_heap/options.h"

#include <unistd.h>

#include "analysis/graph/nearest_peak.h"
#include "base/parse.h"
#include "utils/common/filter_options.h"
#include "utils/common/symbol_options.h"

enum {
    AT = 256,
    HEAP,
    JSON,
    DEPTH,
    SKIP,
    NO_SKIP,
    FUNCTIONS,
    BY,
    TREE,
    SUPPRESSIONS,
    FAIL_OVER,
    COUNT_RUNTIMES,
    BASELINE,
    PEAK,
    RANK_PEAK,
    LEAKS,
    ALLOCATIONS,
    WITHIN,
    COLOUR,
    SNAPSHOT,
    SINCE
};

const struct command heap_command = {
    "litl_heap",
    "Usage: litl_heap [COMMAND] [OPTION]... FILE...\n"
    "Say where a traced program's memory went. With no command, give an overview.\n\n"
    "  overview             the biggest finding, the totals and the main sites\n"
    "  stats                totals, the peak, and used against free space\n"
    "  top                  call sites, with their stacks\n"
    "      --by=WHAT          live (the default), allocated or resident bytes, or calls\n"
    "      --tree=FORM        a tree instead: top-down or bottom-up\n"
    "  leaks                blocks never freed, by stack\n"
    "      --suppressions=F   leave out what the leak:PATTERN lines of F match\n"
    "      --fail-over=SIZE   exit with 1 if more than SIZE has leaked, or the trace is "
    "incomplete\n"
    "      --count-runtimes   count what MPI, OpenMP and the C library keep on purpose too\n"
    "  check                exit with 1 if a limit is not met, or the trace is incomplete\n"
    "      --peak=LIMIT       of all processes together: 2G, or with a baseline +10% or +50M\n"
    "      --rank-peak=LIMIT  of the largest rank\n"
    "      --leaks=LIMIT      the program's own; takes --suppressions and --count-runtimes\n"
    "      --allocations=LIMIT  their number, such as 1M\n"
    "      --baseline=OLD     the run to compare with: a file, a folder or a quoted pattern\n"
    "  churn                short-lived blocks, growth by realloc, frees by other threads\n"
    "      --within=TIME      what is short-lived (default: 1ms)\n"
    "  block ADDRESS        the block that holds or held this address\n"
    "  resident             all resident memory: heap, stacks, static data, MPI and the rest\n"
    "  pages                size classes, free runs, and the sites that pin pages\n"
    "  part                 a text map of each region\n"
    "  bitmap -o F.png      the address space as a picture\n"
    "      --color=WHAT       state (the default), site, age, or pointers in a snapshot\n"
    "  diff OLD NEW         two runs by call site; takes --by\n"
    "  diff --since=MOMENT  the same for two moments of one run\n"
    "  ranks                each rank's memory, the imbalance, and its causes\n"
    "  numa                 the NUMA nodes of pages and threads; record with the module pages\n"
    "  report -o F.html     all of it on one page that works offline\n"
    "  shell                a prompt that loads once; it also reads commands from a pipe\n"
    "  watch                a running job's memory, redrawn as in top; takes --by\n" WATCH_HELP "\n"
    "With a snapshot (litl_record --snapshot), stats and leaks say more, and there are:\n"
    "  types                count, bytes and retained bytes by type\n"
    "  locate TYPE [UP]     the chains of owners of that type's blocks (default: 3 up)\n"
    "  parents TYPE         every type that points at it\n"
    "  subs TYPE [DOWN]     what it holds (default: 3 down)\n"
    "  why ADDRESS          the path from a root to this block\n"
    "  unknown              blocks with no given or dynamic type, by typed owner\n"
    "  false [TYPE]         words that probably only look like pointers\n"
    "  diff                 the first and the last snapshot, by type and owner\n"
    "      --snapshot=N       which one: a number, peak or last (the default); diff takes two\n\n"
    "      --at=MOMENT      end (the default), peak, a time such as 1.5s, or a mark: the\n"
    "                       name of an event, NAME#3, NAME#last, or /NAME for a span's end\n"
    "      --heap=NAME      malloc (the default), mmap, or one that the program named\n"
    "      --json           write one JSON object\n"
    "  -o, --output=FILE    write to FILE instead of stdout\n"
    "  -n, --limit=N        rows in each table; 0 for all\n"
    "      --depth=N        frames in each stack or tree; 0 for all\n"
    "      --skip=PATTERN   charge what this function or library allocates to its caller\n"
    "      --no-skip        do not do so for operator new, strdup and the C++ library\n"
    "      --functions      take all lines of a function together\n" FILTER_HELP SYMBOL_HELP
        CLI_JOBS_HELP,
    ":o:n:",
    (const struct option[]){{"at", required_argument, NULL, AT},
                            {"heap", required_argument, NULL, HEAP},
                            {"json", no_argument, NULL, JSON},
                            {"output", required_argument, NULL, 'o'},
                            {"limit", required_argument, NULL, 'n'},
                            {"depth", required_argument, NULL, DEPTH},
                            {"skip", required_argument, NULL, SKIP},
                            {"no-skip", no_argument, NULL, NO_SKIP},
                            {"functions", no_argument, NULL, FUNCTIONS},
                            {"by", required_argument, NULL, BY},
                            {"tree", required_argument, NULL, TREE},
                            {"suppressions", required_argument, NULL, SUPPRESSIONS},
                            {"fail-over", required_argument, NULL, FAIL_OVER},
                            {"count-runtimes", no_argument, NULL, COUNT_RUNTIMES},
                            {"baseline", required_argument, NULL, BASELINE},
                            {"peak", required_argument, NULL, PEAK},
                            {"rank-peak", required_argument, NULL, RANK_PEAK},
                            {"leaks", required_argument, NULL, LEAKS},
                            {"allocations", required_argument, NULL, ALLOCATIONS},
                            {"within", required_argument, NULL, WITHIN},
                            {"color", required_argument, NULL, COLOUR},
                            {"colour", required_argument, NULL, COLOUR},
                            {"since", required_argument, NULL, SINCE},
                            {"snapshot", required_argument, NULL, SNAPSHOT},
                            WATCH_OPTIONS,
                            FILTER_OPTIONS,
                            CLI_JOBS_OPTION,
                            SYMBOL_OPTIONS,
                            CLI_COMMON_OPTIONS}};
#define command (&heap_command)

/* The options that only some commands take. An option that did nothing would pass for a result. */
static const struct {
    int option;
    const char *name, *subcommands;
} owners[] = {{BY, "by", "top, diff and watch"},
              {TREE, "tree", "top"},
              {SUPPRESSIONS, "suppressions", "leaks and check"},
              {COUNT_RUNTIMES, "count-runtimes", "leaks, check, overview and report"},
              {BASELINE, "baseline", "check"},
              {PEAK, "peak", "check"},
              {RANK_PEAK, "rank-peak", "check"},
              {LEAKS, "leaks", "check"},
              {ALLOCATIONS, "allocations", "check"},
              {FAIL_OVER, "fail-over", "leaks"},
              {WITHIN, "within", "churn, overview and report"},
              {COLOUR, "color", "bitmap"},
              {SINCE, "since", "diff"}};

static void read_moment(struct moment *moment, const char *text)
{
    if (!moment_parse(moment, text))
        cli_usage_error(command, "\"%s\" is not a moment; try peak, end, 1.5s or a mark", text);
}

static void read_snapshot(struct request *request, const char *text)
{
    struct query *query = &request->query;

    query->older_snapshot = query->snapshot;
    request->has_two_snapshots = request->has_snapshot;
    request->has_snapshot = true;
    if (parse_is_word(text, "last"))
        query->snapshot = 0;
    else if (parse_is_word(text, "peak"))
        query->snapshot = SNAPSHOT_NEAREST_PEAK;
    else if (!parse_number(text, &query->snapshot) || !query->snapshot ||
             query->snapshot == SNAPSHOT_NEAREST_PEAK)
        cli_usage_error(command, "\"%s\" is not a snapshot; they count from 1", text);
}

static void read_query(struct request *request, int option, char *value)
{
    struct query *query = &request->query;

    if (option == AT && query->at.text && !request->has_since) {
        query->since = query->at; /* two moments, for diff */
        request->has_since = true;
    }
    if (option == AT || option == SINCE)
        read_moment(option == AT ? &query->at : &query->since, value);
    else if (option == 'n' && (query->has_limit = true) &&
             !(query->limit = cli_count(command, value)))
        query->limit = SIZE_MAX;
    else if (option == BY)
        query->measure =
            cli_choose(command, "by", value, CLI_WORDS("live", "allocated", "calls", "resident"));
    else if (option == TREE)
        query->tree =
            TREE_TOP_DOWN + cli_choose(command, "tree", value, CLI_WORDS("top-down", "bottom-up"));
    else if (option == COLOUR)
        query->colouring =
            cli_choose(command, "color", value, CLI_WORDS("state", "site", "age", "pointers"));
    else if (option == SNAPSHOT)
        read_snapshot(request, value);
    else if (option == SUPPRESSIONS)
        must_push(&request->suppression_files, value);
    else if (option == FAIL_OVER && !parse_size(value, &query->fail_over))
        cli_usage_error(command, "\"%s\" is not a size; try 0 or 64K", value);
    else if (option == WITHIN &&
             (!parse_duration(value, &request->scope.short_life) || !request->scope.short_life))
        cli_usage_error(command, "\"%s\" is not a length of time; try 100us", value);
    request->has_since |= option == SINCE;
}

static const char *name_of(int option)
{
    const struct option *known = command->options;

    while (known->val != option)
        known++;
    return known->name;
}

static void read_option(struct request *request, int option, char *value)
{
    if (watch_option(command, &request->watch, option, value))
        return;
    /* Those of filters and of symbols have the numbers after ours. */
    bool is_scope = (option >= SKIP && option <= FUNCTIONS) || option > SINCE;

    if (is_scope)
        must_push(&request->query.scope_options, (struct given_option){name_of(option), value});
    if (option == WITHIN)
        request->query.within = value;
    request->changes_scope |= is_scope || option == HEAP || option == WITHIN;
    request->query.has_heap |= option == HEAP;
    if (option == HEAP)
        request->scope.heap = value;
    else if (option == COUNT_RUNTIMES)
        request->scope.counts_runtimes = true;
    else if (option == BASELINE)
        limits_add_baseline(&request->limits, value);
    else if (option >= PEAK && option <= ALLOCATIONS)
        limits_add(&request->limits, command, name_of(option), value,
                   option == ALLOCATIONS ? UNIT_COUNT : UNIT_BYTES);
    else if (option == JSON)
        request->is_json = true;
    else if (option == 'o')
        request->output = value;
    else if (option == DEPTH && (request->has_depth = true))
        request->depth = cli_count(command, value);
    else if (option == SKIP)
        must_push(&request->calls.skips, value);
    else if (option == NO_SKIP)
        request->calls.keeps_usual_wrappers = true;
    else if (option == FUNCTIONS)
        request->calls.by_function = true;
    else if (!filter_option(command, &request->filter, option, value) &&
             !symbol_option(command, &request->symbols, option, value))
        read_query(request, option, value);
}

void request_parse(struct request *request, int argc, char **argv)
{
    uint32_t given = 0;

    request->query.calls = &request->calls;
    request->query.limits = &request->limits;
    optind = 0;
    if (!request->is_in_shell)
        request->scope = (struct heap_scope){.filter = &request->filter};
    request->changes_scope = false;
    request->query.fail_over = UINT64_MAX;
    for (int option; (option = cli_next_option(command, argc, argv)) != -1;) {
        given |= option >= AT && option <= SINCE ? 1u << (option - AT) : 0;
        read_option(request, option, optarg);
    }
    request_read_words(request, argc, argv);
    for (size_t i = 0; i < COUNT_OF(owners); i++)
        if (given >> (owners[i].option - AT) & 1 &&
            !strstr(owners[i].subcommands, request->subcommand->name))
            cli_usage_error(command, "--%s belongs to %s", owners[i].name, owners[i].subcommands);
    request->watches = !strcmp(request->subcommand->name, "watch");
    watch_check_options(command, &request->watch, request->watches, request->output);
    if (request->watches && request->is_in_shell)
        cli_usage_error(command, "watch reads the trace by itself; run it outside the shell");
    if (request->watches && (request->query.at.text || request->has_snapshot))
        cli_usage_error(command, "watch shows the present; leave out --at and --snapshot");
    request_check(request);
}

void request_free(struct request *request)
{
    suppress_free(&request->query.suppressions);
    calls_free(&request->calls);
    filter_free(&request->filter);
    symbols_free(&request->symbols);
    free(request->query.scope_options.items);
    free(request->suppression_files.items);
    limits_free(&request->limits);
}
