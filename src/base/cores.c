/* Reads the affinity mask, and the CPU quotas of both versions of cgroups. */
#include "config.h"

#include "base/cores.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/filesystem.h"

/* Gives 0 for a missing file and for "max". `second` gets the number after the first. */
static long long read_numbers(const char *folder, const char *name, long long *second)
{
    char path[PATH_MAX + 32], text[64], *end;

    snprintf(path, sizeof path, "%s/%s", folder, name);
    filesystem_read_text(path, text, sizeof text);
    long long first = strtoll(text, &end, 10);
    *second = strtoll(end, NULL, 10);
    return first;
}

static unsigned quota_in(const char *folder)
{
    long long period, unused, quota = read_numbers(folder, "cpu.max", &period);

    if (!quota) {
        quota = read_numbers(folder, "cpu.cfs_quota_us", &unused);
        period = read_numbers(folder, "cpu.cfs_period_us", &unused);
    }
    return quota > 0 && period > 0 ? (unsigned)MIN((quota - 1) / period + 1, UINT_MAX) : UINT_MAX;
}

/* Every group above limits it too. A container may see its own group as the top one. */
static unsigned least_quota(const char *root, const char *controllers, const char *group)
{
    char folder[PATH_MAX];
    int top = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s", root, controllers);
    unsigned least = UINT_MAX;

    if (top < 0 || (size_t)top >= sizeof folder)
        return least;
    snprintf(folder + top, sizeof folder - (size_t)top, "%s", group);
    for (char *slash = folder; slash;) {
        unsigned quota = quota_in(folder);

        least = MIN(least, quota);
        if ((slash = strrchr(folder + top, '/')))
            *slash = '\0';
    }
    return least;
}

unsigned cores_of_cgroup(const char *root)
{
    char path[PATH_MAX], text[8192], *rest = text;
    unsigned least = UINT_MAX;

    snprintf(path, sizeof path, "%s/proc/self/cgroup", root);
    filesystem_read_text(path, text, sizeof text);
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");

        if (line && (!*controllers || strstr(controllers, "cpu"))) {
            unsigned quota = least_quota(root, controllers, line);

            least = MIN(least, quota);
        }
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
