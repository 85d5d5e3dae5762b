/* Merges so many overlapping streams that their state does not fit in the cache. */
#ifndef READ_WIDE_MERGE_H
#define READ_WIDE_MERGE_H

#include "read/stream_reader.h"
#include "read/time_heap.h"

/* Takes over a heap of some of the `readers`, wherever they are, and keeps about the set's budget
 * of their events at most. `jobs` is as in a cursor. Null when out of memory. */
struct wide *wide_new(const struct stream_reader *readers, const struct time_item *items,
                      size_t count, unsigned jobs);

/* Its readers must be closed. */
void wide_free(struct wide *wide);

/* Null at the end. The event is valid until the next call. */
const litl_event_t *wide_next(struct wide *wide);

/* The index among the readers of the one that gave that event. */
size_t wide_last_reader(const struct wide *wide);

struct event_copy;

/* Takes some of the next events up to the time `last` as they are stored, with that index as their
 * mark. They are valid until the next call of wide_next, which is due once this gives none. */
size_t wide_take(struct wide *wide, const struct event_copy **copies, size_t most, int64_t last);

#endif
