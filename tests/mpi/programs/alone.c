/* Small programs for one rank; the argument chooses. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define THREADS 4
#define ROUNDS 500

static int value, flag;
static MPI_Request requests[2];
static void *volatile block;

static void use_tool(void)
{
    MPI_Pcontrol(2, "phase", 1.5);
    MPI_Barrier(WORLD); /* first barrier */
    MPI_Barrier(WORLD);
}

static void poll_in_loops(void)
{
    for (int i = 0; i < 2; i++)
        MPI_Irecv(&value, 1, MPI_INT, 0, i, WORLD, &requests[i]);
    for (int i = 0; i < 100000; i++) {
        MPI_Test(&requests[i % 2], &flag, MPI_STATUS_IGNORE);
        MPI_Iprobe(0, i % 7, WORLD, &flag, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < 6; i++) {
        MPI_Testany(2, requests, &value, &flag, MPI_STATUS_IGNORE);
        usleep(20000);
        if (i == 3)
            block = malloc(12345);
    }
    for (int i = 0; i < 2; i++)
        MPI_Send(&i, 1, MPI_INT, 0, i, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static int die(void *state, MPI_Status *status)
{
    (void)state, (void)status;
    return raise(SIGKILL);
}

/* MPI asks a generalized request for its status inside the test that finds it complete. */
static void die_in_poll(void)
{
    MPI_Grequest_start(die, NULL, NULL, NULL, requests);
    for (int i = 0;; i++) {
        if (i == 1000)
            MPI_Grequest_complete(requests[0]);
        MPI_Test(requests, &flag, &(MPI_Status){0});
    }
}

static void hang(void)
{
    alarm(1);
    MPI_Recv(&value, 1, MPI_INT, 0, 9, WORLD, MPI_STATUS_IGNORE);
}

/* Thread n sends n + 1 bytes with the tag n, in types and communicators that come and go. */
static void *talk(void *parent)
{
    static _Atomic int count;
    int number = count++;
    char out[THREADS] = "", in[THREADS];

    for (int round = 0; round < ROUNDS / 50; round++) {
        MPI_Datatype type;
        MPI_Comm comm;

        MPI_Comm_dup(*(MPI_Comm *)parent, &comm);
        MPI_Type_contiguous(number + 1, MPI_CHAR, &type);
        MPI_Type_commit(&type);
        for (int i = 0; i < 50; i++) {
            MPI_Request own[2];

            MPI_Irecv(in, THREADS, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &own[0]);
            MPI_Isend(out, 1, type, 0, number, comm, &own[1]);
            MPI_Waitall(2, own, MPI_STATUSES_IGNORE);
        }
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
    return NULL;
}

static void use_threads(void)
{
    pthread_t threads[THREADS];
    MPI_Comm parents[THREADS];

    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(WORLD, &parents[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, talk, &parents[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void spawn(void)
{
    char program[4096] = "";
    MPI_Comm child;

    MPI_Comm_get_parent(&child);
    if (child != MPI_COMM_NULL) {
        MPI_Send(&value, 1, MPI_INT, 0, 4, child);
    } else if (readlink("/proc/self/exe", program, sizeof program - 1) > 0) {
        MPI_Comm_spawn(program, (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, WORLD, &child,
                       MPI_ERRCODES_IGNORE);
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 4, child, MPI_STATUS_IGNORE);
    }
    MPI_Comm_disconnect(&child);
}

static void use_session(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    printf("%d\n", MPI_Session_finalize(&session));
#endif
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"tool", use_tool}, {"polls", poll_in_loops}, {"die", die_in_poll},
                 {"hang", hang},     {"spawn", spawn},         {"threads", use_threads}};

    if (!strcmp(argv[argc - 1], "session")) {
        use_session();
        return 0;
    }
    if (!strcmp(argv[argc - 1], "threads"))
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &value);
    else
        MPI_Init(NULL, NULL);
    if (!strcmp(argv[argc - 1], "abort"))
        MPI_Abort(WORLD, 3);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[argc - 1], cases[i].name))
            cases[i].run();
    return MPI_Finalize();
}
