/* The pages that a heap's blocks have ever covered. A zeroed one has none. */
#ifndef ANALYSIS_HEAP_TOUCHED_H
#define ANALYSIS_HEAP_TOUCHED_H

#include "base/bytes.h"
#include "base/table.h"

#define PAGE_BITS 12
#define PAGE_BYTES ((uint64_t)1 << PAGE_BITS)
#define TOUCHED_SPAN_PAGES 512

struct touched {
    struct table spans; /* of bitmaps */
    uint64_t latest_span;
    uint64_t *latest;
};

/* Makes this span the latest. Both give false when out of memory. */
bool touched_turn_to(struct touched *touched, uint64_t span);

ALWAYS_INLINE bool touched_add(struct touched *touched, uint64_t first_page, uint64_t last_page)
{
    for (uint64_t page = first_page; page <= last_page; page = (page | 63) + 1) {
        if (unlikely(!touched->latest || page / TOUCHED_SPAN_PAGES != touched->latest_span) &&
            !touched_turn_to(touched, page / TOUCHED_SPAN_PAGES))
            return false;
        touched->latest[page % TOUCHED_SPAN_PAGES / 64] |=
            (((uint64_t)2 << MIN(last_page - page, 63)) - 1) << page % 64;
    }
    return true;
}

/* The lowest page, not below `floor`, that touched pages and only small holes join to this one. */
uint64_t touched_reach(const struct touched *touched, uint64_t page, uint64_t floor);

#endif
