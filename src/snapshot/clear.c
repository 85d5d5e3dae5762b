/* Clears new blocks: a recycled one still has the pointers of its last owner. */
#include "config.h"

#include "snapshot/snapshot.h"

#define PIECE ((size_t)4096)

size_t snapshot_begin_realloc(void *old, size_t size)
{
    snapshot_begin_move();
    if (!old || !alloc.next.malloc_usable_size)
        return old ? size : 0;
    size_t usable = alloc.next.malloc_usable_size(old);
    return MIN(size, usable);
}

void snapshot_clear(void *block, size_t kept, size_t size)
{
    char *at = (char *)block + kept;
    char *end = (char *)block +
                (alloc.next.malloc_usable_size ? alloc.next.malloc_usable_size(block) : size);

    if (at >= end)
        return;
    if ((size_t)(end - at) <= 4 * PIECE) {
        memset(at, 0, (size_t)(end - at));
        return;
    }
    /* Only a block that glibc has just mapped ends with a page. */
    if (!kept && !alloc.allocator.size && (uintptr_t)end % PIECE == 0)
        return;
    /* Writing to pages that the program never uses would make them resident. */
    for (size_t piece; at < end; at += piece) {
        piece = MIN(PIECE - (uintptr_t)at % PIECE, (size_t)(end - at));
        if (*at || memcmp(at, at + 1, piece - 1) != 0)
            memset(at, 0, piece);
    }
}
