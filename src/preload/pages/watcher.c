/* The threads that sample pages, and their starting and stopping. */
#include "config.h"

#include "preload/pages/watcher.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/pages/sampling.h"
#include "preload/runtime/raw_thread.h"
#include "record/page_services.h"

/* It looks often only while the memory changes, since each look takes a core from a pinned rank. */
#define SHORTEST_TICK_MS 20
#define LONGEST_TICK_MS 320
#define LONG_WAIT_MS 3600000

enum order { GO_ON, STOP, SAMPLE_AND_STOP };
enum delivery { NONE, WAITING, CLOSED };

static struct raw_thread looker = {.wants_own_descriptors = true}, writer;
static atomic_uint order, delivery, has_let_go;
static struct gathering *delivered;

static atomic_bool is_locked; /* over these, and the starting and stopping */
static pid_t pid;
static bool is_wanted;
static atomic_bool is_deferred;
static unsigned suspensions;

static void set_word(atomic_uint *word, unsigned value)
{
    *word = value;
    shared_word_wake(word);
}

/* The thread never leaves it. After a new start on the same storage, it is in one already. */
static void begin_thread(void)
{
    const int set_name = 15;
    struct guard guard;

    recorder.guard_enter(&guard);
    syscall(SYS_prctl, set_name, "litl-pages");
}

static void write_samples(void)
{
    begin_thread();
    for (unsigned seen; (seen = delivery) != CLOSED;)
        if (seen == WAITING) {
            page_sampling_write(delivered);
            set_word(&delivery, NONE);
        } else {
            shared_word_wait(&delivery, NONE, LONG_WAIT_MS);
        }
}

static void deliver(struct gathering *gathering)
{
    delivered = gathering;
    set_word(&delivery, WAITING);
    while (delivery == WAITING)
        shared_word_wait(&delivery, WAITING, LONG_WAIT_MS);
}

/* Gives the number after `skipped` others in a file of /proc, from its last bracket on. */
static uint64_t read_number(int fd, int skipped)
{
    char text[512];
    ssize_t size = pread(fd, text, sizeof text - 1, 0);

    text[MAX(size, 0)] = '\0';
    const char *bracket = strrchr(text, ')'), *at = bracket ? bracket : text;
    while (at && skipped--)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

/* A program's last thread may end by the bare system call, and we must not keep the process alive.
 * The first thread is counted even after its end, but has no memory then. */
static bool is_alone(int stat)
{
    enum { THREADS = 18, MAPPED_BYTES = 21 };

    return read_number(stat, THREADS) == 3 && !read_number(stat, MAPPED_BYTES);
}

/* Its copies would keep a pipe open, or a lock held. If this fails, its end closes them. */
static bool close_descriptors(void)
{
    const long close_range = 436; /* on every processor that has these threads */
    _Alignas(8) char entries[4096];

    if (!looker.has_own_descriptors && syscall(SYS_unshare, (long)CLONE_FILES))
        return false;
    if (!syscall(close_range, 0L, (long)UINT32_MAX, 0L))
        return true;
    close(0); /* makes room */
    int folder = proc_open_own("fd");
    long size = -1;
    while (folder >= 0 && (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0)
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            long fd = strtol(((struct dirent64 *)(entries + at))->d_name, NULL, 10);

            if (fd != folder)
                close((int)fd);
        }
    return !size && !close(folder);
}

static void look_until_stopped(void)
{
    int statm = proc_open_own("statm"), stat = proc_open("/proc/self/stat");
    uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE), last = 0;

    for (long tick = SHORTEST_TICK_MS; statm >= 0 && stat >= 0;) {
        shared_word_wait(&order, GO_ON, tick);
        uint64_t resident = read_number(statm, 1) * page_size;
        unsigned seen = order;

        if (seen != STOP)
            page_sampling_offer(resident, seen == GO_ON ? ON_READING : AT_END, deliver);
        if (seen != GO_ON || (tick == LONGEST_TICK_MS && is_alone(stat)))
            break;
        tick = resident > last + last / 256 ? SHORTEST_TICK_MS : MIN(2 * tick, LONGEST_TICK_MS);
        last = resident;
    }
}

static void look(void)
{
    begin_thread();
    bool has_closed = close_descriptors();

    set_word(&has_let_go, true);
    if (has_closed)
        look_until_stopped();
    set_word(&delivery, CLOSED);
}

static void await_end(struct raw_thread *thread)
{
    while (thread->last_tid && !raw_thread_await_end(thread, 1000))
        continue;
    thread->last_tid = 0;
}

static void stop_threads(enum order last_order)
{
    if (!looker.last_tid)
        return;
    set_word(&order, last_order);
    await_end(&looker);
    await_end(&writer);
}

static void start_threads(int (*start)(struct raw_thread *, void (*)(void)))
{
    static atomic_bool given;

    if (!is_wanted || is_deferred || suspensions || looker.last_tid)
        return;
    order = GO_ON;
    delivery = NONE;
    has_let_go = false;
    int errnum = start(&writer, write_samples);
    if (!errnum && (errnum = start(&looker, look))) {
        set_word(&delivery, CLOSED);
        await_end(&writer);
    }
    while (!errnum && !has_let_go && looker.tid)
        shared_word_wait(&has_let_go, false, 10);
    if (errnum)
        recorder.warn_once(&given,
                           "cannot start a thread to sample pages (%s); they are sampled "
                           "only when the program allocates or frees, and at its exit",
                           errnum == ENOSYS ? "this port has none" : "the system refuses");
    is_wanted = !errnum;
}

static bool lock(void)
{
    if (pid != getpid())
        return false;
    while (atomic_exchange(&is_locked, true))
        sched_yield();
    return true;
}

void watcher_start(void)
{
    pid = getpid();
    if (!recorder.pages->ask_room(&(struct page_room){0}) || !lock())
        return;
    recorder.pages->bypass_libc_memory();
    is_wanted = true;
    is_deferred = false;
    suspensions = 0;
    start_threads(raw_thread_start);
    is_locked = false;
}

void watcher_start_if_forked(void)
{
    if (!is_deferred || !lock())
        return;
    is_deferred = false;
    start_threads(raw_thread_restart);
    is_locked = false;
}

void watcher_stop(bool takes_last_sample)
{
    if (!lock())
        return;
    is_wanted = false;
    stop_threads(takes_last_sample ? SAMPLE_AND_STOP : STOP);
    is_locked = false;
}

void watcher_suspend(void)
{
    if (!lock())
        return;
    suspensions++;
    stop_threads(STOP);
    is_locked = false;
}

void watcher_resume(void)
{
    if (!lock())
        return;
    suspensions -= suspensions > 0;
    start_threads(raw_thread_restart);
    is_locked = false;
}

void watcher_after_fork(void)
{
    if (!pid)
        return;
    pid = getpid();
    looker.tid = writer.tid = looker.last_tid = writer.last_tid = suspensions = 0;
    is_locked = false;
    is_deferred = true;
    is_wanted &= !runtime.is_late;
}
