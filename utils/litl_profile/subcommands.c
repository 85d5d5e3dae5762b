/* The commands of litl_profile. The first is the default. */
#include "config.h"

#include <unistd.h>

#include "utils/common/summary_limits.h"
#include "utils/litl_profile/options.h"

static const struct profile_subcommand subcommands[] = {
    {"overview", profile_overview, 5, "", NULL},
    {"flat", profile_flat, 20, " by name ", NULL},
    {"tree", profile_tree, 20, " bottom-up samples depth ", NULL},
    {"ranks", profile_ranks, 10, "", NULL},
    {"io", profile_io, 20, "", NULL},
    {"diff", profile_diff, 20, " name ", NULL},
    {"check", profile_check, 5, " time efficiency baseline ", NULL},
    {"waits", profile_waits, 20, "", NULL},
    {"path", profile_path, 20, "", NULL},
    {"matrix", profile_matrix, 20, "", NULL},
    {"where", profile_where, 20, "", NULL},
    {"report", profile_report, 1, "", "html"},
    {"watch", NULL, 10, " name ", NULL},
};

int profile_check_summaries(const struct profile_subcommand *subcommand, struct profile_run run)
{
    profile_command_fn *its = subcommand->run;
    bool has_all = !its || its == profile_overview || its == profile_flat || its == profile_tree ||
                   its == profile_ranks || its == profile_diff || its == profile_check ||
                   its == profile_report;

    return summary_check_request(run.input, run.filter, has_all ? NULL : subcommand->name,
                                 its == profile_report);
}

/* A first word that is no command is a trace, unless it looks like a slip of the hand. */
const struct profile_subcommand *profile_read_subcommand(int argc, char **argv)
{
    const char *word = optind < argc ? argv[optind] : "";
    struct names names = {.wanted = word, .wanted_size = strlen(word)};

    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        if (!strcmp(word, subcommands[i].name)) {
            optind++;
            return &subcommands[i];
        }
        names_offer(&names, subcommands[i].name);
    }
    if (optind + 1 < argc && !strpbrk(word, "./@") && access(word, F_OK))
        cli_usage_error(&profile_command, "%s", cli_refuse_subcommand(&names, "--help").text);
    return subcommands;
}
