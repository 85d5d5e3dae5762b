/* The few messages of PMI 1 and 2 that store a key and look one up. */
#include "config.h"

#include "preload/mpi/pmi.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static bool may_retry(int fd, short event)
{
    return errno == EINTR ||
           (errno == EAGAIN && (poll(&(struct pollfd){fd, event, 0}, 1, -1) > 0 || errno == EINTR));
}

bool pmi_send(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = send(fd, bytes + done, size - done, MSG_NOSIGNAL);

        if (count > 0)
            done += (size_t)count;
        else if (!may_retry(fd, POLLOUT))
            return false;
    }
    return true;
}

static bool is_whole(const struct pmi *pmi, const char *reply, size_t size)
{
    if (!pmi->is_version_2)
        return size && reply[size - 1] == '\n';
    return size > PMI_LENGTH_SIZE && size - PMI_LENGTH_SIZE >= strtoul(reply, NULL, 10);
}

bool pmi_ask(const struct pmi *pmi, char line[PMI_LINE_SIZE])
{
    char request[PMI_LENGTH_SIZE + PMI_LINE_SIZE];
    int used = pmi->is_version_2 ? sprintf(request, "%-*zu", PMI_LENGTH_SIZE, strlen(line)) : 0;

    if (!pmi_send(pmi->fd, request, (size_t)(stpcpy(request + used, line) - request)))
        return false;
    for (size_t done = 0; !is_whole(pmi, line, done); line[done] = '\0') {
        ssize_t count = recv(pmi->fd, line + done, PMI_LINE_SIZE - 1 - done, 0);

        if (count > 0)
            done += (size_t)count;
        else if (!count || !may_retry(pmi->fd, POLLIN))
            return false;
    }
    return true;
}

bool pmi_put_key(struct pmi *pmi, int rank)
{
    char line[PMI_LINE_SIZE] = "cmd=get_my_kvsname\n";
    const char *name;

    if (pmi->is_version_2)
        snprintf(line, sizeof line, "cmd=kvs-put;key=litl-%d;value=present;", rank);
    else if (pmi_ask(pmi, line) && (name = strstr(line, " kvsname=")) &&
             sscanf(name, " kvsname=%255s", pmi->store) == 1)
        snprintf(line, sizeof line, "cmd=put kvsname=%s key=litl-%d value=present\n", pmi->store,
                 rank);
    else
        return false;
    return pmi_ask(pmi, line);
}

bool pmi_has_key(const struct pmi *pmi, int rank)
{
    char line[PMI_LINE_SIZE];

    if (pmi->is_version_2)
        snprintf(line, sizeof line, "cmd=kvs-get;jobid=;srcid=-1;key=litl-%d;", rank);
    else
        snprintf(line, sizeof line, "cmd=get kvsname=%s key=litl-%d\n", pmi->store, rank);
    return pmi_ask(pmi, line) && strstr(line, "value=present");
}
