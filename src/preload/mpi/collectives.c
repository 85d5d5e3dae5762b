/* What a rank gives to a collective, and what it gets. Each argument is read only where MPI says
 * that it matters. */
#include "config.h"

#include "preload/mpi/families.h"

struct amounts {
    int64_t sent, received;
};

static int64_t block_bytes(const struct blocks *blocks, int index)
{
    int64_t count = blocks->count;

    if (blocks->count_size && !blocks->counts)
        return -1;
    if (blocks->count_size)
        count = blocks->count_size == sizeof(int) ? ((const int *)blocks->counts)[index]
                                                  : ((const MPI_Count *)blocks->counts)[index];
    return bytes_of(count, blocks->types ? blocks->types[index] : blocks->type);
}

/* `absent` has a bit for each block to leave out. */
static int64_t total_bytes(const struct blocks *blocks, int count, uint64_t absent)
{
    uint64_t total = 0;

    if (!blocks->count_size)
        return bytes_of(product(blocks->count, count - __builtin_popcountll(absent)), blocks->type);
    for (int i = 0; i < count; i++, absent >>= 1) {
        int64_t bytes = absent & 1 ? 0 : block_bytes(blocks, i);

        if (bytes < 0)
            return -1;
        total += (uint64_t)bytes;
    }
    return (int64_t)total;
}

/* A communicator with no topology is left with a negative number of them. */
static struct neighbours find_neighbours(MPI_Comm comm, int rank)
{
    struct neighbours found = {true, -1, -1, 0};
    int topology = MPI_UNDEFINED, number, ends[2];

    mpi.Topo_test(comm, &topology);
    if (topology == MPI_CART && mpi.Cartdim_get(comm, &number) == MPI_SUCCESS && number <= 32) {
        found.in = found.out = 2 * number;
        for (int axis = 0; axis < number; axis++) {
            mpi.Cart_shift(comm, axis, 1, &ends[0], &ends[1]);
            for (int side = 0; side < 2; side++)
                found.absent |= (uint64_t)(ends[side] == MPI_PROC_NULL) << (2 * axis + side);
        }
    } else if (topology == MPI_GRAPH) {
        mpi.Graph_neighbors_count(comm, rank, &found.in);
        found.out = found.in;
    } else if (topology == MPI_DIST_GRAPH) {
        mpi.Dist_graph_neighbors_count(comm, &found.in, &found.out, &number);
    }
    return found;
}

static struct amounts among_neighbours(enum mpi_operation operation, struct object *comm,
                                       const struct blocks *sent, const struct blocks *received)
{
    if (!comm->neighbours.is_known)
        comm->neighbours = find_neighbours((MPI_Comm)comm->handle, comm->rank);
    const struct neighbours *all = &comm->neighbours;
    if (all->in < 0)
        return (struct amounts){-1, -1};
    bool has_any = all->out > __builtin_popcountll(all->absent);
    return (struct amounts){operation == MPI_OP_NEIGHBOR_ALLGATHER && has_any
                                ? block_bytes(sent, 0)
                                : total_bytes(sent, all->out, all->absent),
                            total_bytes(received, all->in, all->absent)};
}

/* What the rank has in its own block (as `sent`), and at the root in all of them. */
static struct amounts gathered(const struct object *comm, bool is_root, bool has_block,
                               bool is_in_place, const struct blocks *own, const struct blocks *all)
{
    struct amounts amounts = {0, is_root ? total_bytes(all, comm->peer_count, 0) : 0};

    if (has_block && is_in_place)
        amounts.sent = is_root && !comm->remote_size ? block_bytes(all, comm->rank) : -1;
    else if (has_block)
        amounts.sent = block_bytes(own, 0);
    return amounts;
}

static bool has_root(enum mpi_operation operation)
{
    return (operation >= MPI_OP_BCAST && operation <= MPI_OP_SCATTERV) ||
           operation == MPI_OP_REDUCE;
}

static struct amounts measure(enum mpi_operation operation, struct object *comm, int root,
                              bool is_in_place, const struct blocks *sent,
                              const struct blocks *received)
{
    bool is_root = root == (comm->remote_size ? MPI_ROOT : comm->rank), has_block = root >= 0;
    struct amounts amounts;

    switch (operation) {
    case MPI_OP_BCAST:
        return (struct amounts){is_root ? block_bytes(sent, 0) : 0,
                                has_block && !is_root ? block_bytes(sent, 0) : 0};
    case MPI_OP_REDUCE:
        return (struct amounts){has_block ? block_bytes(sent, 0) : 0,
                                is_root ? block_bytes(sent, 0) : 0};
    case MPI_OP_EXSCAN:
        return (struct amounts){block_bytes(sent, 0), comm->rank ? block_bytes(sent, 0) : 0};
    case MPI_OP_GATHER:
    case MPI_OP_GATHERV:
        return gathered(comm, is_root, has_block, is_in_place, sent, received);
    case MPI_OP_SCATTER:
    case MPI_OP_SCATTERV: /* NOLINTNEXTLINE(readability-suspicious-call-argument) */
        amounts = gathered(comm, is_root, has_block, is_in_place, received, sent);
        return (struct amounts){amounts.received, amounts.sent};
    case MPI_OP_ALLGATHER:
    case MPI_OP_ALLGATHERV:
        return gathered(comm, true, true, is_in_place, sent, received);
    case MPI_OP_REDUCE_SCATTER:
    case MPI_OP_REDUCE_SCATTER_BLOCK:
        return (struct amounts){total_bytes(sent, comm->size, 0), block_bytes(sent, comm->rank)};
    case MPI_OP_NEIGHBOR_ALLGATHER:
    case MPI_OP_NEIGHBOR_ALLTOALL:
        return among_neighbours(operation, comm, sent, received);
    default:
        amounts.received = total_bytes(received, comm->peer_count, 0);
        amounts.sent = is_in_place ? amounts.received : total_bytes(sent, comm->peer_count, 0);
        return amounts;
    }
}

static void begin(struct mpi_span *span, struct object *comm, int root, struct amounts amounts)
{
    FIELDS(fields);

    fields_add_object(&fields, comm);
    fields_add_peer(&fields, MPI_FIELD_ROOT, root);
    fields_add_known(&fields, MPI_FIELD_BYTES, amounts.sent);
    fields_add_known(&fields, MPI_FIELD_RECEIVED, amounts.received);
    span_begin(span, &fields, comm);
}

void collective_begin(struct mpi_span *span, MPI_Comm handle, int root, bool is_in_place,
                      const struct blocks *sent, const struct blocks *received)
{
    enum mpi_operation operation = span_operation(span);
    struct object *comm = comm_find(span, handle);
    struct amounts amounts = {-1, -1};
    int world_root = PEER_UNKNOWN;

    if (comm && has_root(operation))
        world_root = comm->remote_size && root == MPI_ROOT ? comm->members[comm->rank]
                                                           : world_rank(comm, root);
    if (comm && (world_root != PEER_UNKNOWN || !has_root(operation)))
        amounts = measure(operation, comm, root, is_in_place, sent, received);
    begin(span, comm, world_root, amounts);
}

void reduction_begin(struct mpi_span *span, int64_t count, MPI_Datatype type, MPI_Comm comm)
{
    int64_t bytes = bytes_of(count, type);

    begin(span, comm_find(span, comm), PEER_UNKNOWN, (struct amounts){bytes, bytes});
}
