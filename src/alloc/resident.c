/* Records the process's resident memory as a counter. There is no thread to do it, so the hooks do.
 */
#include "config.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "alloc/alloc.h"

#define INTERVAL_MS 10

/* It stays open on a high number: opening it for each reading would take the lowest one, which
 * another thread may be about to get or to replace. */
static struct {
    int fd;
    pid_t pid;
    dev_t device;
    ino_t inode;
} statm = {.fd = -1};
static atomic_bool is_reading;

static bool is_still_ours(void)
{
    struct stat status;

    return !fstat(statm.fd, &status) && status.st_dev == statm.device &&
           status.st_ino == statm.inode;
}

void resident_open(void)
{
    struct rlimit limit;
    struct stat status;
    int low =
        getrlimit(RLIMIT_NOFILE, &limit) ? -1 : open("/proc/self/statm", O_RDONLY | O_CLOEXEC);

    statm.fd = -1;
    statm.pid = getpid();
    if (low < 0)
        return;
    if (!fstat(low, &status)) {
        statm.fd = fcntl(low, F_DUPFD_CLOEXEC, (int)(MIN(limit.rlim_cur, 1024) * 3 / 4));
        statm.device = status.st_dev;
        statm.inode = status.st_ino;
    }
    close(low);
}

static void renew_in_child(void)
{
    struct guard guard;

    if (!recorder.guard_enter(&guard))
        return;
    is_reading = false;
    if (is_still_ours())
        close(statm.fd);
    if (alloc.options.children)
        resident_open();
    recorder.guard_leave(&guard);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, renew_in_child);
}

/* Gives 0 if there is no reading. A child of vfork shares `statm` and must leave it alone. */
static uint64_t read_resident(void)
{
    char text[128];

    if (statm.pid != getpid() || atomic_exchange(&is_reading, true))
        return 0;
    if (!is_still_ours())
        resident_open();
    ssize_t size = pread(statm.fd, text, sizeof text - 1, 0);
    is_reading = false;
    text[MAX(size, 0)] = '\0';
    return strtoull(text + strcspn(text, " "), NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
}

void note_resident(bool at_once)
{
    static _Atomic int64_t due_ms;
    struct timespec now;
    struct guard guard;

    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000, due = due_ms;
    if ((!at_once &&
         (ms < due || !atomic_compare_exchange_strong(&due_ms, &due, ms + INTERVAL_MS))) ||
        !alloc_is_recording() || !recorder.guard_enter(&guard))
        return;
    uint64_t bytes = read_resident();
    recorder.guard_leave(&guard);
    litl_id_t id = recorder.define_own(ROLE_RESIDENT);
    if (bytes && id)
        put_words(litl_gate_now_(), id, RECORD_NAMED, &bytes, 1);
}
