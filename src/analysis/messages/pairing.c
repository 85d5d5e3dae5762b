/* Pairs the heads of a channel once nothing earlier is in doubt. A receive with wildcards holds up
 * only the channels that it fits. */
#include "config.h"

#include "analysis/messages/links.h"

static bool is_whole(const struct mpi_rank *rank)
{
    return rank && !rank->is_cut && !rank->was_paused;
}

static bool is_due_to_wildcard(const struct channels *channels, const struct posting *posting)
{
    const struct mpi_rank *own = posting->side.rank;
    const struct mpi_rank *peer = posting->side.peer == MESSAGE_ANY
                                      ? own
                                      : ranks_peer(channels->ranks, own, posting->side.peer);

    return is_whole(own) && is_whole(peer) && (posting->is_receive ? own : peer)->wildcards;
}

static bool is_left_from_earlier(const struct channels *channels, const struct posting *posting,
                                 enum message_status status)
{
    return channels->tells_of_earlier && posting->is_earlier && !posting->is_receive &&
           posting->side.tag >= 0 && (status == MESSAGE_ALONE || status == MESSAGE_UNKNOWN);
}

void posting_tell(struct channels *channels, const struct posting *posting,
                  enum message_status status)
{
    const struct message_side *side = &posting->side;

    if (posting->original)
        remote_put_answer(channels, posting, status, NULL);
    else if (!posting->starts_in_pause || unlikely(is_left_from_earlier(channels, posting, status)))
        channels->function(
            channels->context,
            &(struct message){status, posting->is_receive ? NULL : side,
                              posting->is_receive ? side : NULL,
                              .is_due_to_wildcard = status == MESSAGE_UNKNOWN &&
                                                    is_due_to_wildcard(channels, posting)});
}

static inline bool has_ended(const struct posting *posting)
{
    return posting && posting->state != POSTING_OPEN;
}

static struct posting *head_of(const struct channel *channel, int side)
{
    return side == SENDS ? channel->first_sent : channel->heads[RECEIVES];
}

static void drop(struct channels *channels, struct channel *channel, int side,
                 enum message_status status)
{
    struct posting *posting = head_of(channel, side);

    if (side == SENDS)
        channel->first_sent = posting->next;
    else
        channel_pop(channels, channel, posting);
    posting_tell(channels, posting, status);
    posting_release(channels, posting);
}

/* The two heads go together, but the trace does not have the whole message. */
static void drop_pair(struct channels *channels, struct channel *channel,
                      enum message_status status)
{
    uint64_t places = MIN(channel->first_sent->places, channel->heads[RECEIVES]->places);

    for (int side = SENDS; side <= RECEIVES; side++)
        if (!(head_of(channel, side)->places -= places))
            drop(channels, channel, side, status);
}

struct posting *channels_find_blocker(const struct channels *channels,
                                      const struct posting *receive)
{
    const struct message_side *side = &receive->side;

    for (int form = 0; form < 4 && side->rank->wildcards && !receive->partition; form++) {
        const struct channel *wild = table_get(
            &channels->by_key, channel_key(side->rank->job, form == 3 ? MESSAGE_ANY : side->comm,
                                           form == 0 ? side->peer : MESSAGE_ANY, side->rank->number,
                                           form == 1 ? side->tag : MESSAGE_ANY, 0));

        if (wild && wild->heads[RECEIVES] && wild->heads[RECEIVES]->number < receive->horizon)
            return wild->heads[RECEIVES];
    }
    return NULL;
}

/* Whether nothing more can come on one side of a channel. Workers go only by what all of them
 * know, so that it does not matter who has which rank. */
static inline bool is_closed(const struct channels *channels, const struct channel *channel,
                             int side)
{
    const struct mpi_rank *rank = channel->ranks[side];

    if (rank && likely(!rank->is_cut))
        return false;
    if (!rank || head_of(channel, side))
        return !head_of(channel, side);
    return (channels->workers ? rank->is_known_cut : !channel->heads[side]) &&
           (side == SENDS || !rank->wildcards);
}

static inline void pair(struct channels *channels, struct channel *channel)
{
    struct posting *send = channel->first_sent, *receive = channel->heads[RECEIVES];

    channel->first_sent = send->next;
    channel_pop(channels, channel, receive);
    enum message_status status =
        send->is_raced || receive->is_raced ? MESSAGE_RACED : MESSAGE_MATCHED;
    if (send->original)
        remote_put_answer(channels, send, status, &receive->side);
    channels->function(channels->context, &(struct message){status, &send->side, &receive->side,
                                                            .is_send_elsewhere = send->original});
    posting_release(channels, send);
    posting_release(channels, receive);
}

/* False if it has to wait. */
static inline bool pair_heads(struct channels *channels, struct channel *channel)
{
    struct posting *send = channel->first_sent, *receive = channel->heads[RECEIVES];

    for (int side = SENDS; side <= RECEIVES; side++)
        if (has_ended(head_of(channel, side))) {
            if (unlikely(head_of(channel, side)->state == POSTING_DOUBTFUL))
                channel->is_broken = true;
            if (unlikely(channel->is_broken || is_closed(channels, channel, !side))) {
                drop(channels, channel, side,
                     channel->is_uncounted ? MESSAGE_UNCOUNTED : MESSAGE_UNKNOWN);
                return true;
            }
        }
    if (!send || !has_ended(receive))
        return false;
    struct posting *blocker = likely(!receive->side.rank->wildcards) || channel->is_balanced
                                  ? NULL
                                  : channels_find_blocker(channels, receive);
    if (blocker && blocker->state > POSTING_DONE)
        return channel->is_broken = true;
    if (blocker) {
        channel->is_blocked = true;
        channel->next = blocker->blocked;
        blocker->blocked = channel;
        return false;
    }
    if (unlikely(receive->state == POSTING_UNENDED || send->starts_in_pause ||
                 receive->starts_in_pause || receive->ends_in_pause))
        drop_pair(channels, channel,
                  send->is_earlier || receive->is_earlier ? MESSAGE_OUTSIDE
                  : receive->state == POSTING_UNENDED     ? MESSAGE_ALONE
                                                          : MESSAGE_UNKNOWN);
    else
        pair(channels, channel);
    return true;
}

