/* The MPI transport of workers, on three ranks or more. Usage: transport [BYTES]
 *
 * Without BYTES, pieces are made small, so that packets take many. With it, one packet has that
 * size. */
#include "config.h"

#include <errno.h>
#include <mpi.h>
#include <stdio.h>

#include "base/workers_mpi.h"

static char heard[256];

static void check(bool is_fine, const char *what)
{
    if (!is_fine) {
        fprintf(stderr, "transport: %s is wrong\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void hear(void *context, litl_severity_t severity, const char *message)
{
    (void)context, (void)severity;
    strncat(heard, message, sizeof heard - 1 - strlen(heard));
}

static size_t size_of(unsigned sender, unsigned receiver, unsigned round, size_t large)
{
    if (large)
        return sender == 1 && receiver == 0 && round == 0 ? large : 0;
    return (sender + 2 * receiver + round) % 4 * (size_t)(500 + round * sender);
}

static uint8_t byte_of(unsigned sender, unsigned receiver, size_t at)
{
    return (uint8_t)(sender * 31 + receiver * 7 + at % 251);
}

static void exchange_bytes(struct workers *workers, unsigned round, size_t large)
{
    for (unsigned peer = 0; peer < workers->count; peer++) {
        struct packet *to = &workers->to[peer];
        size_t size = size_of(workers->index, peer, round, large);

        check(!to->bytes.count && vec_reserve(&to->bytes, size), "the room in a packet");
        for (; to->bytes.count < size; to->bytes.count++)
            to->bytes.items[to->bytes.count] = byte_of(workers->index, peer, to->bytes.count);
    }
    check(!workers_exchange(workers, 0), "the result");
    for (unsigned peer = 0; peer < workers->count; peer++) {
        const struct packet *from = &workers->from[peer];

        check(from->bytes.count == size_of(peer, workers->index, round, large), "a size");
        for (size_t at = 0; at < from->bytes.count; at++)
            check(from->bytes.items[at] == byte_of(peer, workers->index, at), "a byte");
    }
}

int main(int argc, char **argv)
{
    size_t large = argc > 1 ? (size_t)strtoull(argv[1], NULL, 10) : 0;
    struct report report = {.function = hear};
    struct mpi_workers all;
    struct workers workers;

    MPI_Init(NULL, NULL);
    check(mpi_workers_open(&all), "the start");
    mpi_workers_attach(&all, &workers, &report);
    if (!large)
        all.piece_size = 500;
    report_note(&report, "all ");
    for (unsigned round = 0; round < 4; round++)
        exchange_bytes(&workers, round, large);

    /* The messages after the first failure are dropped. */
    report_note(&report, "%u ", workers.index);
    int result =
        workers.index
            ? mpi_workers_leave(&workers, report_failure(&report, workers.index == 1 ? EIO : EPERM,
                                                         "failure %u", workers.index))
            : workers_exchange(&workers, 0);
    check(result == -EIO, "the failure");
    check(workers.index || (!strcmp(heard, "all 0 1 ") && !strcmp(report.message, "failure 1")),
          "a message");
    mpi_workers_close(&all);
    return MPI_Finalize();
}
