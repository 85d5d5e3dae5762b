/* Exchanges packets through MPI: all agree on failure, then on sizes, and only the packets that
 * hold something become messages. */
#include "config.h"

#include "base/workers_mpi.h"

#include <errno.h>
#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <time.h>

#include "base/bytes.h"
#include "base/cores.h"
#include "base/counter.h"

#define SPIN_NS 2000000
#define NAP_MAX_NS 2000000

/* The sizes of what one worker has for another. Messages go only to worker 0. */
struct mpi_link {
    uint64_t packet, messages;
};

/* Of all workers' votes, the least of each. */
struct vote {
    int64_t failure; /* the worker in the high half, and its errno value; INT64_MAX for none */
    int64_t leaves, stays; /* 0 for yes */
};

/* MPI's own waiting spins, on cores that a slower worker's threads could use. */
static void wait_for(MPI_Request *request)
{
    int64_t start = clock_now();

    for (int is_done; MPI_Test(request, &is_done, MPI_STATUS_IGNORE), !is_done;) {
        int64_t waited = clock_now() - start;

        if (waited > SPIN_NS)
            nanosleep(&(struct timespec){0, (long)MIN(waited / 64, NAP_MAX_NS)}, NULL);
    }
}

static struct vote agree(const struct mpi_workers *all, int result, bool leaves)
{
    struct vote vote = {result ? (int64_t)all->index << 32 | -result : INT64_MAX, !leaves, leaves};
    MPI_Request request;

    MPI_Iallreduce(MPI_IN_PLACE, &vote, 3, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD, &request);
    wait_for(&request);
    return vote; /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): MPI_Test has completed it */
}

