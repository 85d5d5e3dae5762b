/* Asks a running process to record, waits, and lets go. Letting go needs no ptrace: the process
 * notices it, just as it would notice our death. */
#include "config.h"

#include "utils/litl_record/attach.h"

#include "utils/litl_record/inject.h"

#if CAN_ATTACH

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/name.h"
#include "base/out.h"
#include "base/rank.h"
#include "utils/litl_record/memory_watch.h"

#define ANSWER_NS ((int64_t)30000000000)
#define SHORT_NAP_NS 1000000
#define LONG_NAP_NS 50000000

struct attachment {
    struct launch *launch;
    pid_t pid;
    struct report *report;
    struct inject_paths paths;
    struct attach_request *request;
    sigset_t signals;
    bool is_wanted;
};

/* %p and %r stand for the process's own, and its environment gives the rank. */
static int name_trace(const struct attachment *attachment, char pattern[PATH_MAX])
{
    const char *given = attachment->launch->given_name;
    char **own = environ, **theirs = target_environment(target_live_thread(attachment->pid));
    char ranked[PATH_MAX];
    size_t size = 0;

    if (!(environ = theirs)) {
        environ = own;
        return report_no_memory(attachment->report);
    }
    bool is_rank = rank_is_launched();
    long long rank = rank_of_process();
    environ = own;
    free(theirs);
    const char *from = given ? given : is_rank ? "trace.%p.r%r.litl" : DEFAULT_NAME;
    if (is_rank && name_for_ranks(ranked, from))
        from = ranked;
    for (; *from && size + 32 < PATH_MAX; from++)
        if (from[0] == '%' && (from[1] == 'p' || (from[1] == 'r' && rank >= 0)))
            size +=
                (size_t)sprintf(pattern + size, "%lld", *++from == 'p' ? attachment->pid : rank);
        else if ((pattern[size++] = *from) == '%' && from[1])
            pattern[size++] = *++from;
    pattern[size] = '\0';
    return *from
               ? report_failure(attachment->report, ENAMETOOLONG, "%s: the name is too long", given)
               : 0;
}

static int find_library(const struct attachment *attachment, char path[PATH_MAX], const char *name)
{
    return launch_need_library(path, name, "install litl-ng again", attachment->report);
}

static int copy_settings(struct attach_request *request, struct report *report)
{
    char *to = request->settings, *end = to + sizeof request->settings;

    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, "LITL_", strlen("LITL_")) != 0 ||
            !strncmp(*entry, RANKS_VARIABLE "=", strlen(RANKS_VARIABLE "=")))
            continue;
        if (strlen(*entry) + 2 > (size_t)(end - to))
            return report_failure(report, E2BIG, "the LITL_ variables are too long to pass on");
        to = stpcpy(to, *entry) + 1;
    }
    return 0;
}

