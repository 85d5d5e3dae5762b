/* Copies of events. All that a store has are listed, and one that two stores have is listed once.
 */
#ifndef CARRY_STORE_H
#define CARRY_STORE_H

#include "carry/memory.h"

/* Its words and tail follow it. Their values may be changed. */
struct stored_event {
    struct carry_event event;
    struct stored_event *previous, *next; /* the store's */
    struct stored_event *link;            /* its user's; null at first */
};

struct store {
    struct pool pool; /* for its users' other memory too, which counts toward the limit */
    size_t limit;
    struct stored_event *first;
    uint64_t lost;
};

/* Null, and counted as lost, at the limit or when out of memory. A thread's events of one time are
 * listed by their numbers, with 0 last; two recorded ones with the same number are one. */
struct stored_event *store_add(struct store *store, const struct carry_event *event);

/* An end with its begin, which `link` leads to: both or neither. */
struct stored_event *store_add_span(struct store *store, const struct carry_event *begin,
                                    const struct carry_event *end);

/* Also removes those that `link` leads to. `stored` may be null. */
void store_remove(struct store *store, struct stored_event *stored);

/* Stores `stored` under the key, and removes what was there. It may be null. */
void store_put(struct store *store, struct map *map, uint64_t key, struct stored_event *stored);

static inline size_t event_extra_size(const struct carry_event *event)
{
    return (size_t)8 * event->word_count + event->tail_size;
}

/* `room` has event_extra_size bytes. */
static inline void event_copy_to(struct carry_event *to, void *room, const struct carry_event *from)
{
    uint64_t *words = room;

    *to = *from;
    for (size_t i = 0; i < from->word_count; i++)
        words[i] = from->words[i];
    to->words = words;
    to->tail = (const uint8_t *)(words + from->word_count);
    if (from->tail_size)
        memcpy(words + from->word_count, from->tail, from->tail_size);
}

#endif
