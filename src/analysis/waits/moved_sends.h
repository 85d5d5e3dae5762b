/* A plain send to another worker's rank moves there for good, and its posting here is free at once.
 * That worker works out both sides' waits, and tells this one only what the sending call needs. */
#ifndef ANALYSIS_WAITS_MOVED_SENDS_H
#define ANALYSIS_WAITS_MOVED_SENDS_H

#include "analysis/messages/channel.h"
#include "analysis/waits/message_waits.h"

/* One cache line, since each costs more to pass between cores than to pack. */
struct moved_send_record {
    uint32_t type, receiver;
    uint64_t key;
    void *call; /* in the sender's memory */
    struct call_mark posted;
    uint32_t later_start, later_useful, duration; /* of the call that completed it */
    uint16_t later_number;
    uint8_t flags;
    bool is_large;
};

/* For one that has completed, and has been taken out of its channel. One that does not fit the
 * record goes the general way. */
ALWAYS_INLINE void moved_send_put(struct search *search, const struct channel *channel,
                                  struct posting *send)
{
    struct channels *channels = &search->rounds.messages.channels;
    const struct mpi_rank *receiver = channel->ranks[RECEIVES];
    const struct side_marks *marks = &send->side.marks;
    uint64_t start = (uint64_t)marks->completed.start - (uint64_t)marks->posted.start;
    uint64_t useful = marks->completed.useful - marks->posted.useful;
    uint64_t duration = (uint64_t)marks->completed_time - (uint64_t)marks->completed.start;
    uint32_t number = marks->completed.number - marks->posted.number;

    if (unlikely((start | useful | duration) > UINT32_MAX || number > UINT16_MAX ||
                 marks->completed.thread != marks->posted.thread)) {
        remote_put_send(channels, channel, send);
        send->channel = NULL;
        return;
    }
    PUT_RECORD(&search->rounds.workers->to[receiver->worker],
               (struct moved_send_record){RECORD_OF_MOVED_SEND, receiver->index, channel->key,
                                          send->side.own, marks->posted, (uint32_t)start,
                                          (uint32_t)useful, (uint32_t)duration, (uint16_t)number,
                                          (uint8_t)marks->flags, is_large_send(&send->side)});
    posting_free(channels, send);
}

/* Each takes the packet's next records, of RECORD_OF_MOVED_SEND and of RECORD_OF_SEND_NEED. */
void moved_sends_take(struct search *search, struct packet *packet, unsigned sender);
void moved_sends_take_needs(struct search *search, struct packet *packet);

/* In place of send_waits and sync_call_settle, for a side with SIDE_MOVED. */
void moved_send_waits(struct search *search, const struct message_side *send,
                      struct send_needs needs);
void moved_send_settle(struct search *search, const struct message_side *send);

#endif
