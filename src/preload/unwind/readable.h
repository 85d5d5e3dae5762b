/* Asks the kernel whether memory can be read. */
#ifndef PRELOAD_UNWIND_READABLE_H
#define PRELOAD_UNWIND_READABLE_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_BITS 12

/* The kernel reads the new signal mask before it finds that the request makes no sense. */
static inline bool page_is_readable(uintptr_t page)
{
    int saved = errno;
    bool is_readable =
        page && syscall(SYS_rt_sigprocmask, -1, page << PAGE_BITS, NULL, 8) && errno == EINVAL;

    errno = saved;
    return is_readable;
}

#endif
