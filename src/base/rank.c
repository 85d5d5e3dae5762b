/* Reads the variables that launchers set. */
#include "config.h"

#include "base/rank.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "base/parse.h"

/* Slurm comes last: mpirun inside a job passes the job's own values to every rank. */
enum { OPEN_MPI, PMIX, PMI, PMI_BY_PORT, SLURM, NO_LAUNCHER };
static const struct {
    const char *rank, *size;
} launchers[] = {[OPEN_MPI] = {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                 [PMIX] = {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
                 [PMI] = {"PMI_RANK", "PMI_SIZE"},
                 [PMI_BY_PORT] = {"PMI_ID", "PMI_SIZE"},
                 [SLURM] = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

static int64_t read_number(const char *variable)
{
    const char *text = getenv(variable);
    uint64_t number;

    return text && parse_number(text, &number) && number <= UINT32_MAX ? (int64_t)number : -1;
}

static size_t find_launcher(void)
{
    size_t launcher = 0;

    while (launcher < NO_LAUNCHER && read_number(launchers[launcher].rank) < 0)
        launcher++;
    return launcher;
}

int64_t rank_of_process(void)
{
    size_t launcher = find_launcher();

    return launcher == NO_LAUNCHER ? -1 : read_number(launchers[launcher].rank);
}

int64_t rank_world_size(void)
{
    size_t launcher = find_launcher();

    return launcher == NO_LAUNCHER ? -1 : read_number(launchers[launcher].size);
}

bool rank_is_launched(void)
{
    size_t launcher = find_launcher();

    /* A batch script is task 0 of a job, but of no step. */
    if (launcher == SLURM && !rank_of_process() && getenv("SLURM_JOB_ID"))
        return getenv("SLURM_STEP_ID") || getenv("SLURM_STEPID");
    return launcher != NO_LAUNCHER;
}

bool rank_look_up(const char *list, bool *has)
{
    uint64_t rank = (uint64_t)rank_of_process(), first, last;
    bool is_found = !rank_is_launched();

    while (list) {
        if (!parse_range(&list, &first, &last))
            return false;
        is_found |= rank >= first && rank <= last;
    }
    *has = is_found;
    return true;
}
