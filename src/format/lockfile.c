/* Creates, breaks and removes lock files. */
#include "config.h"

#include "format/lockfile.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "format/occupant.h"
#include "format/owner.h"

/* For one whose holder has yet to write its name, or cannot. */
#define UNSIGNED_SECONDS 30

static int create(const char *path)
{
    struct header header = {.version = FORMAT_VERSION, .kind = HEADER_PROCESS};
    uint8_t bytes[HEADER_SIZE];
    struct rlimit limit;

    owner_sign(&header);
    header_encode(bytes, &header);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    flock(fd, LOCK_EX | LOCK_NB);
    /* A write past the limit would raise SIGXFSZ. */
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur >= sizeof bytes)
        (void)!write(fd, bytes, sizeof bytes);
    return fd;
}

static bool is_stale(const char *path)
{
    struct occupant lock;

    occupant_look(&lock, path);
    if (lock.kind == OCCUPANT_EMPTY)
        return occupant_age(&lock) > UNSIGNED_SECONDS;
    if (lock.errnum)
        return occupant_age(&lock) > OCCUPANT_LEASE_SECONDS;
    return lock.kind == OCCUPANT_TRACE && lock.status.st_size == HEADER_SIZE;
}

/* Two that found it stale must not both remove it, or the second would remove the first's new one.
 * So removing takes a lock too, PATH~. If that is stale in turn, the same goes for it. */
static void break_if_stale(char path[PATH_MAX])
{
    size_t start = strlen(path), end = start;
    int fd = -EEXIST;

    while (fd == -EEXIST && end + 1 < PATH_MAX && is_stale(path)) {
        memcpy(path + end++, "~", 2);
        fd = create(path);
    }
    if (fd >= 0) {
        path[end - 1] = '\0';
        if (is_stale(path))
            unlink(path);
        path[end - 1] = '~';
        unlink(path);
        close(fd);
    }
    path[start] = '\0';
}

int lockfile_take(struct lockfile *lock)
{
    for (long wait = 100000; (lock->fd = create(lock->path)) == -EEXIST; wait *= 2) {
        if (wait > 100000000)
            return -EBUSY;
        break_if_stale(lock->path);
        nanosleep(&(struct timespec){.tv_nsec = wait}, NULL);
    }
    return lock->fd < 0 ? lock->fd : 0;
}

void lockfile_release(struct lockfile *lock)
{
    struct stat held, named;

    if (lock->fd < 0)
        return;
    if (!fstat(lock->fd, &held) && !stat(lock->path, &named) && held.st_ino == named.st_ino)
        unlink(lock->path);
    close(lock->fd);
    lock->fd = -1;
}
