/* Stands for <sys/mman.h>, which systems spell differently or lack. Include config.h first. */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stdlib.h>

#include "base/bytes.h"

#ifdef HAVE_MMAP
#include <sys/mman.h>
#endif

#ifdef HAVE_MAP_ANONYMOUS
#define PAGES_ANONYMOUS MAP_ANONYMOUS
#else
#define PAGES_ANONYMOUS MAP_ANON
#endif

#ifdef HAVE_MAP_POPULATE
#define PAGES_POPULATE MAP_POPULATE
#else
#define PAGES_POPULATE 0
#endif

/* Only a hint. `start` is the start of a page. */
static inline void pages_prefer_huge(void *start, size_t size)
{
#if defined(HAVE_MMAP) && defined(MADV_HUGEPAGE)
    madvise(start, size, MADV_HUGEPAGE);
#else
    (void)start, (void)size;
#endif
}

#define PAGES_HUGE ((size_t)2 << 20)

/* Memory for free(), in huge pages where the system gives them. Null when out of memory. */
static inline void *pages_alloc_huge(size_t size)
{
    void *memory;

    size = round_up(size, PAGES_HUGE);
    if (posix_memalign(&memory, PAGES_HUGE, size))
        return NULL;
    pages_prefer_huge(memory, size);
    return memory;
}

#endif
