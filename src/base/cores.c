/* Reads the affinity mask, and the CPU quotas of both versions of cgroups. */
#include "config.h"

#include "base/cores.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/cgroup.h"

static unsigned quota_in(struct cgroup *group, size_t length)
{
    char *end;
    long long quota = strtoll(
        cgroup_read(group, length, group->is_v2 ? "cpu.max" : "cpu.cfs_quota_us"), &end, 10);

    if (quota <= 0)
        return UINT_MAX;
    long long period =
        strtoll(group->is_v2 ? end : cgroup_read(group, length, "cpu.cfs_period_us"), NULL, 10);
    return period > 0 ? (unsigned)MIN((quota - 1) / period + 1, UINT_MAX) : UINT_MAX;
}

/* Every group above limits it too. */
unsigned cores_of_cgroup(const char *root)
{
    struct cgroup group = {.root = root};
    unsigned least = UINT_MAX;

    if (!cgroup_identify(&group, "cpu") || !cgroup_locate(&group, "cpu"))
        return least;
    for (size_t length = strlen(group.folder); length; length = cgroup_parent(&group, length)) {
        unsigned quota = quota_in(&group, length);

        least = MIN(least, quota);
    }
    return least;
}

unsigned cores_available(void)
{
    cpu_set_t masks[8]; /* for the 8,192 processors that Linux allows */
    unsigned quota = cores_of_cgroup("");

    if (sched_getaffinity(0, sizeof masks, masks))
        return 1;
    unsigned count = (unsigned)CPU_COUNT_S(sizeof masks, masks);
    return MIN(count, quota);
}
