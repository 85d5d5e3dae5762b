/* Zeroes a block without making more of it resident. */
#include "config.h"

#include "preload/snapshot/clear.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/runtime/allocator.h"

#define PIECE ((size_t)4096)
#define PAGES_AT_ONCE 256

/* Writing to pages that the program never uses would make them resident, and even reading them
 * takes a fault each. */
static __attribute__((noinline)) void clear_used_pages(char *at, char *end)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char in_core[PAGES_AT_ONCE];
    int saved = errno;

    for (size_t i = 0, piece; at < end; at += piece, i = (i + 1) % PAGES_AT_ONCE) {
        char *first = at - (uintptr_t)at % page;
        size_t left = (size_t)(end - first);

        if (!i && (left < 16 * page || mincore(first, MIN(left, PAGES_AT_ONCE * page), in_core)))
            memset(in_core, 1, sizeof in_core);
        piece = MIN(page, left) - (size_t)(at - first);
        if (in_core[i] & 1 && (*at || memcmp(at, at + 1, piece - 1) != 0))
            memset(at, 0, piece);
    }
    errno = saved;
}

void snapshot_clear(void *block, size_t kept, size_t size)
{
    char *at = (char *)block + kept;
    char *end =
        (char *)block +
        (allocator.next.malloc_usable_size ? allocator.next.malloc_usable_size(block) : size);

    if (at >= end)
        return;
    if ((size_t)(end - at) <= 4 * PIECE) {
        memset(at, 0, (size_t)(end - at));
        return;
    }
    /* Only a block that glibc has just mapped ends with a page. */
    if (kept || allocator.code.size || (uintptr_t)end % PIECE)
        clear_used_pages(at, end);
}
