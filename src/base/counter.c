/* Reads the two clocks together. */
#include "config.h"

#include "base/counter.h"

#include <stdatomic.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/filesystem.h"

struct clock_pair counter_read_pair(unsigned tries)
{
    struct clock_pair best = {.width = UINT64_MAX};

    while (tries--) {
        uint64_t before = clock_ticks();
        int64_t now = clock_now();
        uint64_t width = clock_ticks() - before;

        if (width < best.width)
            best = (struct clock_pair){before + width / 2, width, now};
    }
    return best;
}

static uint64_t read_boot(void)
{
    char id[41];
    struct stat space;
    size_t size = filesystem_read_text("/proc/sys/kernel/random/boot_id", id, sizeof id);

    return size ? hash_bytes(stat("/proc/self/ns/time", &space) ? 0 : space.st_ino, id, size) : 0;
}

/* A forked child may be in another time namespace. */
uint64_t counter_boot(void)
{
    static _Atomic uint64_t boot;
    static atomic_int known_to;
    pid_t pid = getpid();

    if (known_to != pid || !boot) {
        boot = read_boot();
        known_to = pid;
    }
    return boot;
}
