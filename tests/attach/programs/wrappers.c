/* Wraps calls as MPI libraries and I/O profilers do. It aborts if another thread than the first
 * maps memory through it, or if its lock does not work. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static long on_first_thread(long number, void *a, size_t b, long c, long d, long e, long f)
{
    if (syscall(SYS_gettid) != getpid())
        abort();
    return syscall(number, a, b, c, d, e, f);
}

void *mmap(void *start, size_t size, int protection, int flags, int fd, off_t offset)
{
    return (void *)on_first_thread(SYS_mmap, start, size, protection, flags, fd, offset);
}

int munmap(void *start, size_t size)
{
    return (int)on_first_thread(SYS_munmap, start, size, 0, 0, 0, 0);
}

int close(int fd)
{
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

    if (pthread_rwlock_rdlock(&lock) || pthread_rwlock_unlock(&lock))
        abort();
    return (int)syscall(SYS_close, fd);
}
