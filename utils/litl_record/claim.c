/* Holds the output's name from before the command starts until its traces are gathered.
 *
 * The trace's own lock cannot do that: it is the recorder's, and goes with each exec. */
#include "config.h"

#include "utils/litl_record/claim.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/filesystem.h"
#include "base/name.h"
#include "base/path.h"
#include "format/outfile.h"
#include "format/replace.h"
#include "format/ring.h"
#include "format/side.h"
#include "utils/litl_record/task_name.h"

#define RUN_PREFIX "run-"

static struct replacement replacement = {.lock.fd = -1};
static bool is_claimed;

/* A side file has only its flock to speak for it, and that may be missing. */
static bool is_in_use(char *path)
{
    size_t size = strlen(path), ending = strlen(".0a1b2c3d" SIDE_ENDING);

    if (outfile_is_being_recorded(path))
        return true;
    if (strcmp(path_ending(path), SIDE_ENDING) != 0 || size < ending || path[size - ending] != '.')
        return false;
    path[size - ending] = '\0';
    bool is_live = outfile_is_being_recorded(path);
    path[size - ending] = '.';
    return is_live;
}

static void clear_run(const char *path)
{
    DIR *folder = opendir(path);
    char inner[PATH_MAX];

    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_type != DT_DIR &&
            snprintf(inner, sizeof inner, "%s/%s", path, entry->d_name) < PATH_MAX &&
            !is_in_use(inner))
            unlink(inner);
    if (folder)
        closedir(folder);
    rmdir(path);
}

/* Whether the trace is read together with the children in the folder of this name. */
static bool needs_run(const char *trace, const char *run)
{
    struct occupant found;
    struct trace_set input = {0};

    occupant_look(&found, trace);
    bool needs = header_is_of_process(&found.header) && !trace_set_add_file(&input, trace) &&
                 input.processes.count && input.processes.items[0]->run &&
                 !strcmp(input.processes.items[0]->run, run);
    trace_set_free(&input);
    return needs;
}

/* The claim has a folder for each run. This run's stays, and those of kept traces. */
static void clear_runs(const struct launch *launch, bool may_undo)
{
    DIR *folder = opendir(launch->claim);
    char path[PATH_MAX];
    struct stat status;

    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (!strncmp(entry->d_name, RUN_PREFIX, strlen(RUN_PREFIX)) &&
            snprintf(path, sizeof path, "%s/%s", launch->claim, entry->d_name) < PATH_MAX &&
            !lstat(path, &status) && S_ISDIR(status.st_mode) && strcmp(path, launch->folder) != 0 &&
            !needs_run(replacement.kept, entry->d_name) &&
            !(may_undo && needs_run(replacement.older, entry->d_name)))
            clear_run(path);
    if (folder)
        closedir(folder);
}

void launch_unclaim(const struct launch *launch)
{
    if (!is_claimed)
        return;
    is_claimed = false;
    clear_runs(launch, false);
    rmdir(launch->claim);
    replace_end(&replacement, true);
}

bool launch_release(const struct launch *launch)
{
    clear_run(launch->folder);
    launch_unclaim(launch);
    return access(launch->folder, F_OK);
}

void launch_discard(const struct launch *launch)
{
    is_claimed = false;
    clear_run(launch->folder);
    rmdir(launch->claim);
    unlink(replacement.target);
    replace_end(&replacement, false);
}

static void *renew_lease(void *fd)
{
    do
        sleep(OCCUPANT_LEASE_SECONDS / 10);
    while (!futimens((int)(intptr_t)fd, NULL) || errno != EBADF);
    return NULL;
}

/* Signals are for the main thread to pass on. */
int launch_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    sigset_t all, before;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int errnum = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return errnum;
}

/* Other nodes can tell only by the lock's age whether we are alive. */
static void start_renewing(int lock_fd)
{
    pthread_t thread;

    if (lock_fd < 0 || filesystem_is_local(lock_fd))
        return;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a descriptor of its own, which stays open */
    if (!launch_start_thread(&thread, renew_lease,
                             (void *)(intptr_t)fcntl(lock_fd, F_DUPFD_CLOEXEC, 3)))
        pthread_detach(thread);
}

/* Takes `wanted`, or else a name derived from it that nothing has. An array's task may come to want
 * another. */
static int lock_name(struct launch *launch, char wanted[PATH_MAX])
{
    char own[PATH_MAX];

    replacement.name = launch->output;
    snprintf(launch->output, PATH_MAX, "%s", wanted);
    int result = replace_begin(&replacement);
    const char *pattern = task_name_divert(wanted, result == -EBUSY, own);
    if (pattern) {
        replace_end(&replacement, false);
        launch->given_name = pattern;
        memcpy(wanted, own, PATH_MAX);
        memcpy(launch->output, own, PATH_MAX);
        result = replace_begin(&replacement);
    }
    if (!result)
        task_name_clear(&replacement);
    for (unsigned attempt = 0; attempt < 10000; attempt++) {
        bool may_replace = !attempt && !launch->is_per_process;

        if (attempt && access(launch->output, F_OK))
            result = replace_begin(&replacement);
        if (!result && !may_replace && replacement.found.kind == OCCUPANT_TRACE) {
            replace_end(&replacement, false);
            result = -EBUSY;
        }
        if (result != -EBUSY)
            break;
        if (!name_derive(launch->output, wanted, "", attempt))
            return -ENAMETOOLONG;
    }
    return result;
}

/* Returns 0 or an errno value. */
static int create_files(struct launch *launch)
{
    const char *base = path_base(launch->output);
    struct stat status;

    if (snprintf(launch->claim, PATH_MAX, CHILDREN_FORMAT, (int)(base - launch->output),
                 launch->output, base) >= PATH_MAX - 16)
        return ENAMETOOLONG;
    if (mkdir(launch->claim, 0700) && errno != EEXIST)
        return errno;
    if (lstat(launch->claim, &status) || !S_ISDIR(status.st_mode))
        return ENOTDIR;
    clear_runs(launch, true);
    stpcpy(stpcpy(launch->folder, launch->claim), "/" RUN_PREFIX "XXXXXX");
    if (!mkdtemp(launch->folder))
        return errno;
    /* A new one, since others may have an empty one open. */
    if (replacement.found.kind == OCCUPANT_EMPTY)
        unlink(replacement.target);
    int fd = open(replacement.target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd < 0 || close(fd) ? errno : 0;
}

int launch_claim(struct launch *launch, const char *name, struct report *report)
{
    struct stat status;
    char wanted[PATH_MAX];

    snprintf(wanted, sizeof wanted, "%s", name);
    if (!stat(wanted, &status) && !S_ISREG(status.st_mode))
        return report_failure(report, EINVAL, "%s: the trace must be a regular file", wanted);
    int result = lock_name(launch, wanted);
    if (result || (result = replace_vacate(&replacement))) {
        replace_end(&replacement, false);
        return outfile_cannot_replace(&replacement, result, report);
    }
    int errnum = create_files(launch);
    if (errnum) {
        rmdir(launch->folder);
        rmdir(launch->claim);
        replace_end(&replacement, false);
        return report_failure(report, errnum, "%s: cannot create: %s", launch->output,
                              strerror(errnum));
    }
    is_claimed = true;
    start_renewing(replacement.lock.fd);
    if (strcmp(launch->output, wanted) != 0 && !launch->is_per_process)
        fprintf(stderr, "litl_record: another process is recording to %s; using %s\n", wanted,
                launch->output);
    return 0;
}
