/* Moves bytes to a temporary file, and reads them back. Positions count from 1. */
#include "config.h"

#include "read/spill.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "read/source.h"

static bool flush(struct spill *spill)
{
    size_t size = spill->recent.count;
    struct rlimit limit;

    /* A write past the limit would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) || spill->in_file + size > limit.rlim_cur)
        return false;
    if (!spill->has_file)
        spill->has_file = (spill->fd = source_temporary()) >= 0;
    if (!spill->has_file ||
        pwrite(spill->fd, spill->recent.items, size, (off_t)spill->in_file) != (ssize_t)size)
        return false;
    spill->in_file += size;
    spill->recent.count = 0;
    return true;
}

uint64_t spill_add(struct spill *spill, const void *data, size_t size, size_t limit)
{
    if (spill->recent.count && spill->recent.count + size > limit && !spill->has_failed)
        spill->has_failed = !flush(spill);
    size_t at = spill->recent.count;
    if (!vec_reserve(&spill->recent, at + size))
        return 0;
    memcpy(spill->recent.items + at, data, size);
    spill->recent.count += size;
    return spill->in_file + at + 1;
}

bool spill_read(const struct spill *spill, uint64_t position, void *to, size_t size)
{
    if (position <= spill->in_file)
        return pread(spill->fd, to, size, (off_t)position - 1) == (ssize_t)size;
    memcpy(to, spill->recent.items + (position - 1 - spill->in_file), size);
    return true;
}

bool spill_overwrite(struct spill *spill, uint64_t position, const void *data, size_t size)
{
    if (position <= spill->in_file)
        return pwrite(spill->fd, data, size, (off_t)position - 1) == (ssize_t)size;
    memcpy(spill->recent.items + (position - 1 - spill->in_file), data, size);
    return true;
}

void spill_free(struct spill *spill)
{
    if (spill->has_file)
        close(spill->fd);
    free(spill->recent.items);
}
