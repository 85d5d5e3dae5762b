/* Seeded streams of random events. Equal streams give equal events, so one copy is recorded and
 * another says what the reader must give. */
#ifndef CORE_STREAM_H
#define CORE_STREAM_H

#include "support.h"

struct event_stream {
    uint64_t seed, index;
    unsigned variety; /* how many distinct codes or names there are */
    unsigned first_sort;
    bool is_named; /* the events of litl.h, and not those of 0.1 */
};

/* Records the next event. Named ones go to the process's trace. Any thread may call it. */
void stream_record(struct event_stream *stream, litl_write_trace_t *trace);

/* Checks everything but the time and the thread. */
void stream_expect(struct event_stream *stream, const litl_event_t *event);

#endif
