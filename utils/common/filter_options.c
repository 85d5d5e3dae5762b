/* Checks and stores the filters' options. */
#include "utils/common/filter_options.h"

bool filter_option(const struct command *command, struct filter *filter, int option,
                   const char *value)
{
    struct filter_set *sets[] = {&filter->ranks, &filter->pids, &filter->threads, &filter->names};

    if (option < RANK || option > UNTIL)
        return false;
    if (option >= FROM &&
        !filter_parse_time(option == FROM ? &filter->from : &filter->until, value))
        cli_usage_error(command, "\"%s\" is not a time; try 1.5s, -20ms, or @ and a time_ns value",
                        value);
    if (option < FROM && !filter_parse_set(sets[option - RANK], value, option > PID))
        cli_usage_error(command, "\"%s\" is not a list of %s; try 0,8-15", value,
                        option == PID ? "process ids" : "ranks");
    return true;
}
