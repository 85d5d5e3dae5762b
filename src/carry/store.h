/* Copies of events. All that a store has are listed, and one that two stores have is listed once. */
#ifndef CARRY_STORE_H
#define CARRY_STORE_H

#include "carry/memory.h"

/* Its words and tail follow it. Their values may be changed. */
struct stored_event {
    struct carry_event event;
    struct stored_event *previous, *next; /* the store's */
    struct stored_event *link;            /* its user's; null at first */
    uint32_t stack;
};

struct store {
    struct pool pool; /* for its users' other memory too, which counts toward the limit */
    size_t limit;
    struct stored_event *first;
    uint64_t lost;
};

/* Null, and counted as lost, at the limit or when out of memory. An event that was never recorded
 * needs a `number` of 0: it is then listed after its thread's others of the same time. */
struct stored_event *store_add(struct store *store, const struct carry_event *event);

/* Also removes those that `link` leads to. `stored` may be null. */
void store_remove(struct store *store, struct stored_event *stored);

#endif
