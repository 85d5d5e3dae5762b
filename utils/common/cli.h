/* What the commands share: the option parser, messages and exit statuses. */
#ifndef UTILS_COMMON_CLI_H
#define UTILS_COMMON_CLI_H

#include <getopt.h>

#include "read/trace_set.h"

enum { STATUS_FAILURE = 1, STATUS_USAGE = 2 };

struct command {
    const char *name;
    const char *help;
    const char *letters;          /* as for getopt, starting with ":" or "+:" */
    const struct option *options; /* ends with CLI_COMMON_OPTIONS */
};

#define CLI_COMMON_OPTIONS                                                 \
    {"help", no_argument, NULL, 'h'}, {"version", no_argument, NULL, 'V'}, \
    {                                                                      \
        0                                                                  \
    }

enum { CLI_JOBS = 1024 };
#define CLI_JOBS_OPTION                           \
    {                                             \
        "jobs", required_argument, NULL, CLI_JOBS \
    }
#define CLI_JOBS_HELP "      --jobs=N         use at most N threads, and not every core\n"

/* Gives the next option, or -1 after the last. Deals with help, version, --jobs and mistakes
 * itself. */
int cli_next_option(const struct command *command, int argc, char **argv);

_Noreturn void cli_usage_error(const struct command *command, const char *format, ...)
    PRINTF_LIKE(2);

/* The number of --jobs, or else that of the cores. */
unsigned cli_jobs(unsigned cores);

/* Sends the input's messages and progress to stderr, gives it its number of threads, and has a
 * signal remove any half-written output. */
void cli_start(const struct command *command, struct trace_set *input);

/* Shows the failure, if `result` is one, frees the input, and gives the exit status. */
int cli_finish(const struct command *command, struct trace_set *input, int result);

#endif
