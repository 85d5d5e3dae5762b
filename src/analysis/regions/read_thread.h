/* The steps of tally_read and regions_read, for a caller whose events come a few at a time. */
#ifndef ANALYSIS_REGIONS_READ_THREAD_H
#define ANALYSIS_REGIONS_READ_THREAD_H

#include "analysis/regions/span_events.h"

/* Counts a thread in a reading's `thread_ends`. False when out of memory. */
bool thread_ends_add(struct table *ends, const struct thread *thread);

/* `event` is the thread's first, or null. False if there is nothing to read. */
bool thread_reading_start(struct thread_reading *reading, const litl_event_t *event);

/* Takes this event, and the rest of the range's cursor. False if it has stopped at the range's end.
 */
bool thread_reading_take(struct thread_reading *reading, const litl_event_t *event);

/* Ends its open spans, and adds the thread's own sums to the tally. */
void thread_reading_finish(struct thread_reading *reading, bool has_read_all);

/* Names and combines tallies, which go by the index of their process and may be null. They lose
 * their durations. False when out of memory. */
bool regions_add_up(struct region_profile *profile, struct tally *const *tallies);

#endif
