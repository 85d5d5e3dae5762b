/* Merges so many overlapping streams that their state does not fit in the cache. */
#ifndef READ_WIDE_MERGE_H
#define READ_WIDE_MERGE_H

#include "read/merge.h"

/* Takes over a heap's streams, wherever their cursors are, and keeps about `budget` bytes of their
 * events at most. Null when out of memory. */
struct wide *wide_new(const struct merge_item *items, size_t count, size_t budget);
void wide_free(struct wide *wide);

/* As merge_next. */
const litl_event_t *wide_next(struct wide *wide);

#endif
