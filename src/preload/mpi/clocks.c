/* One rank speaks for each node. In round k, the 2^k nodes that know their clocks each serve one
 * more, so the rounds grow with the logarithm of the node count. */
#include "config.h"

#include "preload/mpi/clocks.h"

#include <stdlib.h>
#include <sys/utsname.h>

#include "base/bytes.h"
#include "preload/mpi/wait.h"

/* The quickest exchange counts. Stop once this many in a row have been no quicker. */
#define EXCHANGES_WITHOUT_GAIN 50
#define EXCHANGES_MAX 1000
#define EXCHANGE_TIME_MAX 50000000 /* for ranks that have to take turns on a processor */

/* Events are stamped by the counter, whose scale follows the clock to within this. */
#define SCALE_ERROR 100

enum { TAG_TURN, TAG_ASK, TAG_TELL };

static MPI_Comm node, speakers;
static bool is_open, is_whole_job;
static struct sync known;
static struct sync_point against_parent[2];

static uint64_t own_node(void)
{
    struct utsname system;

    return sync_node(uname(&system) ? "" : system.nodename, counter_boot());
}

/* Ranks that share memory can still have different clocks, in containers. */
static bool split_by_clock(MPI_Comm shared)
{
    uint64_t own = own_node(), lowest;
    int round = 0, colour = -1;

    for (;; round++) {
        uint64_t offered = colour < 0 ? own >> 2 : UINT64_MAX >> 1;

        if (mpi.Allreduce(&offered, &lowest, 1, MPI_UINT64_T, MPI_MIN, shared) != MPI_SUCCESS)
            return false;
        if (lowest == UINT64_MAX >> 1)
            return mpi.Comm_split(shared, colour, 0, &node) == MPI_SUCCESS;
        if (lowest == offered)
            colour = round;
    }
}

bool clocks_open(MPI_Comm members)
{
    MPI_Comm shared;
    int rank, size, count, rank_in_node;

    mpi.Comm_rank(MPI_COMM_WORLD, &rank);
    mpi.Comm_size(MPI_COMM_WORLD, &size);
    known = (struct sync){.rank = (uint32_t)rank, .world_size = (uint32_t)size};
    mpi.Comm_size(members, &count);
    is_whole_job = count == size && size > 1;
    if (mpi.Comm_split_type(members, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared) !=
        MPI_SUCCESS)
        return false;
    mpi.Comm_set_errhandler(shared, MPI_ERRORS_RETURN);
    bool is_split = split_by_clock(shared);
    mpi.Comm_free(&shared);
    if (!is_split || mpi.Comm_rank(node, &rank_in_node) != MPI_SUCCESS ||
        mpi.Comm_split(members, rank_in_node ? MPI_UNDEFINED : 0, 0, &speakers) != MPI_SUCCESS)
        return false;
    if (speakers != MPI_COMM_NULL)
        mpi.Comm_set_errhandler(speakers, MPI_ERRORS_RETURN);
    return is_open = true;
}

void clocks_close(void)
{
    if (!is_open)
        return;
    is_open = false;
    if (speakers != MPI_COMM_NULL)
        mpi.Comm_free(&speakers);
    mpi.Comm_free(&node);
}

static bool send_word(int64_t word, int to, int tag)
{
    return mpi.Send(&word, 1, MPI_INT64_T, to, tag, speakers) == MPI_SUCCESS;
}

static bool expect_word(int64_t *word, int from, int tag, MPI_Request *request)
{
    return mpi.Irecv(word, 1, MPI_INT64_T, from, tag, speakers, request) == MPI_SUCCESS;
}

/* Gives the child what is known here, and then the time as often as it asks. */
static bool serve(int child)
{
    uint8_t bytes[SYNC_SIZE];
    MPI_Request request;

    sync_encode(bytes, &known);
    if (mpi.Issend(bytes, SYNC_SIZE, MPI_BYTE, child, TAG_TURN, speakers, &request) !=
            MPI_SUCCESS ||
        !wait_asleep(&request))
        return false;
    for (int64_t wants_time = 1; wants_time;)
        if (!expect_word(&wants_time, child, TAG_ASK, &request) || !wait_awake(&request) ||
            (wants_time && !send_word(clock_now(), child, TAG_TELL)))
            return false;
    return true;
}

