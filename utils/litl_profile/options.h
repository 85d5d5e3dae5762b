/* The command line of litl_profile. */
#ifndef UTILS_LITL_PROFILE_OPTIONS_H
#define UTILS_LITL_PROFILE_OPTIONS_H

#include "analysis/symbols/symbols.h"
#include "utils/common/cli_words.h"
#include "utils/common/limit.h"
#include "utils/common/watch.h"
#include "utils/litl_profile/profile_command.h"

extern const struct command profile_command;

struct profile_subcommand {
    const char *name;
    profile_command_fn *run; /* null for watch, which reads by itself */
    size_t limit;            /* the default */
    const char *options;     /* those that it takes and others do not, each between spaces */
    const char *ending;      /* of the file that it must be given with -o; null if it needs none */
};

/* Takes it from the words at optind, or gives the default. Exits on a mistake. */
const struct profile_subcommand *profile_read_subcommand(int argc, char **argv);

/* Returns 0, or reports what it asks that the run cannot answer, being a summary. */
int profile_check_summaries(const struct profile_subcommand *subcommand, struct profile_run run);

/* Point the query at a run and its calls in a zeroed one. */
struct profile_request {
    const struct profile_subcommand *subcommand;
    struct profile_query query;
    struct symbols symbols;
    struct limits limits;
    char *names; /* the table of --names */
    const char *output;
    struct watch_options watch;
    bool is_json, compares_runs;
    size_t depth;
    char **paths;
    size_t path_count;
};

/* Exits on a mistake. */
void profile_parse(struct profile_request *request, int argc, char **argv);

#endif
