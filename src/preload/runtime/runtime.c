/* The state of the runtime, and the services that go around its own hooks. */
#include "config.h"

#include "preload/runtime/runtime.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/pages.h"
#include "record/page_services.h"

struct runtime runtime;

void *mapping_by_system_call(void *wanted, size_t size, int protection, int flags, int fd,
                             int64_t offset)
{
#if defined(SYS_mmap2)
    return (void *)syscall(SYS_mmap2, wanted, size, protection, flags, fd, (long)(offset / 4096));
#elif defined(__s390x__)
    return (void *)syscall(SYS_mmap,
                           (long[]){(long)wanted, (long)size, protection, flags, fd, offset});
#else
    return (void *)syscall(SYS_mmap, wanted, size, protection, flags, fd, offset);
#endif
}

void *runtime_pages(size_t size)
{
    int saved = errno;
    void *pages = mapping_by_system_call(NULL, size, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | PAGES_ANONYMOUS, -1, 0);

    errno = saved;
    if (pages == MAP_FAILED)
        return NULL;
    recorder.pages->add_own(pages, size);
    return pages;
}

void *runtime_resize_pages(void *pages, size_t size, size_t new_size)
{
    if (!pages)
        return runtime_pages(new_size);
    int saved = errno;
    recorder.pages->remove_own(pages, size);
    void *moved = (void *)syscall(SYS_mremap, pages, size, new_size, MREMAP_MAYMOVE);
    bool has_failed = moved == MAP_FAILED;
    errno = saved;
    recorder.pages->add_own(has_failed ? pages : moved, has_failed ? size : new_size);
    return has_failed ? NULL : moved;
}

void runtime_free_pages(void *pages, size_t size)
{
    if (!pages)
        return;
    recorder.pages->remove_own(pages, size);
    syscall(SYS_munmap, pages, size);
}

bool signal_is_echo(struct signal_echo *echo, int sender)
{
    return runtime.is_under_record && signals_is_echo(echo, sender);
}
