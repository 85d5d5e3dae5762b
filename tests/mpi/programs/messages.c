/* Point-to-point calls and requests, on 3 ranks. PMPI calls only arrange things, unrecorded. */
#include "expect.h"

static MPI_Comm comm;
static int to, from; /* next and previous, in comm */
static int out[100], in[100];
static MPI_Request requests[200];

static void await(MPI_Request request)
{
    for (int flag = 0; !flag;)
        PMPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
}

static void post(int tag, int number)
{
    MPI_Irecv(in, 100, MPI_INT, from, tag, comm, &requests[number]);
    expect("MPI_Irecv comm=c1 peer=%d tag=%d request=%d", previous, tag, number);
}

static void expect_received(int tag, int bytes, int number)
{
    expect("  mpi_complete peer=%d tag=%d bytes=%d request=%d", previous, tag, bytes, number);
}

static void send_in_each_mode(void)
{
    static char buffer[4096];
    void *detached;
    int size;

    MPI_Buffer_attach(buffer, sizeof buffer);
#define MODE(blocking, immediate)                                                   \
    for (int i = 0; i < 3; i++)                                                     \
        post(i, i);                                                                 \
    PMPI_Barrier(comm);                                                             \
    MPI_##blocking(out, 3, MPI_INT, to, 0, comm);                                   \
    expect("MPI_" #blocking " comm=c1 peer=%d tag=0 bytes=12", next);               \
    MPI_##immediate(out, 2, MPI_INT, to, 1, comm, &requests[3]);                    \
    expect("MPI_" #immediate " comm=c1 peer=%d tag=1 bytes=8 request=3", next);     \
    MPI_##blocking##_init(out, 1, MPI_INT, to, 2, comm, &requests[4]);              \
    expect("MPI_" #blocking "_init comm=c1 peer=%d tag=2 bytes=4 request=4", next); \
    MPI_Start(&requests[4]);                                                        \
    expect("MPI_Start\n  mpi_start comm=c1 peer=%d tag=2 bytes=4 request=4", next); \
    MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);                                  \
    expect("MPI_Waitall requests=5");                                               \
    for (int i = 0; i < 3; i++)                                                     \
        expect_received(i, 12 - 4 * i, i);                                          \
    expect("  mpi_complete request=3\n  mpi_complete request=4");                   \
    MPI_Request_free(&requests[4]);                                                 \
    expect("MPI_Request_free request=4")
    MODE(Send, Isend);
    MODE(Ssend, Issend);
    MODE(Bsend, Ibsend);
    MODE(Rsend, Irsend);
    MPI_Buffer_detach(&detached, &size);
    expect("MPI_Buffer_detach");
}

/* Gives `previous` time to have one waiting here. */
static void send_unseen(int count, int tag)
{
    PMPI_Barrier(comm);
    PMPI_Send(out, count, MPI_INT, to, tag, comm);
    PMPI_Probe(from, tag, comm, MPI_STATUS_IGNORE);
}

static void receive_and_probe(void)
{
    MPI_Message message;
    MPI_Status status;
    int flag, count;

    send_unseen(5, 7);
    MPI_Probe(MPI_ANY_SOURCE, 7, comm, MPI_STATUS_IGNORE);
    expect("MPI_Probe comm=c1 tag=7 -> peer=%d bytes=20", previous);
    MPI_Iprobe(from, MPI_ANY_TAG, comm, &flag, MPI_STATUS_IGNORE);
    expect("MPI_Iprobe -> comm=c1 peer=%d tag=7 bytes=20", previous);
    MPI_Recv(in, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
    expect("MPI_Recv comm=c1 -> peer=%d tag=7 bytes=20", previous);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(count == 5 && status.MPI_SOURCE == from && in[4] == 100 * previous + 4);

    send_unseen(6, 8);
    MPI_Mprobe(from, MPI_ANY_TAG, comm, &message, MPI_STATUS_IGNORE);
    expect("MPI_Mprobe comm=c1 peer=%d -> tag=8 bytes=24 message=0", previous);
    MPI_Mrecv(in, 100, MPI_INT, &message, MPI_STATUS_IGNORE);
    expect("MPI_Mrecv comm=c1 peer=%d tag=8 message=0 -> bytes=24", previous);
    send_unseen(7, 9);
    MPI_Improbe(MPI_ANY_SOURCE, 9, comm, &flag, &message, MPI_STATUS_IGNORE);
    expect("MPI_Improbe -> comm=c1 peer=%d tag=9 bytes=28 message=0", previous);
    MPI_Imrecv(in, 100, MPI_INT, &message, requests);
    expect("MPI_Imrecv comm=c1 peer=%d tag=9 message=0 request=1", previous);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    expect("MPI_Wait request=1");
    expect_received(9, 28, 1);

    MPI_Sendrecv(out, 2 + rank, MPI_INT, to, 3, in, 100, MPI_INT, MPI_ANY_SOURCE, 3, comm,
                 MPI_STATUS_IGNORE);
    expect("MPI_Sendrecv comm=c1 peer=%d tag=3 bytes=%d recv_tag=3 -> source=%d received=%d", next,
           8 + 4 * rank, previous, 8 + 4 * previous);
    MPI_Sendrecv_replace(in, 2, MPI_INT, to, 4, from, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    expect("MPI_Sendrecv_replace comm=c1 peer=%d tag=4 bytes=8 source=%d -> recv_tag=4 received=8",
           next, previous);
}

static void talk_to_nobody(void)
{
    MPI_Message message;

    MPI_Send(out, 3, MPI_INT, MPI_PROC_NULL, 1, comm);
    expect("MPI_Send comm=c1 peer=-1 tag=1 bytes=0");
    MPI_Recv(in, 3, MPI_INT, MPI_PROC_NULL, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    expect("MPI_Recv comm=c1 peer=-1 -> bytes=0");
    MPI_Mprobe(MPI_PROC_NULL, 1, comm, &message, MPI_STATUS_IGNORE);
    expect("MPI_Mprobe comm=c1 peer=-1 tag=1 -> bytes=0");
    MPI_Mrecv(in, 3, MPI_INT, &message, MPI_STATUS_IGNORE);
    expect("MPI_Mrecv peer=-1 -> bytes=0");

    /* These share one handle, and are waited for out of order. */
    for (int i = 0; i < 3; i++) {
        MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, i, comm, &requests[i]);
        expect("MPI_Isend comm=c1 peer=-1 tag=%d bytes=0 request=%d", i, i);
    }
    MPI_Irecv(in, 3, MPI_INT, MPI_PROC_NULL, 5, comm, &requests[3]);
    expect("MPI_Irecv comm=c1 peer=-1 tag=5 request=3");
    for (int i = 3; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        expect("MPI_Wait request=%d\n  mpi_complete %srequest=%d", i,
               i == 3 ? "peer=-1 tag=5 bytes=0 " : "", i);
    }
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    expect("MPI_Wait");
}

/* Request 1 gets its message, while 0 waits. */
static void post_and_fill(void)
{
    post(1, 1);
    PMPI_Send(out, 2, MPI_INT, to, 1, comm);
    await(requests[1]);
}

static void complete_in_each_way(void)
{
    int flag, index, count, indices[2];

    post(0, 0);
#define COMPLETES(call, said) \
    post_and_fill();          \
    call;                     \
    expect(said);             \
    expect_received(1, 8, 1)
    COMPLETES(MPI_Test(&requests[1], &flag, MPI_STATUS_IGNORE), "MPI_Test");
    COMPLETES(MPI_Testall(1, &requests[1], &flag, MPI_STATUSES_IGNORE), "MPI_Testall");
    COMPLETES(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE), "MPI_Waitany requests=2");
    COMPLETES(MPI_Testany(2, requests, &index, &flag, MPI_STATUS_IGNORE), "MPI_Testany");
    COMPLETES(MPI_Waitsome(2, requests, &count, indices, MPI_STATUSES_IGNORE),
              "MPI_Waitsome requests=2");
    COMPLETES(MPI_Testsome(2, requests, &count, indices, MPI_STATUSES_IGNORE), "MPI_Testsome");
    CHECK(index == 1 && count == 1 && indices[0] == 1);
    MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE);
    expect("MPI_Testall -> count=1");
    MPI_Cancel(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    expect("MPI_Cancel request=0\nMPI_Wait request=0\n  mpi_cancelled request=0");
    PMPI_Barrier(comm);

    for (int i = 0; i < 200; i++)
        post(i, i);
    for (int i = 0; i < 200; i++)
        PMPI_Send(out, i % 5, MPI_INT, to, i, comm);
    MPI_Waitall(200, requests, MPI_STATUSES_IGNORE);
    expect("MPI_Waitall requests=200");
    for (int i = 0; i < 200; i++)
        expect_received(i, i % 5 * 4, i);
    PMPI_Barrier(comm);
}

/* The requests are made during a pause, on a communicator that is freed before they are. */
static void persist(void)
{
    MPI_Comm copy;

    MPI_Pcontrol(0);
    MPI_Comm_dup(comm, &copy);
    MPI_Recv_init(in, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, &requests[0]);
    MPI_Send_init(out, 4, MPI_INT, to, 6, copy, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pcontrol(1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    expect("MPI_Pcontrol level=0\nMPI_Pcontrol level=1");
    expect("mpi_skipped comm=c2 request=0 operation=11");
    expect("mpi_skipped comm=c2 peer=%d tag=6 request=1 operation=10", next);
    expect("mpi_skipped comm=c1 count=1 operation=50\nMPI_Waitall requests=2");
    expect_received(6, 16, 0);
    expect("  mpi_complete request=1");
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, requests);
        expect("MPI_Startall%s", round ? "" : "\n  mpi_comm comm=c2 size=3 members=2-0");
        expect("  mpi_start comm=c2 request=0");
        expect("  mpi_start comm=c2 peer=%d tag=6 bytes=16 request=1", next);
        if (round) {
            MPI_Comm_free(&copy);
            expect("MPI_Comm_free comm=c2");
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        expect("MPI_Waitall requests=2");
        expect_received(6, 16, 0);
        expect("  mpi_complete request=1");
    }
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    expect("MPI_Wait");
    for (int i = 0; i < 2; i++) {
        MPI_Request_free(&requests[i]);
        expect("MPI_Request_free request=%d", i);
    }
}

static void reuse_datatypes(void)
{
    for (int length = 1; length <= 3; length++) {
        MPI_Datatype type;

        MPI_Type_vector(length, 1, 2, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Sendrecv(out, 2, type, to, 0, in, 100, MPI_INT, from, 0, comm, MPI_STATUS_IGNORE);
        expect("MPI_Sendrecv comm=c1 peer=%d tag=0 bytes=%d source=%d recv_tag=0 -> received=%d",
               next, 8 * length, previous, 8 * length);
        length == 1 ? MPI_Type_free(&type) : PMPI_Type_free(&type);
    }
}

/* Only `comm` returns errors, so a question of ours about a bad argument would be fatal. */
static void fail(void)
{
    MPI_Status statuses[2];

    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, to, 0, comm));
    expect("MPI_Send comm=c1 peer=%d tag=0 -> error=%d", next, MPI_ERR_TYPE);
    CHECK(MPI_Isend(out, 1, MPI_INT, 3, 0, comm, requests));
    expect("MPI_Isend comm=c1 tag=0 bytes=4 request=0 -> error=%d", MPI_ERR_RANK);
    CHECK(MPI_Send(out, -1, MPI_INT, to, 0, comm));
    expect("MPI_Send comm=c1 peer=%d tag=0 -> error=%d", next, MPI_ERR_COUNT);
    CHECK(MPI_Bcast(out, 1, MPI_INT, 7, comm));
    expect("MPI_Bcast comm=c1 -> error=%d", MPI_ERR_ROOT);

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK(MPI_Barrier(MPI_COMM_NULL));
    expect("MPI_Barrier -> error=%d", MPI_ERR_COMM);
    send_unseen(4, 1);
    CHECK(MPI_Recv(in, 2, MPI_INT, from, MPI_ANY_TAG, comm, statuses));
    expect("MPI_Recv comm=c1 peer=%d -> tag=1 truncated=1 error=%d", previous, MPI_ERR_TRUNCATE);

    send_unseen(1, 2);
    send_unseen(4, 3);
    post(2, 0);
    MPI_Irecv(in, 2, MPI_INT, from, 3, comm, &requests[1]);
    expect("MPI_Irecv comm=c1 peer=%d tag=3 request=1", previous);
    CHECK(MPI_Waitall(2, requests, statuses));
    expect("MPI_Waitall requests=2 -> error=%d", MPI_ERR_IN_STATUS);
    expect_received(2, 4, 0);
    expect("  mpi_complete peer=%d tag=3 truncated=1 request=1 error=%d", previous,
           MPI_ERR_TRUNCATE);
}

/* Each request completes once, where the program first learns of it. */
static void ask_for_status(void)
{
    for (int is_freed = 0, flag; is_freed < 2; is_freed++) {
        send_unseen(2, 20);
        post(20, 0);
        await(requests[0]);
        for (int again = 0; again < 2; again++) {
            MPI_Request_get_status(requests[0], &flag, MPI_STATUS_IGNORE);
            expect("MPI_Request_get_status");
            if (!again)
                expect_received(20, 8, 0);
        }
        CHECK(!(is_freed ? MPI_Request_free(requests) : MPI_Wait(requests, MPI_STATUS_IGNORE)));
        expect(is_freed ? "MPI_Request_free" : "MPI_Wait");
    }
}

static void use_mpi_4(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Send_c(out, 5, MPI_INT, to, 1, comm);
    expect("MPI_Send_c comm=c1 peer=%d tag=1 bytes=20", next);
    MPI_Recv_c(in, 100, MPI_INT, from, 1, comm, MPI_STATUS_IGNORE);
    expect("MPI_Recv_c comm=c1 peer=%d tag=1 -> bytes=20", previous);
    MPI_Isendrecv(out, 2, MPI_INT, to, 2, in, 2, MPI_INT, from, 2, comm, requests);
    expect("MPI_Isendrecv comm=c1 peer=%d tag=2 bytes=8 source=%d recv_tag=2 request=0", next,
           previous);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    expect("MPI_Wait request=0\n  mpi_complete peer=%d tag=2 request=0", previous);

    MPI_Psend_init(out, 2, 3, MPI_INT, to, 3, comm, MPI_INFO_NULL, &requests[0]);
    expect("MPI_Psend_init comm=c1 peer=%d tag=3 bytes=24 request=0", next);
    MPI_Precv_init(in, 2, 3, MPI_INT, from, 3, comm, MPI_INFO_NULL, &requests[1]);
    expect("MPI_Precv_init comm=c1 peer=%d tag=3 request=1", previous);
    MPI_Startall(2, requests);
    expect("MPI_Startall\n  mpi_start comm=c1 peer=%d tag=3 bytes=24 request=0", next);
    expect("  mpi_start comm=c1 peer=%d tag=3 request=1", previous);
    MPI_Pready_range(0, 1, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    expect("MPI_Pready_range\nMPI_Waitall requests=2\n  mpi_complete request=0");
    expect_received(3, 24, 1);
    PMPI_Request_free(&requests[0]);
    PMPI_Request_free(&requests[1]);
    MPI_Session_finalize(&session);
#endif
}

int main(void)
{
    start();
    comm = make_reversed();
    to = FLIP(next);
    from = FLIP(previous);
    for (int i = 0; i < 100; i++)
        out[i] = 100 * rank + i;
    send_in_each_mode();
    receive_and_probe();
    talk_to_nobody();
    complete_in_each_way();
    persist();
    reuse_datatypes();
    ask_for_status();
    fail();
    use_mpi_4();
    return finish();
}
