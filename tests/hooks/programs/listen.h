/* Gives memory back in each way, and requires that a library's hook hears of it. The sizes tell the
 * calls apart in a trace. */
#ifndef TESTS_LISTEN_H
#define TESTS_LISTEN_H

#include <sys/mman.h>
#include <sys/shm.h>

#include "../../alloc/programs/say.h"

#define UNIT ((size_t)65536)

enum way { BY_MUNMAP = 1, BY_MREMAP = 2, BY_SHMDT = 4, BY_FREE = 8, BY_ALL = 15 };

static volatile uintptr_t watched;
static volatile int times_heard;

static inline void hear(const void *start, size_t size)
{
    times_heard += watched && watched - (uintptr_t)start < size;
}

static inline char *watch(void *start, size_t offset)
{
    REQUIRE(start && start != MAP_FAILED);
    watched = (uintptr_t)start + offset;
    times_heard = 0;
    return start;
}

static inline void *map_units(size_t count)
{
    return mmap(NULL, count * UNIT, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline void release_each_way(unsigned heard)
{
    REQUIRE(!munmap(watch(map_units(101), 0), 101 * UNIT));
    REQUIRE(times_heard == !!(heard & BY_MUNMAP));

    char *range = watch(map_units(103), 102 * UNIT);
    REQUIRE(mremap(range, 103 * UNIT, 102 * UNIT, 0) == range);
    REQUIRE(times_heard == !!(heard & BY_MREMAP) && !munmap(range, 102 * UNIT));

    int segment = shmget(IPC_PRIVATE, 107 * UNIT, 0600);
    range = watch(shmat(segment, NULL, 0), 0);
    REQUIRE(!shmctl(segment, IPC_RMID, NULL) && !shmdt(range));
    REQUIRE(times_heard == !!(heard & BY_SHMDT));

    free(watch(malloc(1109 * UNIT), 500 * UNIT));
    REQUIRE(!times_heard == !(heard & BY_FREE));
    watched = 0;
}

#endif
