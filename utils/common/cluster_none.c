/* A command that runs as one program. */
#include "config.h"

#include "utils/common/cluster.h"

void cluster_start(read_options_fn *read_options, int argc, char **argv)
{
    read_options(argc, argv);
}

void cluster_join(const struct command *command, struct trace_set *input)
{
    cli_start(command, input);
}

int cluster_end(struct trace_set *input, int result)
{
    (void)input;
    return result;
}
