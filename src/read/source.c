/* Opens and reads input files. */
#include "config.h"

#include "read/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/out.h"

int source_temporary(void)
{
    const char *folder = getenv("TMPDIR");
    char *path;

    if (asprintf(&path, "%s/litl-XXXXXX", folder && *folder ? folder : "/tmp") < 0)
        return -1;
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

bool source_spill(bool *is_open, int *fd, uint64_t offset, const void *data, size_t size)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) || offset + size > limit.rlim_cur)
        return false;
    if (!*is_open)
        *is_open = (*fd = source_temporary()) >= 0;
    return *is_open && pwrite(*fd, data, size, (off_t)offset) == (ssize_t)size;
}

static int spool(struct source *source)
{
    char buffer[16 << 10];
    int copy = source_temporary(), errnum = copy < 0 ? errno : 0;

    for (ssize_t size; !errnum && (size = read(source->fd, buffer, sizeof buffer));)
        if (size > 0)
            errnum = -write_fully(copy, buffer, (size_t)size);
        else if (errno != EINTR)
            errnum = errno;
    close(source->fd);
    source->fd = copy;
    return errnum;
}

static void enter_pool(struct source *source)
{
    struct rlimit limit;
    rlim_t share = getrlimit(RLIMIT_NOFILE, &limit) ? SOURCE_OPEN_MAX : limit.rlim_cur / 4;
    struct source **slot =
        &source->pool->open[source->pool->next++ % MAX(MIN(share, SOURCE_OPEN_MAX), 2)];

    if (*slot) {
        close((*slot)->fd);
        (*slot)->fd = -1;
    }
    *slot = source;
}

static int open_path(struct source *source, struct report *report)
{
    const char *path = source->path;
    struct stat status;
    int errnum;

    if ((source->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)) < 0 ||
        fstat(source->fd, &status))
        return report_failure(report, errno, "%s: cannot open: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return report_failure(report, EISDIR, "%s: is a folder, not a trace; name the files in it",
                              path);
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        return report_failure(report, EINVAL, "%s: is a device, not a trace", path);
    if (S_ISFIFO(status.st_mode) && (errnum = spool(source)))
        return report_failure(report, errnum, "%s: cannot copy the pipe to TMPDIR: %s", path,
                              strerror(errnum));
    source->device = status.st_dev;
    source->inode = status.st_ino;
    source_refresh(source);
    if (S_ISREG(status.st_mode) && (source->absolute = realpath(path, NULL)))
        enter_pool(source);
    return 0;
}

int source_open(struct source **result, struct source_pool *pool, const char *path,
                struct report *report)
{
    struct source *source = calloc(1, sizeof *source);

    if (!source)
        return report_no_memory(report);
    *source = (struct source){.pool = pool, .path = strdup(path), .fd = -1};
    int failure = source->path ? open_path(source, report) : report_no_memory(report);
    if (failure)
        source_free(source);
    else
        *result = source;
    return failure;
}

void source_free(struct source *source)
{
    for (unsigned i = 0; i < SOURCE_OPEN_MAX; i++)
        if (source->pool->open[i] == source)
            source->pool->open[i] = NULL;
    if (source->fd >= 0)
        close(source->fd);
    free(source->path);
    free(source->absolute);
    free(source);
}

/* Valid until another source of the pool is used. Negative on failure. */
static int source_fd(struct source *source)
{
    struct stat status;

    if (source->fd >= 0 || !source->absolute)
        return source->fd;
    int fd = open(source->absolute, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -1;
    if (fstat(fd, &status) || status.st_dev != source->device || status.st_ino != source->inode) {
        close(fd);
        errno = ESTALE;
        return -1;
    }
    enter_pool(source);
    return source->fd = fd;
}

size_t source_read(struct source *source, uint64_t offset, void *data, size_t size)
{
    int fd = source_fd(source);
    size_t done = 0;

    while (fd >= 0 && done < size) {
        errno = 0;
        ssize_t count = offset > INT64_MAX / 2
                            ? 0
                            : pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            break;
    }
    return done;
}

void source_refresh(struct source *source)
{
    struct stat status;
    int fd = source_fd(source);

    if (fd >= 0 && !fstat(fd, &status))
        source->size = (uint64_t)status.st_size;
}

bool source_is_locked(struct source *source)
{
    int fd = source_fd(source);

    if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB))
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}
