/* Pairs the sends that have come from other workers, and takes the answers to this one's. */
#include "config.h"

#include "analysis/waits/moved_sends.h"

#include "analysis/messages/plain_pairs.h"

/* A mark follows if it has one. */
struct need_record {
    uint32_t type;
    bool has_mark, settles;
    struct sync_call *call;
};

ALWAYS_INLINE void put_need(struct packet *packet, void *call, const struct call_mark *mark,
                            bool settles)
{
    PUT_RECORD(packet, (struct need_record){RECORD_OF_SEND_NEED, mark != NULL, settles, call});
    if (mark)
        PUT_RECORD(packet, *mark);
}

ALWAYS_INLINE void put_needs(struct packet *packet, void *call, struct send_needs needs,
                             bool settles)
{
    if (unlikely(needs.other))
        put_need(packet, call, needs.other, false);
    put_need(packet, call, needs.last, settles);
}

void moved_send_waits(struct search *search, const struct message_side *send,
                      struct send_needs needs)
{
    put_needs(&search->rounds.workers->to[send->rank->worker], send->own, needs, false);
}

void moved_send_settle(struct search *search, const struct message_side *send)
{
    put_need(&search->rounds.workers->to[send->rank->worker], send->own, NULL, true);
}

ALWAYS_INLINE struct side_marks marks_of(const struct moved_send_record *record)
{
    const struct call_mark *posted = &record->posted;
    uint64_t start = (uint64_t)posted->start + record->later_start;

    return (struct side_marks){record->flags,
                               *posted,
                               {posted->thread, posted->number + record->later_number,
                                (int64_t)start, posted->useful + record->later_useful},
                               (int64_t)(start + record->duration)};
}

/* For one whose receive is not ready, or not plain. `channel` is null if there is none yet. */
static __attribute__((noinline)) void queue(struct search *search, struct channel *channel,
                                            const struct moved_send_record *record)
{
    struct channels *channels = &search->rounds.messages.channels;
    struct mpi_rank *sender =
        ranks_of_process(channels->ranks, search->waiters[record->posted.thread].thread->process);
    const struct mpi_rank *receiver = &channels->ranks->list.items[record->receiver];
    struct posting *send;

    if ((!channel && !(channel = channel_add(channels, record->key, sender, receiver))) ||
        !(send = channels_new_posting(channels, sender)))
        return;
    send->is_receive = false;
    send->state = POSTING_DONE;
    send->side.peer = receiver->number;
    send->side.bytes = record->is_large ? EAGER_BYTES + 1 : 0;
    send->side.own = record->call;
    send->side.marks = marks_of(record);
    send->side.marks.flags |= SIDE_MOVED;
    channel_add_sent(channel, send);
    channel_drain(channels, channel);
}

/* Receives and their calls have waited for a whole round, and have left the nearest cache. */
static inline void prefetch_next(const struct posting *receive)
{
    const struct posting *next = receive->next;

    if (!next)
        return;
    prefetch_bytes(next->side.own, next->side.own ? sizeof(struct sync_call) : 0);
    if (next->next)
        prefetch_bytes(next->next, offsetof(struct posting, side.completed));
}

void moved_sends_take(struct search *search, struct packet *packet, unsigned sender)
{
    struct channels *channels = &search->rounds.messages.channels;
    struct packet *answers = &search->rounds.workers->to[sender];

    while (record_type(packet) == RECORD_OF_MOVED_SEND) {
        TAKE_RECORD(packet, struct moved_send_record, record);
        struct channel *channel = table_get(&channels->by_key, record.key);
        struct posting *receive = channel ? channel->heads[RECEIVES] : NULL;

        if (unlikely(!receive || channel->first_sent || !receive->is_plain ||
                     receive->state == POSTING_OPEN || !plain_may_pair(channel))) {
            queue(search, channel, &record);
            continue;
        }
        const struct side_marks marks = marks_of(&record);
        prefetch_next(receive);
        put_needs(answers, record.call,
                  send_needs_of(&marks, record.is_large, &receive->side.marks), true);
        receive_waits(search, &marks, record.is_large, &receive->side);
        plain_pop_receive(channels, channel);
        posting_free(channels, receive);
        sync_call_settle(search, receive->side.own);
    }
}

void moved_sends_take_needs(struct search *search, struct packet *packet)
{
    while (record_type(packet) == RECORD_OF_SEND_NEED) {
        TAKE_RECORD(packet, struct need_record, record);

        if (record.has_mark) {
            TAKE_RECORD(packet, struct call_mark, mark);
            wait_for(search, record.call, &mark, WAIT_LATE_RECEIVER);
        }
        if (record.settles)
            sync_call_settle(search, record.call);
    }
}
