/* Appends records to the run's journal, or to its reserve. */
#include "config.h"

#include "preload/runtime/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/rank.h"
#include "format/memory_gauge.h"
#include "preload/runtime/resident.h"
#include "preload/runtime/runtime.h"

static char path[PATH_MAX];
static struct journal_reserve *reserve;

/* It is opened for each record: a descriptor that stayed open would need checking as often. */
static int open_journal(void)
{
    return open(path, O_RDWR | O_APPEND | O_CLOEXEC);
}

static void write_to_reserve(const struct journal_record *record)
{
    uint32_t at = __atomic_load_n(&reserve->used, __ATOMIC_RELAXED);

    while (at <= sizeof reserve->records - record->size)
        if (__atomic_compare_exchange_n(&reserve->used, &at, at + record->size, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            memcpy(reserve->records + at, record, record->size);
            return;
        }
    if (record->type == JOURNAL_EXEC || record->type == JOURNAL_UNWRITTEN)
        __atomic_fetch_add(&reserve->lost, 1, __ATOMIC_RELAXED);
}

/* Takes what open_journal has just returned, and closes it. Call in a guard. */
static void append(int fd, struct journal_record *record, const char *text)
{
    int errnum = errno;
    sigset_t too_large;

    if (!record->time)
        record->time = clock_now();
    journal_seal(record, text);
    if (fd >= 0) {
        ssize_t size = write(fd, record, record->size);

        errnum = size < 0 ? errno : size < record->size ? ENOSPC : 0;
        close(fd);
    }
    if (errnum == EFBIG && !sigemptyset(&too_large) && !sigaddset(&too_large, SIGXFSZ))
        sigtimedwait(&too_large, NULL, &(struct timespec){0});
    if (errnum && reserve && record->type != JOURNAL_MEMORY) { /* its room is for the gaps */
        record->append_error = (uint32_t)errnum;
        journal_seal(record, text);
        write_to_reserve(record);
    }
}

static void map_reserve(int fd)
{
    void *page =
        mapping_by_system_call(NULL, sizeof *reserve, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    reserve = page == MAP_FAILED ? NULL : page;
}

void journal_start(bool is_recorded)
{
    const char *folder = getenv(RECORD_FOLDER_VARIABLE);
    struct guard guard;

    if (!folder || strlen(folder) + sizeof "/" JOURNAL_NAME > sizeof path ||
        !recorder.guard_enter(&guard))
        return;
    stpcpy(stpcpy(path, folder), "/" JOURNAL_NAME);
    int fd = open_journal();
    if (fd < 0 || !is_recorded) {
        path[0] = '\0';
    } else {
        flock(fd, LOCK_SH | LOCK_NB);
        map_reserve(fd);
    }
    if (fd >= 0)
        append(fd,
               &(struct journal_record){.type = JOURNAL_STARTED,
                                        .pid = (uint32_t)getpid(),
                                        .parent = (uint32_t)getppid(),
                                        .number = is_recorded && !getenv(RANKS_VARIABLE),
                                        .peak = resident_peak_at_start()},
               "");
    recorder.guard_leave(&guard);
}

bool journal_is_open(void)
{
    return path[0];
}

/* The count of OOM kills just after a death tells whether it was one. The gauge is too large for
 * the stack of a handler of SIGCHLD. Call in a guard. */
static void note_memory(void)
{
    static struct memory_gauge gauge;
    static char text[JOURNAL_TEXT_MAX + 1];
    static atomic_bool is_taken;
    struct memory_reading reading;

    if (atomic_exchange(&is_taken, true))
        return;
    gauge.boot = recorder.boot();
    gauge_identify(&gauge);
    gauge_find(&gauge);
    if (gauge_read(&gauge, &reading)) {
        reading.time = (uint64_t)clock_now();
        reading_to_text(&reading, text);
        append(open_journal(), &(struct journal_record){.type = JOURNAL_MEMORY}, text);
    }
    is_taken = false;
}

void journal_write(struct journal_record *record, const char *text)
{
    struct guard guard;

    if (!journal_is_open())
        return;
    bool is_guarded = recorder.guard_enter(&guard);
    append(open_journal(), record, text);
    if (record->type == JOURNAL_ENDED && record->number == SIGKILL)
        note_memory();
    if (is_guarded)
        recorder.guard_leave(&guard);
}

void journal_note_failure(int errnum)
{
    static _Atomic pid_t noted;
    pid_t pid = getpid();

    if (atomic_exchange(&noted, pid) != pid)
        journal_write(&(struct journal_record){.type = JOURNAL_UNWRITTEN,
                                               .pid = (uint32_t)pid,
                                               .number = (uint32_t)errnum},
                      program_invocation_name);
}
