/* Short cuts through channels.h for the usual message, which go round the hooks: its sides have no
 * wildcard, pause, probe or race, and both complete. Anything else falls back to channel_drain. */
#ifndef ANALYSIS_MESSAGES_PLAIN_PAIRS_H
#define ANALYSIS_MESSAGES_PLAIN_PAIRS_H

#include "analysis/messages/channel.h"

/* As channels_place, for a new one of a rank that is not cut. */
ALWAYS_INLINE void plain_place(struct channels *channels, struct posting *posting, int side)
{
    struct channel *channel = channel_find(channels, posting);

    if (unlikely(!channel || channel->is_wild)) {
        channels_place(channels, posting);
        return;
    }
    struct posting *last = channel->tails[side];
    posting->is_plain = true;
    posting->previous = last;
    posting->next = NULL;
    posting->channel = channel;
    *(last ? &last->next : &channel->heads[side]) = posting;
    channel->tails[side] = posting;
}

ALWAYS_INLINE void plain_pop(struct channel *channel, const struct posting *head, int side)
{
    channel->heads[side] = head->next;
    *(head->next ? &head->next->previous : &channel->tails[side]) = NULL;
}

ALWAYS_INLINE bool plain_may_pair(const struct channel *channel)
{
    return !channel->is_broken && !channel->is_blocked && channel->ranks[SENDS] &&
           channel->ranks[RECEIVES] && !channel->ranks[SENDS]->is_cut &&
           !channel->ranks[RECEIVES]->is_cut && !channel->ranks[RECEIVES]->wildcards;
}

/* Takes out the first receive, which is plain, once its send has been taken out. */
ALWAYS_INLINE void plain_pop_receive(struct channels *channels, struct channel *channel)
{
    plain_pop(channel, channel->heads[RECEIVES], RECEIVES);
    const struct posting *send = channel->first_sent, *receive = channel->heads[RECEIVES];
    bool has_receive = receive && receive->state != POSTING_OPEN;

    if (unlikely(send          ? has_receive || !send->is_plain
                 : has_receive ? !receive->is_plain
                               : !channel->recent_count))
        channel_drain(channels, channel);
}

/* These two settle a posting as done, which the caller may then no longer use; unless they give its
 * partner. The caller then deals with the message, and calls posting_free on both. A send to
 * another worker's rank gives itself, for the caller to take there; then the caller forgets its
 * channel if that is unused. */
ALWAYS_INLINE struct posting *plain_complete_send(struct channels *channels, struct posting *send)
{
    struct channel *channel = send->channel;

    if (unlikely(!send->is_plain)) {
        channels_settle(channels, send, POSTING_DONE);
        return NULL;
    }
    send->state = POSTING_DONE;
    if (send->previous)
        return NULL;
    struct posting *receive = channel->heads[RECEIVES];
    bool has_receive = receive && receive->state != POSTING_OPEN;
    if (unlikely((send->next && send->next->state != POSTING_OPEN) || !plain_may_pair(channel) ||
                 (has_receive && (!receive->is_plain || channel->first_sent)))) {
        channel_drain(channels, channel);
        return NULL;
    }
    plain_pop(channel, send, SENDS);
    if (has_receive) {
        plain_pop_receive(channels, channel);
        return receive;
    }
    if (channel->is_remote)
        return send;
    send->channel = NULL;
    channel_add_sent(channel, send);
    return NULL;
}

ALWAYS_INLINE struct posting *plain_complete_receive(struct channels *channels,
                                                     struct posting *receive)
{
    struct channel *channel = receive->channel;

    if (unlikely(!receive->is_plain)) {
        channels_settle(channels, receive, POSTING_DONE);
        return NULL;
    }
    receive->state = POSTING_DONE;
    if (receive->previous)
        return NULL;
    struct posting *send = channel->first_sent;
    if (unlikely(!plain_may_pair(channel) || (send && !send->is_plain))) {
        channel_drain(channels, channel);
        return NULL;
    }
    if (send) {
        channel->first_sent = send->next;
        plain_pop_receive(channels, channel);
    }
    return send;
}

#endif
