/* Reads /proc for a process that is to be attached to, and puts each obstacle into words. */
#include "config.h"

#include "utils/litl_record/target.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/executable.h"
#include "base/filesystem.h"
#include "base/launcher.h"

#define INSTEAD "or start it under litl_record"

void target_list_threads(pid_t pid, thread_list *threads)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    threads->count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

        if (tid && !vec_push(threads, tid))
            break;
    }
    if (folder)
        closedir(folder);
}

static const char *find_status(pid_t tid, const char *name)
{
    static char text[64 << 10]; /* the list of groups may be long */
    char label[32];

    launcher_read_proc(tid, "status", text, sizeof text);
    int size = snprintf(label, sizeof label, "\n%s:\t", name);
    const char *line = strstr(text, label);
    return line ? line + size : NULL;
}

char target_state(pid_t tid)
{
    const char *value = find_status(tid, "State");

    return (char)(value ? *value : 0);
}

long long target_number(pid_t tid, const char *name, int base)
{
    const char *value = find_status(tid, name);

    return value ? (long long)strtoull(value, NULL, base) : -1;
}

static bool has_ended(pid_t tid)
{
    return strchr("ZX", target_state(tid));
}

pid_t target_live_thread(pid_t pid)
{
    thread_list threads = {0};
    pid_t found = has_ended(pid) ? 0 : pid;

    if (!found)
        target_list_threads(pid, &threads);
    for (size_t i = 0; !found && i < threads.count; i++)
        found = has_ended(threads.items[i]) ? 0 : threads.items[i];
    free(threads.items);
    return found;
}

static bool is_same_file(pid_t tid, const char *place, const char *path, const char *own)
{
    char theirs[PATH_MAX + 64];
    struct stat there, here;

    snprintf(theirs, sizeof theirs, "/proc/%d/%s%s", tid, place, path);
    return !stat(theirs, &there) && !stat(own, &here) && there.st_dev == here.st_dev &&
           there.st_ino == here.st_ino;
}

bool target_sees(pid_t tid, const char *path)
{
    return is_same_file(tid, "root", path, path);
}

int target_refuse(struct report *report, pid_t pid, const char *format, ...)
{
    char reason[sizeof report->message - 64];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return report_failure(report, EPERM, "cannot attach to process %d: %s", pid, reason);
}

/* The kernel gives the files of such a process to root. */
static bool is_dumpable(pid_t tid)
{
    char path[64];
    struct stat status;

    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    return stat(path, &status) || status.st_uid == geteuid();
}

static bool has_only_id(pid_t tid, const char *name, unsigned long id)
{
    char *text = (char *)find_status(tid, name);

    for (int i = 0; text && i < 3; i++)
        if (strtoul(text, &text, 10) != id)
            return false;
    return true;
}

