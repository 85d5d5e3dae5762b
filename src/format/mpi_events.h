/* What the events of the mpi tracer mean.
 *
 * A call is a span named after its C function, in every language. Its begin has the fields that are
 * known before it, and its site; its end has those that are known only afterwards. A field that is
 * not known is left out, so find fields by name, in both. Ranks are those of MPI_COMM_WORLD.
 *
 * Any end may have `error`: the call failed with that MPI error class, or with MPI_LEFT_EARLY, and
 * sent, started and received nothing. The exception is a receive that was cut short: it has `error`
 * and also `truncated`, but no size, and did take its message. Calls in callbacks nest.
 *
 * REQUESTS. A span with `request` whose operation moves data only starts that operation. It ends
 * at the MPI_OP_COMPLETE or MPI_OP_CANCELLED of that number, in any thread of the process, or
 * goes on unseen after an MPI_OP_REQUEST_FREE. The number is then used again. A new start of a
 * number drops the old one. Each start of a persistent request is an instant event `mpi_start`,
 * inside MPI_Start or MPI_Startall, with the operation and the fields of the non-blocking call.
 *
 * PAUSES. Before the first call after a pause come the MPI_OP_SKIPPED events for it. If a signal
 * paused recording inside a call, the end comes only before its thread's next call, and has `late`.
 *
 * POLLS. A test or probe that finds nothing has `count` and `inside` in its end: the span stands
 * for that many fruitless calls from one site, which together took `inside` nanoseconds. Charge
 * that to MPI, not the span, which also has what ran between them. Where a loop polls from several
 * sites, each has one span, and only the last of those lasts until the loop's last poll. Any other
 * event of the thread ends the run. A killed thread whose last event is such an end was between
 * polls, or past them. A poll that finds something is a span of its own, without `count`. */
#ifndef FORMAT_MPI_EVENTS_H
#define FORMAT_MPI_EVENTS_H

#include <stdbool.h>

/* Traces hold these numbers. */
enum mpi_operation {
    MPI_OP_OTHER = 0, /* may have `request`, which then completes as any other */
    MPI_OP_INIT = 1,
    MPI_OP_FINALIZE = 2,
    MPI_OP_ABORT = 3,
    MPI_OP_PCONTROL = 4, /* level: after 0, no call is recorded until another level comes */
    /* The instant event `mpi_skipped` stands for calls of one `operation` during a pause.
     * - With `request`: the start of one that is still open, or the end or MPI_OP_CANCEL of one
     * that the trace has open. A completion also stands for the receive of a `message` of that
     * number.
     * - Else `count` sends or receives that took their places on comm, peer and tag; without
     *   `count`, their number is not known. Or `count` collective calls on comm, maybe on a window.
     * - With no field at all: the recorder has lost count, for good. */
    MPI_OP_SKIPPED = 5,
    /* The instant event `mpi_count` stands for calls before the kept part of a run: see
     * mpi_counts.h. */
    MPI_OP_COUNT = 6,

    /* comm, peer, tag, bytes. Messages match in the order of these begins (and of `mpi_start`). */
    MPI_OP_SEND = 10,
    MPI_OP_RECEIVE = 11,  /* a wildcard's `peer` and `tag`, and `bytes`, come with the end or the
                           * completion. With `message`, its place in the order is the probe's */
    MPI_OP_SENDRECV = 12, /* the receive's are source, recv_tag and received */
    MPI_OP_PROBE = 13,    /* takes no message. A polling one has all its fields in the end */
    MPI_OP_MATCHED_PROBE = 14,    /* takes one, for the receive with the same `message` */
    MPI_OP_PARTITIONED_SEND = 15, /* these two match only each other */
    MPI_OP_PARTITIONED_RECEIVE = 16,

