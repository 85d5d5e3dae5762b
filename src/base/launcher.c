/* Finds the launcher whose variables were set last. */
#include "config.h"

#include "base/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/filesystem.h"
#include "base/parse.h"

#define HYDRA_PROXY "hydra_pmi_proxy"
#define ANCESTORS_MAX 64

/* Where the ancestors cannot tell, the first wins: those that others usually start come first. */
enum { TORCH, OPEN_MPI, MVAPICH, PMI, PMI_BY_PORT, JSM, FLUX, PALS, ALPS, POE, PMIX, SLURM, COUNT };
static const struct launcher launchers[COUNT] = {
    [TORCH] = {"torchrun", NULL, "RANK", "WORLD_SIZE", {"TORCHELASTIC_RUN_ID"}},
    [OPEN_MPI] = {"openmpi",
                  NULL,
                  "OMPI_COMM_WORLD_RANK",
                  "OMPI_COMM_WORLD_SIZE",
                  {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    [MVAPICH] =
        {"mvapich", "mpispawn", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", {"MPIRUN_ID"}},
    [PMI] = {"pmi", HYDRA_PROXY, "PMI_RANK", "PMI_SIZE", {"PMI_JOBID", "I_MPI_HYDRA_UUID"}},
    [PMI_BY_PORT] = {"pmi", HYDRA_PROXY, "PMI_ID", "PMI_SIZE", {"PMI_JOBID"}},
    [JSM] = {"jsrun", "jsmd", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", {"PMIX_NAMESPACE"}},
    [FLUX] = {"flux", "flux-shell", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", {"FLUX_JOB_ID"}},
    [PALS] = {"pals", "palsd", "PALS_RANKID", "PMI_SIZE", {"PALS_APID"}},
    [ALPS] = {"alps", "apinit", "ALPS_APP_PE", NULL, {"ALPS_APP_ID"}},
    [POE] = {"poe", NULL, "MP_CHILD", "MP_PROCS", {"MP_PARTITION"}},
    [PMIX] = {"pmix", NULL, "PMIX_RANK", "SLURM_STEP_NUM_TASKS", {"PMIX_NAMESPACE"}},
    [SLURM] = {"slurm",
               "slurmstepd",
               "SLURM_PROCID",
               "SLURM_STEP_NUM_TASKS",
               {"SLURM_STEP_ID", "SLURM_RESTART_COUNT"}}};

int64_t launcher_number(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;
    uint64_t number;

    return text && parse_number(text, &number) && number <= UINT32_MAX ? (int64_t)number : -1;
}

/* It is task 0 of a job, but of no step. */
bool launcher_is_batch_script(const struct launcher *launcher)
{
    return launcher == &launchers[SLURM] && !launcher_number(launcher->rank) &&
           getenv("SLURM_JOB_ID") && !getenv("SLURM_STEP_ID") && !getenv("SLURM_STEPID");
}

bool launcher_array_task(struct array_task *task)
{
    static const struct {
        const char *array, *task;
        int64_t first; /* LSF gives 0 to a job that is no array */
    } systems[] = {{"SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID", 0},
                   {"PBS_ARRAY_ID", "PBS_ARRAY_INDEX", 0},
                   {"LSB_JOBID", "LSB_JOBINDEX", 1}};

    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        const char *id = getenv(systems[i].array);
        int64_t number = launcher_number(systems[i].task);

        if (!id || number < systems[i].first)
            continue;
        *task = (struct array_task){.number = (unsigned)number};
        /* PBS's id is a number, and then a server's name. */
        for (; *id >= '0' && *id <= '9'; id++)
            task->array = task->array * 10 + (unsigned)(*id - '0');
        return true;
    }
    return false;
}

#define PROC_PATH_MAX 48

static char *proc_path(char path[PROC_PATH_MAX], pid_t pid, const char *name)
{
    snprintf(path, PROC_PATH_MAX, "/proc/%ld/%s", (long)pid, name);
    return path;
}

size_t launcher_read_proc(pid_t pid, const char *name, char *text, size_t size)
{
    return filesystem_read_text(proc_path((char[PROC_PATH_MAX]){""}, pid, name), text, size);
}

/* A pair of sockets remembers who made it. */
pid_t launcher_hydra_proxy(int *fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    char name[32];

    *fd = (int)launcher_number("PMI_FD");
    if (*fd < 0 || getsockopt(*fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
        return 0;
    launcher_read_proc(peer.pid, "comm", name, sizeof name);
    return strcmp(name, HYDRA_PROXY "\n") != 0 ? 0 : peer.pid;
}

/* For each launcher, a sum over those of its variables that an environment has. */
struct digest {
    uint64_t sums[COUNT];
};

static bool is_entry_of(const char *entry, const char *variable)
{
    return variable && *entry == *variable && !strncmp(entry, variable, strlen(variable)) &&
           entry[strlen(variable)] == '=';
}

#define ENTRY_MAX 128 /* bytes that count */

static void digest_entry(struct digest *digest, unsigned set, const char *entry)
{
    for (; set; set &= set - 1) {
        int index = __builtin_ctz(set);
        const struct launcher *launcher = &launchers[index];

        /* A size or an id that is borrowed from another launcher says nothing about this one. */
        if (is_entry_of(entry, launcher->rank) ||
            (index != PMIX && index != PALS && is_entry_of(entry, launcher->size)) ||
            (index != OPEN_MPI && index != JSM && is_entry_of(entry, launcher->ids[0])) ||
            is_entry_of(entry, launcher->ids[1]))
            digest->sums[index] += hash_bytes(1, entry, strnlen(entry, ENTRY_MAX - 1));
    }
}

static bool digest_process(struct digest *digest, unsigned set, pid_t pid)
{
    char bytes[1024], entry[ENTRY_MAX];
    size_t used = 0;
    ssize_t count;
    int fd = open(proc_path(bytes, pid, "environ"), O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    while ((count = read(fd, bytes, sizeof bytes)) > 0)
        for (ssize_t i = 0; i < count; i++)
            if (!bytes[i]) {
                entry[used] = '\0';
                digest_entry(digest, set, entry);
                used = 0;
            } else if (used < ENTRY_MAX - 1) {
                entry[used++] = bytes[i];
            }
    close(fd);
    return !count;
}

/* Gives the launchers of which the process is the daemon, and moves `*pid` to its parent. */
static unsigned step_up(unsigned set, pid_t *pid)
{
    char status[128];
    unsigned daemons = 0;

    launcher_read_proc(*pid, "stat", status, sizeof status);
    const char *name = strchr(status, '('), *end = strrchr(status, ')');
    *pid = end && strlen(end) > 4 ? (pid_t)strtol(end + 4, NULL, 10) : 0;
    for (int i = 0; name && i < COUNT; i++)
        if (launchers[i].daemon &&
            !strncmp(name + 1, launchers[i].daemon, strlen(launchers[i].daemon)))
            daemons |= 1u << i;
    return set & daemons;
}

/* The nearest ancestor that lacks a launcher's values is where they were set. A daemon that root
 * runs shows only its name. */
static unsigned keep_innermost(unsigned set, const struct digest *own)
{
    pid_t pid = getppid();

    for (int i = 0; i < ANCESTORS_MAX && pid > 0; i++) {
        struct digest theirs = {0};
        bool is_readable = digest_process(&theirs, set, pid);
        unsigned daemons = step_up(set, &pid), changed = 0;

        for (int n = 0; n < COUNT; n++)
            changed |= (unsigned)(theirs.sums[n] != own->sums[n]) << n;
        if (!is_readable)
            return daemons ? daemons : set;
        if (changed)
            return changed & daemons ? changed & daemons : changed;
        if (daemons)
            return daemons;
    }
    return set;
}

static unsigned find_candidates(void)
{
    unsigned set = 0;

    for (int i = 0; i < COUNT; i++)
        set |= (unsigned)(launcher_number(launchers[i].rank) >= 0) << i;
    if (set & 1u << TORCH && !getenv(launchers[TORCH].ids[0]))
        set &= ~(1u << TORCH);
    if (set & 1u << OPEN_MPI &&
        launcher_number(launchers[OPEN_MPI].rank) == launcher_number(launchers[PMIX].rank))
        set &= ~(1u << PMIX);
    if (set > 1u << SLURM && launcher_is_batch_script(&launchers[SLURM]))
        set &= ~(1u << SLURM);
    return set;
}

const struct launcher *launcher_find(void)
{
    /* The answer in the lowest bits, under a hash of the variables that it holds for. */
    static atomic_uint known;
    unsigned set = find_candidates();
    struct digest own = {0};

    if (!(set & (set - 1)))
        return set ? &launchers[__builtin_ctz(set)] : NULL;
    for (char **entry = environ; *entry; entry++)
        digest_entry(&own, set, *entry);
    unsigned key = (unsigned)hash_bytes(1, &own, sizeof own) << 1 | 1, answer = known;
    if (answer >> 4 != (key & ~0u >> 4)) {
        int saved = errno;

        known = answer = key << 4 | (unsigned)__builtin_ctz(keep_innermost(set, &own));
        errno = saved;
    }
    return &launchers[answer & 15];
}
