/* The quick way through spans that nest, for a tally without paths. It works on a stream's decoded
 * window, and keeps its open spans on a plain stack, above those of open_regions.h. */
#ifndef ANALYSIS_REGIONS_NESTED_SPANS_H
#define ANALYSIS_REGIONS_NESTED_SPANS_H

#include "analysis/regions/open_regions.h"

#define NESTED_SPANS_MAX 128

/* A zeroed one is empty. */
struct nested_spans {
    size_t depth;
    struct nested_span {
        struct region_tally *region;
        uint64_t *exclusive;
        int64_t time;
    } stack[NESTED_SPANS_MAX + 1]; /* the first stands for what is below */
};

/* False also if the next event is a heap's, which has no fields. */
ALWAYS_INLINE bool nested_spans_may_take(const struct cursor *cursor)
{
    const struct stream_reader *reader = cursor->current;

    return reader && !reader->ready && cursor->run.time == cursor->run.end &&
           reader->at < reader->count && reader->layouts[reader->tags[reader->at]].event.fields;
}

/* If it may, takes the cursor's events until one needs the general way, or the clock's next edge.
 * The clock must be running. Sets `*time` to that of the last, if it takes any. */
void nested_spans_take(struct nested_spans *nested, struct open_regions *open,
                       struct cursor *cursor, const struct counted_clock *clock, int64_t *time);

/* Hands its open spans over to the general way, before that sees a span or the clock an edge. */
void nested_spans_hand_over(struct nested_spans *nested, struct open_regions *open,
                            const struct counted_clock *clock);

#endif