    MPI_OP_PERSISTENT_INIT = 20, /* request, and the fields of each start; it starts nothing */
    MPI_OP_START = 21,           /* its `mpi_start` events come first, and are void if it fails */
    MPI_OP_WAIT = 22, /* `request` if it is given one, `requests` if an array of that many, unless
                         some are from before an attach */
    MPI_OP_TEST = 23,
    MPI_OP_CANCEL = 24,       /* request; only an MPI_OP_CANCELLED says that it worked */
    MPI_OP_REQUEST_FREE = 25, /* request */
    /* Instant events at the end of a wait or test. */
    MPI_OP_COMPLETE = 26,  /* `mpi_complete`: request, maybe error. A receive (of a Sendrecv too)
                            * has the true peer, tag and bytes; a file's read has bytes */
    MPI_OP_CANCELLED = 27, /* `mpi_cancelled`: request */

    /* comm, maybe root; `bytes` is what this rank's send buffer gives, once, and `received` what
     * its receive buffer gets. MPI_IN_PLACE changes neither. On an intercommunicator, the ranks
     * beside the root have `root` MPI_PEER_NONE. */
    MPI_OP_BARRIER = 30,
    MPI_OP_BCAST = 31,
    MPI_OP_GATHER = 32,
    MPI_OP_GATHERV = 33,
    MPI_OP_SCATTER = 34,
    MPI_OP_SCATTERV = 35,
    MPI_OP_ALLGATHER = 36,
    MPI_OP_ALLGATHERV = 37,
    MPI_OP_ALLTOALL = 38,
    MPI_OP_ALLTOALLV = 39,
    MPI_OP_ALLTOALLW = 40,
    MPI_OP_ALLREDUCE = 41,
    MPI_OP_REDUCE = 42,
    MPI_OP_REDUCE_SCATTER = 43,
    MPI_OP_REDUCE_SCATTER_BLOCK = 44,
    MPI_OP_SCAN = 45,
    MPI_OP_EXSCAN = 46,
    MPI_OP_NEIGHBOR_ALLGATHER = 47, /* these two stand for the v and w forms too */
    MPI_OP_NEIGHBOR_ALLTOALL = 48,

    /* `comm` is the parent, if there is one; the end has `new_comm` on the ranks that get one. */
    MPI_OP_COMM_CREATE = 50,       /* collective over the parent */
    MPI_OP_COMM_CREATE_GROUP = 51, /* collective over the new one */
    MPI_OP_COMM_FREE = 52,
    /* The instant event `mpi_comm`, before a process first names a communicator: comm, size,
     * remote_size (0 but for an intercommunicator), first, members. An id is the same on all ranks
     * of a job, has at most 48 bits and is never used again.
     *
     * `members` lists the local group and then the remote one, in the order of their ranks, from
     * number `first` on: a long list takes several events. Between its commas is a rank, a run
     * "FIRST-LAST" or "FIRST-LAST:STEP" (which goes down if LAST is the smaller), or "x" for a
     * process outside the world. */
    MPI_OP_COMM_MEMBERS = 53,

    /* comm and window, whose id is as a communicator's. */
    MPI_OP_WIN_CREATE = 60, /* `bytes` is its size here; `window` is in the end */
    MPI_OP_WIN_FREE = 61,
    MPI_OP_PUT = 62,            /* peer, bytes */
    MPI_OP_GET = 63,            /* peer, bytes */
    MPI_OP_ACCUMULATE = 64,     /* peer, bytes */
    MPI_OP_GET_ACCUMULATE = 65, /* peer, bytes, received; Fetch_and_op too */
    MPI_OP_COMPARE_AND_SWAP = 66,
    MPI_OP_WIN_FENCE = 67,
    MPI_OP_WIN_LOCK = 68, /* peer, exclusive; here and in the next two, no `peer` means all */
    MPI_OP_WIN_UNLOCK = 69,
    MPI_OP_WIN_FLUSH = 70,
    MPI_OP_WIN_POST = 71, /* this and the next: `members`, the group, unless that is too long */
    MPI_OP_WIN_START = 72,
    MPI_OP_WIN_COMPLETE = 73,
    MPI_OP_WIN_WAIT = 74, /* MPI_Win_test too, which has its fields in the end */
    MPI_OP_WIN_SYNC = 75,

