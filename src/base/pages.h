/* Stands for <sys/mman.h>, which systems spell differently or lack. Include config.h first. */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stddef.h>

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

#endif
