/* Preloaded, it puts a process on a node of a cluster whose file system we have never heard of.
 * NODE names a file with the boot's id, NODE_PID is the process id, and flock locks nothing: it
 * fails if NO_FLOCK is set. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int flock(int fd, int operation)
{
    (void)fd, (void)operation;
    errno = ENOSYS;
    return getenv("NO_FLOCK") ? -1 : 0;
}

pid_t getpid(void)
{
    const char *pid = getenv("NODE_PID");

    return (pid_t)(pid ? strtol(pid, NULL, 10) : syscall(SYS_getpid));
}

int open(const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);
    unsigned mode = flags & O_CREAT ? va_arg(arguments, unsigned) : 0;
    va_end(arguments);
    const char *node = getenv("NODE");
    return openat(AT_FDCWD, node && strstr(path, "/boot_id") ? node : path, flags, mode);
}

int fstatfs(int fd, struct statfs *status)
{
    int result = (int)syscall(SYS_fstatfs, fd, status);

    if (getenv("UNKNOWN_FS"))
        status->f_type = 0x12345678;
    return result;
}
