/* A bitmap for each 2 MiB of addresses that is in use. */
#include "analysis/heap/touched.h"

/* Blocks that were not recorded, and the padding of aligned ones, leave holes in a heap. */
#define HOLE_PAGES_MAX 16

bool touched_turn_to(struct touched *touched, uint64_t span)
{
    touched->latest_span = span;
    return (touched->latest = table_get(&touched->spans, span)) ||
           (touched->latest = table_add(&touched->spans, span, TOUCHED_SPAN_PAGES / 8));
}

uint64_t touched_reach(const struct touched *touched, uint64_t page, uint64_t floor)
{
    for (uint64_t at = page; at-- > floor && page - at <= HOLE_PAGES_MAX + 1;) {
        const uint64_t *bits = table_get(&touched->spans, at / TOUCHED_SPAN_PAGES);

        if (bits && bits[at % TOUCHED_SPAN_PAGES / 64] >> at % 64 & 1)
            page = at;
    }
    return page;
}
