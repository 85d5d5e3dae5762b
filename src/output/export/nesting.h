/* Spreads one thread's spans over subtracks, so that they nest on each, as viewers want.
 *
 * A first reading finds those that end while a later one is open. In the second they go to further
 * subtracks, each of which has one span at a time. So do spans deeper than a viewer allows. */
#ifndef OUTPUT_EXPORT_NESTING_H
#define OUTPUT_EXPORT_NESTING_H

#include "analysis/spans/spans.h"
#include "output/export/items.h"

/* A pointer to one is valid until the next begin. */
struct placed_span {
    const struct item_class *class; /* of its begin */
    uint32_t subtrack;              /* 0 for the thread's own track */
    bool is_crossing;
};

/* Set `out` in a zeroed one: it fails when memory runs out. Its spans are named by labels. */
struct nesting {
    struct out *out;
    struct spans spans;
    VEC(struct placed_span) placed; /* by slot */
    VEC(uint8_t) crossing;          /* a bit for each begin, as far as the last that is set */
    VEC(uint32_t) free_subtracks, deep_subtracks;
    uint32_t subtrack_count;
    uint32_t depth, max_depth; /* of those that nest; the second is 0 for no limit */
};

/* Takes a begin or an end in the first reading. Free `spans` before the second. */
void nesting_find_crossing(struct nesting *nesting, const struct item_class *class);

/* Null when out of memory. */
const struct placed_span *nesting_begin(struct nesting *nesting, const struct item_class *class);

/* Null if no span of this name is open, or the output has failed. */
const struct placed_span *nesting_end(struct nesting *nesting, const struct label *name);

void nesting_free(struct nesting *nesting);

#endif