static int map_request(struct attachment *attachment)
{
    static const struct attach_request empty;
    const char *path = attachment->paths.request;
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int errnum = fd < 0 ? errno : -write_fully(fd, &empty, sizeof empty);
    void *request =
        errnum ? MAP_FAILED : mmap(NULL, sizeof empty, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    errnum = errnum ? errnum : errno;
    if (fd >= 0)
        close(fd);
    if (request == MAP_FAILED)
        return report_failure(attachment->report, errnum, "%s: cannot write: %s", path,
                              strerror(errnum));
    attachment->request = request;
    return 0;
}

static int hold_request(struct attachment *attachment)
{
    pthread_mutex_t *mutex = &attachment->request->wanted.mutex;
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    attachment->is_wanted = !pthread_mutex_init(mutex, &attributes) && !pthread_mutex_lock(mutex);
    pthread_mutexattr_destroy(&attributes);
    return attachment->is_wanted ? 0
                                 : target_refuse(attachment->report, attachment->pid,
                                                 "this system has no robust mutexes");
}

static void let_go(struct attachment *attachment)
{
    if (attachment->is_wanted)
        pthread_mutex_unlock(&attachment->request->wanted.mutex);
    attachment->is_wanted = false;
}

static int make_request(struct attachment *attachment)
{
    struct inject_paths *paths = &attachment->paths;
    const struct launch *launch = attachment->launch;

    /* Readers pass by a file with this ending. */
    snprintf(paths->request, sizeof paths->request, "%s/.request.lock", launch->folder);
    snprintf(paths->failure, sizeof paths->failure, "%s/.failure", launch->folder);
    int result = map_request(attachment);
    struct attach_request *request = attachment->request;
    if (result || (result = find_library(attachment, paths->library, "liblitl-attach.so")) ||
        (result = find_library(attachment, request->recorder_path, "liblitl.so.0")) ||
        (result = find_library(attachment, request->runtime_path, "liblitl-alloc.so")) ||
        (launch->has_mpi &&
         (result = find_library(attachment, request->mpi_path, "liblitl-mpi.so"))) ||
        (result = copy_settings(request, attachment->report)))
        return result;
    pid_t tid = target_live_thread(attachment->pid);
    bool sees_library = target_sees(tid, paths->library);
    if (tid && (!sees_library || !target_sees(tid, launch->output)))
        return target_refuse(attachment->report, attachment->pid,
                             "it has mounts or a root of its own, and cannot see %s; %s",
                             sees_library ? launch->output : paths->library,
                             sees_library ? "give -o a folder that it has too"
                                          : "run a litl_record from in there");
    return hold_request(attachment);
}

/* True if a signal asks us to stop. */
static bool nap(const struct attachment *attachment, int64_t nanoseconds)
{
    int number = sigtimedwait(&attachment->signals, NULL, &(struct timespec){0, nanoseconds});

    return number > 0 && number != SIGCHLD;
}

/* A stop can cut a system call short, which must then be mended. So a child in a session of its own
 * does the stopping, and finishes that step if we are killed. But a process that is our own child
 * may be out of its reach. */
static int send_request(struct attachment *attachment)
{
    struct attach_request *request = attachment->request;
    struct report *report = attachment->report;
    bool is_child = target_number(attachment->pid, "PPid", 10) == getpid();
    pid_t helper = is_child ? -1 : fork();
    int status = 0;

    if (helper < 0)
        return inject(attachment->pid, &attachment->paths, request, report);
    if (!helper) {
        setsid();
        if (!inject(attachment->pid, &attachment->paths, request, report))
            _exit(EXIT_SUCCESS);
        snprintf(request->refusal, sizeof request->refusal, "%.1000s", report->message);
        _exit(EXIT_FAILURE);
    }
    while (!waitpid(helper, &status, WNOHANG))
        if (nap(attachment, LONG_NAP_NS))
            let_go(attachment);
    if (WIFSIGNALED(status))
        return target_refuse(report, attachment->pid, "the helper was ended by signal %d",
                             WTERMSIG(status));
    return status ? report_failure(report, EPERM, "%s", request->refusal) : 0;
}

static int await_answer(struct attachment *attachment)
{
    const struct attach_request *request = attachment->request;
    struct report *report = attachment->report;
    pid_t pid = attachment->pid;
    char reason[PATH_MAX] = "";

    for (int64_t start = clock_now(); request->state == ATTACH_ASKED;) {
        if (readlink(attachment->paths.failure, reason, sizeof reason - 1) > 0)
            return target_refuse(report, pid, "it cannot load the recorder: %s%s",
                                 *reason == '2' ? "its glibc gives no reason, in version " : "",
                                 reason);
        if (!target_live_thread(pid) && request->state == ATTACH_ASKED)
            return target_refuse(report, pid, "it has ended");
        if (nap(attachment, SHORT_NAP_NS) || clock_now() - start > ANSWER_NS)
            return target_refuse(report, pid, "it has not answered, and is not being recorded");
    }
    return request->state == ATTACH_REFUSED ? target_refuse(report, pid, "%s", request->refusal)
                                            : 0;
}

/* The watcher ends after closing the trace, or with the program. */
static bool is_attached(const struct attachment *attachment)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task/%u", attachment->pid, attachment->request->watcher);
    return !access(path, F_OK);
}

