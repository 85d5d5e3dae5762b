/* One-sided calls and MPI-IO, on 3 ranks. */
#include "expect.h"

static MPI_Comm comm;
static int out[100] = {1, 2, 3}, in[100];

#define ON_WINDOW(name, arguments, fields, ...) \
    MPI_##name arguments;                       \
    expect("MPI_" #name " comm=c1 window=w1" fields, ##__VA_ARGS__)
#define ON_FILE(name, arguments, fields, ...) \
    MPI_File_##name arguments;                \
    expect("MPI_File_" #name " comm=c1 file=f1" fields, ##__VA_ARGS__)

static void await(MPI_Request *request, const char *fields)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    expect("MPI_Wait request=0\n  mpi_complete %srequest=0", fields);
}

static void use_window(void)
{
    int to = FLIP(next), *memory, flag = 0;
    MPI_Group world, target, origin;
    MPI_Request request;
    MPI_Win win;

    MPI_Win_allocate(400, 4, MPI_INFO_NULL, comm, &memory, &win);
    expect("MPI_Win_allocate comm=c1 bytes=400 -> window=w1");
    ON_WINDOW(Win_fence, (0, win), "");
    ON_WINDOW(Put, (out, 3, MPI_INT, to, 0, 3, MPI_INT, win), " peer=%d bytes=12", next);
    ON_WINDOW(Get, (in, 2, MPI_INT, to, 5, 2, MPI_INT, win), " peer=%d bytes=8", next);
    ON_WINDOW(Win_fence, (MPI_MODE_NOSUCCEED, win), "");
    CHECK(memory[2] == 3);

    ON_WINDOW(Win_lock, (MPI_LOCK_EXCLUSIVE, to, 0, win), " peer=%d exclusive=1", next);
    ON_WINDOW(Accumulate, (out, 1, MPI_INT, to, 9, 1, MPI_INT, MPI_SUM, win), " peer=%d bytes=4",
              next);
    ON_WINDOW(Get_accumulate,
              (NULL, 0, MPI_INT, in, 2, MPI_INT, to, 10, 2, MPI_INT, MPI_NO_OP, win),
              " peer=%d bytes=0 received=8", next);
    ON_WINDOW(Fetch_and_op, (out, in + 2, MPI_INT, to, 12, MPI_SUM, win),
              " peer=%d bytes=4 received=4", next);
    ON_WINDOW(Compare_and_swap, (out, out + 1, in + 3, MPI_INT, to, 13, win),
              " peer=%d bytes=4 received=4", next);
    ON_WINDOW(Win_flush, (to, win), " peer=%d", next);
    ON_WINDOW(Win_unlock, (to, win), " peer=%d", next);
    PMPI_Barrier(comm);
    ON_WINDOW(Win_lock_all, (0, win), "");
    ON_WINDOW(Rget, (in, 4, MPI_INT, to, 0, 4, MPI_INT, win, &request),
              " peer=%d bytes=16 request=0", next);
    await(&request, "");
    ON_WINDOW(Win_sync, (win), "");
    ON_WINDOW(Win_unlock_all, (win), "");
    PMPI_Barrier(comm);

    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &next, &target);
    MPI_Group_incl(world, 1, &previous, &origin);
    ON_WINDOW(Win_post, (origin, 0, win), " members=%d", previous);
    MPI_Win_test(win, &flag);
    expect("MPI_Win_test -> count=1");
    PMPI_Barrier(comm);
    ON_WINDOW(Win_start, (target, 0, win), " members=%d", next);
    ON_WINDOW(Win_complete, (win), "");
    ON_WINDOW(Win_wait, (win), "");
    ON_WINDOW(Win_free, (&win), "");
}

/* MPI's own calls for all this must not show. */
static void use_file(void)
{
    MPI_Request request;
    MPI_File file;

    CHECK(MPI_File_open(comm, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
    expect("MPI_File_open comm=c1 flags=1 path=absent -> error=%d", MPI_ERR_NO_SUCH_FILE);
    MPI_File_open(comm, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    expect("MPI_File_open comm=c1 flags=7 path=data -> file=f1");
    ON_FILE(write_ordered, (file, out, 1, MPI_INT, MPI_STATUS_IGNORE), " bytes=4");
    ON_FILE(set_view, (file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), "");
    ON_FILE(write_at_all, (file, 3L * rank, out, 3, MPI_INT, MPI_STATUS_IGNORE),
            " offset=%d bytes=12", 3 * rank);
    ON_FILE(iwrite_at, (file, 9 + rank, out, 1, MPI_INT, &request), " offset=%d bytes=4 request=0",
            9 + rank);
    await(&request, "");
    ON_FILE(sync, (file), "");
    PMPI_Barrier(comm);
    ON_FILE(read_at, (file, 10, in, 50, MPI_INT, MPI_STATUS_IGNORE), " offset=10 -> bytes=8");
    ON_FILE(seek, (file, 1, MPI_SEEK_SET), "");
    ON_FILE(iread, (file, in, 2, MPI_INT, &request), " request=0");
    await(&request, "bytes=8 ");
    CHECK(in[1] == 3);
    ON_FILE(read_all_begin, (file, in, 3, MPI_INT), "");
    ON_FILE(read_all_end, (file, in, MPI_STATUS_IGNORE), " -> bytes=12");
    ON_FILE(close, (&file), "");
    PMPI_Barrier(comm);
    if (!rank) {
        MPI_File_delete("data", MPI_INFO_NULL);
        expect("MPI_File_delete path=data");
    }
}

int main(void)
{
    start();
    comm = make_reversed();
    use_window();
    use_file();
    return finish();
}
