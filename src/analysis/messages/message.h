/* What matching tells of each message. */
#ifndef ANALYSIS_MESSAGES_MESSAGE_H
#define ANALYSIS_MESSAGES_MESSAGE_H

#include "analysis/messages/ranks.h"

#define MESSAGE_ANY INT64_MIN /* a wildcard whose value never became known */

/* An event, and the MPI call that it is part of. */
struct message_point {
    const struct thread *thread;         /* null if there is no such event */
    const struct definition *definition; /* of the event */
    int64_t time;
    int64_t request;    /* -1 if it has none */
    int64_t call_start; /* for a completion, when the blocking call, wait or test began */
    uint32_t stack;     /* of the call */
};

/* The start of a call, in a form that means the same on every worker. */
struct call_mark {
    uint32_t thread, number;
    int64_t start;
    uint64_t useful;
};

/* What the hooks of channels.h have noted of a side, for its partner to see. */
struct side_marks {
    uint64_t flags; /* 0 at first */
    struct call_mark posted, completed;
    int64_t completed_time;
};

/* A send or a receive. One that starts with a matched probe is posted at the probe's begin. */
struct message_side {
    const struct mpi_rank *rank;
    int64_t comm, peer, tag, bytes;
    void *own, *extra; /* for the hooks; null at first */
    struct side_marks marks;
    struct message_point completed, posted;
};

enum message_status {
    /* These two have both sides. */
    MESSAGE_MATCHED,
    MESSAGE_RACED, /* threads posted on its channel at once, so it may have swapped partners */

    /* These have one. */
    MESSAGE_OUTSIDE,   /* its other end lies before the part of the run that its peer has kept */
    MESSAGE_ALONE,     /* it was never received, or its receive never completed */
    MESSAGE_UNKNOWN,   /* its peer is missing, its other end is, or calls are that came before it */
    MESSAGE_UNCOUNTED, /* the calls before the trace are not known, as after an attach */
    MESSAGE_CANCELLED,
    MESSAGE_FAILED,
    MESSAGE_STATUSES
};

struct message {
    enum message_status status;
    const struct message_side *send, *receive;
    bool is_due_to_wildcard; /* unknown, since MPI never said what some receive took */

    /* Such a side is another worker's, which hears of the message too. It has only its rank, its
     * bytes and its marks. */
    bool is_send_elsewhere, is_receive_elsewhere;
};

/* Hears of each send and receive once, as soon as its fate is certain. Calls on MPI_PROC_NULL are
 * none. The message is valid during the call. */
typedef void message_fn(void *context, const struct message *message);

#endif
