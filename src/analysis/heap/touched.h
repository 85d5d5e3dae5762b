/* The pages that a heap's blocks have ever covered. A zeroed one has none. */
#ifndef ANALYSIS_HEAP_TOUCHED_H
#define ANALYSIS_HEAP_TOUCHED_H

#include "base/bytes.h"
#include "base/table.h"

/* These pages have 4 KiB whatever the process's `page_size`: larger ones would only blur it. */
#define PAGE_BITS 12
#define PAGE_BYTES ((uint64_t)1 << PAGE_BITS)
#define TOUCHED_SPAN_PAGES 512
#define TOUCHED_RECENT 16

struct touched {
    struct table spans; /* of bitmaps */
    struct recent_span {
        uint64_t after; /* the number of the next span, so that 0 is none */
        uint64_t *bits;
    } recent[TOUCHED_RECENT];
};

/* Both give false when out of memory. */
bool touched_add_slowly(struct touched *touched, uint64_t first_page, uint64_t last_page);

/* The arenas of glibc's threads are 32 spans apart. */
#define touched_recent(touched, span) \
    (&(touched)->recent[((span) + ((span) >> 5)) % TOUCHED_RECENT])

ALWAYS_INLINE bool touched_add(struct touched *touched, uint64_t first_page, uint64_t last_page)
{
    uint64_t span = first_page / TOUCHED_SPAN_PAGES;
    const struct recent_span *recent = touched_recent(touched, span);

    if (unlikely(recent->after != span + 1 || (first_page ^ last_page) >= 64))
        return touched_add_slowly(touched, first_page, last_page);
    uint64_t *word = &recent->bits[first_page % TOUCHED_SPAN_PAGES / 64];

    /* Few pages are new, and a store would make the next block wait. */
    if (unlikely(last_page - first_page > 1 ||
                 !(*word >> first_page % 64 & *word >> last_page % 64 & 1)))
        *word |= ((uint64_t)2 << last_page % 64) - ((uint64_t)1 << first_page % 64);
    return true;
}

/* The lowest page, not below `floor`, that touched pages and only small holes join to this one. */
uint64_t touched_reach(const struct touched *touched, uint64_t page, uint64_t floor);

#endif
