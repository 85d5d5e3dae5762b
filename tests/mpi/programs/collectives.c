/* Collectives and communicators, on 3 ranks. */
#include "expect.h"

static MPI_Comm comm;
static const char *label = "c1"; /* comm's */
static int out[100], in[100];
static const int counts[] = {1, 2, 3}, places[] = {0, 10, 20};

static void expect_call(const char *name, int root, int sent, int received, const char *more)
{
    char text[20] = "";

    if (root != -9)
        snprintf(text, sizeof text, " root=%d", root);
    expect("MPI_%s comm=%s%s bytes=%d received=%d%s", name, label, text, sent, received, more);
}

#if MPI_VERSION >= 4
#define PERSISTENT(name, root, sent, received, ...)                 \
    MPI_##name##_init(__VA_ARGS__, comm, MPI_INFO_NULL, &request);  \
    expect_call(#name "_init", root, sent, received, " request=0"); \
    MPI_Request_free(&request);                                     \
    expect("MPI_Request_free request=0")
#else
#define PERSISTENT(...)
#endif
#define ROOTED(name, immediate, root, sent, received, ...)           \
    do {                                                             \
        MPI_Request request;                                         \
        MPI_##name(__VA_ARGS__, comm);                               \
        expect_call(#name, root, sent, received, "");                \
        MPI_##immediate(__VA_ARGS__, comm, &request);                \
        expect_call(#immediate, root, sent, received, " request=0"); \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                       \
        expect("MPI_Wait request=0\n  mpi_complete request=0");      \
        PERSISTENT(name, root, sent, received, __VA_ARGS__);         \
    } while (0)
#define ALL(name, immediate, ...) ROOTED(name, immediate, -9, __VA_ARGS__)

/* The root is 0 in comm. The other ranks give nonsense where only the root's arguments matter. */
static void with_a_root(void)
{
    int own = FLIP(rank) + 1, is_root = rank == 2;
    MPI_Datatype root_type = is_root ? MPI_INT : MPI_DATATYPE_NULL;
    const int *root_counts = is_root ? counts : (int *)8;

    ROOTED(Bcast, Ibcast, 2, 20 * is_root, 20 * !is_root, in, 5, MPI_INT, 0);
    ROOTED(Reduce, Ireduce, 2, 8, 8 * is_root, out, in, 2, MPI_INT, MPI_SUM, 0);
    ROOTED(Gather, Igather, 2, 8, 24 * is_root, out, 2, MPI_INT, in, 2, root_type, 0);
    ROOTED(Scatter, Iscatter, 2, 24 * is_root, 8, out, 2, root_type, in, 2, MPI_INT, 0);
    ROOTED(Gatherv, Igatherv, 2, 4 * own, 24 * is_root, is_root ? MPI_IN_PLACE : out,
           is_root ? 77 : own, MPI_INT, in, root_counts, places, root_type, 0);
    ROOTED(Scatterv, Iscatterv, 2, 24 * is_root, 4 * own, out, root_counts, places, root_type,
           is_root ? MPI_IN_PLACE : in, is_root ? 77 : own, MPI_INT, 0);
}

static void among_all(void)
{
    int own = FLIP(rank) + 1, owns[] = {own, own, own};
    const int ones[] = {1, 1, 1}, offsets[] = {0, 8, 16};
    MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_DOUBLE}, mine = types[own - 1];
    MPI_Datatype own_types[] = {mine, mine, mine};

    MPI_Barrier(comm);
    expect("MPI_Barrier comm=c1");
    ALL(Allreduce, Iallreduce, 12, 12, out, in, 3, MPI_INT, MPI_SUM);
    CHECK(in[2] == 306);
    ALL(Scan, Iscan, 4, 4, out, in, 1, MPI_INT, MPI_SUM);
    ALL(Exscan, Iexscan, 4, 4 * (own > 1), out, in, 1, MPI_INT, MPI_SUM);
    ALL(Allgather, Iallgather, 8, 24, MPI_IN_PLACE, 77, MPI_DATATYPE_NULL, in, 2, MPI_INT);
    ALL(Allgatherv, Iallgatherv, 4 * own, 24, out, own, MPI_INT, in, counts, places, MPI_INT);
    ALL(Alltoall, Ialltoall, 24, 24, MPI_IN_PLACE, 77, MPI_DATATYPE_NULL, in, 2, MPI_INT);
    ALL(Alltoallv, Ialltoallv, 24, 12 * own, out, counts, places, MPI_INT, in, owns, places,
        MPI_INT);
    ALL(Alltoallw, Ialltoallw, 11, 3 * (own == 3 ? 8 : own), out, ones, offsets, types, in, ones,
        offsets, own_types);
    ALL(Reduce_scatter, Ireduce_scatter, 24, 4 * own, out, in, counts, MPI_INT, MPI_SUM);
    ALL(Reduce_scatter_block, Ireduce_scatter_block, 24, 8, out, in, 2, MPI_INT, MPI_SUM);
#if MPI_VERSION >= 4
    MPI_Request request;

    MPI_Allgatherv_c(out, own, MPI_INT, in, (MPI_Count[]){1, 2, 3}, (MPI_Aint[]){0, 10, 20},
                     MPI_INT, comm);
    expect_call("Allgatherv_c", -9, 4 * own, 24, "");
    MPI_Barrier_init(comm, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    expect("MPI_Barrier_init comm=c1 request=0\nMPI_Start\n  mpi_start comm=c1 request=0\n"
           "MPI_Wait request=0\n  mpi_complete request=0\nMPI_Request_free request=0");
#endif
}

static void expect_made(const char *call, const char *made, const char *members)
{
    expect("MPI_%s -> new_comm=%s\n  mpi_comm comm=%s %s", call, made, made, members);
    label = made;
}

static void among_neighbours(void)
{
    int near = rank == 1 ? 2 : 1; /* on a line */
    const int twos[] = {2, 2};

    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &comm);
    expect_made("Cart_create comm=world", "c2", "size=3 members=0-2");
    ALL(Neighbor_allgather, Ineighbor_allgather, 8, 8 * near, out, 2, MPI_INT, in, 2, MPI_INT);
    ALL(Neighbor_alltoallv, Ineighbor_alltoallv, 8 * near, 8 * near, out, twos, places, MPI_INT, in,
        twos, places, MPI_INT);
    MPI_Comm_free(&comm);
    expect("MPI_Comm_free comm=c2");

    /* Rank 0 sends to both others. */
    MPI_Dist_graph_create_adjacent(WORLD, rank > 0, (int[]){0}, twos, rank ? 0 : 2, (int[]){1, 2},
                                   twos, MPI_INFO_NULL, 0, &comm);
    expect_made("Dist_graph_create_adjacent comm=world", "c3", "size=3 members=0-2");
    ALL(Neighbor_alltoall, Ineighbor_alltoall, rank ? 0 : 16, rank ? 8 : 0, out, 2, MPI_INT, in, 2,
        MPI_INT);
    ALL(Neighbor_allgatherv, Ineighbor_allgatherv, rank ? 0 : 8, rank ? 8 : 0, out, 2, MPI_INT, in,
        twos, places, MPI_INT);
    ALL(Neighbor_alltoallw, Ineighbor_alltoallw, rank ? 0 : 16, rank ? 8 : 0, out, twos,
        ((MPI_Aint[]){0, 8}), ((MPI_Datatype[]){MPI_INT, MPI_INT}), in, twos, ((MPI_Aint[]){0}),
        ((MPI_Datatype[]){MPI_INT}));
}

/* Ranks 0 and 2 on one side, and 1 on the other. */
static void between_groups(void)
{
    MPI_Comm side, merged;
    MPI_Request request;

    MPI_Comm_split(WORLD, rank % 2, 0, &side);
    expect_made("Comm_split comm=world", "c4",
                rank % 2 ? "size=1 members=1" : "size=2 members=0,2");
    MPI_Intercomm_create(side, 0, WORLD, !(rank % 2), 5, &comm);
    expect_made("Intercomm_create comm=c4", "c5",
                rank % 2 ? "size=1 remote_size=2 members=1-0,2"
                         : "size=2 remote_size=1 members=0,2-1");
    MPI_Gather(out, 3, MPI_INT, in, 3, MPI_INT, rank % 2 ? MPI_ROOT : 0, comm);
    expect_call("Gather", 1, rank % 2 ? 0 : 12, rank % 2 ? 24 : 0, "");
    MPI_Bcast(in, 1, MPI_INT, (int[]){MPI_PROC_NULL, 1, MPI_ROOT}[rank], comm);
    expect_call("Bcast", rank ? 2 : -1, 4 * (rank == 2), 4 * (rank == 1), "");
    MPI_Intercomm_merge(comm, rank % 2, &merged);
    expect_made("Intercomm_merge comm=c5", "c6", "size=3 members=0,2-1");
    MPI_Comm_idup(merged, &comm, &request);
    expect_made("Comm_idup comm=c6 request=0", "c7", "size=3 members=0,2-1");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
    expect("MPI_Wait request=0\n  mpi_complete request=0\nMPI_Barrier comm=c7");
}

static int on_delete(MPI_Comm dying, int key, void *value, void *context)
{
    (void)key, (void)value, (void)context;
    return MPI_Barrier(dying);
}

/* Rank 1 is left out of some, which must not put its later ids out of step. */
static void among_some(void)
{
    MPI_Group world, ends;
    int key;

    MPI_Comm_dup(WORLD, &comm);
    expect_made("Comm_dup comm=world", "c8", "size=3 members=0-2");
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
    expect("MPI_Comm_free comm=c8\n  MPI_Barrier comm=c8");
    MPI_Barrier(MPI_COMM_SELF);
    expect("mpi_comm comm=c9 size=1 members=%d\nMPI_Barrier comm=c9", rank);

    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){2, 0}, &ends);
    MPI_Comm_create(WORLD, ends, &comm);
    if (rank == 1)
        expect("MPI_Comm_create comm=world");
    else
        expect_made("Comm_create comm=world", "c10", "size=2 members=2,0");
    for (int i = 0; i < 2 && rank != 1; i++) {
        MPI_Comm_create_group(WORLD, ends, 0, &comm);
        expect_made("Comm_create_group comm=world", i ? "c12" : "c11", "size=2 members=2,0");
    }
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    expect_made("Comm_split_type comm=world", rank == 1 ? "c10" : "c13", "size=3 members=0-2");
}

int main(void)
{
    start();
    comm = make_reversed();
    for (int i = 0; i < 100; i++)
        out[i] = 100 * rank + i;
    with_a_root();
    among_all();
    among_neighbours();
    between_groups();
    among_some();
    return finish();
}
