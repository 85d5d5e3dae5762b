/* How a command runs: as one program (cluster_none.c), or as the ranks of an MPI job
 * (cluster_mpi.c). Worker 0 alone shows anything, and its exit status is the job's. */
#ifndef UTILS_COMMON_CLUSTER_H
#define UTILS_COMMON_CLUSTER_H

#include "base/workers.h"
#include "utils/common/cli.h"

/* Exits on a mistake. Gives whether workers can share what the options ask for. */
typedef bool read_options_fn(int argc, char **argv);

/* Returns only in those that have work. */
void cluster_start(read_options_fn *read_options, int argc, char **argv);

/* cli_start, and the input's workers. There may be two inputs. */
void cluster_join(const struct command *command, struct trace_set *input);

/* Ends the shared work, if it has not ended, and gives the failure of the first worker that has
 * one. Returns only in worker 0. */
int cluster_end(struct trace_set *input, int result);

static inline bool cluster_shows(const struct trace_set *input)
{
    return !input->workers || !input->workers->index;
}

#endif
