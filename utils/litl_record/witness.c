/* A signal does not say whom else it went to, and launchers differ: mpirun signals a process group,
 * and Slurm one process or all, as its site has chosen. So an idle child stands beside the command,
 * and is asked whether it got the signal too. */
#include "config.h"

#include "utils/litl_record/witness.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/launcher.h"
#include "base/rank.h"

/* Only these senders are believed. Anyone else may have chosen us two by our program, as pidof
 * does, and not the command. Slurm signals the processes one by one, so the witness may be the
 * later. */
static const struct sender {
    const char *name;
    int patience_ns;
} launchers[] = {{"slurmstepd", 100000000},
                 {"mpirun", 0},
                 {"mpiexec", 0},
                 {"orterun", 0},
                 {"orted", 0},
                 {"prterun", 0},
                 {"prte", 0},
                 {"prted", 0},
                 {"hydra_pmi_proxy", 0}};

struct question {
    int number;
    int patience_ns;
};

static pid_t witness;
static int channel = -1;

/* It must not hold the trace's lock, or the launcher's pipes and sockets. */
static void close_all_but(int kept)
{
    DIR *folder = opendir("/proc/self/fd");

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (entry->d_name[0] != '.' && fd != kept && fd != dirfd(folder))
            close(fd);
    }
    if (folder)
        closedir(folder);
}

/* Answers with the signal's sender, or 0. It ends when litl_record does, however that is. */
static _Noreturn void serve(int fd)
{
    struct question question;

    prctl(PR_SET_NAME, "litl_witness");
    close_all_but(fd);
    while (recv(fd, &question, sizeof question, 0) == sizeof question) {
        struct timespec patience = {.tv_nsec = question.patience_ns};
        sigset_t wanted;
        siginfo_t info;

        sigemptyset(&wanted);
        sigaddset(&wanted, question.number);
        pid_t sender = sigtimedwait(&wanted, &info, &patience) > 0 ? info.si_pid : 0;
        send(fd, &sender, sizeof sender, MSG_NOSIGNAL);
    }
    _exit(0);
}

void witness_start(void)
{
    /* One that is stopped must not hold us up. */
    static const struct timeval limit = {.tv_sec = 1};
    int ends[2];

    if (rank_of_process() < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return;
    if (!(witness = fork())) {
        close(ends[0]);
        serve(ends[1]);
    }
    close(ends[1]);
    channel = ends[0];
    setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

void witness_stop(void)
{
    if (channel >= 0)
        close(channel);
    if (witness > 0 && !kill(witness, SIGKILL))
        waitpid(witness, NULL, 0);
    channel = -1;
    witness = 0;
}

static const struct sender *find_launcher(const siginfo_t *info)
{
    char name[32];

    if (info->si_code != SI_USER)
        return NULL;
    launcher_read_proc(info->si_pid, "comm", name, sizeof name);
    /* Debian has mpirun.openmpi and slurmstepd-wlm. */
    name[strcspn(name, ".-\n")] = '\0';
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (!strcmp(name, launchers[i].name))
            return &launchers[i];
    return NULL;
}

bool witness_has_reached(pid_t command, const siginfo_t *info)
{
    if (witness <= 0)
        return false;
    const struct sender *launcher = find_launcher(info);
    struct question question = {info->si_signo, launcher ? launcher->patience_ns : 0};
    pid_t sender;

    /* Ask about anyone's, or the witness would keep it and miss the next of its kind. */
    if (send(channel, &question, sizeof question, MSG_NOSIGNAL) < 0 ||
        recv(channel, &sender, sizeof sender, 0) != sizeof sender) {
        witness_stop(); /* a late answer would be taken for the next */
        return false;
    }
    return launcher && sender == info->si_pid && getpgid(command) == getpgrp();
}
