/* Tests a page before reading it, or has the kernel copy it if another thread could take it away
 * in between. */
#include "config.h"

#include "preload/unwind/checked_read.h"

#include <sys/uio.h>

#include "base/thread_id.h"

atomic_uint checked_read_epoch;

/* From glibc 2.32. */
extern char c_library_has_one_thread __asm__("__libc_single_threaded") __attribute__((weak));

static atomic_bool cannot_copy;

static bool fill_window(struct checked_reader *reader, uintptr_t start)
{
    int saved = errno;
    long copied;

    reader->window_start = 0;
    /* By the thread's id, since the process's leads nowhere once the first thread has ended. */
    copied = syscall(SYS_process_vm_readv, (long)thread_id(),
                     &(struct iovec){reader->window, CHECKED_WINDOW}, 1ul,
                     &(struct iovec){(void *)start, CHECKED_WINDOW}, 1ul, 0ul);
    if (copied == CHECKED_WINDOW)
        reader->window_start = ~start;
    else if (copied < 0 && (errno == EPERM || errno == ENOSYS || errno == EACCES))
        cannot_copy = true;
    errno = saved;
    return copied == CHECKED_WINDOW;
}

/* Where to find the bytes from `address` to the end of its window, or null. */
static const uint8_t *locate(struct checked_reader *reader, uintptr_t address)
{
    uintptr_t start = address & ~(uintptr_t)(CHECKED_WINDOW - 1), page = address >> PAGE_BITS;

    if (reader->tested_page == ~page)
        return (const uint8_t *)address;
    if (!own_stack_has(reader->own, address) && !cannot_copy &&
        !(&c_library_has_one_thread && c_library_has_one_thread)) {
        if (reader->window_start == ~start || fill_window(reader, start))
            return reader->window + (address - start);
        if (!cannot_copy)
            return NULL;
    }
    if (!page_is_readable(page))
        return NULL;
    reader->tested_page = ~page;
    return (const uint8_t *)address;
}

bool checked_read(struct checked_reader *reader, uintptr_t address, void *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *from = locate(reader, address + done);

        if (!from)
            return false;
        part = MIN(size - done, CHECKED_WINDOW - (address + done) % CHECKED_WINDOW);
        memcpy((uint8_t *)to + done, from, part);
    }
    return true;
}

void checked_forget_modules(struct checked_reader *reader)
{
    unsigned epoch = checked_read_epoch;

    memset(reader->module_pages, 0, sizeof reader->module_pages);
    atomic_signal_fence(memory_order_seq_cst);
    reader->epoch = epoch;
}

bool checked_module_bytes(struct checked_reader *reader, uintptr_t address, size_t size)
{
    if (address + size < address)
        return false;
    if (reader->epoch != atomic_load_explicit(&checked_read_epoch, memory_order_relaxed))
        checked_forget_modules(reader);
    for (uintptr_t page = address >> PAGE_BITS; size && page <= (address + size - 1) >> PAGE_BITS;
         page++) {
        /* Two places for each, or a pair of pages could be tested on every step. */
        uintptr_t *known = &reader->module_pages[2 * page % COUNT_OF(reader->module_pages)];

        if (known[0] == ~page || known[1] == ~page)
            continue;
        if (!page_is_readable(page))
            return false;
        known[1] = known[0];
        known[0] = ~page;
    }
    return true;
}
