/* One channel, for the files behind channels.h. */
#ifndef ANALYSIS_MESSAGES_CHANNEL_H
#define ANALYSIS_MESSAGES_CHANNEL_H

#include "analysis/messages/channels.h"

#define BLOCK_POSTINGS 128

enum { SENDS, RECEIVES };

/* It exists only while it has postings or is a recent one, so tags that never repeat take no
 * memory. A send leaves the queue for `sent`, or for another worker, once it and all before it have
 * ended. */
struct channel {
    uint64_t key;
    struct posting *heads[2], *tails[2], *first_sent, *last_sent;
    const struct mpi_rank *ranks[2]; /* null if missing */
    uint8_t recent_count;
    bool is_wild, is_blocked;
    bool is_remote;       /* its receiver is another worker's */
    bool is_balanced;     /* its own receives are known to have taken all its messages */
    bool is_broken;       /* for good: the places of its postings are unknown */
    bool is_uncounted;    /* it is broken from its start, and so may be forgotten */
    struct channel *next; /* in its blocker's list, or among the spare ones */

    /* For links.c. One with a link is blocked. */
    struct link *link;
    int64_t tag;
    uint64_t lead; /* of its held sends over its held receives */
    uint32_t held;
    bool holds[2];
};

static inline uint64_t channel_key(uint32_t job, int64_t comm, int64_t sender, int64_t receiver,
                                   int64_t tag, uint64_t partition)
{
    uint64_t key = key_with(key_with(0, partition << 32 | job), (uint64_t)comm);

    return key_with(key_with(key_with(key, (uint64_t)sender), (uint64_t)receiver), (uint64_t)tag);
}

static inline void posting_free(struct channels *channels, struct posting *posting)
{
    posting->state = POSTING_FREE;
    posting->next = channels->spare_postings;
    channels->spare_postings = posting;
}

static inline void posting_release(struct channels *channels, struct posting *posting)
{
    if (channels->on_release && (posting->side.own || posting->side.extra))
        channels->on_release(channels->context, &posting->side);
    posting_free(channels, posting);
}

static inline void channel_unlink(struct channels *channels, struct channel *channel,
                                  struct posting *posting)
{
    int side = posting->is_receive;

    *(posting->previous ? &posting->previous->next : &channel->heads[side]) = posting->next;
    *(posting->next ? &posting->next->previous : &channel->tails[side]) = posting->previous;
    if (unlikely(channel->is_wild))
        channels->ranks->list.items[posting->side.rank->index].wildcards--;
    posting->channel = NULL;
}

/* Puts it behind `before`, or else first. */
static inline void channel_insert(struct channel *channel, struct posting *posting,
                                  struct posting *before)
{
    int side = posting->is_receive;
    struct posting **link = before ? &before->next : &channel->heads[side];

    posting->previous = before;
    posting->next = *link;
    *(*link ? &(*link)->previous : &channel->tails[side]) = posting;
    *link = posting;
    posting->channel = channel;
}

/* Takes a head out, and passes on what it overlapped. */
static inline void channel_pop(struct channels *channels, struct channel *channel,
                               struct posting *posting)
{
    struct posting *next = posting->next;

    if (next && unlikely(next->number < posting->horizon)) {
        posting->is_raced = next->is_raced = true;
        posting->is_plain = next->is_plain = false;
        next->horizon = MAX(next->horizon, posting->horizon);
    }
    channel_unlink(channels, channel, posting);
}

static inline void channel_add_sent(struct channel *channel, struct posting *send)
{
    send->next = NULL;
    *(channel->first_sent ? &channel->last_sent->next : &channel->first_sent) = send;
    channel->last_sent = send;
}

/* channels.c. The first two give null when out of memory. */
struct channel *channel_make_recent(struct channels *channels, const struct posting *posting,
                                    struct recent_channel *recent);
struct channel *channel_add(struct channels *channels, uint64_t key, const struct mpi_rank *sender,
                            const struct mpi_rank *receiver);
void channel_forget_if_unused(struct channels *channels, struct channel *channel);

ALWAYS_INLINE struct channel *channel_find(struct channels *channels, const struct posting *posting)
{
    const struct message_side *side = &posting->side;
    uint64_t place = 2 * ((uint64_t)side->peer + 7 * (uint64_t)side->tag + (uint64_t)side->comm);
    struct recent_channel *recent =
        &channels->recent[(place + posting->is_receive) % COUNT_OF(channels->recent)];

    return likely(recent->rank == side->rank && recent->comm == side->comm &&
                  recent->peer == side->peer && recent->tag == side->tag &&
                  recent->form == (posting->partition << 1 | posting->is_receive))
               ? recent->channel
               : channel_make_recent(channels, posting, recent);
}

/* pairing.c. The first gives a receive with wildcards that may have taken a message of this one's
 * channel before it, or null. */
struct posting *channels_find_blocker(const struct channels *channels,
                                      const struct posting *receive);
void channel_drain(struct channels *channels, struct channel *channel);
void channels_unblock(struct channels *channels, struct channel *list);
void posting_tell(struct channels *channels, const struct posting *posting,
                  enum message_status status);

/* remote.c. The second answers a copy; `receive` may be null. */
void remote_put_send(struct channels *channels, const struct channel *channel,
                     const struct posting *send);
void remote_put_answer(struct channels *channels, const struct posting *send,
                       enum message_status status, const struct message_side *receive);

#endif
