/* Queues postings by channel, and pairs the heads once nothing earlier is in doubt. A receive with
 * wildcards waits in a channel whose key has them, and holds up only the channels that it fits. */
#include "config.h"

#include "analysis/messages/channels.h"

#define BLOCK_POSTINGS 128

enum { SENDS, RECEIVES };

/* It exists only while it has postings, so tags that never repeat take no memory. */
struct channel {
    uint64_t key;
    struct posting *heads[2], *tails[2];
    const struct mpi_rank *ranks[2]; /* null if missing */
    bool is_wild, is_blocked;
    bool is_balanced;     /* its own receives are known to have taken all its messages */
    bool is_broken;       /* for good: the places of its postings are unknown */
    struct channel *next; /* in its blocker's list, or among the spare ones */
};

static uint64_t channel_key(uint32_t job, int64_t comm, int64_t sender, int64_t receiver,
                            int64_t tag, uint64_t partition)
{
    uint64_t key = key_with(key_with(0, partition << 32 | job), (uint64_t)comm);

    return key_with(key_with(key_with(key, (uint64_t)sender), (uint64_t)receiver), (uint64_t)tag);
}

struct posting *channels_new_posting(struct channels *channels, struct mpi_rank *rank)
{
    if (!channels->spare_postings) {
        struct posting *block = calloc(BLOCK_POSTINGS, sizeof *block);

        if (!block || !vec_push(&channels->blocks, block)) {
            free(block);
            channels->has_failed = true;
            return NULL;
        }
        for (size_t i = 1; i < BLOCK_POSTINGS; i++)
            block[i - 1].next = &block[i];
        channels->spare_postings = block;
    }
    struct posting *posting = channels->spare_postings;
    channels->spare_postings = posting->next;
    /* One by one, since clearing it whole is slow. */
    posting->side.rank = rank;
    posting->side.completed = (struct message_point){0};
    posting->side.extra = NULL;
    posting->may_be_cancelled = posting->is_raced = false;
    posting->starts_in_pause = posting->ends_in_pause = false;
    posting->places = 1;
    posting->partition = 0;
    posting->number = rank->postings++;
    posting->horizon = rank->postings;
    posting->state = POSTING_OPEN;
    posting->channel = posting->blocked = NULL;
    return posting;
}

static void release(struct channels *channels, struct posting *posting)
{
    if (channels->on_release)
        channels->on_release(channels->context, &posting->side);
    posting->state = POSTING_FREE;
    posting->next = channels->spare_postings;
    channels->spare_postings = posting;
}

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

static void tell_one(struct channels *channels, const struct posting *posting,
                     enum message_status status)
{
    const struct message_side *side = &posting->side;

    if (posting->starts_in_pause)
        return;
    channels->function(
        channels->context,
        &(struct message){status, posting->is_receive ? NULL : side,
                          posting->is_receive ? side : NULL,
                          status == MESSAGE_UNKNOWN && is_due_to_wildcard(channels, posting)});
}

static struct mpi_rank *rank_of(const struct channels *channels, const struct posting *posting)
{
    return &channels->ranks->list.items[posting->side.rank->index];
}

static void unlink_posting(struct channels *channels, struct posting *posting)
{
    struct channel *channel = posting->channel;
    int side = posting->is_receive;

    *(posting->previous ? &posting->previous->next : &channel->heads[side]) = posting->next;
    *(posting->next ? &posting->next->previous : &channel->tails[side]) = posting->previous;
    rank_of(channels, posting)->wildcards -= channel->is_wild;
    posting->channel = NULL;
}

/* Takes a head out, and passes on what it overlapped. */
static void pop(struct channels *channels, struct posting *posting)
{
    struct posting *next = posting->next;

    if (next && next->number < posting->horizon) {
        posting->is_raced = next->is_raced = true;
        next->horizon = MAX(next->horizon, posting->horizon);
    }
    unlink_posting(channels, posting);
}

