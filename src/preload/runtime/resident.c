/* Records the process's resident memory as a counter, and its peak. There is no thread to do it, so
 * the hooks do. */
#include "config.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/thread_id.h"
#include "preload/runtime/resident.h"
#include "preload/runtime/runtime.h"
#include "preload/runtime/tracer.h"
#include "record/page_services.h"

#define INTERVAL_MS 10
#define RELEASE_INTERVAL_NS 1000000

/* It stays open on a high number: opening it for each reading would take the lowest one, which
 * another thread may be about to get or to replace. */
static struct {
    int fd;
    pid_t pid;
    bool is_parents; /* most forked children call exec before their first reading */
    dev_t device;
    ino_t inode;
} statm = {.fd = -1};
static atomic_bool is_reading;
static _Atomic uint64_t noted_peak;
static _Atomic int64_t due_ms, release_due_ns;
static bool is_forked;

static bool is_still_ours(void)
{
    struct stat status;

    return !fstat(statm.fd, &status) && status.st_dev == statm.device &&
           status.st_ino == statm.inode;
}

static void open_statm(const char *path)
{
    struct rlimit limit;
    struct stat status;
    int low = getrlimit(RLIMIT_NOFILE, &limit) ? -1 : open(path, O_RDONLY | O_CLOEXEC);

    statm.fd = -1;
    statm.pid = getpid();
    statm.is_parents = false;
    if (low < 0)
        return;
    if (!fstat(low, &status)) {
        statm.fd = fcntl(low, F_DUPFD_CLOEXEC, (int)(MIN(limit.rlim_cur, 1024) * 3 / 4));
        statm.device = status.st_dev;
        statm.inode = status.st_ino;
    }
    close(low);
}

void resident_open(void)
{
    open_statm("/proc/self/statm");
}

static uint64_t read_pages(void)
{
    char text[128];
    ssize_t size = pread(statm.fd, text, sizeof text - 1, 0);

    text[MAX(size, 0)] = '\0';
    return strtoull(text + strcspn(text, " "), NULL, 10);
}

void resident_close(void)
{
    while (atomic_exchange(&is_reading, true))
        sched_yield();
    if (is_still_ours())
        close(statm.fd);
    statm.fd = -1;
    statm.pid = 0;
    is_reading = false;
}

void resident_after_fork(void)
{
    is_reading = false;
    noted_peak = 0;
    statm.pid = getpid();
    statm.is_parents = is_forked = true;
}

void resident_hurry(void)
{
    due_ms = release_due_ns = 0;
}

/* A child of vfork shares `statm` and must leave it alone. */
uint64_t resident_read(void)
{
    if (statm.pid != getpid() || atomic_exchange(&is_reading, true))
        return 0;
    if (!statm.pid) {
        is_reading = false;
        return 0;
    }
    bool is_open = is_still_ours();
    if (is_open && statm.is_parents)
        close(statm.fd);
    if (!is_open || statm.is_parents)
        resident_open();
    uint64_t pages = read_pages();
    /* The file is of one thread, and says nothing once that has ended, as by pthread_exit. */
    if (!pages && statm.fd >= 0 && (pid_t)thread_id() != statm.pid) {
        close(statm.fd);
        open_statm("/proc/thread-self/statm");
        pages = read_pages();
    }
    is_reading = false;
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

static void note(bool at_once, bool is_before_release)
{
    struct timespec now;
    struct guard guard;

    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000, due = due_ms;
    if ((!at_once &&
         (ms < due || !atomic_compare_exchange_strong(&due_ms, &due, ms + INTERVAL_MS))) ||
        !runtime_is_recording() || !recorder.guard_enter(&guard))
        return;
    uint64_t bytes = resident_read();
    recorder.guard_leave(&guard);
    litl_id_t id = recorder.define_own(ROLE_RESIDENT);
    if (bytes && id)
        put_words(litl_gate_now_(), id, RECORD_NAMED, &bytes, 1);
    if (bytes)
        TRACERS_CALL(after_resident_reading, bytes, is_before_release);
}

void resident_note(bool at_once)
{
    note(at_once, false);
}

void resident_note_first(void)
{
    if (runtime_is_tracing() && statm.is_parents)
        resident_note(true);
}

/* A block that is given back within a millisecond of the last one has had no time to fill much. */
bool resident_before_release(void)
{
    int64_t now = clock_now(), due = release_due_ns;

    if (now < due ||
        !atomic_compare_exchange_strong(&release_due_ns, &due, now + RELEASE_INTERVAL_NS))
        return false;
    note(true, true);
    return true;
}

bool resident_before_free(const void *block)
{
    recorder.pages->turn_back_to_free(block);
    bool was_read = resident_before_release();
    recorder.pages->turn_back_to_free(NULL);
    return was_read;
}

static uint64_t peak_of_process(void)
{
    struct rusage usage;

    return getrusage(RUSAGE_SELF, &usage) ? 0 : (uint64_t)usage.ru_maxrss << 10;
}

uint64_t resident_peak_at_start(void)
{
    static uint64_t peak;

    return peak ? peak : (peak = peak_of_process());
}

/* The line follows the list of groups, which may be of any length. */
static uint64_t read_high_water_mark(void)
{
    static const char label[] = "\nVmHWM:";
    enum { LINE = 48, PIECE = 1024 };
    char text[LINE + PIECE + 1];
    int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    uint64_t peak = 0;

    memset(text, ' ', LINE);
    for (ssize_t size; fd >= 0 && !peak && (size = read(fd, text + LINE, PIECE)) > 0;) {
        text[LINE + size] = '\0';
        const char *line = strstr(text, label);
        if (line && strchr(line + 1, '\n'))
            peak = strtoull(line + strlen(label), NULL, 10) << 10;
        memmove(text, text + size, LINE);
    }
    if (fd >= 0)
        close(fd);
    return peak;
}

/* getrusage is far cheaper than /proc, but its peak lasts through exec, even from the memory of a
 * parent that called vfork. It is this program's own once it has grown. */
static uint64_t peak_of_program(void)
{
    uint64_t peak = peak_of_process();

    return is_forked || peak > resident_peak_at_start() ? peak : read_high_water_mark();
}

void resident_note_peak(bool is_exit)
{
    uint8_t chunk[CHUNK_HEAD_SIZE + 2 * META_OVERHEAD], *payload = chunk + CHUNK_HEAD_SIZE;
    struct guard guard;

    if (!runtime_is_tracing() || statm.pid != getpid() || !recorder.guard_enter(&guard))
        return;
    uint64_t peak = peak_of_program();
    uint8_t *end = meta_put_number(payload, OUTCOME_PEAK_RESIDENT, peak);
    if (is_exit)
        end = meta_put_number(end, OUTCOME_END_TIME, (uint64_t)clock_now());
    /* A search of PATH tries one exec after another. */
    if (atomic_exchange(&noted_peak, peak) != peak || is_exit)
        recorder.add_chunk(CHUNK_OUTCOME, chunk, (size_t)(end - payload));
    recorder.guard_leave(&guard);
}