static bool all_have(bool has)
{
    int least = has;

    MPI_Allreduce(MPI_IN_PLACE, &least, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return least;
}

/* MPI counts in ints, so a large packet goes in pieces. Gives whether there was one at `at`. */
static bool start_piece(const struct mpi_workers *all, struct packet *packet, unsigned peer,
                        bool sends, size_t at, MPI_Request *request)
{
    if (at >= packet->bytes.count || peer == all->index)
        return false;
    int size = (int)MIN(packet->bytes.count - at, all->piece_size);
    if (sends)
        MPI_Isend(packet->bytes.items + at, size, MPI_BYTE, (int)peer, 0, MPI_COMM_WORLD, request);
    else
        MPI_Irecv(packet->bytes.items + at, size, MPI_BYTE, (int)peer, 0, MPI_COMM_WORLD, request);
    return true;
}

static void transfer(const struct mpi_workers *all, struct workers *workers)
{
    MPI_Request *requests = all->requests;
    int count = 1;

    for (size_t at = 0; count; at += all->piece_size) {
        count = 0;
        for (unsigned i = 0; i < all->count; i++)
            count += start_piece(all, &workers->from[i], i, false, at, requests + count);
        /* Each starts with another receiver. */
        for (unsigned i = 0, peer = all->index; i < all->count; i++, peer = (peer + 1) % all->count)
            count += start_piece(all, &workers->to[peer], peer, true, at, requests + count);
        for (int i = 0; i < count; i++)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
}

/* False in all if any lacks the room. */
static bool deliver(struct mpi_workers *all, struct workers *workers, size_t message_size)
{
    struct mpi_link *sent = all->links, *received = sent + all->count;
    struct packet spent = workers->from[all->index];
    bool has_room = true;

    for (unsigned i = 0; i < all->count; i++) {
        size_t messages = i ? 0 : message_size;

        sent[i] = (struct mpi_link){workers->to[i].bytes.count - messages, messages};
    }
    MPI_Alltoall(sent, 2, MPI_UINT64_T, received, 2, MPI_UINT64_T, MPI_COMM_WORLD);
    workers->from[all->index] = workers->to[all->index];
    workers->to[all->index] = spent;
    for (unsigned i = 0; i < all->count; i++) {
        struct packet *from = &workers->from[i];
        size_t size = (size_t)(received[i].packet + received[i].messages);

        has_room = has_room && vec_reserve(&from->bytes, size);
        from->bytes.count = has_room ? size : 0;
        from->at = 0;
    }
    if ((has_room = all_have(has_room)))
        transfer(all, workers);
    for (unsigned i = 0; i < all->count; i++)
        workers->to[i].bytes.count = workers->to[i].at = 0;
    return has_room;
}

/* Takes the messages off the ends of worker 0's packets. Those after the first failure are dropped,
 * as one program would not have come to them. */
static void relay(struct mpi_workers *all, struct workers *workers, uint64_t last, int failure)
{
    all->is_relaying = true;
    for (unsigned i = 1; i < all->count; i++) {
        struct packet *from = &workers->from[i];
        size_t size = (size_t)all->links[all->count + i].messages;

        from->bytes.count -= size;
        if (size && i <= last)
            report_log_replay(
                &(struct report_log){
                    .bytes = {(char *)from->bytes.items + from->bytes.count, size, size}},
                workers->report, failure);
    }
    all->is_relaying = false;
}

/* Gives their size. */
static size_t add_messages(struct mpi_workers *all, struct workers *workers, int result)
{
    size_t before = workers->to->bytes.count;

    if (all->index) {
        report_log_end(&all->log, workers->report, result);
        packet_put(workers->to, all->log.bytes.items, all->log.bytes.count);
        all->log.bytes.count = 0;
    }
    return workers->to->bytes.count - before;
}

static int meet(struct workers *workers, int result, bool leaves)
{
    struct mpi_workers *all = workers->transport;

    if (all->failure)
        return result ? result : all->failure;
    for (unsigned i = 0; result && i < all->count; i++)
        workers->to[i].bytes.count = 0;
    size_t message_size = add_messages(all, workers, result);
    for (unsigned i = 0; !result && i < all->count; i++)
        if (workers->to[i].has_failed || all->log.has_failed)
            result = report_no_memory(workers->report);

    struct vote vote = agree(all, result, leaves);
    uint64_t first_failed = (uint64_t)vote.failure >> 32;
    if (vote.failure != INT64_MAX)
        all->failure = -(int)(vote.failure & INT_MAX);
    if (all->failure == -ENOMEM)
        report_no_memory(workers->report);
    if (!deliver(all, workers, message_size))
        return all->failure = report_no_memory(workers->report);
    if (!all->index)
        relay(all, workers, first_failed, all->failure);
    if (!all->failure && !vote.leaves && !vote.stays)
        all->failure =
            report_failure(workers->report, EPROTO,
                           "the workers are out of step; give all the same command and files");
    return all->failure;
}

static int exchange(struct workers *workers, int result)
{
    return meet(workers, result, false);
}

int mpi_workers_leave(struct workers *workers, int result)
{
    return meet(workers, result, true);
}

bool mpi_workers_open(struct mpi_workers *all)
{
    int index, count;

    MPI_Comm_rank(MPI_COMM_WORLD, &index);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    *all = (struct mpi_workers){(unsigned)index,
                                (unsigned)count,
                                calloc(2 * (size_t)count, sizeof *all->packets),
                                calloc(2 * (size_t)count, sizeof *all->links),
                                calloc(2 * (size_t)count, sizeof(MPI_Request)),
                                .piece_size = (size_t)1 << 30};
    return all_have(all->packets && all->links && all->requests);
}

/* What concerns the whole input is found by every worker. */
static void show_once(void *context, litl_severity_t severity, const char *message)
{
    struct mpi_workers *all = context;
    uint64_t key = hash_string(0, message);

    if (severity == LITL_NOTE && !all->is_relaying)
        table_put(&all->own_notes, key, all);
    else if (severity == LITL_NOTE && table_get(&all->own_notes, key))
        return;
    if (all->shown.function)
        all->shown.function(all->shown.context, severity, message);
}

static void show_progress(void *context, const char *work, uint64_t done, uint64_t total)
{
    report_progress(&((struct mpi_workers *)context)->shown, work, done, total);
}

void mpi_workers_attach(struct mpi_workers *all, struct workers *workers, struct report *report)
{
    *workers = (struct workers){all->index, all->count, all->packets, all->packets + all->count,
                                report,     exchange,   all};
    if (all->index) {
        report_log_attach(&all->log, report, report);
        return;
    }
    all->shown = *report;
    report->function = show_once;
    report->progress = show_progress;
    report->context = all;
}

void mpi_workers_close(struct mpi_workers *all)
{
    for (size_t i = 0; all->packets && i < 2 * (size_t)all->count; i++)
        free(all->packets[i].bytes.items);
    free(all->packets);
    free(all->links);
    free(all->requests);
    free(all->log.bytes.items);
    table_free(&all->own_notes, NULL);
}

/* Each processor is divided among the workers of the node that may run on it. */
unsigned mpi_workers_cores(void)
{
    cpu_set_t masks[8] = {0};
    int users[8 * CPU_SETSIZE], neighbours;
    double share = 0.01; /* against rounding */
    MPI_Comm node;

    sched_getaffinity(0, sizeof masks, masks);
    for (size_t i = 0; i < COUNT_OF(users); i++)
        users[i] = CPU_ISSET_S(i, sizeof masks, masks) != 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Allreduce(MPI_IN_PLACE, users, (int)COUNT_OF(users), MPI_INT, MPI_SUM, node);
    MPI_Comm_free(&node);
    for (size_t i = 0; i < COUNT_OF(users); i++)
        if (CPU_ISSET_S(i, sizeof masks, masks))
            share += 1.0 / users[i];
    return MAX(MIN((unsigned)share, cores_of_cgroup("") / (unsigned)neighbours), 1);
}