static void drop(struct channels *channels, struct posting *posting, enum message_status status)
{
    pop(channels, posting);
    tell_one(channels, posting, status);
    release(channels, posting);
}

/* The two go together, but the trace does not have the whole message. */
static void drop_pair(struct channels *channels, struct posting *send, struct posting *receive,
                      enum message_status status)
{
    uint64_t places = MIN(send->places, receive->places);

    if (!(send->places -= places))
        drop(channels, send, status);
    if (!(receive->places -= places))
        drop(channels, receive, status);
}

/* A receive with wildcards that may have taken a message of this one's channel before it. */
static struct posting *find_blocker(const struct channels *channels, const struct posting *receive)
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

/* Whether nothing more can come on one side of a channel. */
static bool is_closed(const struct channel *channel, int side)
{
    const struct mpi_rank *rank = channel->ranks[side];

    return !channel->heads[side] &&
           (!rank || (rank->is_cut && (side == SENDS || !rank->wildcards)));
}

static bool has_ended(const struct posting *posting)
{
    return posting && posting->state != POSTING_OPEN;
}

/* False if it has to wait. */
static bool pair_heads(struct channels *channels, struct channel *channel)
{
    struct posting *send = channel->heads[SENDS], *receive = channel->heads[RECEIVES];

    for (int side = SENDS; side <= RECEIVES; side++)
        if (has_ended(channel->heads[side])) {
            channel->is_broken |= channel->heads[side]->state == POSTING_DOUBTFUL;
            if (channel->is_broken || is_closed(channel, !side)) {
                drop(channels, channel->heads[side], MESSAGE_UNKNOWN);
                return true;
            }
        }
    if (!has_ended(send) || !has_ended(receive))
        return false;
    struct posting *blocker = channel->is_balanced ? NULL : find_blocker(channels, receive);
    if (blocker && blocker->state > POSTING_DONE)
        return channel->is_broken = true;
    if (blocker) {
        channel->is_blocked = true;
        channel->next = blocker->blocked;
        blocker->blocked = channel;
        return false;
    }
    if (unlikely(receive->state == POSTING_UNENDED || send->starts_in_pause ||
                 receive->starts_in_pause || receive->ends_in_pause)) {
        drop_pair(channels, send, receive,
                  receive->state == POSTING_UNENDED ? MESSAGE_ALONE : MESSAGE_UNKNOWN);
        return true;
    }
    pop(channels, send);
    pop(channels, receive);
    channels->function(
        channels->context,
        &(struct message){send->is_raced || receive->is_raced ? MESSAGE_RACED : MESSAGE_MATCHED,
                          &send->side, &receive->side, false});
    release(channels, send);
    release(channels, receive);
    return true;
}

static void drain(struct channels *channels, struct channel *channel)
{
    while (!channel->is_blocked && !channel->is_wild && pair_heads(channels, channel))
        continue;
    if (channel->heads[SENDS] || channel->heads[RECEIVES] || channel->is_broken ||
        channel->is_blocked)
        return;
    table_remove(&channels->by_key, channel->key);
    channel->next = channels->spare_channels;
    channels->spare_channels = channel;
}

static void unblock(struct channels *channels, struct channel *list)
{
    for (struct channel *next; list; list = next) {
        next = list->next;
        list->is_blocked = false;
        drain(channels, list);
    }
}

static struct channel *find_channel(struct channels *channels, const struct posting *posting)
{
    const struct message_side *side = &posting->side;
    bool is_receive = posting->is_receive;
    uint64_t key =
        channel_key(side->rank->job, side->comm, is_receive ? side->peer : side->rank->number,
                    is_receive ? side->rank->number : side->peer, side->tag, posting->partition);
    struct channel *channel = table_get(&channels->by_key, key);

