/* Starts the command and waits for it. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/counter.h"
#include "base/filesystem.h"
#include "preload/runtime/options.h"
#include "utils/litl_record/compact.h"
#include "utils/litl_record/launch.h"
#include "utils/litl_record/memory_watch.h"
#include "utils/litl_record/witness.h"

/* The end of a job that is killed as a whole is known to within this part of its length. */
#define ALIVE_PART 32
#define ALIVE_LOCAL_MIN_NS ((int64_t)50000000)
#define ALIVE_SHARED_MIN_NS ((int64_t)1000000000) /* every rank of a job writes to one server */
#define ALIVE_HASTE 5                             /* times as often, when memory is running out */
#define ALIVE_MAX_NS ((int64_t)60000000000)

static const int forwarded[] = {SIGHUP,    SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2,
                                SIGALRM,   SIGXCPU, SIGABRT, SIGWINCH, SIGURG,  SIGPROF,
                                SIGVTALRM, SIGPWR,  SIGCHLD, SIGPIPE,  SIGXFSZ};

/* A pipe that exec closes tells a command that could not start from one that exits with 127. */
static pid_t start(char *const *arguments, const sigset_t *mask, void (*on_child)(int),
                   const struct options *options, int *errnum)
{
    int ends[2];
    char pid[24];

    if (pipe2(ends, O_CLOEXEC)) {
        *errnum = errno;
        return -1;
    }
    pid_t child = fork();
    if (!child) {
        signal(SIGCHLD, on_child);
        /* Until liblitl-alloc has its handlers, these must not end the command. */
        if (options->toggle_signal)
            signal((int)options->toggle_signal, SIG_IGN);
        if (options->snapshot_signal)
            signal((int)options->snapshot_signal, SIG_IGN);
        if (options->dump_signal)
            signal((int)options->dump_signal, SIG_IGN);
        snprintf(pid, sizeof pid, "%ld", (long)getpid());
        setenv(FIRST_PID_VARIABLE, pid, 1);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(arguments[0], arguments);
        *errnum = errno;
        _exit(write(ends[1], errnum, sizeof *errnum) < 0 ? 126 : 127);
    }
    *errnum = child < 0 ? errno : 0;
    close(ends[1]);
    while (read(ends[0], errnum, sizeof *errnum) < 0 && errno == EINTR)
        continue;
    close(ends[0]);
    return child;
}

void launch_make_writes_safe(struct launch *launch)
{
    sigset_t signals;

    /* The command still finds these closed. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, &launch->mask);
}

static void note_end(struct launch *launch, int status, const struct rusage *usage)
{
    launch_write_journal(
        launch,
        &(struct journal_record){.type = JOURNAL_ENDED,
                                 .pid = (uint32_t)launch->pid,
                                 .number = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0,
                                 .time = clock_now(),
                                 .peak = (uint64_t)usage->ru_maxrss << 10},
        "");
}

static int64_t shortest_alive_interval(const struct launch *launch)
{
    int fd = open(launch->folder, O_RDONLY | O_CLOEXEC);
    bool is_local = fd >= 0 && filesystem_is_local(fd);

    if (fd >= 0)
        close(fd);
    return is_local ? ALIVE_LOCAL_MIN_NS : ALIVE_SHARED_MIN_NS;
}

/* If SIGKILL takes us with the command, nobody notes its end. So while waiting for a signal, note
 * that it is alive, and the memory in use, once `*due` has come. */
static int await_signal(struct launch *launch, struct memory_watch *watch, const sigset_t *signals,
                        siginfo_t *info, int64_t shortest, int64_t *due)
{
    int64_t now = clock_now();

    if (now >= *due) {
        int64_t usual = MIN(MAX((now - launch->start_time) / ALIVE_PART, shortest), ALIVE_MAX_NS);
        char text[JOURNAL_TEXT_MAX + 1];

        *due = now + memory_watch_look(watch, launch, usual, shortest / ALIVE_HASTE);
        reading_to_text(&watch->latest, text);
        now = MAX(now, (int64_t)watch->latest.time);
        launch_write_journal(launch, &(struct journal_record){.type = JOURNAL_ALIVE, .time = now},
                             text);
    }
    int64_t left = MAX(*due - now, 0);
    return sigtimedwait(signals, info,
                        &(struct timespec){(time_t)(left / 1000000000), (long)(left % 1000000000)});
}

int launch_run(struct launch *launch, char *const *arguments, int *errnum)
{
    sigset_t signals;
    siginfo_t info;
    struct options options;
    struct memory_watch watch;
    struct rusage usage = {0};
    int status = 0;

    /* They stay blocked afterwards, so that a second Ctrl-C does not cost the trace. */
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(forwarded); i++)
        sigaddset(&signals, forwarded[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&signals, number);
    options_read(&options, NULL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    launch->follows_children = options.children;
    memory_watch_start(&watch, launch, 0);
    launch->start_time = clock_now();

    pid_t child = launch->pid =
        start(arguments, &launch->mask, signal(SIGCHLD, SIG_DFL), &options, errnum);
    if (child < 0)
        return 0;
    launch_write_journal(launch,
                         &(struct journal_record){.type = JOURNAL_EXEC,
                                                  .pid = (uint32_t)child,
                                                  .time = launch->start_time},
                         launch->program);
    witness_start();
    struct compactor *compactor = options.children ? compact_start(launch->folder) : NULL;
    int64_t shortest = shortest_alive_interval(launch), due = launch->start_time + shortest;
    while (!wait4(child, &status, WNOHANG, &usage)) {
        int number = await_signal(launch, &watch, &signals, &info, shortest, &due);
        /* The terminal signals the whole group, so the command has had those already. */
        bool is_from_terminal = number > 0 && info.si_code == SI_KERNEL &&
                                (number == SIGINT || number == SIGQUIT || number == SIGWINCH);

        if (number > 0 && number != SIGCHLD && !witness_has_reached(child, &info) &&
            !is_from_terminal && info.si_pid != child && info.si_pid != getpid())
            kill(child, number);
    }
    note_end(launch, status, &usage);
    memory_watch_end(&watch, launch);
    compact_stop(compactor);
    witness_stop();
    return status;
}
