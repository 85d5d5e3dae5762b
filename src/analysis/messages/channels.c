/* Queues postings by channel. A receive with wildcards waits in a channel whose key has them. */
#include "config.h"

#include "analysis/messages/links.h"
#include "base/workers.h"

bool channels_add_block(struct channels *channels)
{
    struct posting *block = calloc(BLOCK_POSTINGS, sizeof *block);

    if (!block || !vec_push(&channels->blocks, block)) {
        free(block);
        channels->has_failed = true;
        return false;
    }
    for (size_t i = 1; i < BLOCK_POSTINGS; i++)
        block[i - 1].next = &block[i];
    channels->spare_postings = block;
    return true;
}

struct channel *channel_add(struct channels *channels, uint64_t key, const struct mpi_rank *sender,
                            const struct mpi_rank *receiver)
{
    struct channel *channel = channels->spare_channels;

    if (channel)
        channels->spare_channels = channel->next;
    else
        channel = malloc(sizeof *channel);
    if (!channel || !table_put(&channels->by_key, key, channel)) {
        free(channel);
        channels->has_failed = true;
        return NULL;
    }
    bool is_uncounted = (sender && sender->is_uncounted) || (receiver && receiver->is_uncounted);
    *channel = (struct channel){key, .ranks = {sender, receiver},
                                .is_remote = channels->workers && receiver && !is_uncounted &&
                                             receiver->worker != channels->workers->index,
                                .is_broken = is_uncounted, .is_uncounted = is_uncounted};
    return channel;
}

void channel_forget_if_unused(struct channels *channels, struct channel *channel)
{
    if (channel->recent_count || channel->heads[SENDS] || channel->heads[RECEIVES] ||
        channel->first_sent || channel->is_broken > channel->is_uncounted ||
        (channel->link ? channel->held : channel->is_blocked))
        return;
    table_remove(&channels->by_key, channel->key);
    channel->next = channels->spare_channels;
    channels->spare_channels = channel;
}

struct channel *channel_make_recent(struct channels *channels, const struct posting *posting,
                                    struct recent_channel *recent)
{
    const struct message_side *side = &posting->side;
    bool is_receive = posting->is_receive;
    uint64_t key =
        channel_key(side->rank->job, side->comm, is_receive ? side->peer : side->rank->number,
                    is_receive ? side->rank->number : side->peer, side->tag, posting->partition);
    struct channel *channel = table_get(&channels->by_key, key), *old = recent->channel;

    if (!channel) {
        const struct mpi_rank *peer = ranks_peer(channels->ranks, side->rank, side->peer);

        if (!(channel = channel_add(channels, key, is_receive ? peer : side->rank,
                                    is_receive ? side->rank : peer)))
            return NULL;
        channel->is_wild =
            side->comm == MESSAGE_ANY || side->peer == MESSAGE_ANY || side->tag == MESSAGE_ANY;
        if (unlikely(channels->ranks->has_digests) && !posting->partition)
            links_join(channels, channel, side->comm, side->tag);
    }
    channel->recent_count++;
    *recent = (struct recent_channel){
        side->rank, side->comm, side->peer, side->tag, posting->partition << 1 | is_receive,
        channel};
    if (old && !--old->recent_count)
        channel_forget_if_unused(channels, old);
    return channel;
}

static inline void insert(struct channels *channels, struct channel *channel,
                          struct posting *posting, struct posting *before)
{
    channel_insert(channel, posting, before);
    if (unlikely(channel->is_wild))
        channels->ranks->list.items[posting->side.rank->index].wildcards++;
}

static __attribute__((noinline)) void move(struct channels *channels, struct posting *posting,
                                           struct channel *channel)
{
    struct channel *old = posting->channel, *blocked = posting->blocked;

    channel_unlink(channels, old, posting);
    struct posting *before = channel->tails[posting->is_receive];
    while (before && before->number > posting->number)
        before = before->previous;
    insert(channels, channel, posting, before);
    posting->blocked = NULL;
    channel_drain(channels, old);
    channels_unblock(channels, blocked);
}

void channels_place(struct channels *channels, struct posting *posting)
{
    struct channel *channel = channel_find(channels, posting);

    if (unlikely(!channel || channel == posting->channel))
        return;
    if (unlikely(posting->channel))
        move(channels, posting, channel);
    else
        insert(channels, channel, posting, channel->tails[posting->is_receive]);
}

void channels_free(struct channels *channels)
{
    for (struct channel *next; channels->spare_channels; channels->spare_channels = next) {
        next = channels->spare_channels->next;
        free(channels->spare_channels);
    }
    VEC_FOR_EACH (block, &channels->blocks)
        free(block);
    free(channels->blocks.items);
    table_free(&channels->by_key, free);
    table_free(&channels->links, free);
}