    if (channel)
        return channel;
    if ((channel = channels->spare_channels))
        channels->spare_channels = channel->next;
    else
        channel = malloc(sizeof *channel);
    if (!channel || !table_put(&channels->by_key, key, channel)) {
        free(channel);
        channels->has_failed = true;
        return NULL;
    }
    *channel =
        (struct channel){key, .is_wild = side->comm == MESSAGE_ANY || side->peer == MESSAGE_ANY ||
                                         side->tag == MESSAGE_ANY};
    channel->ranks[is_receive] = side->rank;
    channel->ranks[!is_receive] = ranks_peer(channels->ranks, side->rank, side->peer);
    return channel;
}

void channels_place(struct channels *channels, struct posting *posting)
{
    struct channel *old = posting->channel, *channel = find_channel(channels, posting);
    struct channel *blocked = posting->blocked;
    int side = posting->is_receive;

    if (!channel || channel == old)
        return;
    if (old)
        unlink_posting(channels, posting);
    struct posting *before = channel->tails[side];
    while (before && before->number > posting->number)
        before = before->previous;
    struct posting **link = before ? &before->next : &channel->heads[side];
    posting->previous = before;
    posting->next = *link;
    *(*link ? &(*link)->previous : &channel->tails[side]) = posting;
    *link = posting;
    posting->channel = channel;
    posting->blocked = NULL;
    rank_of(channels, posting)->wildcards += channel->is_wild;
    if (old)
        drain(channels, old);
    unblock(channels, blocked);
}

void channels_settle(struct channels *channels, struct posting *posting, enum posting_state state)
{
    struct channel *channel = posting->channel, *blocked = posting->blocked;

    posting->blocked = NULL;
    posting->state = state;
    if (channel && channel->is_wild && state < POSTING_CANCELLED) {
        /* It stays, and puts in doubt the channels that it fits. */
        if (posting->side.comm != MESSAGE_ANY)
            tell_one(channels, posting, state == POSTING_UNENDED ? MESSAGE_ALONE : MESSAGE_UNKNOWN);
    } else if (!channel || state >= POSTING_CANCELLED) {
        if (channel)
            unlink_posting(channels, posting);
        if (state != POSTING_NONE && posting->side.comm != MESSAGE_ANY)
            tell_one(channels, posting,
                     state == POSTING_CANCELLED ? MESSAGE_CANCELLED
                     : state == POSTING_FAILED  ? MESSAGE_FAILED
                                                : MESSAGE_UNKNOWN);
        release(channels, posting);
    }
    if (channel)
        drain(channels, channel);
    unblock(channels, blocked);
}

/* If as many receives have completed as there were sends, no wildcard took one. */
static bool is_balanced(const struct channel *channel)
{
    const struct posting *send = channel->heads[SENDS], *receive = channel->heads[RECEIVES];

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
    unblock(channels, blocked);
}

void channels_finish(struct channels *channels)
{
    VEC_FOR_EACH (block, &channels->blocks)
        for (struct posting *each = block; each < block + BLOCK_POSTINGS; each++)
            if (each->state == POSTING_OPEN)
                channels_settle(channels, each,
                                each->may_be_cancelled || each->side.rank->is_cut
                                    ? POSTING_DOUBTFUL
                                    : POSTING_UNENDED);
    VEC_FOR_EACH (block, &channels->blocks)
        for (struct posting *each = block; each < block + BLOCK_POSTINGS; each++)
            if (each->state == POSTING_DONE && each->blocked)
                judge_blocked(channels, each);
    for (size_t i = 0; i < channels->by_key.capacity; i++) {
        struct channel *channel = channels->by_key.slots[i].value;

        for (int side = SENDS; channel && !channel->is_wild && side <= RECEIVES; side++) {
            const struct mpi_rank *peer = channel->ranks[!side];

            /* Only a send can be known to have no partner: a receive that completed had one. */
            for (struct posting *head; (head = channel->heads[side]);)
                drop(channels, head,
                     peer && !peer->is_cut &&
                             (side == SENDS ? !peer->wildcards : head->state == POSTING_UNENDED)
                         ? MESSAGE_ALONE
                         : MESSAGE_UNKNOWN);
        }
    }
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
}
