/* Uses much of MPI. It frees every object, but those of the kinds that its arguments name.
 * With "pause", rank 1 pauses its tracing. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

/* More than MPICH has of any kind in its static pools. */
#define MANY 300

static char **forgotten;
static int rank, size;
static void *volatile kept;

static int frees(const char *kind)
{
    for (char **word = forgotten; *word; word++)
        if (!strcmp(*word, kind))
            return 0;
    return 1;
}

static void add(void *in, void *sum, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)sum)[i] += ((int *)in)[i];
    if (!frees("callback"))
        kept = malloc(24); /* callback */
}

static void ignore(MPI_Comm *comm, int *error, ...)
{
    (void)comm;
    (void)error;
}

static void communicate(MPI_Comm comm)
{
    static int out[1 << 15], in[1 << 15];
    int next = (rank + 1) % size, before = (rank + size - 1) % size;
    MPI_Request requests[2 * MANY];

    for (int i = 0; i < MANY; i++) {
        MPI_Irecv(in + i, 1, MPI_INT, before, i, comm, &requests[i]);
        MPI_Isend(out + i, 1, MPI_INT, next, i, comm, &requests[MANY + i]);
    }
    MPI_Waitall(2 * MANY, requests, (MPI_Status[2 * MANY]){{0}});
    MPI_Sendrecv(out, 1 << 15, MPI_INT, next, 0, in, 1 << 15, MPI_INT, before, 0, comm,
                 MPI_STATUS_IGNORE);
    MPI_Bcast(out, 1000, MPI_INT, 0, comm);
    MPI_Alltoall(out, 100, MPI_INT, in, 100, MPI_INT, comm);
    MPI_Iallreduce(out, in, 1000, MPI_INT, MPI_SUM, comm, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
}

static void use_communicators(int count)
{
    MPI_Comm comms[MANY], half, ring, node;
    MPI_Group world, groups[MANY];

    for (int i = 0; i < count; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]); /* communicator */
    communicate(comms[0]);
    for (int i = 0; i < count && frees("communicator"); i++)
        MPI_Comm_free(&comms[i]);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){1}, 0, &ring);
    communicate(ring);
    MPI_Comm_free(&half);
    MPI_Comm_free(&node);
    MPI_Comm_free(&ring);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int i = 0; i < count; i++)
        MPI_Group_incl(world, 1, &rank, &groups[i]); /* group */
    for (int i = 0; i < count && frees("group"); i++)
        MPI_Group_free(&groups[i]);
    MPI_Group_free(&world);
}

static void use_small_objects(int count)
{
    MPI_Datatype types[MANY];
    MPI_Info infos[MANY];
    MPI_Op ops[MANY];
    MPI_Errhandler handlers[MANY];
    MPI_Request requests[MANY];
    int values[8] = {0}, sums[8];

    for (int i = 0; i < count; i++) {
        MPI_Type_vector(2, 1, 2, MPI_INT, &types[i]); /* datatype */
        MPI_Type_commit(&types[i]);
        MPI_Info_create(&infos[i]);                                             /* info */
        MPI_Info_set(infos[i], "key", "value");                                 /* info */
        MPI_Op_create(add, 1, &ops[i]);                                         /* op */
        MPI_Comm_create_errhandler(ignore, &handlers[i]);                       /* errhandler */
        MPI_Recv_init(sums, 1, MPI_INT, rank, 7, MPI_COMM_WORLD, &requests[i]); /* request */
    }
    MPI_Request sent;
    MPI_Isend(values, 1, MPI_INT, rank, 8, MPI_COMM_WORLD, &sent); /* unawaited */
    MPI_Recv(sums, 1, MPI_INT, rank, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (frees("unawaited"))
        MPI_Wait(&sent, MPI_STATUS_IGNORE);
    MPI_Start(requests);
    MPI_Send(values, 1, MPI_INT, rank, 7, MPI_COMM_WORLD);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Bcast(values, 1, types[0], 0, MPI_COMM_WORLD);
    MPI_Allreduce(values, sums, 8, MPI_INT, ops[0], MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) {
        if (frees("datatype"))
            MPI_Type_free(&types[i]);
        if (frees("info"))
            MPI_Info_free(&infos[i]);
        if (frees("op"))
            MPI_Op_free(&ops[i]);
        if (frees("errhandler"))
            MPI_Errhandler_free(&handlers[i]);
        if (frees("request"))
            MPI_Request_free(&requests[i]);
    }
}

static void use_memory(void)
{
    static int cells[64];
    int *base, *block;
    MPI_Win window, other;

    MPI_Alloc_mem(4000, MPI_INFO_NULL, &block); /* memory */
    if (frees("memory"))
        MPI_Free_mem(block);
    MPI_Win_create(cells, sizeof cells, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &window); /* window */
    MPI_Win_allocate(256, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &other);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, other);
    MPI_Accumulate(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, other);
    MPI_Win_unlock(0, other);
    MPI_Win_free(&other);
    if (frees("window"))
        MPI_Win_free(&window);
}

static void use_file(void)
{
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR, values[100] = {0};
    MPI_File file;

    MPI_File_open(MPI_COMM_WORLD, "objects.dat", mode, MPI_INFO_NULL, &file); /* file */
    MPI_File_set_view(file, (MPI_Offset)sizeof values * rank, MPI_INT, MPI_INT, "native",
                      MPI_INFO_NULL);
    MPI_File_write_all(file, values, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, values, 100, MPI_INT, MPI_STATUS_IGNORE);
    if (frees("file"))
        MPI_File_close(&file);
}

static int free_attribute(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm;
    (void)key;
    (void)unused;
    return MPI_Comm_free(value);
}

/* As libraries do, which cannot know when the program will call MPI_Finalize. */
static void keep_until_the_end(MPI_Comm owner, MPI_Comm *comm)
{
    int key;

    MPI_Comm_dup(MPI_COMM_WORLD, comm);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_attribute, &key, NULL);
    MPI_Comm_set_attr(owner, key, comm);
    MPI_Comm_free_keyval(&key);
}

/* The first argument is how many of each object there are at once. */
int main(int argc, char **argv)
{
    static MPI_Comm kept_comms[2];

    MPI_Init(&argc, &argv);
    int count = (int)strtol(argv[1], NULL, 10);

    forgotten = argv + 2;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    communicate(MPI_COMM_WORLD);
    use_communicators(count);
    use_small_objects(count);
    use_memory();
    use_file();
    if (!frees("pause") && rank == 1) {
        MPI_Pcontrol(0);
        MPI_Pcontrol(1);
    }
    keep_until_the_end(MPI_COMM_SELF, &kept_comms[0]);
    keep_until_the_end(MPI_COMM_WORLD, &kept_comms[1]);
    return MPI_Finalize();
}
