/* The side with fewer messages goes next, so the order of reading does not change the result. */
#include "config.h"

#include "analysis/messages/links.h"

#include "format/mpi_counts.h"

/* A side that is further behind is from before the other's trace, and is not held. */
#define LAG_HELD 4096
#define HELD_MAX 65536

struct link {
    uint64_t lead, digest; /* the sender's count and sum, less the receiver's */
    struct link_side {
        struct posting *first, **next, **end; /* those before `next` are in the sums */
        bool has_begun;                       /* so its digest is in, if it has one */
    } sides[2];
    size_t held;
    bool is_settled, is_lost;
};

void links_join(struct channels *channels, struct channel *channel, int64_t comm, int64_t tag)
{
    const struct mpi_rank *sender = channel->ranks[SENDS], *receiver = channel->ranks[RECEIVES];

    if (!sender || !receiver || channel->is_wild || channel->is_remote || channel->is_uncounted)
        return;
    uint64_t key = channel_key(sender->job, comm, sender->number, receiver->number, 0, 0);
    struct link *link = table_get(&channels->links, key);
    if (!link && (link = table_add(&channels->links, key, sizeof *link)))
        for (struct link_side *side = link->sides; side < link->sides + 2; side++)
            side->next = side->end = &side->first;
    channels->has_failed |= !link;
    if (link && link->is_settled) {
        channel->is_broken = channel->is_uncounted = link->is_lost;
        return;
    }
    channel->link = link;
    channel->is_blocked = link;
    channel->tag = tag;
}

/* A receive with wildcards may have come in late. */
static void put_back_receive(struct channel *channel, struct posting *receive)
{
    struct posting *before = NULL;

    for (struct posting *each = channel->heads[RECEIVES]; each && each->number < receive->number;
         each = each->next)
        before = each;
    channel_insert(channel, receive, before);
}

/* Puts in front of a channel's postings those of the other side that were ahead of them. */
static void add_earlier(struct channels *channels, struct channel *channel)
{
    int side = (int64_t)channel->lead > 0 ? RECEIVES : SENDS;
    struct mpi_rank *rank = &channels->ranks->list.items[channel->ranks[side]->index];
    struct posting *posting = channels_new_posting(channels, rank);

    if (!posting)
        return;
    rank->postings--;
    posting->number = posting->horizon = 0;
    posting->state = POSTING_DONE;
    posting->is_receive = side == RECEIVES;
    posting->starts_in_pause = posting->is_earlier = true;
    posting->places = side == RECEIVES ? channel->lead : -channel->lead;
    posting->side.comm = posting->side.peer = posting->side.tag = MESSAGE_ANY;
    if (side == RECEIVES) {
        channel_insert(channel, posting, NULL);
    } else {
        channel->last_sent = (posting->next = channel->first_sent) ? channel->last_sent : posting;
        channel->first_sent = posting;
    }
}

static struct posting *reversed(struct posting *list)
{
    struct posting *result = NULL;

    for (struct posting *next; list; list = next) {
        next = list->next;
        list->next = result;
        result = list;
    }
    return result;
}

static void leave(struct channel *channel)
{
    channel->is_broken = channel->is_uncounted = channel->link->is_lost;
    channel->link = NULL;
    channel->held = 0;
}

static void settle(struct channels *channels, struct link *link, bool is_lost)
{
    struct channel *list = NULL;

    link->is_settled = true;
    link->is_lost = is_lost;
    for (int side = SENDS; side <= RECEIVES; side++) {
        struct posting *first = link->sides[side].first;

        for (struct posting *each = side == SENDS ? first : reversed(first), *next; each;
             each = next) {
            struct channel *channel = each->channel;

            next = each->next;
            if (channel->link) {
                leave(channel);
                channel->next = list;
                list = channel;
            }
            if (side == SENDS) {
                each->channel = NULL;
                channel_add_sent(channel, each);
            } else {
                put_back_receive(channel, each);
            }
        }
    }
    for (struct channel *channel = list; channel && !is_lost; channel = channel->next)
        if (channel->lead)
            add_earlier(channels, channel);
    channels_unblock(channels, list);
}

static void add_to_sums(struct link *link, const struct posting *posting, uint64_t digest)
{
    link->lead += posting->is_receive ? -posting->places : posting->places;
    link->digest += posting->is_receive ? -digest : digest;
}

static void take_next(struct channels *channels, struct link *link, int side)
{
    struct link_side *own = &link->sides[side];
    struct posting *posting = *own->next;
    struct channel *channel = posting->channel;

    add_to_sums(link, posting, posting->places * mpi_tag_digest(channel->tag));
    int64_t lag = (int64_t)(side == SENDS ? -link->lead : link->lead);
    /* What is not held counts as earlier than all that is. */
    if ((channel->holds[side] |=
         posting->may_be_overtaken || (!posting->starts_in_pause && lag <= LAG_HELD))) {
        channel->lead += side == SENDS ? posting->places : -posting->places;
        own->next = &posting->next;
        link->held++;
        return;
    }
    if (!(*own->next = posting->next))
        own->end = own->next;
    posting_tell(channels, posting, MESSAGE_UNCOUNTED);
    posting_release(channels, posting);
    channel->held--;
    channel_forget_if_unused(channels, channel);
}

static void advance(struct channels *channels, struct link *link)
{
    while (link->sides[SENDS].has_begun && link->sides[RECEIVES].has_begun) {
        int side = (int64_t)link->lead <= 0 ? SENDS : RECEIVES;
        const struct posting *next = *link->sides[side].next;
        bool has_met = !link->lead && !link->digest;

        if (has_met || link->is_lost ||
            (next && (next->state == POSTING_DOUBTFUL || link->held > HELD_MAX))) {
            settle(channels, link, !has_met || link->is_lost);
            return;
        }
        if (!next)
            return;
        take_next(channels, link, side);
    }
}

static void hold(struct channels *channels, struct channel *channel, struct posting *posting)
{
    struct link *link = channel->link;
    struct link_side *side = &link->sides[posting->is_receive];

    side->has_begun = true;
    if (channel->tag == DIGEST_TAG) {
        add_to_sums(link, posting, (uint64_t)posting->side.bytes);
        link->is_lost |= posting->state == POSTING_DOUBTFUL;
        posting_tell(channels, posting, MESSAGE_UNCOUNTED);
        posting_release(channels, posting);
        return;
    }
    posting->may_be_overtaken = posting->is_receive && channels_find_blocker(channels, posting);
    posting->channel = channel;
    posting->next = NULL;
    *side->end = posting;
    side->end = &posting->next;
    channel->held++;
}

bool links_take(struct channels *channels, struct channel *channel)
{
    struct link *link = channel->link;

    if (link->is_settled) {
        leave(channel);
        return channel->is_blocked = false;
    }
    for (struct posting *send; (send = channel->first_sent);) {
        channel->first_sent = send->next;
        hold(channels, channel, send);
    }
    for (struct posting *receive;
         (receive = channel->heads[RECEIVES]) && receive->state != POSTING_OPEN;) {
        channel_pop(channels, channel, receive);
        hold(channels, channel, receive);
    }
    channel_forget_if_unused(channels, channel);
    advance(channels, link);
    return true;
}

void links_finish(struct channels *channels)
{
    for (size_t i = 0; i < channels->links.capacity; i++) {
        struct link *link = channels->links.slots[i].value;

        if (!link || link->is_settled)
            continue;
        link->sides[SENDS].has_begun = link->sides[RECEIVES].has_begun = true;
        advance(channels, link);
        if (!link->is_settled)
            settle(channels, link, true);
    }
}
