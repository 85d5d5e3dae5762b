/* Takes the page samples that are due, one at a time. Call these in a guard. */
#ifndef PRELOAD_PAGES_SAMPLING_H
#define PRELOAD_PAGES_SAMPLING_H

#include "preload/pages/gather.h"
#include "preload/pages/schedule.h"

#pragma GCC visibility push(hidden)

/* For a new trace, when no other thread samples. It needs no guard. */
void page_sampling_reset(bool is_detailed);

/* Waits for a sample that is being taken. After that, only detailed ones are, in forked children
 * too. Before the first reset it needs no guard. */
void page_sampling_end_plain(void);

/* How a sample reaches the trace, for a thread of raw_thread.h. */
typedef void page_writer_fn(struct gathering *gathering);
void page_sampling_write(struct gathering *gathering);

/* Takes a sample if one is due. But for a mere reading, it first waits for another thread's, which
 * must not see a block go that it takes for live. False if one was due and could not be taken. */
bool page_sampling_offer(uint64_t resident, enum occasion occasion, page_writer_fn *raw_writer);

#pragma GCC visibility pop

#endif
