/* A rank asks the launcher only for its nearest member on each side, since every rank asking about
 * every other would not scale. Each round then doubles the distance, and what a rank knows.
 *
 * The messages are on MPI_COMM_WORLD, between two ranks that are both in this file, and each has
 * its receive. They precede all that the program sends from the same rank, so none can be mistaken.
 */
#include "config.h"

#include "preload/mpi/members.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "preload/mpi/wait.h"

#define TAG 32749    /* every MPI has tags up to 32767 */
#define GAP_MAX 4096 /* members further apart than this form separate groups */
#define RANKS_MAX (1 << 21)

enum { BELOW, ABOVE };

struct knowledge {
    int neighbours[2]; /* or -1 */
    int lacks_memory;
    uint8_t members[RANKS_MAX / 8];
};

/* Not allocated, since a rank that others wait for must not fail. Only what is used is touched. */
static struct knowledge own, heard;

static int find_neighbour(bool (*has)(int), int rank, int step, int size)
{
    for (int at = rank + step; at >= 0 && at < size && abs(at - rank) <= GAP_MAX; at += step)
        if (has(at))
            return at;
    return -1;
}

/* Tells the neighbour on one side, and hears the one on the other. Gives that one's next. */
static int pass_on(int side, int size)
{
    int to = own.neighbours[side], from = own.neighbours[!side];
    int used = (size + 7) / 8, bytes = (int)offsetof(struct knowledge, members) + used;
    MPI_Request sending, receiving;

    if (from >= 0)
        mpi.Irecv(&heard, bytes, MPI_BYTE, from, TAG, MPI_COMM_WORLD, &receiving);
    if (to >= 0) {
        mpi.Issend(&own, bytes, MPI_BYTE, to, TAG, MPI_COMM_WORLD, &sending);
        wait_asleep(&sending);
    }
    if (from < 0 || !wait_asleep(&receiving))
        return -1;
    own.lacks_memory |= heard.lacks_memory;
    for (int i = 0; i < used; i++)
        own.members[i] |= heard.members[i];
    return heard.neighbours[!side];
}

static MPI_Comm make_communicator(const int *ranks, int count, int size)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Group world, group;

    if (count == size) {
        mpi.Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
    } else if (count > 1) {
        mpi.Comm_group(MPI_COMM_WORLD, &world);
        mpi.Group_incl(world, count, ranks, &group);
        mpi.Comm_create_group(MPI_COMM_WORLD, group, TAG, &comm);
        mpi.Group_free(&group);
        mpi.Group_free(&world);
    }
    return comm;
}

MPI_Comm members_join(bool (*has)(int rank))
{
    int rank, size, count = 0;

    mpi.Comm_rank(MPI_COMM_WORLD, &rank);
    mpi.Comm_size(MPI_COMM_WORLD, &size);
    if (size > RANKS_MAX)
        return MPI_COMM_NULL;
    int *ranks = malloc((size_t)size * sizeof *ranks);

    own.lacks_memory = !ranks;
    own.members[rank / 8] = (uint8_t)(1 << rank % 8);
    own.neighbours[BELOW] = find_neighbour(has, rank, -1, size);
    own.neighbours[ABOVE] = find_neighbour(has, rank, 1, size);
    while (own.neighbours[BELOW] >= 0 || own.neighbours[ABOVE] >= 0) {
        int below = pass_on(ABOVE, size), above = pass_on(BELOW, size);

        own.neighbours[BELOW] = below;
        own.neighbours[ABOVE] = above;
    }
    for (int i = 0; ranks && i < size; i++)
        if (own.members[i / 8] >> i % 8 & 1)
            ranks[count++] = i;
    MPI_Comm comm = own.lacks_memory ? MPI_COMM_NULL : make_communicator(ranks, count, size);
    free(ranks);
    return comm;
}
