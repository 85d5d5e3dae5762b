/* Pairs one thread's ends with its begins: each with the latest open one of its name.
 *
 * Viewers want spans to nest. A first reading finds those that end while a later one is open, and
 * in the second they go to side lanes, each of which has one span at a time. Spans that nest
 * deeper than a viewer allows continue on further lanes. */
#ifndef OUTPUT_EXPORT_SPANS_H
#define OUTPUT_EXPORT_SPANS_H

#include "output/export/items.h"

struct open_span {
    const struct item_class *class;
    uint64_t number;                 /* among the thread's begins */
    uint32_t lane;                   /* 0 for the thread's own */
    uint32_t below, above, namesake; /* places in the pool, from 1 */
    bool is_crossing, is_in_table;
};

/* A zeroed one is empty. */
struct spans {
    VEC(struct open_span) pool;
    uint32_t top, spare;
    struct table latest; /* by label: its place plus 1 */
    uint64_t begun;
    VEC(uint8_t) crossing; /* a bit for each begin, as far as the last that is set */
    VEC(uint32_t) free_lanes;
    uint32_t lane_count;
    uint32_t depth, max_depth; /* of those that nest; the second is 0 for no limit */
    VEC(uint32_t) deep_lanes;
};

/* The span is valid until the next begin. In the first reading, its lane is always 0. */
const struct open_span *spans_begin(struct spans *spans, const struct item_class *class,
                                    bool is_first_reading);

/* The span that this ends, valid until the next begin; null if none of this name is open. */
const struct open_span *spans_end(struct spans *spans, const struct label *name,
                                  bool is_first_reading);

/* The name of the latest that is open; null if there is none. */
static inline struct label *spans_latest(const struct spans *spans)
{
    return spans->top ? spans->pool.items[spans->top - 1].class->name : NULL;
}

/* Gets ready for the second reading. */
void spans_rewind(struct spans *spans);
void spans_free(struct spans *spans);

#endif
