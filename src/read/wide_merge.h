/* Merges so many overlapping streams that their state does not fit in the cache. */
#ifndef READ_WIDE_MERGE_H
#define READ_WIDE_MERGE_H

#include "litl_reader.h"
#include "read/time_heap.h"

/* Takes over a heap's stream readers, wherever they are, and keeps about `budget` bytes of their
 * events at most. Null when out of memory. */
struct wide *wide_new(const struct time_item *items, size_t count, size_t budget);
void wide_free(struct wide *wide);

/* Null at the end. The event is valid until the next call. */
const litl_event_t *wide_next(struct wide *wide);

#endif