    /* comm and file, whose id is as a communicator's. `offset` is there if the call was given one,
     * in the units of the file's view. A write has `bytes` in its begin, a read in its end or its
     * completion. Of a split collective, the write's first call and the read's second have them. */
    MPI_OP_FILE_OPEN = 80, /* path, flags as io_events.h has them; `file` is in the end */
    MPI_OP_FILE_CLOSE = 81,
    MPI_OP_FILE_DELETE = 82, /* only path */
    MPI_OP_FILE_READ = 83,
    MPI_OP_FILE_WRITE = 84,
    MPI_OP_FILE_READ_ALL = 85, /* these two are collective */
    MPI_OP_FILE_WRITE_ALL = 86,
    MPI_OP_FILE_SYNC = 87,
    MPI_OP_FILE_SEEK = 88,
    MPI_OP_FILE_OTHER = 89,
    MPI_OP_LIMIT
};

static inline bool mpi_is_collective(unsigned operation)
{
    return operation >= MPI_OP_BARRIER && operation <= MPI_OP_NEIGHBOR_ALLTOALL;
}

/* Those that MPI_OP_SKIPPED counts for a communicator. */
static inline bool mpi_is_counted_collective(unsigned operation)
{
    return mpi_is_collective(operation) || operation == MPI_OP_COMM_CREATE ||
           operation == MPI_OP_WIN_CREATE || operation == MPI_OP_WIN_FREE ||
           operation == MPI_OP_WIN_FENCE || operation == MPI_OP_FILE_OPEN;
}

static inline bool mpi_is_file_collective(unsigned operation)
{
    return operation == MPI_OP_FILE_CLOSE || operation == MPI_OP_FILE_OTHER ||
           (operation >= MPI_OP_FILE_READ_ALL && operation <= MPI_OP_FILE_SYNC);
}

/* All are LITL_FIELD_INT, but the last two, which are strings. */
/* clang-format off */
#define MPI_FIELDS(each) \
    each(COMM, "comm") each(WINDOW, "window") each(FILE, "file") each(PEER, "peer") \
    each(ROOT, "root") each(TAG, "tag") each(OFFSET, "offset") each(BYTES, "bytes") \
    each(SOURCE, "source") each(RECV_TAG, "recv_tag") each(RECEIVED, "received") \
    each(TRUNCATED, "truncated") each(FLAGS, "flags") \
    each(EXCLUSIVE, "exclusive") each(MESSAGE, "message") each(REQUEST, "request") \
    each(REQUESTS, "requests") each(COUNT, "count") each(INSIDE, "inside") each(LEVEL, "level") \
    each(NEW_COMM, "new_comm") each(SIZE, "size") each(REMOTE_SIZE, "remote_size") \
    each(FIRST, "first") each(OPERATION, "operation") each(LATE, "late") \
    each(DIGEST, "digest") each(ERROR, "error") each(MEMBERS, "members") each(PATH, "path")
/* clang-format on */

#define MPI_FIELD_NUMBER(id, name) MPI_FIELD_##id,
enum mpi_field { MPI_FIELDS(MPI_FIELD_NUMBER) MPI_FIELD_LIMIT };

static inline const char *mpi_field_name(enum mpi_field field)
{
#define MPI_FIELD_NAME(id, name) name,
    static const char names[][12] = {MPI_FIELDS(MPI_FIELD_NAME)};

    return names[field];
}

#define MPI_WORLD_ID 0 /* the `comm` of MPI_COMM_WORLD */

/* For `peer`, `source` and `root`. */
enum {
    MPI_PEER_NONE = -1,   /* MPI_PROC_NULL: there is no message, and its size is 0 */
    MPI_PEER_OUTSIDE = -2 /* a process of another world */
};

#define MPI_LEFT_EARLY (-1) /* for `error`: by an exception, or the thread's cancellation */

#endif
