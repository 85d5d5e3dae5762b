/* Compares the recorder's memory with the room under the process's limits. */
#include "config.h"

#include "record/address_space.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/bytes.h"
#include "base/filesystem.h"
#include "record/sys.h"

/* The program's own needs are yet to come, so it keeps nearly all of the room. */
#define SHARE 16

static _Atomic size_t taken;

static uint64_t limit_of(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX
                                                                          : limit.rlim_cur;
}

bool address_space_allows(size_t size)
{
    enum { ALL_PAGES = 0, DATA_PAGES = 5, FIELDS };
    uint64_t all = limit_of(RLIMIT_AS), data = limit_of(RLIMIT_DATA), used[FIELDS];
    char text[128], *at = text;

    if (all == UINT64_MAX && data == UINT64_MAX)
        return true;
    filesystem_read_text("/proc/self/statm", text, sizeof text);
    for (size_t i = 0; i < FIELDS; i++)
        used[i] = strtoull(at, &at, 10) * sys_page_size();
    uint64_t room = MIN(all - MIN(used[ALL_PAGES], all), data - MIN(used[DATA_PAGES], data));
    uint64_t ours = taken;
    return ours + size <= room / SHARE + ours / SHARE;
}

void address_space_take(size_t size)
{
    taken += size;
}

void address_space_give_back(size_t size)
{
    taken -= size;
}
