/* An MPI program that takes the steps named by its arguments, in their order.
 * With UNLINKED it needs no liblitl-mpi. */
#include <dlfcn.h>
#include <litl_mpi.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "truth.h"

#ifdef UNLINKED
#define litl_mpi_merge(comm, archive, trace) ((void)(comm), (void)(archive), 1)
#endif

enum { LAPS = 10 };

static int rank, size;

static void require(int condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "job: rank %d: %s failed\n", rank, what);
    exit(1);
}

static void init(int is_threaded)
{
    int level = -1;

    if (is_threaded)
        require(!MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level) &&
                    level >= MPI_THREAD_FUNNELED,
                "MPI_Init_thread");
    else
        require(!MPI_Init(NULL, NULL), "MPI_Init");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
}

/* Takes any message, so that one which the library left behind would show. */
static void receive(int message)
{
    MPI_Request request;
    int got = -1, is_done = 0;

    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    /* Sleeping, where MPI would spin, keeps a crowded machine quick. */
    while (!MPI_Test(&request, &is_done, MPI_STATUS_IGNORE) && !is_done)
        usleep(20);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    record(RECEIVE, got);
    require(got == message, "receiving");
}

/* Message N goes from rank N to the next, modulo the size. */
static void pass_token(void)
{
    for (int message = 0; message < LAPS * size; message++) {
        if (message % size == rank) {
            record(SEND, message);
            MPI_Send(&message, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
            usleep(10000);
        }
        if ((message + 1) % size == rank)
            receive(message);
    }
}

/* These go wrong if the library has begun a collective call on only some ranks. */
static void use_collectives(void)
{
    MPI_Request request;
    MPI_Comm copy;
    int sum = 0;

    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_free(&copy);
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(sum == size * (size - 1) / 2, "summing");
}

static void mark_in_child(void)
{
    pid_t child = fork();
    int status = 1;

    if (!child) {
        record(MARK, 0);
        _exit(litl_stop() != 0);
    }
    require(waitpid(child, &status, 0) == child && !status, "the child");
}

static void abort_job(void)
{
    if (rank == size - 1)
        MPI_Abort(MPI_COMM_WORLD, 7);
    for (;;)
        pause();
}

/* Prints the result. The trace "-" is none. */
static void merge(MPI_Comm comm, const char *archive, const char *trace)
{
    int result = litl_mpi_merge(comm, archive, strcmp(trace, "-") ? trace : NULL);

    /* In one write: MPICH unbuffers stdout, and the ranks' lines would mix. */
    dprintf(STDOUT_FILENO, "%s\n", result > 0 ? "positive" : strerror(-result));
}

static void merge_halves(const char *trace)
{
    MPI_Comm half;

    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    merge(half, rank % 2 ? "odd.litl" : "even.litl", trace);
    MPI_Comm_free(&half);
}

static void stop_tracer(void)
{
    int (*call)(const char *, bool);

    *(void **)&call = dlsym(RTLD_DEFAULT, "litl_private_switch_tracer_");
    require(call && !call("mpi", false), "stopping the tracer");
}

static void start_coded(void)
{
    coded_trace = litl_write_init_trace(1 << 16);
    litl_write_set_filename(coded_trace, "run.r%r.litl");
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *step = argv[i];

        if (!strcmp(step, "start")) {
            require(!litl_start(getenv("LITL_OUTPUT") ? NULL : "run.r%r.litl"), step);
        } else if (!strcmp(step, "stop")) {
            require(!litl_stop(), step);
        } else if (!strcmp(step, "stop-tracer")) {
            stop_tracer();
        } else if (!strcmp(step, "start-coded")) {
            start_coded();
        } else if (!strcmp(step, "stop-coded")) {
            litl_write_finalize_trace(coded_trace);
        } else if (!strcmp(step, "init") || !strcmp(step, "init-thread")) {
            init(step[4]);
        } else if (!strcmp(step, "finalize")) {
            require(!MPI_Finalize(), step);
        } else if (!strcmp(step, "talk")) {
            pass_token();
            use_collectives();
        } else if (!strcmp(step, "mark")) {
            record(MARK, 0);
        } else if (!strcmp(step, "fork")) {
            mark_in_child();
        } else if (!strcmp(step, "abort")) {
            abort_job();
        } else if (!strcmp(step, "merge") && i + 2 < argc) {
            merge(MPI_COMM_WORLD, argv[i + 1], argv[i + 2]);
            i += 2;
        } else if (!strcmp(step, "merge-halves") && i + 1 < argc) {
            merge_halves(argv[++i]);
        } else if (!strcmp(step, "run") && i + 1 < argc) {
            require(!system(argv[++i]), step);
        } else {
            require(0, step);
        }
    }
    return 0;
}
