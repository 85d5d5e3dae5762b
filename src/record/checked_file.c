/* Checks a descriptor before each use. */
#include "config.h"

#include "record/checked_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "record/guard.h"
#include "record/sys.h"

/* Programs count on getting the lowest descriptors, and shells hand out the first few hundred. */
static int open_high(const char *path, int flags)
{
    struct rlimit limit;
    int fd;

    do
        fd = open(path, flags | O_RDWR | O_CLOEXEC | O_NOCTTY, 0600);
    while (fd < 0 && errno == EINTR);
    if (fd < 0)
        return -errno;
    int floor = getrlimit(RLIMIT_NOFILE, &limit) ? 3 : (int)(MIN(limit.rlim_cur, 1024) * 3 / 4);
    int high = fcntl(fd, F_DUPFD_CLOEXEC, floor);
    if (high < 0 && fd > STDERR_FILENO)
        return fd;
    if (high < 0)
        high = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return high < 0 ? -EMFILE : high;
}

static bool matches(const struct checked_file *file, const struct stat *status)
{
    return status->st_dev == file->device && status->st_ino == file->inode;
}

static bool is_ours(const struct checked_file *file, int fd)
{
    struct stat status;

    return !fstat(fd, &status) && matches(file, &status);
}

bool checked_file_is(const struct checked_file *file, const char *path)
{
    struct stat status;

    return file->is_open && !stat(path, &status) && matches(file, &status);
}

bool checked_file_is_removed(const struct checked_file *file)
{
    struct stat status;

    return file->is_open && !fstat(file->fd, &status) && matches(file, &status) && !status.st_nlink;
}

int checked_file_open(struct checked_file *file, int flags)
{
    struct stat status;
    int fd = open_high(file->path, flags | O_CREAT), result = 0;

    if (fd < 0)
        return fd;
    if (fstat(fd, &status))
        result = -EIO;
    /* A file system without locks gives another error, and we go on without one. */
    else if (S_ISREG(status.st_mode) && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        result = -EBUSY;
    if (result) {
        close(fd);
        return result;
    }
    file->fd = fd;
    file->allocated = 0;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->is_regular = S_ISREG(status.st_mode);
    file->pin = file->is_regular ? sys_map_file(fd, 0, 1) : NULL;
    if (file->pin)
        sys_drop_on_fork(file->pin, 1);
    file->is_open = true;
    return 0;
}

int checked_file_fd(struct checked_file *file)
{
    if (!file->is_open)
        return -EBADF;
    if (likely(is_ours(file, file->fd)))
        return file->fd;
    int fd = open_high(file->path, 0);
    if (fd < 0)
        return fd;
    if (!is_ours(file, fd)) {
        close(fd);
        return -ESTALE;
    }
    if (!file->pin && file->is_regular)
        flock(fd, LOCK_EX | LOCK_NB);
    return file->fd = fd;
}

int checked_file_write(struct checked_file *file, uint64_t offset, const void *data, size_t size)
{
    unsigned fruitless = 0;

    for (size_t done = 0; done < size;) {
        int fd = checked_file_fd(file);

        if (fd < 0)
            return fd;
        ssize_t count = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        int errnum = count ? errno : EIO;
        if (count > 0) {
            done += (size_t)count;
            fruitless = 0;
        } else if ((errnum != EINTR && errnum != EAGAIN && errnum != EBADF) || ++fruitless > 100) {
            guard_swallow_signal(errnum);
            return -errnum;
        }
    }
    return 0;
}

int checked_file_close(struct checked_file *file)
{
    int result = 0;

    if (!file->is_open)
        return 0;
    if (is_ours(file, file->fd) && close(file->fd) && errno != EINTR)
        result = -errno;
    if (file->pin)
        sys_unmap(file->pin, 1);
    file->is_open = false;
    return result;
}

void checked_file_adopt(struct checked_file *file, struct checked_file *from)
{
    memcpy(file, from, offsetof(struct checked_file, path));
    from->is_open = false;
}

void checked_file_disown(struct checked_file *file)
{
    file->pin = NULL; /* the fork left it behind */
    checked_file_close(file);
}
