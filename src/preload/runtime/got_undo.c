/* Keeps a log of rewritten slots, and plays it backward. */
#include "config.h"

#include "preload/runtime/got_undo.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/counter.h"
#include "preload/runtime/got.h"
#include "preload/runtime/module_map.h"
#include "preload/unwind/readable.h"

#define MAX_CHANGES ((size_t)1 << 17)

/* A destructor that calls exit waits for us, inside the unloading that we wait for. */
#define PATIENCE_NS 1000000000

/* It never moves, and an entry comes before its write, so a fork finds it in order. */
static struct change {
    uintptr_t *slot, before, after;
} * changes;
static size_t count;
static bool is_open;
static atomic_bool is_locked;
static atomic_uint unloads;

/* A module's slots lie together, and changing a page's protection interrupts every thread. */
static uintptr_t open_page;
static bool was_read_only;

static void lock(void)
{
    while (atomic_exchange(&is_locked, true))
        sched_yield();
}

static void close_page(void)
{
    if (open_page && was_read_only)
        syscall(SYS_mprotect, open_page, 1ul, PROT_READ);
    open_page = 0;
}

static uintptr_t page_of(const uintptr_t *slot)
{
    return (uintptr_t)slot & ~((uintptr_t)getpagesize() - 1);
}

static bool write_slot(uintptr_t *slot, uintptr_t value)
{
    if (open_page != page_of(slot)) {
        close_page();
        bool is_writable = got_is_writable(slot);

        was_read_only = !is_writable && errno == EFAULT;
        if (!is_writable && syscall(SYS_mprotect, page_of(slot), 1ul, PROT_READ | PROT_WRITE))
            return false;
        open_page = page_of(slot);
    }
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    return true;
}

void got_undo_start(void)
{
    if (!changes)
        changes = runtime_pages(MAX_CHANGES * sizeof *changes);
    is_open = true;
}

bool got_undo_write(uintptr_t *slot, uintptr_t value)
{
    lock();
    bool is_done = !is_open;
    if (is_open && changes && count < MAX_CHANGES) {
        changes[count] = (struct change){slot, *slot, value};
        atomic_thread_fence(memory_order_release);
        count++;
        is_done = write_slot(slot, value);
    }
    is_locked = false;
    return is_done;
}

void got_undo_done(void)
{
    lock();
    close_page();
    is_locked = false;
}

void got_undo_before_unload(void)
{
    unloads++;
    while (is_locked)
        sched_yield();
}

void got_undo_after_unload(void)
{
    size_t kept = 0;

    lock();
    for (size_t i = 0; i < count; i++)
        if (modules_find((uintptr_t)changes[i].slot))
            changes[kept++] = changes[i];
    count = kept;
    /* A destructor may have forked. */
    unloads -= unloads > 0;
    is_locked = false;
}

static void lock_between_unloads(void)
{
    int64_t start = clock_now();

    for (lock(); unloads && clock_now() - start < PATIENCE_NS; lock()) {
        is_locked = false;
        sched_yield();
    }
}

/* The C library unloads its own plugins past our hook, so a slot may be gone all the same. */
void got_undo_all(void)
{
    lock_between_unloads();
    is_open = false;
    for (; count; count--) {
        const struct change *change = &changes[count - 1];

        if ((page_of(change->slot) == open_page ||
             page_is_readable((uintptr_t)change->slot >> PAGE_BITS)) &&
            *change->slot == change->after)
            write_slot(change->slot, change->before);
    }
    close_page();
    is_locked = false;
}

void got_undo_after_fork(void)
{
    is_locked = false;
    unloads = 0;
}
