/* Keeps litl_record's own part of the journal, and finds out whether the run is over. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/out.h"
#include "read/journal.h"
#include "utils/litl_record/launch.h"

/* A child that is ending too gets this long, so that the trace can be whole. */
#define GRACE_NS 200000000
#define SHELL_START_NS 1000000000

static int open_journal(const struct launch *launch, int flags)
{
    char path[PATH_MAX + sizeof JOURNAL_NAME];

    snprintf(path, sizeof path, "%s/" JOURNAL_NAME, launch->folder);
    return open(path, flags | O_RDWR | O_CLOEXEC, 0600);
}

int launch_create_journal(const struct launch *launch, struct report *report)
{
    static const struct journal_reserve empty;
    int fd = open_journal(launch, O_CREAT | O_EXCL);
    int errnum = fd < 0 ? errno : -write_fully(fd, &empty, sizeof empty);

    if (fd >= 0 && close(fd) && !errnum)
        errnum = errno;
    return errnum ? report_failure(report, errnum, "%s: cannot write: %s", launch->output,
                                   strerror(errnum))
                  : 0;
}

/* These overwrite the reserve, which works on a full disk too. */
void launch_write_journal(struct launch *launch, struct journal_record *record, const char *text)
{
    int fd = open_journal(launch, 0);

    journal_seal(record, text);
    if (fd < 0)
        return;
    if (pwrite(fd, record, record->size,
               (off_t)(offsetof(struct journal_reserve, launchers) + launch->journal_used)) > 0 &&
        record->type != JOURNAL_ALIVE)
        launch->journal_used += record->size;
    close(fd);
}

void launch_append_journal(const struct launch *launch, struct journal_record *record,
                           const char *text)
{
    int fd = open_journal(launch, O_APPEND);

    journal_seal(record, text);
    if (fd < 0)
        return;
    write_fully(fd, record, record->size);
    close(fd);
}

/* Each traced process holds a shared lock, as do the children that it forks. */
static bool is_held(int fd)
{
    if (flock(fd, LOCK_EX | LOCK_NB))
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

bool launch_is_alive(int64_t pid)
{
    return pid > 0 && (!kill((pid_t)pid, 0) || errno == EPERM);
}

/* Between an exec and the recorder's start, nothing holds the lock. */
static bool may_be_starting(const struct journal_entry *entry)
{
    if (entry->type != JOURNAL_EXEC || entry->is_settled || entry->end)
        return false;
    return entry->pid ? launch_is_alive(entry->pid)
                      : !entry->number && !entry->append_error &&
                            clock_now() - entry->time < SHELL_START_NS;
}

/* A process takes the lock before it says that it has started, and announces an exec before it
 * loses the lock. So one that moves from state to state meanwhile shows in the file's size. */
static bool has_survivors(const struct launch *launch, int fd)
{
    struct journal journal = {0};
    struct stat status;
    bool has = is_held(fd) || !journal_read(&journal, launch->folder);

    for (size_t i = 0; !has && i < journal.entries.count; i++)
        has = may_be_starting(&journal.entries.items[i]);
    has = has || is_held(fd) ||
          (!fstat(fd, &status) && (uint64_t)status.st_size != journal.bytes.count);
    journal_free(&journal);
    return has;
}

/* A child of vfork shares the trace's lock, and lets its parent go on before it closes its files.
 */
static bool is_output_locked(const struct launch *launch)
{
    int fd = open(launch->output, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

    if (fd >= 0)
        close(fd);
    return is_locked;
}

void launch_await_children(struct launch *launch)
{
    int fd = launch->follows_children ? open_journal(launch, 0) : -1;
    int64_t start = clock_now();

    while (((launch->is_outlived = fd >= 0 && has_survivors(launch, fd)) ||
            is_output_locked(launch)) &&
           clock_now() - start < GRACE_NS)
        nanosleep(&(struct timespec){.tv_nsec = GRACE_NS / 100}, NULL);
    if (fd >= 0)
        close(fd);
    if (launch->is_outlived)
        launch_write_journal(
            launch, &(struct journal_record){.type = JOURNAL_OUTLIVED, .time = clock_now()}, "");
}