void channel_drain(struct channels *channels, struct channel *channel)
{
    for (struct posting *send; has_ended(send = channel->heads[SENDS]) && !channel->is_wild;) {
        channel_pop(channels, channel, send);
        if (channel->is_remote)
            remote_put_send(channels, channel, send);
        else
            channel_add_sent(channel, send);
    }
    if (unlikely(channel->link) && links_take(channels, channel))
        return;
    while (!channel->is_blocked && !channel->is_wild && pair_heads(channels, channel))
        continue;
    if (!channel->recent_count)
        channel_forget_if_unused(channels, channel);
}

void channels_unblock(struct channels *channels, struct channel *list)
{
    for (struct channel *next; list; list = next) {
        next = list->next;
        list->is_blocked = false;
        channel_drain(channels, list);
    }
}

static __attribute__((noinline)) void settle_unusual(struct channels *channels,
                                                     struct posting *posting)
{
    struct channel *channel = posting->channel, *blocked = posting->blocked;
    enum posting_state state = posting->state;

    posting->blocked = NULL;
    if (channel && channel->is_wild && state < POSTING_CANCELLED) {
        /* It stays, and puts in doubt the channels that it fits. */
        if (posting->side.comm != MESSAGE_ANY)
            posting_tell(channels, posting,
                         state == POSTING_UNENDED ? MESSAGE_ALONE : MESSAGE_UNKNOWN);
    } else {
        if (channel)
            channel_unlink(channels, channel, posting);
        if (state != POSTING_NONE && posting->side.comm != MESSAGE_ANY)
            posting_tell(channels, posting,
                         state == POSTING_CANCELLED ? MESSAGE_CANCELLED
                         : state == POSTING_FAILED  ? MESSAGE_FAILED
                                                    : MESSAGE_UNKNOWN);
        posting_release(channels, posting);
    }
    if (channel)
        channel_drain(channels, channel);
    channels_unblock(channels, blocked);
}

void channels_settle(struct channels *channels, struct posting *posting, enum posting_state state)
{
    posting->state = state;
    posting->is_plain = false;
    if (unlikely(!posting->channel || posting->channel->is_wild || state >= POSTING_CANCELLED))
        settle_unusual(channels, posting);
    else if (!posting->previous)
        channel_drain(channels, posting->channel);
}

/* If as many receives have completed as there were sends, no wildcard took one. */
static bool is_balanced(const struct channel *channel)
{
    const struct posting *send = channel->first_sent, *receive = channel->heads[RECEIVES];

    for (; send && receive; send = send->next, receive = receive->next)
        if (send->places != 1 || receive->places != 1 || !receive->side.completed.thread)
            return false;
    return !send && !receive && channel->ranks[SENDS] && !channel->ranks[SENDS]->is_cut;
}

/* For a receive that has ended without telling what its wildcards stood for. */
static void judge_blocked(struct channels *channels, struct posting *wildcard)
{
    struct channel *blocked = wildcard->blocked;

    wildcard->blocked = NULL;
    for (struct channel *channel = blocked; channel; channel = channel->next)
        channel->is_broken = !(channel->is_balanced = is_balanced(channel));
    channels_unblock(channels, blocked);
}

void channels_end_postings(struct channels *channels)
{
    for (size_t i = 0; i < channels->blocks.count; i++) /* a link may add one */
        for (struct posting *block = channels->blocks.items[i], *each = block;
             each < block + BLOCK_POSTINGS; each++)
            if (each->state == POSTING_OPEN)
                channels_settle(channels, each,
                                each->may_be_cancelled || each->side.rank->is_cut
                                    ? POSTING_DOUBTFUL
                                    : POSTING_UNENDED);
}

/* Only a send can be known to have no partner: a receive that completed had one. */
static enum message_status status_of_leftover(const struct posting *posting,
                                              const struct mpi_rank *peer)
{
    if (!peer || peer->is_cut)
        return MESSAGE_UNKNOWN;
    if (posting->is_receive ? posting->state == POSTING_UNENDED : !peer->wildcards)
        return MESSAGE_ALONE;
    /* A kept part has no count of a partitioned request that was freed before it. */
    return posting->is_receive && posting->partition && peer->process->kept.has_from
               ? MESSAGE_OUTSIDE
               : MESSAGE_UNKNOWN;
}

void channels_finish(struct channels *channels)
{
    links_finish(channels);
    VEC_FOR_EACH (block, &channels->blocks)
        for (struct posting *each = block; each < block + BLOCK_POSTINGS; each++)
            if (each->state == POSTING_DONE && each->blocked)
                judge_blocked(channels, each);
    for (size_t i = 0; i < channels->by_key.capacity; i++) {
        struct channel *channel = channels->by_key.slots[i].value;

        for (int side = SENDS; channel && !channel->is_wild && side <= RECEIVES; side++) {
            for (struct posting *head; (head = head_of(channel, side));)
                drop(channels, channel, side, status_of_leftover(head, channel->ranks[!side]));
        }
    }
}
