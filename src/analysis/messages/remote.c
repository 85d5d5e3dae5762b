/* Packs and unpacks sends and their answers. */
#include "config.h"

#include "analysis/messages/remote.h"

#include "analysis/messages/links.h"

struct send_record {
    uint32_t type;
    uint8_t state, is_raced, starts_in_pause, is_earlier;
    uint32_t sender, receiver;
    uint64_t key, original, places;
    int64_t bytes;
    struct side_marks marks;
};

/* Follows a send_record if the set has digests. */
struct envelope_record {
    int64_t comm, tag;
    uint64_t partition;
};

struct answer_record {
    uint32_t type;
    uint8_t status, has_receive;
    uint32_t receiver;
    uint64_t original;
    int64_t bytes;
    struct side_marks marks;
};

void remote_put_send(struct channels *channels, const struct channel *channel,
                     const struct posting *send)
{
    const struct mpi_rank *receiver = channel->ranks[RECEIVES];

    PUT_RECORD(&channels->workers->to[receiver->worker],
               (struct send_record){RECORD_OF_SEND, (uint8_t)send->state, send->is_raced,
                                    send->starts_in_pause, send->is_earlier, send->side.rank->index,
                                    receiver->index, channel->key, (uintptr_t)send, send->places,
                                    send->side.bytes, send->side.marks});
    if (unlikely(channels->ranks->has_digests))
        PUT_RECORD(&channels->workers->to[receiver->worker],
                   (struct envelope_record){send->side.comm, send->side.tag, send->partition});
}

void remote_take_send(struct channels *channels, struct packet *packet)
{
    TAKE_RECORD(packet, struct send_record, record);
    struct mpi_rank *ranks = channels->ranks->list.items;
    struct channel *channel = table_get(&channels->by_key, record.key);
    bool is_new = !channel;
    struct posting *send;

    if (is_new)
        channel = channel_add(channels, record.key, &ranks[record.sender], &ranks[record.receiver]);
    if (unlikely(channels->ranks->has_digests)) {
        TAKE_RECORD(packet, struct envelope_record, envelope);
        if (is_new && channel && !envelope.partition)
            links_join(channels, channel, envelope.comm, envelope.tag);
    }
    if (!channel || !(send = channels_new_posting(channels, &ranks[record.sender])))
        return;
    send->is_receive = false;
    send->state = record.state;
    send->is_raced = record.is_raced;
    send->starts_in_pause = record.starts_in_pause;
    send->is_earlier = record.is_earlier;
    send->places = record.places;
    send->original = record.original;
    send->side.bytes = record.bytes;
    send->side.marks = record.marks;
    channel_add_sent(channel, send);
    channel_drain(channels, channel);
}

void remote_put_answer(struct channels *channels, const struct posting *send,
                       enum message_status status, const struct message_side *receive)
{
    const struct message_side *side = receive ? receive : &send->side;

    PUT_RECORD(&channels->workers->to[send->side.rank->worker],
               (struct answer_record){RECORD_OF_ANSWER, (uint8_t)status, receive != NULL,
                                      side->rank->index, send->original, side->bytes, side->marks});
}

void remote_take_answer(struct channels *channels, struct packet *packet)
{
    TAKE_RECORD(packet, struct answer_record, record);
    struct posting *send = (struct posting *)(uintptr_t)record.original;

    if (record.has_receive) {
        struct message_side receive;

        receive.rank = &channels->ranks->list.items[record.receiver];
        receive.bytes = record.bytes;
        receive.marks = record.marks;
        channels->function(
            channels->context,
            &(struct message){record.status, &send->side, &receive, .is_receive_elsewhere = true});
    } else {
        posting_tell(channels, send, record.status);
    }
    posting_release(channels, send);
}

void remote_drain_all(struct channels *channels)
{
    VEC(struct channel *) all = {0}; /* since draining changes the table */

    for (size_t i = 0; i < channels->by_key.capacity; i++)
        if (channels->by_key.slots[i].value)
            channels->has_failed |= !vec_push(&all, channels->by_key.slots[i].value);
    VEC_FOR_EACH (channel, &all)
        channel_drain(channels, channel);
    free(all.items);
}
