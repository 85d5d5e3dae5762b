/* The filters, spelled the same in every command. */
#ifndef UTILS_COMMON_FILTER_OPTIONS_H
#define UTILS_COMMON_FILTER_OPTIONS_H

#include "analysis/filter/filter.h"
#include "utils/common/cli.h"

enum { RANK = 768, PID, THREAD, NAME, FROM, UNTIL };

#define FILTER_OPTION(name, value)           \
    {                                        \
        name, required_argument, NULL, value \
    }
#define FILTER_OPTIONS                                                                       \
    FILTER_OPTION("rank", RANK), FILTER_OPTION("pid", PID), FILTER_OPTION("thread", THREAD), \
        FILTER_OPTION("from", FROM), FILTER_OPTION("until", UNTIL)
#define NAME_OPTION FILTER_OPTION("name", NAME)

#define FILTER_HELP                                                                 \
    "      --rank=LIST      only these ranks, such as 0,8-15\n"                     \
    "      --pid=LIST       only these processes\n"                                 \
    "      --thread=WHICH   only these thread ids, or names that match a pattern\n" \
    "      --from=TIME      only from TIME on: 1.5s or 20ms after the start,\n"     \
    "                       -60s before the end, or @ and a time_ns value\n"        \
    "      --until=TIME     only before TIME\n"
#define NAME_HELP \
    "      --name=WHICH     only events or heaps that match a pattern, or these 0.1 codes\n"

/* False if the option is none of these. */
bool filter_option(const struct command *command, struct filter *filter, int option,
                   const char *value);

#endif
