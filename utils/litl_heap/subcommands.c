/* The commands of litl_heap: their operands, their defaults, and what cannot go with them. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/parse.h"
#include "utils/common/summary_limits.h"
#include "utils/litl_heap/options.h"
#include "utils/litl_heap/snapshot_commands.h"

#define command (&heap_command)

static const struct subcommand subcommands[] = {
    {"overview", command_overview, true, 3, 1, "", NULL},
    {"stats", command_stats, true, 5, 1, "", NULL},
    {"top", command_top, true, 10, 6, "", NULL},
    {"leaks", command_leaks, false, 20, 12, "", NULL},
    {"check", command_check, false, 5, 4, "", NULL},
    {"churn", command_churn, true, 5, 4, "", NULL},
    {"block", command_block, false, 10, 0, "A", NULL},
    {"resident", command_resident, false, 5, 3, "", NULL},
    {"pages", command_pages, true, 5, 4, "", NULL},
    {"part", command_part, true, 10, 1, "", NULL},
    {"bitmap", command_bitmap, true, 1, 1, "", "png"},
    {"diff", command_diff, false, 10, 4, "", NULL},
    {"ranks", command_ranks, true, 5, 4, "", NULL},
    {"numa", command_numa, false, 10, 2, "", NULL},
    {"report", command_report, false, 1, 1, "", "html"},
    {"types", command_types, false, 20, 1, "S", NULL},
    {"locate", command_locate, false, 20, 1, "STL", NULL},
    {"parents", command_parents, false, 20, 1, "ST", NULL},
    {"subs", command_subs, false, 20, 1, "STL", NULL},
    {"why", command_why, false, 10, 1, "SA", NULL},
    {"unknown", command_unknown, false, 20, 1, "S", NULL},
    {"false", command_false, false, 20, 1, "St", NULL},
    {"watch", NULL, false, 10, 1, "", NULL},
    {"shell", NULL, false, 0, 0, "", NULL}};

/* It goes to page samples, and not to the moment itself. */
static const struct subcommand top_by_resident = {"top", command_top_resident, false, 10, 6, "",
                                                  NULL};

#define DEFAULT_LEVELS 3

const struct subcommand *subcommand_find(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (!strcmp(word, subcommands[i].name))
            return &subcommands[i];
    return NULL;
}

struct phrase subcommand_refusal(const char *word, bool is_in_shell)
{
    struct names names = {.wanted = word, .wanted_size = strlen(word)};

    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        names_offer(&names, subcommands[i].name);
    if (is_in_shell) {
        names_offer(&names, "help");
        names_offer(&names, "quit");
    }
    return cli_refuse_subcommand(&names, is_in_shell ? "help" : "--help");
}

/* A first word that is no command is a trace, unless it looks like a slip of the hand. */
static const struct subcommand *read_subcommand(const struct request *request, int argc,
                                                char **argv)
{
    const char *word = optind < argc ? argv[optind] : "";
    const struct subcommand *subcommand = subcommand_find(word);

    if (subcommand) {
        optind++;
        return subcommand;
    }
    if (request->is_in_shell ? *word
                             : optind + 1 < argc && !strpbrk(word, "./@") && access(word, F_OK))
        cli_usage_error(command, "%s", subcommand_refusal(word, request->is_in_shell).text);
    return subcommands;
}

/* Debuggers and sanitizers print addresses in hexadecimal, not always with 0x. */
static uint64_t read_address(const char *text)
{
    char prefixed[64] = "0x";
    uint64_t address;

    strncat(prefixed, text, sizeof prefixed - 3);
    if (!parse_number(text, &address) && !parse_number(prefixed, &address))
        cli_usage_error(command, "\"%s\" is not an address; try 0x55d0c0a012a0", text);
    return address;
}

/* An operand that may be left out is there if it is no trace, and the traces still follow it. */
static void read_operands(struct request *request, int argc, char **argv)
{
    const char *operands = request->subcommand->operands, *name = request->subcommand->name;
    struct query *query = &request->query;
    int end = argc - !request->is_in_shell;
    uint64_t levels = DEFAULT_LEVELS;

    if (strpbrk(operands, "AT") && optind >= end)
        cli_usage_error(command, "%s takes %s%s", name,
                        strchr(operands, 'A') ? "an address" : "a type",
                        request->is_in_shell ? "" : " and a trace");
    if (strchr(operands, 'A'))
        query->address = read_address(argv[optind++]);
    if (strchr(operands, 'T') ||
        (strchr(operands, 't') && optind < end &&
         (request->is_in_shell || (*argv[optind] != '@' && access(argv[optind], F_OK)))))
        query->type = argv[optind++];
    if (strchr(operands, 'L') && optind < end && parse_number(argv[optind], &levels))
        optind++;
    if (levels > LEVELS_MAX)
        cli_usage_error(command, "%s goes at most %d levels", name, LEVELS_MAX);
    query->levels = (size_t)levels;
}