/* The parent read its clock somewhere between the question and the answer. */
static bool ask(int parent, struct sync_point *best)
{
    int64_t start = 0;

    best->error = UINT64_MAX;
    for (int count = 0, idle = 0; count < EXCHANGES_MAX && idle < EXCHANGES_WITHOUT_GAIN; count++) {
        MPI_Request request;
        int64_t told;

        if (!expect_word(&told, parent, TAG_TELL, &request))
            return false;
        int64_t before = clock_now();
        if (!send_word(1, parent, TAG_ASK) || !wait_awake(&request))
            return false;
        int64_t after = clock_now(), half = (after - before + 1) / 2;
        idle = (uint64_t)half < best->error ? 0 : idle + 1;
        if (!idle)
            *best = (struct sync_point){before + half, told, (uint64_t)half};
        if (!count)
            start = after; /* the first also waits for a connection */
        if (after - start > EXCHANGE_TIME_MAX)
            break;
    }
    return send_word(0, parent, TAG_ASK);
}

/* The first point is worked out again each time, since the parent now knows its drift. */
static bool follow(int parent)
{
    uint8_t bytes[SYNC_SIZE];
    MPI_Request request;

    if (mpi.Irecv(bytes, SYNC_SIZE, MPI_BYTE, parent, TAG_TURN, speakers, &request) !=
            MPI_SUCCESS ||
        !wait_asleep(&request))
        return false;
    sync_decode(bytes, &known);
    struct sync_line line = parent ? sync_fit(&known) : (struct sync_line){.error = SCALE_ERROR};
    if (!known.count || !ask(parent, &against_parent[known.count - 1]))
        return false;
    for (size_t i = 0; i < known.count; i++) {
        const struct sync_point *point = &against_parent[i];

        known.points[i] = (struct sync_point){point->local, sync_time(&line, point->reference),
                                              point->error + sync_error(&line, point->reference)};
    }
    return true;
}

static void lead(void)
{
    int64_t now = clock_now();

    if (!known.count) {
        int64_t wall = clock_read(CLOCK_REALTIME);

        known.reference = own_node();
        known.reference_wall = wall - now;
        known.reference_rank = known.rank;
        known.job = is_whole_job ? hash_bytes(known.reference, &wall, sizeof wall) : 0;
    }
    known.count = MIN(known.count + 1, 2);
    known.points[known.count - 1] = (struct sync_point){now, now, 0};
}

static bool measure_nodes(void)
{
    int own, count;
    int64_t step = 1;

    mpi.Comm_rank(speakers, &own);
    mpi.Comm_size(speakers, &count);
    while (step <= own)
        step *= 2;
    if (!own)
        lead();
    else if (!follow(own - (int)(step / 2)))
        return false;
    for (; own + step < count; step *= 2)
        if (!serve(own + (int)step))
            return false;
    return true;
}

const struct sync *clocks_measure(void)
{
    uint32_t rank = known.rank;
    uint8_t bytes[SYNC_SIZE];
    MPI_Request request;

    if (!is_open)
        return NULL;
    if (speakers != MPI_COMM_NULL && !measure_nodes())
        known.count = 0;
    /* Ranks that went on with the program would slow the exchanges of the others. */
    if (speakers != MPI_COMM_NULL && mpi.Ibarrier(speakers, &request) == MPI_SUCCESS)
        wait_asleep(&request);
    sync_encode(bytes, &known);
    if (mpi.Ibcast(bytes, SYNC_SIZE, MPI_BYTE, 0, node, &request) != MPI_SUCCESS ||
        !wait_asleep(&request))
        return NULL;
    sync_decode(bytes, &known);
    known.rank = rank;
    return known.count ? &known : NULL;
}
