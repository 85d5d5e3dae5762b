/* What workers that match messages tell each other. A record is a struct whose first member is a
 * uint32_t with its type, so that one exchange can carry several kinds. */
#ifndef ANALYSIS_MESSAGES_RECORDS_H
#define ANALYSIS_MESSAGES_RECORDS_H

#include "base/bytes.h"
#include "base/workers.h"

enum {
    RECORD_OF_NOTHING,
    RECORD_OF_SEND,
    RECORD_OF_ANSWER,
    RECORD_OF_RANK,
    RECORD_OF_PROGRESS,
    RECORD_OF_CALLER
};

/* A packet's memory was last used by another core, from which a line takes long to come. */
static inline void record_prefetch(const struct packet *packet, size_t at)
{
    const uint8_t *ahead = packet->bytes.items + MIN(at + 1024, packet->bytes.capacity);

#ifdef __x86_64__
    /* The builtin asks only for a shared copy unless the whole build may assume this instruction,
     * which processors without it pass over. */
    __asm__("prefetchw (%0)" : : "r"(ahead));
#else
    __builtin_prefetch(ahead, 1);
#endif
}

/* Null when out of memory. */
static inline void *record_add(struct packet *packet, size_t size)
{
    if (unlikely(!vec_reserve(&packet->bytes, packet->bytes.count + size))) {
        packet->has_failed = true;
        return NULL;
    }
    record_prefetch(packet, packet->bytes.count);
    if (size > 64)
        record_prefetch(packet, packet->bytes.count + 64);
    packet->bytes.count += size;
    return packet->bytes.items + packet->bytes.count - size;
}

/* It builds the record in place: a copy of one that has just been stored would stall. */
#define PUT_RECORD(packet, ...)                                \
    do {                                                       \
        typedef __typeof__((void)0, __VA_ARGS__) record_type_; \
        struct __attribute__((packed, may_alias)) {            \
            record_type_ record;                               \
        } *place_ = record_add(packet, sizeof *place_);        \
                                                               \
        if (place_)                                            \
            place_->record = __VA_ARGS__;                      \
    } while (0)

/* Of the next record; RECORD_OF_NOTHING at the end. */
static inline uint32_t record_type(const struct packet *packet)
{
    uint32_t type = RECORD_OF_NOTHING;

    if (packet->bytes.count - packet->at >= sizeof type) {
        record_prefetch(packet, packet->at);
        record_prefetch(packet, packet->at + 64);
        memcpy(&type, packet->bytes.items + packet->at, sizeof type);
    }
    return type;
}

/* Declares `name`, with the record that record_type has just seen. */
#define TAKE_RECORD(packet, type, name)                                  \
    type name;                                                           \
    memcpy(&(name), (packet)->bytes.items + (packet)->at, sizeof(name)); \
    (packet)->at += sizeof(name)

#endif