/* For the commands that replay, a snapshot is the moment of its mark. */
static void check_snapshots(struct request *request)
{
    struct query *query = &request->query;
    bool is_diff = request->subcommand->run == command_diff;

    request->needs_snapshot = request->has_snapshot || strchr(request->subcommand->operands, 'S') ||
                              query->colouring == COLOUR_POINTERS;
    if (request->has_two_snapshots && !is_diff)
        cli_usage_error(command, "only diff takes two snapshots");
    if (request->needs_snapshot && (query->at.text || request->has_since))
        cli_usage_error(
            command,
            "a snapshot is a moment of its own; choose it with --snapshot, not --at or --since");
    if (request->needs_snapshot && request->filter.until.is_set)
        cli_usage_error(command, "a snapshot is a moment of its own; leave out --until");
    request->compares_snapshots =
        is_diff && !request->has_since && (request->has_snapshot || request->path_count != 2);
    if (request->compares_snapshots && !request->has_two_snapshots)
        query->older_snapshot = request->path_count == 2 ? query->snapshot : 1;
    if (!request->needs_snapshot)
        return;
    snprintf(request->snapshot_mark, sizeof request->snapshot_mark,
             query->snapshot ? "%s#%" PRIu64 : "%s#last", role_definitions[ROLE_SNAPSHOT].name,
             query->snapshot);
    if (request->subcommand->run == command_leaks)
        return;
    moment_parse(&query->at, request->snapshot_mark);
    query->at.role = ROLE_SNAPSHOT;
}

static void check_limits(const struct request *request)
{
    limits_check(&request->limits, command, "--peak, --rank-peak, --leaks or --allocations");
    if (request->query.at.text || request->has_snapshot)
        cli_usage_error(command, "check judges a whole run; leave out --at and --snapshot");
    if (request->is_in_shell && request->limits.baseline.count)
        cli_usage_error(command, "the shell has one run; give --baseline outside it");
}

void request_check(struct request *request)
{
    const struct subcommand *subcommand = request->subcommand;
    bool is_diff = subcommand->run == command_diff;

    if (request->has_since && !is_diff)
        cli_usage_error(command, "only diff takes two moments");
    if (request->query.measure == MEASURE_RESIDENT && subcommand->run == command_top)
        request->subcommand = &top_by_resident;
    else if (request->query.measure == MEASURE_RESIDENT)
        cli_usage_error(command, "only top takes --by resident");
    if (subcommand->ending && !request->output)
        cli_usage_error(command, "name the file to write: %s -o FILE.%s", subcommand->name,
                        subcommand->ending);
    if (request->is_in_shell && (request->path_count || !subcommand->run))
        cli_usage_error(command, "\"%s\" is a word too many; the trace is loaded already",
                        subcommand->run ? *request->paths : subcommand->name);
    if (!request->is_in_shell && !request->path_count)
        cli_usage_error(command, "name a trace");
    if (!subcommand->run && (request->output || request->has_snapshot || request->query.at.text))
        cli_usage_error(command, "give -o, --at and --snapshot to the shell's commands");
    if (subcommand->run == command_check)
        check_limits(request);
    check_snapshots(request);
    if (!request->query.has_limit)
        request->query.limit = subcommand->limit;
    if (!request->has_depth)
        request->depth = request->query.tree ? 0 : subcommand->depth;
    if (!request->has_since)
        request->query.since = request->query.at;
}

/* Null if a summary has it all. */
static const char *find_need_for_events(const struct request *request)
{
    const struct query *query = &request->query;
    command_fn *run = request->subcommand->run;
    bool is_of_blocks = run == command_leaks || run == command_churn || run == command_check;

    if (request->compares_snapshots || request->has_snapshot)
        return "a snapshot";
    if (run == command_top_resident)
        return "--by resident";
    if (run && !is_of_blocks && run != command_overview && run != command_stats &&
        run != command_top && run != command_diff && run != command_ranks && run != command_report)
        return request->subcommand->name;
    if (is_of_blocks && query->at.kind != MOMENT_END)
        return run == command_leaks ? "leaks with --at" : "churn with --at";
    if (query->at.kind > MOMENT_PEAK || query->since.kind > MOMENT_PEAK)
        return "any moment but the end and the peak";
    if (request->scope.short_life && request->scope.short_life != TOTALS_SHORT_LIFE)
        return "--within";
    return NULL;
}

int request_check_summaries(const struct request *request, struct trace_set *input)
{
    return summary_check_request(input, &request->filter, find_need_for_events(request), true);
}

void request_read_words(struct request *request, int argc, char **argv)
{
    request->subcommand = read_subcommand(request, argc, argv);
    read_operands(request, argc, argv);
    request->paths = argv + optind;
    request->path_count = (size_t)(argc - optind);
}
