/* The io tracer's system calls, with their differences between kernels and processors. */
#include "config.h"

#include "preload/io/kernel.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "preload/unwind/readable.h"

static long ask(long number, long first, long second, long third, long fourth, long fifth)
{
    int saved = errno;
    long result = syscall(number, first, second, third, fourth, fifth);

    result = result == -1 ? -errno : result;
    errno = saved;
    return result;
}

static bool fill(struct file_status *status, uint64_t device, uint64_t inode, unsigned mode,
                 uint64_t links, int64_t size)
{
    *status = (struct file_status){.identity = device * 0x9e3779b97f4a7c15u ^ inode,
                                   .size = S_ISREG(mode) ? size : IO_UNKNOWN,
                                   .has_offsets = S_ISREG(mode) || S_ISBLK(mode),
                                   .is_removed = !links};
    return true;
}

static bool status_by_fstat(int fd, struct file_status *status)
{
#if defined(SYS_fstat64) && defined(__GLIBC__)
    struct stat64 got;
    long error = ask(SYS_fstat64, fd, (long)&got, 0, 0, 0);
#elif defined(SYS_fstat) && defined(__LP64__) && !defined(__mips__)
    struct stat got;
    long error = ask(SYS_fstat, fd, (long)&got, 0, 0, 0);
#else
    struct stat got;
    int saved = errno, error = fstat(fd, &got);

    errno = saved;
#endif
    return !error && fill(status, got.st_dev, got.st_ino, got.st_mode, got.st_nlink, got.st_size);
}

/* On NFS fstat writes out the file's dirty pages, and on Lustre it asks the servers. statx can be
 * told to answer from memory. */
bool kernel_status(int fd, struct file_status *status)
{
#if defined(SYS_statx) && defined(STATX_INO)
    static bool is_refused;
    struct statx got;

    if (!__atomic_load_n(&is_refused, __ATOMIC_RELAXED)) {
        long error = ask(SYS_statx, fd, (long)"", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                         STATX_TYPE | STATX_NLINK | STATX_INO | STATX_SIZE, (long)&got);

        if (error != -ENOSYS && error != -EPERM)
            return !error && fill(status, (uint64_t)got.stx_dev_major << 32 | got.stx_dev_minor,
                                  got.stx_ino, got.stx_mode, got.stx_nlink, (int64_t)got.stx_size);
        __atomic_store_n(&is_refused, true, __ATOMIC_RELAXED);
    }
#endif
    return status_by_fstat(fd, status);
}

int64_t kernel_position(int fd)
{
#if defined(SYS__llseek) && !defined(__LP64__)
    int64_t position = IO_UNKNOWN;

    ask(SYS__llseek, fd, 0, 0, (long)&position, SEEK_CUR);
#else
    int64_t position = ask(SYS_lseek, fd, 0, SEEK_CUR, 0, 0);
#endif
    return position < 0 ? IO_UNKNOWN : position;
}

bool kernel_appends(int fd)
{
#ifdef SYS_fcntl64
    long flags = ask(SYS_fcntl64, fd, F_GETFL, 0, 0, 0);
#else
    long flags = ask(SYS_fcntl, fd, F_GETFL, 0, 0, 0);
#endif
    return flags > 0 && flags & O_APPEND;
}

static long read_link(const char *folder, int fd, char *path, size_t size)
{
    char link[40], *at = link + sizeof link;
    size_t length = strlen(folder);

    *--at = '\0';
    do
        *--at = (char)('0' + fd % 10);
    while (fd /= 10);
    at -= length;
    memcpy(at, folder, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return ask(SYS_readlinkat, AT_FDCWD, (long)at, (long)path, (long)size, 0);
}

size_t kernel_path(int fd, char *path, size_t size)
{
    long length = 0;

    if (fd == AT_FDCWD) {
        length = ask(SYS_getcwd, (long)path, (long)size, 0, 0, 0);
        length = length == -ERANGE ? (long)size : length - 1;
    } else if (fd >= 0 && (length = read_link("/proc/thread-self/fd/", fd, path, size)) < 0) {
        length = read_link("/proc/self/fd/", fd, path, size); /* before Linux 3.17 */
    }
    return length < 0 ? 0 : (size_t)length;
}

bool kernel_can_read_name(const char *name)
{
    for (uintptr_t at = (uintptr_t)name, end = at + PATH_MAX; at < end;) {
        uintptr_t page = at >> PAGE_BITS, stop = MIN(end, (page + 1) << PAGE_BITS);

        if (!page_is_readable(page))
            return false;
        if (strnlen((const char *)at, stop - at) < stop - at)
            return true;
        at = stop;
    }
    return false;
}