int target_explain_denial(pid_t pid, pid_t tid, int errnum, struct report *report)
{
    long long debugger = target_number(tid, "TracerPid", 10);
    char scope[8];

    filesystem_read_text("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    if (debugger > 0)
        return target_refuse(report, pid, "process %lld is debugging or tracing it; end that first",
                             debugger);
    if (!is_dumpable(tid))
        return target_refuse(report, pid,
                             "it is not dumpable, after PR_SET_DUMPABLE or a change of user, so "
                             "the kernel forbids ptrace; start it under litl_record instead");
    if (!has_only_id(tid, "Gid", getegid()))
        return target_refuse(report, pid,
                             "it runs as group %lld, and the kernel allows ptrace only from the "
                             "same; run litl_record as that group, through sg or newgrp",
                             target_number(tid, "Gid", 10));
    if (*scope == '1')
        return target_refuse(report, pid,
                             "kernel.yama.ptrace_scope is 1, which allows ptrace only of a "
                             "process's descendants; have the program call prctl(PR_SET_PTRACER, "
                             "PR_SET_PTRACER_ANY), ask the administrator for 0, " INSTEAD);
    if (*scope > '1')
        return target_refuse(report, pid,
                             "kernel.yama.ptrace_scope is %c, which forbids users ptrace; ask the "
                             "administrator for 0, " INSTEAD,
                             *scope);
    if (target_number(getpid(), "Seccomp", 10) > 0)
        return target_refuse(report, pid,
                             "ptrace is refused (%s), perhaps by the seccomp filter that this "
                             "command runs under; start the container with --cap-add=SYS_PTRACE, "
                             "or start the program under litl_record",
                             strerror(errnum));
    return target_refuse(report, pid,
                         "ptrace is refused (%s), perhaps by SELinux or AppArmor, or because the "
                         "process has more rights than this one; ask the administrator, " INSTEAD,
                         strerror(errnum));
}

uint64_t target_auxiliary_value(pid_t tid, unsigned long type)
{
    unsigned long items[256] = {0};

    launcher_read_proc(tid, "auxv", (char *)items, sizeof items);
    for (size_t i = 0; i < COUNT_OF(items) && items[i]; i += 2)
        if (items[i] == type)
            return items[i + 1];
    return 0;
}

/* A filter that this process has too lets it work, and so will let the recorder. */
static bool has_own_filter(pid_t tid)
{
    long long mode = target_number(tid, "Seccomp", 10);

    return mode == 1 || mode > target_number(getpid(), "Seccomp", 10) ||
           target_number(tid, "Seccomp_filters", 10) >
               target_number(getpid(), "Seccomp_filters", 10);
}

static bool has_shadow_stack(pid_t tid)
{
    const char *features = find_status(tid, "x86_Thread_features");

    return features && !strncmp(features, "shstk", strlen("shstk"));
}

static int check_program(pid_t pid, pid_t tid, struct report *report)
{
    char path[SCRIPT_LINE];

    snprintf(path, sizeof path, "/proc/%d/exe", tid);
    if (access(path, F_OK))
        return errno == ENOENT ? target_refuse(report, pid, "it runs no program")
                               : target_explain_denial(pid, tid, errno, report);
    enum obstacle obstacle =
        target_auxiliary_value(tid, AT_SECURE) ? OBSTACLE_PRIVILEGED : executable_inspect(path);
    if (obstacle)
        return target_refuse(report, pid, "it %s", obstacle_text(obstacle));
    if (!access("/proc/self/ns/pid", F_OK) && !is_same_file(tid, "ns/pid", "", "/proc/self/ns/pid"))
        return target_refuse(report, pid, "it is in a container; run litl_record in there");
    if (has_own_filter(tid))
        return target_refuse(report, pid,
                             "it has a seccomp filter, which might kill it for the recorder's "
                             "system calls; start it under litl_record instead");
    if (has_shadow_stack(tid))
        return target_refuse(report, pid, "it has a shadow stack; start it under litl_record");
    return 0;
}

/* /proc may be mounted with hidepid. */
static const char *explain_absence(pid_t pid)
{
    if (target_state(pid))
        return "it has ended";
    if (!kill(pid, 0))
        return "/proc hides it, as it does a process that is not dumpable or of another group; run "
               "litl_record as its group, " INSTEAD;
    return errno == EPERM ? "it belongs to another user; run litl_record as that user"
                          : "there is no such process";
}

int target_check(pid_t pid, struct report *report)
{
    pid_t tid = target_live_thread(pid);

    if (!tid)
        return target_refuse(report, pid, "%s", explain_absence(pid));
    long long group = target_number(tid, "Tgid", 10), user = target_number(tid, "Uid", 10);
    if (group != pid)
        return target_refuse(report, pid, "it is a thread of process %lld; name that", group);
    if (pid == getpid())
        return target_refuse(report, pid, "it is this command");
    if (user != geteuid())
        return target_refuse(report, pid, "it belongs to user %lld; run litl_record as that user",
                             user);
    if (!has_only_id(tid, "Uid", geteuid()))
        return target_refuse(report, pid, "it %s", obstacle_text(OBSTACLE_PRIVILEGED));
    if (target_number(tid, "TracerPid", 10) > 0)
        return target_explain_denial(pid, tid, EPERM, report);
    if (target_state(tid) == 'T')
        return target_refuse(report, pid, "it is stopped; continue it first (kill -CONT %d)", pid);
    return check_program(pid, tid, report);
}

/* 0 for a thread that sleeps, or where the kernel does not tell. */
static int64_t time_if_runnable(pid_t tid)
{
    char text[96];

    launcher_read_proc(tid, "schedstat", text, sizeof text);
    return target_state(tid) == 'R' ? strtoll(text, NULL, 10) : 0;
}

void target_await_progress(pid_t pid)
{
    const int64_t enough_ns = 200000, deadline = clock_now() + 1000000000;
    thread_list threads = {0};

    target_list_threads(pid, &threads);
    int64_t *starts = calloc(threads.count + 1, sizeof *starts);
    for (size_t i = 0; starts && i < threads.count; i++)
        starts[i] = time_if_runnable(threads.items[i]);
    for (size_t i = 0; starts && i < threads.count; i++)
        for (int64_t time; starts[i] && (time = time_if_runnable(threads.items[i])) &&
                           time - starts[i] < enough_ns && clock_now() < deadline;)
            usleep(1000);
    free(starts);
    free(threads.items);
}

char **target_environment(pid_t tid)
{
    const size_t room = 2 << 20, most = room / 16;
    char **entries = calloc(1, most * sizeof *entries + room);

    if (!entries)
        return NULL;
    char *text = (char *)(entries + most);
    size_t size = launcher_read_proc(tid, "environ", text, room), count = 0;
    for (size_t at = 0; at < size && count + 1 < most; at += strlen(text + at) + 1)
        entries[count++] = text + at;
    return entries;
}
