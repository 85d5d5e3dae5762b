/* Writes to a temporary name, then renames. */
#include "config.h"

#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"

/* Not the .~1~ of cp and mv, which a folder may give to traces that are to be read. */
#define BACKUP_ENDING ".replaced-"

static char *_Atomic unfinished;
static const char *worth_keeping;

static int create_temporary(struct outfile *file)
{
    int folder_size = (int)(path_base(file->target) - file->target);

    for (unsigned attempt = 0; attempt < 1000; attempt++) {
        if (asprintf(&file->temporary, "%.*s.litl-%ld-%u.tmp", folder_size, file->target,
                     (long)getpid(), attempt) < 0)
            break;
        file->fd = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file->fd >= 0) {
            unfinished = file->temporary;
            return 0;
        }
        free(file->temporary);
        if (errno != EEXIST)
            break;
    }
    file->temporary = NULL;
    return errno;
}

static bool is_link(const char *path)
{
    struct stat status;

    return !lstat(path, &status) && S_ISLNK(status.st_mode);
}

/* Replacing the file behind /dev/stdout would lose what the shell has appended to it. */
static bool is_link_to_stdout(const char *path, const struct stat *target)
{
    struct stat standard;

    return is_link(path) && !fstat(STDOUT_FILENO, &standard) && standard.st_dev == target->st_dev &&
           standard.st_ino == target->st_ino;
}

bool outfile_is_being_recorded(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

    if (fd >= 0)
        close(fd);
    return is_locked;
}

int outfile_open(struct outfile *file, const char *path, struct report *report)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    int errnum;

    *file = (struct outfile){.fd = -1, .name = path};
    if (exists && S_ISREG(old.st_mode) && outfile_is_being_recorded(path))
        return report_failure(report, EBUSY,
                              "%s: a process is recording to it; choose another name", path);
    if (exists && is_link_to_stdout(path, &old)) {
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        errnum = file->fd < 0 ? errno : 0;
    } else if (exists && !S_ISREG(old.st_mode)) {
        file->fd = open(path, O_WRONLY | O_CLOEXEC);
        errnum = file->fd < 0 ? errno : 0;
    } else {
        /* Following a link keeps the link. */
        file->target = exists ? realpath(path, NULL) : strdup(path);
        errnum = file->target ? create_temporary(file) : errno;
    }
    if (errnum) {
        free(file->target);
        return report_failure(report, errnum, "%s: cannot create: %s", path, strerror(errnum));
    }
    if (exists && file->target)
        fchmod(file->fd, old.st_mode & 0777);
    return 0;
}

int outfile_write_failed(const struct outfile *file, int errnum, struct report *report)
{
    return report_failure(report, errnum, "%s: cannot write: %s", file->name, strerror(errnum));
}

void outfile_keep_old(const char *what)
{
    worth_keeping = what;
}

size_t outfile_backup_ending(const char *path)
{
    const size_t size = strlen(BACKUP_ENDING);
    const char *ending = path_ending(path);

    if (strncmp(ending, BACKUP_ENDING, size) != 0)
        return 0;
    size_t digits = strspn(ending + size, "0123456789");
    return digits && !ending[size + digits] ? size + digits : 0;
}

static int put_in_place(const struct outfile *file, struct report *report)
{
    return rename(file->temporary, file->target) ? outfile_write_failed(file, errno, report) : 0;
}

/* With a hard link, the path is never without a file. Some systems refuse one, as for another
 * user's file. Returns 0 or an errno value. */
static int set_aside(const char *path, const char *name)
{
    struct stat status;

    if (!link(path, name))
        return 0;
    if (!lstat(name, &status))
        return EEXIST;
    return rename(path, name) ? errno : 0;
}

static int put_beside_old(const struct outfile *file, struct report *report)
{
    /* A symbolic link may lead to another file system, or out of a read-only folder. */
    const char *old = is_link(file->name) ? file->target : file->name;
    char name[PATH_MAX + 32];
    int errnum = EEXIST;

    for (unsigned number = 1; number && errnum == EEXIST; number++) {
        snprintf(name, sizeof name, "%s" BACKUP_ENDING "%u", old, number);
        errnum = set_aside(old, name);
    }
    if (errnum)
        return report_failure(report, errnum,
                              "%s: -o would replace %s, which cannot be kept: %s; choose another "
                              "name",
                              file->name, worth_keeping, strerror(errnum));
    int result = put_in_place(file, report);
    if (!result)
        report_note(report, "%s: -o replaces %s; kept that as %s", file->name, worth_keeping, name);
    else if (!rename(name, old))
        unlink(name); /* rename leaves both names of one file */
    return result;
}

int outfile_close(struct outfile *file, int result, struct report *report)
{
    if (close(file->fd) && !result)
        result = outfile_write_failed(file, errno, report);
    if (file->target && !result)
        result = worth_keeping ? put_beside_old(file, report) : put_in_place(file, report);
    if (file->target && result)
        unlink(file->temporary);
    unfinished = NULL;
    free(file->target);
    free(file->temporary);
    return result;
}

void outfile_abandon(void)
{
    const char *path = unfinished;

    if (path)
        unlink(path);
}

int outfile_check_inputs(const char *path, char *const *inputs, size_t count, struct report *report)
{
    struct stat output, input;

    if (stat(path, &output) || !S_ISREG(output.st_mode))
        return 0;
    for (size_t i = 0; i < count; i++)
        if (!stat(inputs[i], &input) && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return report_failure(report, EINVAL,
                                  "%s: the output is also an input; choose another name", path);
    return 0;
}

int outfile_make_folder(const char *path, struct report *report)
{
    char *copy = strdup(path);
    struct stat status;

    if (!copy)
        return report_no_memory(report);
    for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(copy, 0777);
        *slash = '/';
    }
    free(copy);
    if (!mkdir(path, 0777))
        return 0;
    int errnum = errno;
    if (!stat(path, &status) && S_ISDIR(status.st_mode))
        return 0;
    return report_failure(report, errnum, "%s: cannot create the folder: %s", path,
                          strerror(errnum));
}
