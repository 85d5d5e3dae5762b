/* Holds the output's name from before the command starts until its traces are gathered.
 *
 * The trace's own lock cannot do that: it is the recorder's, and goes with each exec. */
#include "config.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/name.h"
#include "base/outfile.h"
#include "base/path.h"
#include "format/side.h"
#include "launch/launch.h"
#include "record/backing.h"

#define RUN_PREFIX "run-"

/* The claim holds a folder for each run, and each of those holds files. */
static void clear_folder(const char *path, bool holds_runs)
{
    DIR *folder = opendir(path);
    char inner[PATH_MAX];

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat status;

        if (snprintf(inner, sizeof inner, "%s/%s", path, entry->d_name) >= PATH_MAX ||
            lstat(inner, &status))
            continue;
        if (holds_runs && S_ISDIR(status.st_mode) &&
            !strncmp(entry->d_name, RUN_PREFIX, strlen(RUN_PREFIX))) {
            clear_folder(inner, false);
            rmdir(inner);
        } else if (!holds_runs && S_ISREG(status.st_mode) && !outfile_is_being_recorded(inner)) {
            unlink(inner);
        }
    }
    if (folder)
        closedir(folder);
}

bool launch_release(const struct launch *launch)
{
    clear_folder(launch->claim, true);
    return !rmdir(launch->claim) || access(launch->folder, F_OK);
}

void launch_discard(const struct launch *launch)
{
    unlink(launch->output);
    launch_release(launch);
}

/* Returns 0, EBUSY or another errno value. */
static int lock_claim(struct launch *launch)
{
    const char *base = path_base(launch->output);
    struct stat held, named;

    if (snprintf(launch->claim, PATH_MAX, CHILDREN_FORMAT, (int)(base - launch->output),
                 launch->output, base) >= PATH_MAX - 16)
        return ENAMETOOLONG;
    if (mkdir(launch->claim, 0777) && errno != EEXIST)
        return errno;
    if ((launch->claim_fd = open(launch->claim, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) <
        0)
        return errno == ENOENT ? EBUSY : errno;
    /* Its last holder may have removed it just before we got the lock. */
    if ((flock(launch->claim_fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) ||
        fstat(launch->claim_fd, &held) || stat(launch->claim, &named) ||
        held.st_ino != named.st_ino) {
        close(launch->claim_fd);
        return EBUSY;
    }
    if (!outfile_is_being_recorded(launch->output))
        return 0;
    rmdir(launch->claim);
    close(launch->claim_fd);
    return EBUSY;
}

static int empty_output(const char *output)
{
    int fd = open(output, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    uint8_t bytes[HEADER_SIZE];
    struct header header;
    char path[PATH_MAX];

    if (fd < 0)
        return errno;
    if (pread(fd, bytes, sizeof bytes, 0) == sizeof bytes &&
        header_decode(bytes, &header) == HEADER_VALID)
        side_file_remove_stale(path, settings_get("LITL_BUFFER_DIR"), fd, output, header.id);
    int errnum = ftruncate(fd, 0) ? errno : 0;
    close(fd);
    return errnum;
}

int launch_claim(struct launch *launch, const char *wanted, struct report *report)
{
    struct stat status;
    int errnum;

    if (!stat(wanted, &status) && !S_ISREG(status.st_mode))
        return report_failure(report, EINVAL, "%s: the trace must be a regular file", wanted);
    snprintf(launch->output, PATH_MAX, "%s", wanted);
    for (unsigned attempt = 0; (errnum = lock_claim(launch)) == EBUSY && attempt < 100;)
        while (name_derive(launch->output, wanted, "", attempt++) && !access(launch->output, F_OK))
            continue;
    if (!errnum) {
        clear_folder(launch->claim, true);
        stpcpy(stpcpy(launch->folder, launch->claim), "/" RUN_PREFIX "XXXXXX");
        if ((errnum = mkdtemp(launch->folder) ? empty_output(launch->output) : errno))
            launch_release(launch);
    }
    if (errnum)
        return report_failure(report, errnum, "%s: cannot create: %s", launch->output,
                              strerror(errnum));
    if (strcmp(launch->output, wanted) != 0)
        fprintf(stderr, "litl_record: another process is recording to %s; using %s\n", wanted,
                launch->output);
    return 0;
}
