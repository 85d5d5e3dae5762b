/* Finds the cgroup's limit once, or inherits it, and asks for the process's own each time. */
#include "config.h"

#include "record/own_limits.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/counter.h"
#include "base/parse.h"
#include "format/memory_gauge.h"
#include "record/settings.h"

static struct memory_gauge gauge;
static atomic_bool is_claimed, is_known;

static uint64_t number_in(const char *variable, uint64_t most)
{
    const char *text = getenv(variable);
    uint64_t number = 0;

    return text && parse_number(text, &number) && number <= most ? number : 0;
}

/* Slurm gives them in MiB, and 0 for the whole node. */
static void read_slurm(struct memory_limits *limits)
{
    const uint64_t most = (uint64_t)1 << 28;
    uint64_t size = number_in("SLURM_MEM_PER_NODE", most);

    if (!size && (size = number_in("SLURM_MEM_PER_CPU", most)))
        size *= number_in("SLURM_CPUS_ON_NODE", UINT16_MAX);
    limits->slurm = size << 20;
    limits->slurm_job = size ? number_in("SLURM_JOB_ID", UINT64_MAX) : 0;
}

static uint64_t soft_limit(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY ? 0 : limit.rlim_cur;
}

uint8_t *own_limits_put(uint8_t *to)
{
    if (!atomic_exchange(&is_claimed, true)) {
        gauge.boot = counter_boot();
        gauge_identify(&gauge);
        if (!gauge_inherit(&gauge, settings_get(GAUGE_VARIABLE)))
            gauge_find(&gauge);
        read_slurm(&gauge.limits);
        is_known = true;
    }
    if (!is_known) /* another thread is at it, and a trace is described again at its end */
        return to;
    struct memory_limits limits = gauge.limits;
    limits.address_space = soft_limit(RLIMIT_AS);
    limits.data = soft_limit(RLIMIT_DATA);
    limits.stack = soft_limit(RLIMIT_STACK);
    to = memory_put_item(to, PROCESS_MEMORY_LIMITS, &limits, sizeof limits);
    return gauge.name[0] ? meta_put_text(to, PROCESS_CGROUP, gauge.name) : to;
}
