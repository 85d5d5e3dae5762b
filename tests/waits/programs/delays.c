/* Four ranks, with one delay planted for each kind of wait. A call that should wait is marked with
 * the kind, the ranks that wait there and the rank that they wait for. */
#include <mpi.h>
#include <stdlib.h>
#include <time.h>

#define DELAY_NS 60000000
#define LARGE (1 << 20)

static int rank, in, out;
static char large[LARGE];

static __attribute__((noinline)) void assemble(void)
{
    nanosleep(&(struct timespec){0, DELAY_NS}, NULL);
}

/* The late rank starts its delay only once the others have left the barrier. */
static void delay(int late)
{
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Gather(&out, 1, MPI_INT, large, 1, MPI_INT, late, MPI_COMM_WORLD);
    if (rank == late)
        assemble();
}

static void receive_late(MPI_Comm reversed)
{
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status status;

    delay(1);
    if (rank == 1)
        MPI_Send(&out, 1, MPI_INT, 3, 7, reversed);
    if (rank == 0) /* late_sender 0 1 */
        MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);

    delay(3);
    if (rank == 2 || rank == 3)
        MPI_Send(&out, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Irecv(&in, 1, MPI_INT, 3, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(large, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &requests[1]);
        /* late_sender 1 3 */
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }

    delay(2);
    if (rank == 2) {
        MPI_Send(&out, 1, MPI_INT, 0, 5, MPI_COMM_WORLD);
        MPI_Send(&out, 1, MPI_INT, 1, 5, MPI_COMM_WORLD);
        MPI_Send(&out, 1, MPI_INT, 3, 5, MPI_COMM_WORLD);
    } else if (rank == 0) {
        /* late_sender 0 2 */
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        MPI_Recv(&in, 1, MPI_INT, status.MPI_SOURCE, 5, MPI_COMM_WORLD, &status);
    } else if (rank == 1) {
        /* late_sender 1 2 */
        MPI_Mprobe(2, 5, MPI_COMM_WORLD, &message, &status);
        MPI_Mrecv(&in, 1, MPI_INT, &message, &status);
    } else {
        MPI_Recv_init(&in, 1, MPI_INT, 2, 5, MPI_COMM_WORLD, requests);
        MPI_Start(requests);
        /* late_sender 3 2 */
        MPI_Wait(requests, &status);
        MPI_Request_free(requests);
    }
}

static void send_early(void)
{
    MPI_Request request;

    delay(0);
    if (rank == 0) {
        MPI_Recv(large, LARGE, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(&in, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) { /* late_receiver 1 0 */
        MPI_Send(large, LARGE, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    } else if (rank == 2) {
        MPI_Issend(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        /* late_receiver 2 0 */
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Send(&out, 1, MPI_INT, 0, 99, MPI_COMM_WORLD); /* never received */
    }
}

static void meet_late(MPI_Comm reversed)
{
    MPI_Comm half, inter;
    MPI_Request request;

    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !(rank % 2), 1, &inter);
    delay(2);
    /* wait_at_barrier 0,1,3 2 */
    MPI_Barrier(reversed);
    delay(3);
    /* wait_at_nxn 1 3 */
    MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, half);
    delay(1);
    /* late_broadcast 0,2,3 1 */
    MPI_Bcast(&in, 1, MPI_INT, 2, reversed);
    delay(2);
    /* early_reduce 0 2 */
    MPI_Reduce(&out, &in, 1, MPI_INT, MPI_SUM, 0, half);
    delay(0);
    MPI_Iallreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    /* wait_at_nxn 1,2,3 0 */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    delay(3);
    /* wait_at_nxn 0,2 3 */
    MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, inter);
}

/* A library may wait for the post in the start or in the complete, so the two share a line. */
static void use_window(void)
{
    MPI_Group world, partner;
    MPI_Win window;
    int *base;

    MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){rank ^ 1}, &partner);
    delay(1);
    if (rank == 0) { /* late_post 0 1 */
        MPI_Win_start(partner, 0, window), MPI_Win_complete(window);
    } else if (rank == 1) {
        MPI_Win_post(partner, 0, window);
        MPI_Win_wait(window);
    }

    delay(2);
    if (rank == 2) {
        MPI_Win_start(partner, 0, window);
        MPI_Put(&out, 1, MPI_INT, 3, 0, 1, MPI_INT, window);
        MPI_Win_complete(window);
    } else if (rank == 3) {
        MPI_Win_post(partner, 0, window);
        /* early_wait 3 2 */
        MPI_Win_wait(window);
    }

    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 3)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 3, 0, window);
    delay(3);
    if (rank == 1) /* window_lock 1 3 */
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 3, 0, window);
    if (rank == 1 || rank == 3)
        MPI_Win_unlock(3, window);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    MPI_Comm reversed;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    receive_late(reversed);
    send_early();
    meet_late(reversed);
    use_window();
    delay(1);
    /* wait_at_finalize 0,2,3 1 */
    MPI_Finalize();
    return 0;
}
