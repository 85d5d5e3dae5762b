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
    void *own;          /* for the hooks of channels.h; null at first */
};

/* A send or a receive. One that starts with a matched probe is posted at the probe's begin. */
struct message_side {
    const struct mpi_rank *rank;
    int64_t comm, peer, tag, bytes;
    struct message_point posted, completed;
    void *extra; /* as `own` */
};

enum message_status {
    /* These two have both sides. */
    MESSAGE_MATCHED,
    MESSAGE_RACED, /* threads posted on its channel at once, so it may have swapped partners */

    /* These have one. */
    MESSAGE_ALONE,   /* it was never received, or its receive never completed */
    MESSAGE_UNKNOWN, /* its peer is missing, its other end is, or calls are that came before it */
    MESSAGE_CANCELLED,
    MESSAGE_FAILED,
    MESSAGE_STATUSES
};

struct message {
    enum message_status status;
    const struct message_side *send, *receive;
    bool is_due_to_wildcard; /* unknown, since MPI never said what some receive took */
};

/* Hears of each send and receive once, as soon as its fate is certain. Calls on MPI_PROC_NULL are
 * none. The message is valid during the call. */
typedef void message_fn(void *context, const struct message *message);

#endif
