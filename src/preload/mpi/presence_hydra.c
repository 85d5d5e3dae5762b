/* The store of Hydra, which launches MPICH and its kin. They keep their PMI calls to themselves, so
 * this speaks PMI 1 on their socket while they do not. Other servers of PMI, such as Slurm's, do
 * not allow the second "init" that MPI then sends. */
#include "config.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/launcher.h"
#include "preload/mpi/presence.h"

#define LINE_SIZE 1024

static int server;
static char store[256];

static bool may_retry(short event)
{
    return errno == EINTR ||
           (errno == EAGAIN &&
            (poll(&(struct pollfd){server, event, 0}, 1, -1) > 0 || errno == EINTR));
}

/* Replaces the request with its reply. There is no time limit: MPI would get a reply that we left.
 */
static bool ask(char line[LINE_SIZE])
{
    size_t done = 0;

    while (line[done]) {
        ssize_t count = send(server, line + done, strlen(line + done), MSG_NOSIGNAL);

        if (count > 0)
            done += (size_t)count;
        else if (!may_retry(POLLOUT))
            return false;
    }
    for (done = 0; !done || line[done - 1] != '\n';) {
        ssize_t count = recv(server, line + done, LINE_SIZE - 1 - done, 0);

        if (count > 0)
            done += (size_t)count;
        else if (!count || !may_retry(POLLIN))
            return false;
    }
    line[done] = '\0';
    return true;
}

static bool has(int rank)
{
    char line[LINE_SIZE];

    snprintf(line, sizeof line, "cmd=get kvsname=%s key=litl-%d\n", store, rank);
    return ask(line) && strstr(line, " value=present");
}

/* Hydra fails a job if a rank that has spoken ends without this. */
static void abandon(void)
{
    char line[LINE_SIZE] = "cmd=finalize\n";

    ask(line);
}

const struct presence *presence_by_hydra(void)
{
    static const struct presence presence = {.has = has, .abandon = abandon};
    char line[LINE_SIZE] = "cmd=init pmi_version=1 pmi_subversion=1\n";
    int64_t rank = launcher_number("PMI_RANK");
    const char *name;

    if (rank < 0 || launcher_number("PMI_SIZE") < 2 || !launcher_hydra_proxy(&server) ||
        !ask(line) || !ask(strcpy(line, "cmd=get_my_kvsname\n")) ||
        !(name = strstr(line, " kvsname=")) || sscanf(name, " kvsname=%255s", store) != 1)
        return NULL;
    snprintf(line, sizeof line, "cmd=put kvsname=%s key=litl-%d value=present\n", store, (int)rank);
    ask(line);
    return &presence;
}
