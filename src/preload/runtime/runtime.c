/* The state of the runtime, and the services that go around its own hooks. */
#include "config.h"

#include "preload/runtime/runtime.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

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

bool signal_is_echo(struct signal_echo *echo, int sender)
{
    return runtime.is_under_record && signals_is_echo(echo, sender);
}
