/* The wrappers that count calls and make the planned ones fail. */
#include "reliability/faults.h"

#include <sys/stat.h>
#include <sys/uio.h>

const char *const call_names[CALL_KINDS] = {"mmap", "fallocate", "alloc", "pwrite",
                                            "open", "rename",    "unlink"};
struct faults *faults;

void faults_clear(void)
{
    if (!faults)
        faults = shared_memory(sizeof *faults);
    memset(faults, 0, sizeof *faults);
}

void faults_plan(enum call call, enum effect effect, uint64_t first, uint64_t last, int errnum)
{
    faults->plans[call] = (struct plan){effect, first, last, errnum};
}

static bool is_active(void)
{
    return faults && (faults->is_armed || child_is_in_program());
}

static bool is_struck(enum call call)
{
    if (!is_active())
        return false;
    uint64_t number = ++faults->calls[call];
    bool struck = number >= faults->plans[call].first && number <= faults->plans[call].last;
    faults->strikes += struck;
    return struck;
}

static bool takes_effect(enum call call)
{
    const struct plan *plan = &faults->plans[call];

    if (plan->effect == EFFECT_KILL)
        raise(SIGKILL);
    if (plan->effect == EFFECT_STUTTER && faults->calls[call] % 2)
        return false;
    errno = plan->effect == EFFECT_STUTTER ? EINTR : plan->errnum;
    return true;
}

static bool fails(enum call call)
{
    return is_struck(call) && takes_effect(call);
}

/* How much of a write at this place the disk has room for. */
static size_t take_disk(int fd, off_t offset, size_t size)
{
    struct stat status;

    if (!is_active() || !faults->has_disk_limit || fstat(fd, &status))
        return size;
    uint64_t old_end = (uint64_t)status.st_size;
    uint64_t end = MIN((uint64_t)offset + size, old_end + faults->disk_left);
    faults->disk_left -= MAX(end, old_end) - old_end;
    faults->strikes += end < (uint64_t)offset + size;
    return (size_t)(MAX(end, (uint64_t)offset) - (uint64_t)offset);
}

#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, mmap, void *start, size_t size, int protection, int flags, int fd, off_t offset)
{
    return fails(CALL_MMAP) ? MAP_FAILED : __real_mmap(start, size, protection, flags, fd, offset);
}

WRAP(int, posix_fallocate, int fd, off_t offset, off_t size)
{
    if (fails(CALL_FALLOCATE))
        return errno;
    size_t room = take_disk(fd, offset, (size_t)size);
    int result = room ? __real_posix_fallocate(fd, offset, (off_t)room) : 0;
    return room < (size_t)size ? ENOSPC : result;
}

/* Small reservations are written out. */
WRAP(ssize_t, pwritev, int fd, const struct iovec *pieces, int count, off_t offset)
{
    size_t size = 0;

    for (int i = 0; i < count; i++)
        size += pieces[i].iov_len;
    errno = __wrap_posix_fallocate(fd, offset, (off_t)size);
    return errno ? -1 : __real_pwritev(fd, pieces, count, offset);
}

WRAP(int, ftruncate, int fd, off_t size)
{
    struct stat status;

    if (is_active() && !fstat(fd, &status) && status.st_size > size)
        faults->disk_left += (uint64_t)(status.st_size - size);
    return __real_ftruncate(fd, size);
}

WRAP(ssize_t, pwrite, int fd, const void *data, size_t size, off_t offset)
{
    if (is_struck(CALL_PWRITE)) {
        /* The kernel copies page by page, so a kill never tears the header. */
        if (faults->plans[CALL_PWRITE].effect == EFFECT_KILL && offset)
            __real_pwrite(fd, data, size / 2, offset);
        if (takes_effect(CALL_PWRITE))
            return -1;
        size = (size + 2) / 3;
    }
    if (!(size = take_disk(fd, offset, size))) {
        errno = ENOSPC;
        return -1;
    }
    return __real_pwrite(fd, data, size, offset);
}

WRAP(int, open, const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);
    unsigned mode = flags & O_CREAT ? va_arg(arguments, unsigned) : 0;
    va_end(arguments);
    if (is_active() && faults->hides_counter && strstr(path, "clocksource"))
        path = "/dev/null";
    return fails(CALL_OPEN) ? -1 : __real_open(path, flags, mode);
}

WRAP(int, rename, const char *from, const char *to)
{
    return fails(CALL_RENAME) ? -1 : __real_rename(from, to);
}

WRAP(int, unlink, const char *path)
{
    return fails(CALL_UNLINK) ? -1 : __real_unlink(path);
}

static bool allocation_fails(size_t size)
{
    if (is_active())
        faults->largest_allocation = MAX(faults->largest_allocation, size);
    return fails(CALL_ALLOC);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return allocation_fails(count * size) ? NULL : __real_calloc(count, size);
}

/* The recorder uses only calloc, so in children these two are the test's own. */
WRAP(void *, malloc, size_t size)
{
    return faults && faults->is_armed && allocation_fails(size) ? NULL : __real_malloc(size);
}

WRAP(void *, realloc, void *old, size_t size)
{
    return faults && faults->is_armed && allocation_fails(size) ? NULL : __real_realloc(old, size);
}
