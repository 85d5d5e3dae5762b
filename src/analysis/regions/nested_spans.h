/* The quick way through spans that nest. It works on a stream's decoded window, and keeps its open
 * spans on a plain stack, above those of open_regions.h. */
#ifndef ANALYSIS_REGIONS_NESTED_SPANS_H
#define ANALYSIS_REGIONS_NESTED_SPANS_H

#include "analysis/regions/open_regions.h"

#define NESTED_SPANS_MAX 128
#define NESTED_STEPS 512

struct nested_spans {
    size_t depth;
    struct nested_span {
        struct region_tally *region;
        uint64_t *exclusive;
        int64_t time;
        const struct region_call *call; /* these two only with paths */
        uint32_t path;
    } stack[NESTED_SPANS_MAX + 1]; /* the first stands for what is below */

    /* By the number of a shape in its chunk, so that no two in a window share one. */
    struct nested_step {
        const litl_field_t *fields;
        struct region_tally *region;
        const struct region_call *call; /* that its latest begin had, with `parent` and `path` */
        uint32_t stack, parent, path;
        enum quick_step step;
    } steps[NESTED_STEPS];
};

struct thread_reading;

/* Makes it empty. */
void nested_spans_start(struct nested_spans *nested);

/* False also if the next event is a heap's, which has no fields. */
ALWAYS_INLINE bool nested_spans_may_take(const struct cursor *cursor)
{
    const struct stream_reader *reader = cursor->current;

    return reader && !reader->ready && cursor->run.time == cursor->run.end &&
           reader->at < reader->count && reader->layouts[reader->tags[reader->at]].event.fields;
}

/* If it may, takes the cursor's events until one needs the general way, or the clock's next edge.
 * The clock must be running. */
void nested_spans_take(struct thread_reading *reading);

/* Hands its open spans over to the general way, before that sees a span or the clock an edge. */
void nested_spans_hand_over(struct thread_reading *reading);

#endif
