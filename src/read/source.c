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

static int spool(struct source *source)
{
    int copy = source_temporary(), errnum = copy < 0 ? errno : -copy_fully(copy, source->fd);

    close(source->fd);
    source->fd = copy;
    return errnum;
}

static void drop_user(struct source *source)
{
    if (--source->users)
        return;
    close(source->fd);
    source->fd = -1;
}

static void enter_pool(struct source *source)
{
    struct rlimit limit;
    rlim_t share = getrlimit(RLIMIT_NOFILE, &limit) ? SOURCE_OPEN_MAX : limit.rlim_cur / 4;
    struct source **slot =
        &source->pool->open[source->pool->next++ % MAX(MIN(share, SOURCE_OPEN_MAX), 2)];

    if (*slot)
        drop_user(*slot);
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

struct source *source_new(struct source_pool *pool, const char *path)
{
    struct source *source = calloc(1, sizeof *source);
    char *copy = source ? strdup(path) : NULL;

    if (!copy) {
        free(source);
        return NULL;
    }
    *source = (struct source){.pool = pool, .path = copy, .fd = -1, .users = 1};
    return source;
}

int source_open(struct source **result, struct source_pool *pool, const char *path,
                struct report *report)
{
    struct source *source = source_new(pool, path);

    if (!source)
        return report_no_memory(report);
    int failure = open_path(source, report);
    if (failure)
        source_free(source);
    else
        *result = source;
    return failure;
}

static void leave_pool(struct source *source)
{
    for (unsigned i = 0; source->fd >= 0 && i < SOURCE_OPEN_MAX; i++)
        if (source->pool->open[i] == source) {
            source->pool->open[i] = NULL;
            drop_user(source);
        }
}

void source_move(struct source *source, struct source_pool *pool)
{
    leave_pool(source);
    source->pool = pool;
}

static void let_go(struct source *source)
{
    struct source_pool *pool = source->copy_pool;

    leave_pool(source);
    if (pool)
        pthread_mutex_lock(&pool->copy_lock);
    if (source->fd >= 0 && !(pool && --pool->copy_users))
        close(source->fd);
    if (pool)
        pthread_mutex_unlock(&pool->copy_lock);
}

int source_replace(struct source *source, struct source_pool *pool,
                   int (*fill)(void *context, int fd, uint64_t start, uint64_t *size),
                   void *context)
{
    uint64_t size = 0;

    pthread_mutex_lock(&pool->copy_lock);
    if (!pool->copy_users) {
        pool->copy_fd = source_temporary();
        pool->copy_end = 0;
    }
    int fd = pool->copy_fd;
    uint64_t start = pool->copy_end;
    int result = fd >= 0 ? fill(context, fd, start, &size) : SOURCE_NO_FILE;
    pool->copy_users += fd >= 0;
    pool->copy_end += size;
    pthread_mutex_unlock(&pool->copy_lock);
    if (fd < 0)
        return result;
    let_go(source);
    free(source->absolute);
    source->absolute = NULL;
    source->fd = fd;
    source->users = 1;
    source->copy_pool = pool;
    source->start = start;
    source->size = size;
    return result;
}

void source_free(struct source *source)
{
    let_go(source);
    free(source->path);
    free(source->absolute);
    free(source);
}

static int reopen(struct source *source)
{
    struct stat status;
    int fd = open(source->absolute, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -1;
    if (fstat(fd, &status) || status.st_dev != source->device || status.st_ino != source->inode) {
        close(fd);
        errno = ESTALE;
        return -1;
    }
    source->users = 1;
    enter_pool(source);
    return source->fd = fd;
}

/* Valid until put_fd, even if the source loses its place meanwhile. Negative on failure. */
static int get_fd(struct source *source)
{
    pthread_mutex_lock(&source->pool->lock);
    int fd = source->fd >= 0 || !source->absolute ? source->fd : reopen(source);
    source->users += fd >= 0;
    pthread_mutex_unlock(&source->pool->lock);
    return fd;
}

static void put_fd(struct source *source, int fd)
{
    int errnum = errno;

    if (fd < 0)
        return;
    pthread_mutex_lock(&source->pool->lock);
    drop_user(source);
    pthread_mutex_unlock(&source->pool->lock);
    errno = errnum;
}

size_t source_read(struct source *source, uint64_t offset, void *data, size_t size)
{
    int fd = get_fd(source);
    size_t done = 0;

    if (source->copy_pool) {
        size = (size_t)MIN(size, source->size - MIN(offset, source->size));
        offset += source->start;
        errno = 0;
    }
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
    put_fd(source, fd);
    return done;
}

void source_refresh(struct source *source)
{
    struct stat status;
    int fd = get_fd(source);

    if (fd >= 0 && !source->copy_pool && !fstat(fd, &status))
        source->size = (uint64_t)status.st_size;
    put_fd(source, fd);
}

bool source_hold(struct source *source)
{
    return get_fd(source) >= 0;
}

void source_release(struct source *source)
{
    put_fd(source, source->fd);
}

void source_rest(struct source *source)
{
    leave_pool(source);
}

bool source_is_locked(struct source *source)
{
    int fd = get_fd(source);
    bool is_free = fd >= 0 && !flock(fd, LOCK_SH | LOCK_NB);

    if (is_free)
        flock(fd, LOCK_UN);
    put_fd(source, fd);
    return !is_free && errno == EWOULDBLOCK;
}
