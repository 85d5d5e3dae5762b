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

/* Takes a share of the work on the next slice, if one is due. Any thread may then do it, while
 * others take events or do other tasks. All that were claimed must be done before the next call of
 * wide_next or wide_free. The events and messages are the same whether or not any are claimed. */
bool wide_claim_task(struct wide *wide, size_t *task);
void wide_do_task(struct wide *wide, size_t task);

#endif
