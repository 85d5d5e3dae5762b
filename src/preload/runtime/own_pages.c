/* The memory of the runtime and its tracers. Small pieces are cut from larger mappings and used
 * again. With one mapping each, they would lie between the stacks of new threads, where the kernel
 * cannot join them, and use up the program's allowance of mappings. So no other mapping, least of
 * all a file's, may be freed here. */
#include "config.h"

#include "preload/runtime/runtime.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/pages.h"
#include "record/page_services.h"

#define SMALL_PAGES 8
#define SPARE_PIECES 32
#define LARGEST_RESERVE ((size_t)1 << 20)

/* Nobody waits for it, so a signal handler or a forked child cannot hang: whoever finds it busy
 * asks the kernel. */
static struct {
    atomic_bool is_busy;
    char *next;
    size_t left, reserved;
    struct spares {
        unsigned count;
        void *pieces[SPARE_PIECES];
    } spares[SMALL_PAGES]; /* by size; all are zeroed, and none is resident */
} pool;

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

/* Null unless the size is small. */
static struct spares *spares_for(size_t size)
{
    size_t index = (size - 1) / page_size();

    return index < SMALL_PAGES ? &pool.spares[index] : NULL;
}

static void *map(size_t size)
{
    void *pages = mapping_by_system_call(NULL, size, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | PAGES_ANONYMOUS, -1, 0);

    return pages == MAP_FAILED ? NULL : pages;
}

static bool keep_spare(void *piece, size_t size)
{
    struct spares *spares = spares_for(size);

    if (spares->count == SPARE_PIECES)
        return false;
    spares->pieces[spares->count++] = piece;
    return true;
}

/* Each reserve adds a quarter, so a program under a limit on addresses loses few. */
static void *cut_piece(size_t size)
{
    if (pool.left < size) {
        size_t more = round_up(MIN(pool.reserved / 4, LARGEST_RESERVE) + size, page_size());
        char *reserve = map(more);
        if (!reserve)
            return NULL;
        if (pool.left && !keep_spare(pool.next, pool.left))
            syscall(SYS_munmap, pool.next, pool.left);
        pool.next = reserve;
        pool.left = more;
        pool.reserved += more;
    }
    pool.left -= size;
    return pool.next + pool.left;
}

void *runtime_pages(size_t size)
{
    struct spares *spares = spares_for(size);
    void *pages = NULL;
    int saved = errno;

    if (spares && !atomic_exchange(&pool.is_busy, true)) {
        pages = spares->count ? spares->pieces[--spares->count]
                              : cut_piece(round_up(size, page_size()));
        pool.is_busy = false;
    }
    if (pages || (pages = map(size)))
        recorder.pages->add_own(pages, size);
    errno = saved;
    return pages;
}

void runtime_free_pages(void *pages, size_t size)
{
    bool is_kept = false;
    int saved = errno;

    if (!pages)
        return;
    recorder.pages->remove_own(pages, size);
    /* This fails for locked memory, which then would not be zeroed. */
    if (spares_for(size) && !syscall(SYS_madvise, pages, size, MADV_DONTNEED) &&
        !atomic_exchange(&pool.is_busy, true)) {
        is_kept = keep_spare(pages, size);
        pool.is_busy = false;
    }
    if (!is_kept)
        syscall(SYS_munmap, pages, size);
    errno = saved;
}

static void *copy_pages(void *pages, size_t size, size_t new_size)
{
    void *copy = runtime_pages(new_size);

    if (copy && pages) {
        memcpy(copy, pages, MIN(size, new_size));
        runtime_free_pages(pages, size);
    }
    return copy;
}

void *runtime_resize_pages(void *pages, size_t size, size_t new_size)
{
    if (!pages || spares_for(size))
        return copy_pages(pages, size, new_size);
    int saved = errno;
    recorder.pages->remove_own(pages, size);
    void *moved = (void *)syscall(SYS_mremap, pages, size, new_size, MREMAP_MAYMOVE);
    bool has_failed = moved == MAP_FAILED;
    errno = saved;
    recorder.pages->add_own(has_failed ? pages : moved, has_failed ? size : new_size);
    return has_failed ? NULL : moved;
}