static void await_end(const struct attachment *attachment, uint64_t duration)
{
    struct memory_watch watch;
    int64_t start = clock_now();

    memory_watch_start(&watch, attachment->launch, attachment->pid);
    for (uint64_t passed = 0; is_attached(attachment) && (!duration || passed < duration);
         passed = (uint64_t)(clock_now() - start)) {
        memory_watch_look(&watch, attachment->launch, LONG_NAP_NS, LONG_NAP_NS);
        if (nap(attachment, duration ? (int64_t)MIN(duration - passed, LONG_NAP_NS) : LONG_NAP_NS))
            return;
    }
    memory_watch_end(&watch, attachment->launch);
}

/* False if the process is stopped, or the user will not wait. */
static bool detach(struct attachment *attachment)
{
    static const char *const reasons[] = {
        [ATTACH_RECORDING] = "has died, or has left its program unseen",
        [ATTACH_EXITED] = "has exited",
        [ATTACH_CALLED_EXEC] = "has called exec",
        [ATTACH_CHANGED_IDENTITY] = "has changed its user, groups or namespaces",
        [ATTACH_STARTED_OWN_TRACE] = "has started a trace of its own"};
    const struct attach_request *request = attachment->request;

    let_go(attachment);
    while (is_attached(attachment))
        if (target_state((pid_t)request->watcher) == 'T' || nap(attachment, SHORT_NAP_NS)) {
            report_note(attachment->report, "process %d will close %s when it next runs",
                        attachment->pid, attachment->launch->output);
            return false;
        }
    unsigned state = request->state;
    if (state < COUNT_OF(reasons) && reasons[state])
        report_note(attachment->report, "process %d %s, which ends the recording", attachment->pid,
                    reasons[state]);
    return true;
}

/* They stay blocked afterwards, so that a second Ctrl-C does not cost the trace. */
static void block_signals(sigset_t *signals)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD};

    sigemptyset(signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(signals, numbers[i]);
    /* Under nohup. A shell's background jobs ignore SIGINT, and may still be sent it. */
    if (signal(SIGHUP, SIG_IGN) == SIG_IGN)
        sigdelset(signals, SIGHUP);
    sigprocmask(SIG_BLOCK, signals, NULL);
    signal(SIGCHLD, SIG_DFL);
}

int attach_record(struct launch *launch, uint64_t duration, struct report *report)
{
    static struct attachment attachment;
    char pattern[PATH_MAX], program[64];

    attachment = (struct attachment){launch, launch->pid, .report = report};
    block_signals(&attachment.signals);
    snprintf(program, sizeof program, "/proc/%d/exe", launch->pid);
    if (!realpath(program, launch->program))
        snprintf(launch->program, sizeof launch->program, "process %d", launch->pid);
    int result = target_check(launch->pid, report);
    if (result || (result = name_trace(&attachment, pattern)) ||
        (result = launch_prepare(launch, pattern, report)))
        return result;
    if ((result = make_request(&attachment)) || (result = send_request(&attachment)) ||
        (result = await_answer(&attachment))) {
        let_go(&attachment);
        launch_discard(launch);
        return result;
    }
    report_note(report, "attached to process %d%s", launch->pid,
                duration ? "" : "; Ctrl-C detaches");
    await_end(&attachment, duration);
    bool is_closed = detach(&attachment);
    munmap(attachment.request, sizeof *attachment.request);
    return !is_closed;
}

#else

int attach_record(struct launch *launch, uint64_t duration, struct report *report)
{
    (void)duration;
    return target_refuse(report, launch->pid,
                         "that takes glibc on x86-64 or aarch64, and a litl-ng built with libdw "
                         "(libdw-dev); start the program under litl_record instead");
}

#endif
