/* MPI's rule: on a channel, which is a communicator, sender, receiver and tag, the nth send to be
 * posted goes with the nth receive. Only the order within each process counts, never a time. */
#ifndef ANALYSIS_MESSAGES_CHANNELS_H
#define ANALYSIS_MESSAGES_CHANNELS_H

#include "analysis/messages/message.h"

enum posting_state {
    POSTING_FREE,
    POSTING_OPEN,
    POSTING_DONE,     /* it took its place: it completed, or was freed */
    POSTING_UNENDED,  /* it took its place, but the trace ends first */
    POSTING_DOUBTFUL, /* it may have taken a place or not, so all later places are unknown */
    POSTING_CANCELLED,
    POSTING_FAILED,
    POSTING_NONE /* it turned out to be no message */
};

struct posting {
    uint64_t partition; /* 0 unless it is partitioned: then its number among those of its channel */

    /* In the order of its process: its own place, and the first that was posted after its call had
     * returned. Those in between are other threads', and may have come first. */
    uint64_t number, horizon;

    enum posting_state state;
    bool is_receive, may_be_cancelled, is_raced;
    bool starts_in_pause; /* it only takes places, and is never told of */
    bool ends_in_pause;
    bool is_earlier;       /* as one that starts in a pause, but from before the kept part */
    bool may_be_overtaken; /* for links.c: by an earlier receive with wildcards */
    bool is_plain;         /* for plain_pairs.h: nothing is unusual about it so far */
    uint64_t places;       /* more than 1 only if it starts in a pause */
    struct channel *channel, *blocked; /* the second is a list of those that wait for its result */
    struct posting *previous, *next;
    uint64_t original;        /* of a copy of another worker's send: its address there; else 0 */
    struct message_side side; /* `comm` too may be MESSAGE_ANY */
};

/* Hears of a side as it is posted or completed, with the call that does so. */
typedef void message_side_fn(void *context, struct message_side *side, bool is_receive,
                             const struct traced_call *call);

/* A channel, by what a posting says of it. */
struct recent_channel {
    const struct mpi_rank *rank;
    int64_t comm, peer, tag;
    uint64_t form; /* its partition, and whether it receives */
    struct channel *channel;
};

/* Set the first three members of a zeroed one. */
struct channels {
    const struct ranks *ranks;
    message_fn *function;
    void *context;

    /* Hooks, which may be null. The last comes after the side has been told of, if it ever is. */
    message_side_fn *on_post, *on_complete;
    void (*on_release)(void *context, struct message_side *side);

    /* Whether to tell of sends from before the kept part too, if the trace has no receive of them.
     * They have only their comm, peer and tag. */
    bool tells_of_earlier;

    /* Null if it has all ranks. Else a send goes to its receiver's worker: see remote.h. */
    struct workers *workers;

    bool has_failed; /* memory ran out */
    struct table by_key, links;
    struct channel *spare_channels;
    struct posting *spare_postings;
    VEC(struct posting *) blocks;
    struct recent_channel recent[64];
};

/* For channels_new_posting. False when out of memory. */
bool channels_add_block(struct channels *channels);

/* An open one, with the next place in its rank's order. The caller sets `is_receive`, and the side
 * up to `posted`. Null when out of memory. */
static inline struct posting *channels_new_posting(struct channels *channels, struct mpi_rank *rank)
{
    if (unlikely(!channels->spare_postings) && !channels_add_block(channels))
        return NULL;
    struct posting *posting = channels->spare_postings;
    channels->spare_postings = posting->next;
    /* One by one, since clearing it whole is slow. */
    posting->side.rank = rank;
    posting->side.completed.thread = NULL;
    posting->side.own = posting->side.extra = NULL;
    posting->side.marks.flags = 0;
    posting->may_be_cancelled = posting->is_raced = false;
    posting->starts_in_pause = posting->ends_in_pause = posting->is_earlier = false;
    posting->is_plain = false;
    posting->places = 1;
    posting->partition = posting->original = 0;
    posting->number = rank->postings++;
    posting->horizon = rank->postings;
    posting->state = POSTING_OPEN;
    posting->channel = posting->blocked = NULL;
    return posting;
}

/* Queues it by its comm, peer and tag. Call it again once its wildcards have values. */
void channels_place(struct channels *channels, struct posting *posting);

/* Ends an open one, which the caller may no longer use. */
void channels_settle(struct channels *channels, struct posting *posting, enum posting_state state);

/* At the end of the events, the first settles the open postings, and the second tells of all that
 * is left. */
void channels_end_postings(struct channels *channels);
void channels_finish(struct channels *channels);

void channels_free(struct channels *channels);

#endif
