/* Calls each function of the malloc family, and then prints what it did as the CSV columns kind,
 * address, size and old_address. It does not link liblitl. */
#include "config.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Called through pointers, so that the compiler neither drops nor questions a call. */
static void *(*volatile allocate)(size_t) = malloc;
static void *(*volatile allocate_zeroed)(size_t, size_t) = calloc;
static void *(*volatile resize)(void *, size_t) = realloc;
static void *(*volatile resize_array)(void *, size_t, size_t) = reallocarray;
static void (*volatile release)(void *) = free;

static char journal[4096], *end = journal;

static size_t room(void)
{
    return (size_t)(journal + sizeof journal - end);
}

static void *allocated(void *block, size_t size, size_t alignment)
{
    if ((uintptr_t)block % alignment)
        abort();
    end += snprintf(end, room(), "alloc,0x%zx,%zu,\n", (size_t)block, size);
    return block;
}

static void *resized(const void *old, void *block, size_t size)
{
    end += snprintf(end, room(), "realloc,0x%zx,%zu,0x%zx\n", (size_t)block, size, (size_t)old);
    return block;
}

static void give_back(void *block)
{
    end += snprintf(end, room(), "free,0x%zx,,\n", (size_t)block);
    release(block);
}

int main(void)
{
    void *block;

    give_back(allocated(allocate(100001), 100001, 8));
    give_back(allocated(allocate(0), 0, 8));
    give_back(allocated(allocate_zeroed(7, 11), 77, 8));
    give_back(allocated(aligned_alloc(64, 128), 128, 64));
    give_back(allocated(memalign(256, 300), 300, 256));
    give_back(allocated(valloc(400), 400, 4096));
    give_back(allocated(pvalloc(500), 500, 4096));
    if (posix_memalign(&block, 512, 600))
        abort();
    give_back(allocated(block, 600, 512));
    release(NULL);

    block = resized(NULL, resize(NULL, 10), 10);
    block = resized(block, resize(block, 1 << 20), 1 << 20);
    block = resized(block, resize_array(block, 30, 40), 1200);
    resized(block, resize_array(block, SIZE_MAX, 2), SIZE_MAX);
    resized(block, resize(block, 0), 0);

    errno = 0;
    if (allocate(SIZE_MAX - 1) || errno != ENOMEM || posix_memalign(&block, 3, 8) != EINVAL)
        abort();
    allocated(NULL, SIZE_MAX - 1, 1);
    allocated(NULL, 8, 1);
    allocated(allocate_zeroed(SIZE_MAX, 2), SIZE_MAX, 1);
    return fputs(journal, stdout) < 0;
}
