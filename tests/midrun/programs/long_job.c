/* A job of three ranks that uses, at every step, what it has made at its start. Usage: long_job
 * [STEPS]
 *
 * After that many steps, or once rank 0 finds a file "hang", it deadlocks. If it finds "stop", it
 * ends, and says whether all data were right. A rank writes its process id to "ready.RANK" after
 * its first step, and makes "hung.RANK" just before it blocks. */
#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { GO_ON, STOP, HANG, RANKS = 3, LAST_TAG = 1 << 20 };

static int me, next, previous, faults;
static MPI_Comm reversed;
static MPI_Datatype triple;
static MPI_Win window;
static MPI_File file;
static MPI_Request persistent[2], last;
static int *exposed, given, taken, last_word;

static void tell(const char *what)
{
    char path[32], whole[32];

    snprintf(path, sizeof path, "new.%d", me);
    snprintf(whole, sizeof whole, "%s.%d", what, me);
    FILE *out = fopen(path, "w");
    if (!out || fprintf(out, "%d\n", (int)getpid()) < 0 || fclose(out) || rename(path, whole))
        MPI_Abort(MPI_COMM_WORLD, 1);
}

static void make_objects(void)
{
    MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &reversed);
    MPI_Type_contiguous(3, MPI_INT, &triple);
    MPI_Type_commit(&triple);
    MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, reversed, &exposed, &window);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_Send_init(&given, 1, MPI_INT, next, 0, MPI_COMM_WORLD, &persistent[0]);
    MPI_Recv_init(&taken, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, &persistent[1]);
    MPI_Irecv(&last_word, 1, MPI_INT, MPI_ANY_SOURCE, LAST_TAG, MPI_COMM_WORLD, &last);
}

/* The tag is the step. */
static void exchange(int step)
{
    int out[3] = {step, me}, in[3];
    MPI_Request requests[2];

    MPI_Irecv(in, 1, triple, RANKS - 1 - previous, step, reversed, &requests[0]);
    MPI_Isend(out, 1, triple, RANKS - 1 - next, step, reversed, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    faults += in[0] != step || in[1] != previous;
}

/* Rank 0 records more than the others, so its ring goes round sooner. */
static void talk_to_self(void)
{
    for (int i = 0, in; i < (me ? 0 : 8); i++)
        MPI_Sendrecv(&i, 1, MPI_INT, 0, i, &in, 1, MPI_INT, 0, i, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

/* The handles are the same at each turn, but their members and sizes are not. */
static void use_new_objects(int turn)
{
    int out[4] = {turn}, in[4], size = 1 + turn % 4, rank;
    MPI_Datatype type;
    MPI_Comm comm;

    MPI_Comm_split(MPI_COMM_WORLD, 0, (me + turn) % RANKS, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Type_contiguous(size, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(out, 1, type, (rank + 1) % RANKS, size, in, 1, type, (rank + 2) % RANKS, size,
                 comm, MPI_STATUS_IGNORE);
    faults += in[0] != turn;
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
}

static void use_old_objects(int step)
{
    given = step;
    MPI_Startall(2, persistent);
    MPI_Waitall(2, persistent, MPI_STATUSES_IGNORE);
    MPI_Win_fence(0, window);
    MPI_Put(&given, 1, MPI_INT, RANKS - 1 - next, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_File_write_at(file, 4L * me, &given, 1, MPI_INT, MPI_STATUS_IGNORE);
    faults += taken != step || *exposed != step;
}

static void hang(void)
{
    int word = 0;

    tell("hung");
    if (me == 0)
        MPI_Recv(&word, 1, MPI_INT, RANKS - 2, 0, reversed, MPI_STATUS_IGNORE);
    else if (me == 1)
        MPI_Ssend(&word, 1, MPI_INT, 2, 7, MPI_COMM_WORLD);
    else
        MPI_Barrier(MPI_COMM_WORLD);
}

static void finish(void)
{
    MPI_Send(&me, 1, MPI_INT, next, LAST_TAG, MPI_COMM_WORLD);
    MPI_Wait(&last, MPI_STATUS_IGNORE);
    MPI_Request_free(&persistent[0]);
    MPI_Request_free(&persistent[1]);
    MPI_Type_free(&triple);
    MPI_File_close(&file);
    MPI_Win_free(&window);
    printf("rank %d: %d faults\n", me, faults + (last_word != previous));
}

int main(int argc, char **argv)
{
    int order = GO_ON, steps = argc > 1 ? atoi(argv[1]) : INT_MAX, level;

    MPI_Init_thread(&argc, &argv, getenv("MULTIPLE") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED,
                    &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    next = (me + 1) % RANKS;
    previous = (me + RANKS - 1) % RANKS;
    make_objects();
    for (int step = 0; order == GO_ON; step++) {
        exchange(step % LAST_TAG);
        talk_to_self();
        if (step % 16)
            continue;
        use_new_objects(step / 16);
        use_old_objects(step);
        if (!me)
            order = !access("stop", F_OK)                    ? STOP
                    : step >= steps || !access("hang", F_OK) ? HANG
                                                             : GO_ON;
        MPI_Bcast(&order, 1, MPI_INT, 0, MPI_COMM_WORLD);
        if (steps == INT_MAX)
            usleep(20000); /* it runs for as long as a test takes */
        if (!step)
            tell("ready");
    }
    if (order == HANG)
        hang();
    finish();
    return MPI_Finalize();
}
