/* Announces each program that this process starts, so that one that leaves no trace is missed. */
#include "config.h"

#include "preload/runtime/exec_check.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/path.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/journal.h"
#include "preload/runtime/resident.h"
#include "preload/runtime/runtime.h"
#include "preload/runtime/unseen.h"

static pid_t recorded_pid;

/* Another library's execv may call our execve. This is a pid because a vfork child leaves it set in
 * its parent. */
static THREAD_LOCAL pid_t process_in_exec;

void upcoming_start(bool is_recorded)
{
    recorded_pid = is_recorded ? getpid() : 0;
}

/* Returns 0 or an errno value. */
static int locate(char found[UPCOMING_PATH_SIZE], int folder, const char *path, bool searches)
{
    char link[32];
    ssize_t size = 0;

    if (searches)
        return executable_find(found, UPCOMING_PATH_SIZE, path);
    if (folder != AT_FDCWD && *path != '/') {
        snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
        size = readlink(link, found, UPCOMING_PATH_SIZE - 2);
        found[MAX(size, 0)] = '\0';
        if (size <= 0 || access(found, F_OK))
            size = stpcpy(found, link) - found;
        if (*path)
            found[size++] = '/';
    }
    if ((size_t)size + strlen(path) >= UPCOMING_PATH_SIZE)
        return ENAMETOOLONG;
    stpcpy(found + size, path);
    return 0;
}

void upcoming_inspect(struct upcoming *program, int folder, const char *path, bool searches)
{
    struct guard guard;
    bool is_guarded = recorder.guard_enter(&guard);

    program->is_announced = false;
    program->time = clock_now();
    int errnum = path ? locate(program->path, folder, path, searches) : ENOENT;
    if (errnum) {
        program->obstacle = errnum == ENOENT ? OBSTACLE_MISSING : OBSTACLE_NONE;
        *stpncpy(program->path, path ? path_base(path) : "", NAME_MAX) = '\0';
    } else {
        program->obstacle = executable_inspect(program->path);
    }
    /* Without /proc, a descriptor's file cannot be found but may well run. */
    if (program->obstacle == OBSTACLE_MISSING && folder != AT_FDCWD)
        program->obstacle = OBSTACLE_NONE;
    if (!program->obstacle && !environment_can_preload())
        program->obstacle = OBSTACLE_LIBRARY;
    if (is_guarded)
        recorder.guard_leave(&guard);
}

void upcoming_add_obstacle(struct upcoming *program, enum obstacle obstacle)
{
    if (!program->obstacle)
        program->obstacle = obstacle;
}

bool upcoming_takes_preload(const struct upcoming *program)
{
    return program->obstacle != OBSTACLE_PROCESSOR && program->obstacle != OBSTACLE_LIBC &&
           program->obstacle != OBSTACLE_LIBRARY;
}

/* With no journal, only what the file shows can be told, and it cannot be taken back. */
static void mark_own_trace(const struct upcoming *program)
{
    static atomic_bool given;
    char subject[UNSEEN_SUBJECT_MAX];
    struct guard guard;

    resident_note_first();
    if (!recorder.guard_enter(&guard))
        return;
    if (!access(program->path, X_OK)) {
        snprintf(subject, sizeof subject, "%.400s: it %s", program->path,
                 obstacle_text(program->obstacle));
        recorder.note_unseen(UNSEEN_PROGRAM, subject);
        recorder.warn_once(&given, "cannot trace %s", subject);
    }
    recorder.guard_leave(&guard);
}

static void announce(struct upcoming *program, pid_t pid, bool may_fail)
{
    program->pid = pid;
    if ((program->is_announced = journal_is_open()))
        journal_write(&(struct journal_record){.type = JOURNAL_EXEC,
                                               .pid = (uint32_t)pid,
                                               .number = program->obstacle,
                                               .time = program->time},
                      program->path);
    else if (program->obstacle && !(may_fail && program->obstacle == OBSTACLE_PROCESSOR))
        mark_own_trace(program);
}

void upcoming_before_exec(struct upcoming *program)
{
    pid_t pid = getpid();

    if (!recorded_pid || program->obstacle == OBSTACLE_MISSING || process_in_exec == pid ||
        (!runtime.options.children && pid != recorded_pid))
        return;
    process_in_exec = pid;
    program->time = clock_now();
    announce(program, pid, true);
    if (pid == recorded_pid)
        unseen_finish();
    resident_note_peak(false);
    recorder.note_exec();
}

void upcoming_after_exec(struct upcoming *program)
{
    process_in_exec = 0;
    upcoming_retract(program);
}

void upcoming_note_child(struct upcoming *program, pid_t child)
{
    if (program->obstacle == OBSTACLE_MISSING)
        program->obstacle = OBSTACLE_NONE; /* its file actions may have changed the folder */
    if (recorded_pid && runtime.options.children)
        announce(program, child, false);
}

void upcoming_retract(struct upcoming *program)
{
    if (program->is_announced)
        journal_write(
            &(struct journal_record){.type = JOURNAL_EXEC_FAILED, .pid = (uint32_t)program->pid},
            "");
    program->is_announced = false;
}
