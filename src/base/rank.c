/* Reads the variables that launchers set. */
#include "config.h"

#include "base/rank.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/launcher.h"
#include "base/parse.h"

static atomic_uint mpi_rank, mpi_size;

void rank_take_from_mpi(uint32_t rank, uint32_t world_size)
{
    if (world_size < 2)
        return;
    mpi_rank = rank;
    mpi_size = world_size;
}

int64_t rank_of_process(void)
{
    if (mpi_size)
        return mpi_rank;
    const struct launcher *launcher = launcher_find();

    return launcher ? launcher_number(launcher->rank) : -1;
}

int64_t rank_world_size(void)
{
    if (mpi_size)
        return mpi_size;
    const struct launcher *launcher = launcher_find();

    return launcher ? launcher_number(launcher->size) : -1;
}

bool rank_is_launched(void)
{
    const struct launcher *launcher = launcher_find();

    return mpi_size || (launcher && !launcher_is_batch_script(launcher));
}

#define WORD_MAX 64

static void add_word(char *text, const char *name, const char *value)
{
    char *to = text + strlen(text);

    if (!value || !*value)
        return;
    to += sprintf(to, " %s=", name);
    for (size_t i = 0; value[i] && i < WORD_MAX; i++)
        *to++ = (char)(value[i] == ' ' ? '_' : value[i]);
    *to = '\0';
}

/* Hydra names a launch only to MPI, and ends the job if a rank asks and then exits without
 * MPI_Finalize. But the proxies on all nodes are given the same port of mpiexec. */
static void find_hydra_port(char id[WORD_MAX])
{
    static const char option[] = "--control-port";
    char arguments[512];
    int fd;
    pid_t proxy = launcher_hydra_proxy(&fd);
    size_t size = proxy ? launcher_read_proc(proxy, "cmdline", arguments, sizeof arguments) : 0;
    const char *at = memmem(arguments, size, option, sizeof option);
    const char *port = at ? strrchr(at + sizeof option, ':') : NULL;

    if (port)
        snprintf(id, WORD_MAX, "port%.16s", port);
}

/* The second variable may be a key to the network, so only a hash of it is kept. */
static void find_id(const struct launcher *launcher, char id[WORD_MAX])
{
    const char *first = getenv(launcher->ids[0]);
    const char *second = launcher->ids[1] ? getenv(launcher->ids[1]) : NULL;

    if (first && !strcmp(first, "none")) /* torchrun's, unless it is given one */
        first = NULL;
    size_t size = first ? strlen(first) : 0;

    /* It is the end of a long name that differs. */
    int used = sprintf(id, "%s", first ? first + size - MIN(size, WORD_MAX - 10) : "");
    if (second)
        sprintf(id + used, "%s%08x", used ? "/" : "",
                (unsigned)hash_bytes(1, second, strlen(second)));
    if (!*id && !strcmp(launcher->name, "pmi"))
        find_hydra_port(id);
}

static void describe_launch(char text[RANK_JOB_SIZE])
{
    static const char *const batches[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};
    const struct launcher *launcher = launcher_find();
    const char *batch = NULL;
    char id[WORD_MAX];
    int saved = errno;

    *text = '\0';
    if (!launcher || launcher_is_batch_script(launcher))
        return;
    for (size_t i = 0; !batch && i < COUNT_OF(batches); i++)
        batch = getenv(batches[i]);
    find_id(launcher, id);
    sprintf(text, "launcher=%s", launcher->name);
    add_word(text, "id", id);
    add_word(text, "batch", batch);
    errno = saved;
}

void rank_describe_job(char text[RANK_JOB_SIZE])
{
    struct array_task task;

    describe_launch(text);
    size_t used = strlen(text);
    if (launcher_array_task(&task))
        snprintf(text + used, RANK_JOB_SIZE - used, "%sarray=%u_%u", used ? " " : "", task.array,
                 task.number);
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
