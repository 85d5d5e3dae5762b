/* A bitmap for each 2 MiB of addresses that is in use. */
#include "analysis/heap/touched.h"

/* Blocks that were not recorded, and the padding of aligned ones, leave holes in a heap. */
#define HOLE_PAGES_MAX 16

bool touched_add_slowly(struct touched *touched, uint64_t first_page, uint64_t last_page)
{
    for (uint64_t page = first_page; page <= last_page; page = (page | 63) + 1) {
        uint64_t span = page / TOUCHED_SPAN_PAGES, *bits = table_get(&touched->spans, span);

        if (!bits && !(bits = table_add(&touched->spans, span, TOUCHED_SPAN_PAGES / 8)))
            return false;
        *touched_recent(touched, span) = (struct recent_span){span + 1, bits};
        bits[page % TOUCHED_SPAN_PAGES / 64] |= (((uint64_t)2 << MIN(last_page - page, 63)) - 1)
                                                << page % 64;
    }
    return true;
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
