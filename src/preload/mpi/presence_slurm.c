/* The store of srun --mpi=pmi2. It takes one "init" only, which must be MPI's, and a key must come
 * after that and before MPI's first barrier. So during MPI_Init a thread stands between MPI and the
 * socket. It passes every byte on, and puts our key ahead of that barrier. */
#include "config.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/launcher.h"
#include "preload/mpi/pmi.h"
#include "preload/mpi/presence.h"

#define recorder litl_private_services_

enum { MPI_END, OUR_END };

static struct pmi server;
static int own_rank, mpi_fd, pair[2];
static pthread_t thread;
static bool has_put;

/* MPI waits for the reply to either, so the socket is ours meanwhile. */
static void put_before_barrier(const char *request, size_t size)
{
    static const char barrier[] = "cmd=barrier_in", fence[] = "cmd=kvs-fence;";

    server.is_version_2 =
        size > PMI_LENGTH_SIZE && !strncmp(request + PMI_LENGTH_SIZE, fence, strlen(fence));
    if (server.is_version_2 || !strncmp(request, barrier, strlen(barrier)))
        has_put = pmi_put_key(&server, own_rank);
}

static bool pass_on(int from, int to)
{
    char bytes[PMI_LINE_SIZE];
    ssize_t size = recv(from, bytes, sizeof bytes - 1, MSG_DONTWAIT);

    if (size <= 0)
        return size && (errno == EAGAIN || errno == EINTR);
    bytes[size] = '\0';
    if (to == server.fd && !has_put)
        put_before_barrier(bytes, (size_t)size);
    return pmi_send(to, bytes, (size_t)size);
}

/* If the server goes away, MPI learns of it as it would have. */
static void *relay(void *unused)
{
    struct pollfd ends[] = {{pair[OUR_END], POLLIN, 0}, {server.fd, POLLIN, 0}};
    struct guard guard;
    bool is_guarded = recorder.guard_enter(&guard), is_open = true;

    while (is_open && (poll(ends, 2, -1) >= 0 || errno == EINTR))
        for (int i = 0; is_open && i < 2; i++)
            is_open = !ends[i].revents || pass_on(ends[i].fd, ends[!i].fd);
    shutdown(pair[OUR_END], SHUT_RDWR);
    if (is_guarded)
        recorder.guard_leave(&guard);
    return unused;
}

static bool is_same_socket(int first, int second)
{
    struct stat one, other;

    return !fstat(first, &one) && !fstat(second, &other) && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

/* Keeps the number and the flags that MPI knows its socket by. */
static bool give_to_mpi(int fd)
{
    return dup3(fd, mpi_fd, fcntl(mpi_fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0) >= 0;
}

static void close_ours(void)
{
    close(pair[MPI_END]);
    close(pair[OUR_END]);
    close(server.fd);
    server.fd = mpi_fd;
}

static void step_out(void)
{
    struct guard guard;
    bool is_guarded = recorder.guard_enter(&guard);

    /* MPI may have closed its socket, and the number be another file's by now. */
    bool is_back = is_same_socket(mpi_fd, pair[MPI_END]) && give_to_mpi(server.fd);
    shutdown(pair[MPI_END], SHUT_WR);
    pthread_join(thread, NULL);
    if (is_back || !has_put)
        close_ours();
    if (is_guarded)
        recorder.guard_leave(&guard);
}

static bool step_in(void)
{
    if ((server.fd = fcntl(mpi_fd, F_DUPFD_CLOEXEC, 3)) < 0)
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)) {
        close(server.fd);
        return false;
    }
    if (give_to_mpi(pair[MPI_END]) && !pthread_create(&thread, NULL, relay, NULL))
        return true;
    give_to_mpi(server.fd);
    close_ours();
    return false;
}

static bool has(int rank)
{
    return has_put && pmi_has_key(&server, rank);
}

/* Slurm names the store for the step. A child may have the variables and not the socket. */
static bool is_slurms_socket(void)
{
    const char *store = getenv("PMI_JOBID");
    char step[48];
    struct stat status;

    snprintf(step, sizeof step, "%lld.%lld", (long long)launcher_number("SLURM_JOB_ID"),
             (long long)launcher_number("SLURM_STEP_ID"));
    return store && !strcmp(store, step) && !fstat(mpi_fd, &status) && S_ISSOCK(status.st_mode);
}

const struct presence *presence_by_slurm(void)
{
    static const struct presence presence = {.has = has, .after_init = step_out};
    struct guard guard;

    own_rank = (int)launcher_number("PMI_RANK");
    mpi_fd = (int)launcher_number("PMI_FD");
    /* The thread starts with the guard's mask, so it takes none of the program's signals. */
    if (own_rank < 0 || launcher_number("PMI_SIZE") < 2 || !is_slurms_socket() ||
        !recorder.guard_enter(&guard))
        return NULL;
    bool is_in = step_in();
    recorder.guard_leave(&guard);
    return is_in ? &presence : NULL;
}
