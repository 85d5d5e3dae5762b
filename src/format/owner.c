/* Knows a process by its boot, its number in /proc, and the time at which it started. */
#include "config.h"

#include "format/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/counter.h"

struct sighting {
    uint32_t pid, pid_space;
    bool has_ended;
    uint64_t start;
};

/* Numbered as in proc(5). `state` is field 3, the first after the name, which may hold anything. */
static uint64_t field_of(const char *state, int number)
{
    for (int i = 3; state && i < number; i++)
        state = strchr(state + 1, ' ');
    return state ? strtoull(state, NULL, 10) : 0;
}

/* Each mount of /proc has its own device, which so stands for one numbering of processes. */
static bool read_stat(const char *path, struct sighting *sighting)
{
    enum { THREAD_COUNT = 20, START_TIME = 22 };
    char text[512];
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    ssize_t size = fstat(fd, &status) ? 0 : read(fd, text, sizeof text - 1);
    close(fd);
    text[MAX(size, 0)] = '\0';
    const char *name_end = strrchr(text, ')');
    if (size <= 0 || !name_end || !name_end[1] || !name_end[2])
        return false;
    const char *state = name_end + 2;
    *sighting = (struct sighting){.pid = (uint32_t)strtoul(text, NULL, 10),
                                  .pid_space = (uint32_t)status.st_dev,
                                  .has_ended = (*state == 'Z' || *state == 'X') &&
                                               field_of(state, THREAD_COUNT) <= 1,
                                  .start = field_of(state, START_TIME)};
    return true;
}

static uint64_t mark_of(uint32_t boot, const struct sighting *sighting)
{
    uint8_t parts[20];

    store32(parts, boot);
    store32(parts + 4, sighting->pid_space);
    store32(parts + 8, sighting->pid);
    store64(parts + 12, sighting->start);
    return hash_bytes(0, parts, sizeof parts);
}

void owner_sign(struct header *header)
{
    struct sighting self = {.pid = (uint32_t)getpid()};

    read_stat("/proc/self/stat", &self);
    header->boot = (uint32_t)counter_boot();
    header->pid_space = self.pid_space;
    header->pid = self.pid;
    header->owner = mark_of(header->boot, &self);
}

enum owner_state owner_look_up(const struct header *header)
{
    struct header self;
    struct sighting other;
    char path[32];

    if (!header->pid || header->pid > INT32_MAX)
        return OWNER_GONE;
    owner_sign(&self);
    if (header->owner == self.owner)
        return OWNER_ALIVE;
    if (header->boot != self.boot)
        return OWNER_ELSEWHERE;
    if (!self.pid_space || header->pid_space != self.pid_space)
        return OWNER_OUT_OF_SIGHT;
    snprintf(path, sizeof path, "/proc/%u/stat", (unsigned)header->pid);
    /* /proc may hide the processes of other users. */
    if (!read_stat(path, &other))
        return kill((pid_t)header->pid, 0) && errno == ESRCH ? OWNER_GONE : OWNER_OUT_OF_SIGHT;
    return !other.has_ended && mark_of(self.boot, &other) == header->owner ? OWNER_ALIVE
                                                                           : OWNER_GONE;
}
