/* What a ledger and the code for its mappings ask of each other. */
#ifndef HEAP_MAPPINGS_H
#define HEAP_MAPPINGS_H

#include "heap/ledger.h"

/* Takes an event of the heap "mmap". Mappings are followed beside any heap, for their total. */
void mappings_enter(struct ledger *ledger, struct space *space, const litl_event_t *event);

void ledger_allocate(struct ledger *ledger, struct space *space, const litl_event_t *event);
void ledger_release(struct ledger *ledger, struct space *space, struct block *block,
                    const litl_event_t *event);

/* Adds a block to the live figures only, or with a sign of -1 takes it out. */
void ledger_post(struct ledger *ledger, struct space *space, const struct block *block,
                 uint64_t sign);

void ledger_count_stray_free(struct ledger *ledger, struct space *space, uint64_t address,
                             const litl_event_t *event);
void ledger_count_failure(struct ledger *ledger, struct space *space, const litl_event_t *event);

#endif
