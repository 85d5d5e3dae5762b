/* A ledger for each heap that comes along. */
#ifndef HEAP_LEDGERS_H
#define HEAP_LEDGERS_H

#include "heap/ledger.h"

#define LEDGERS_MAX 256

/* Set the first two of a zeroed one. */
struct ledgers {
    struct input *input;
    struct filter *filter;
    VEC(struct ledger *) list;
    struct table by_name; /* by the address of a heap's name */
    bool is_full;
};

/* Opens it if need be. Null, after a note, for the heaps past LEDGERS_MAX. */
struct ledger *ledgers_find(struct ledgers *ledgers, const char *heap);
void ledgers_close(struct ledgers *ledgers);

#endif
