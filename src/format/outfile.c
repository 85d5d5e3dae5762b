/* Writes to a temporary name, then renames. */
#include "config.h"

#include "format/outfile.h"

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
#include "format/replace.h"
#include "format/ring.h"

static char *_Atomic unfinished;

static int create_temporary(struct outfile *file)
{
    int folder_size = (int)(path_base(file->target) - file->target);

    for (unsigned attempt = 0; attempt < 1000; attempt++) {
        if (asprintf(&file->temporary, "%.*s.litl-%ld-%u.tmp", folder_size, file->target,
                     (long)getpid(), attempt) < 0)
            break;
        file->fd = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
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

bool outfile_is_stdout(const char *path)
{
    struct stat standard, target;

    return is_link(path) && !stat(path, &target) && !fstat(STDOUT_FILENO, &standard) &&
           standard.st_dev == target.st_dev && standard.st_ino == target.st_ino;
}

bool outfile_is_being_recorded(const char *path)
{
    struct occupant occupant;

    if (occupant_look(&occupant, path) != OCCUPANT_EMPTY)
        return occupant.kind == OCCUPANT_LIVE;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
    if (fd >= 0)
        close(fd);
    return is_locked;
}

static int refuse(const char *path, const struct occupant *found, struct report *report)
{
    if (found->errnum)
        return report_failure(report, found->errnum,
                              "%s: cannot read it, so it is not replaced: %s", path,
                              strerror(found->errnum));
    if (found->kind == OCCUPANT_LIVE)
        return report_failure(report, EBUSY,
                              "%s: a process is recording to it; choose another name", path);
    return report_failure(report, EEXIST, "%s: is %s; remove it or choose another name", path,
                          found->is_side_file             ? "the side file of a trace"
                          : found->kind == OCCUPANT_TRACE ? "a trace, and this output is not"
                                                          : "not a trace, so it is not replaced");
}

int outfile_check(const char *path, enum outfile_kind kind, struct report *report)
{
    struct occupant found;

    occupant_look(&found, path);
    if (found.errnum || found.kind == OCCUPANT_LIVE || found.is_side_file ||
        (found.kind == OCCUPANT_TRACE && kind == OUTFILE_OTHER) ||
        (found.kind == OCCUPANT_FOREIGN && kind == OUTFILE_TRACE))
        return refuse(path, &found, report);
    return 0;
}

int outfile_cannot_replace(const struct replacement *replacement, int result, struct report *report)
{
    const char *name = replacement->name;

    if (result == -EBUSY)
        return refuse(name, &(struct occupant){.kind = OCCUPANT_LIVE}, report);
    if (result == -EEXIST)
        return refuse(name, &replacement->found, report);
    if (replacement->found.kind != OCCUPANT_TRACE)
        return report_failure(report, -result, "%s: cannot create: %s", name, strerror(-result));
    return report_failure(report, -result, "%s: cannot keep it as %s: %s; choose another name",
                          name, replacement->kept,
                          result == -ENOTEMPTY ? "that is not a finished trace"
                                               : strerror(-result));
}

int outfile_create(struct outfile *file, const char *path, enum outfile_kind kind,
                   struct access access, struct report *report)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    int errnum;

    *file = (struct outfile){.fd = -1, .name = path, .kind = kind, .access = access};
    /* Replacing the file behind /dev/stdout would lose what the shell has appended to it. */
    if (outfile_is_stdout(path)) {
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        errnum = file->fd < 0 ? errno : 0;
    } else if (exists && !S_ISREG(old.st_mode)) {
        file->fd = open(path, O_WRONLY | O_CLOEXEC);
        errnum = file->fd < 0 ? errno : 0;
    } else if ((errnum = -outfile_check(path, kind, report))) {
        return -errnum;
    } else {
        if (exists)
            file->access = access_meet(access, access_of(path));
        /* Following a link keeps the link. */
        file->target = exists ? realpath(path, NULL) : strdup(path);
        errnum = file->target ? create_temporary(file) : errno;
    }
    if (errnum) {
        free(file->target);
        return report_failure(report, errnum, "%s: cannot create: %s", path, strerror(errnum));
    }
    return 0;
}

int outfile_write_failed(const struct outfile *file, int errnum, struct report *report)
{
    return report_failure(report, errnum, "%s: cannot write: %s", file->name, strerror(errnum));
}

static int rename_into_place(const struct outfile *file, struct report *report)
{
    return rename(file->temporary, file->target) ? outfile_write_failed(file, errno, report) : 0;
}

/* What is there is judged again, under the lock: a recording may have started meanwhile. */
static int replace_file(const struct outfile *file, struct report *report)
{
    struct replacement replacement = {.name = file->name};
    int result = replace_begin(&replacement);

    if (!result && file->kind == OUTFILE_TRACE)
        result = replace_vacate(&replacement);
    if (result)
        result = outfile_cannot_replace(&replacement, result, report);
    else if (!(result = outfile_check(file->name, file->kind, report)))
        result = rename_into_place(file, report);
    /* Making an output again is no news, but `-o run.r*.litl` names a recording by mistake. */
    if (!result && replacement.has_moved && header_is_of_process(&replacement.found.header))
        report_note(report, "%s: kept the previous trace as %s", file->name, replacement.kept);
    replace_end(&replacement, !result);
    return result;
}

static int put_in_place(const struct outfile *file, struct report *report)
{
    if (file->kind == OUTFILE_OWN)
        return rename_into_place(file, report);
    /* A link replaces nothing, so it needs no lock. */
    if (link(file->temporary, file->target))
        return replace_file(file, report);
    unlink(file->temporary);
    return 0;
}

int outfile_close(struct outfile *file, int result, struct report *report)
{
    if (file->target && !result)
        access_grant(file->fd, file->access);
    if (close(file->fd) && !result)
        result = outfile_write_failed(file, errno, report);
    if (file->target && !result)
        result = put_in_place(file, report);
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

static bool is_among(const char *path, char *const *inputs, size_t count)
{
    struct stat output, input;

    if (stat(path, &output) || !S_ISREG(output.st_mode))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!stat(inputs[i], &input) && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return true;
    return false;
}

int outfile_check_inputs(const char *path, char *const *inputs, size_t count, struct report *report)
{
    char target[PATH_MAX], kept[PATH_MAX + sizeof KEPT_ENDING];
    struct occupant found;

    if (access(path, F_OK))
        return 0;
    if (is_among(path, inputs, count))
        return report_failure(report, EINVAL,
                              "%s: the output is also an input; choose another name", path);
    snprintf(kept, sizeof kept, "%s" KEPT_ENDING,
             is_link(path) && realpath(path, target) ? target : path);
    if (is_among(kept, inputs, count) && occupant_look(&found, path) == OCCUPANT_TRACE)
        return report_failure(report, EINVAL,
                              "%s: keeping it would replace %s, which is an input; choose another "
                              "name",
                              path, kept);
    return 0;
}

int outfile_make_folder(const char *path, struct access access, struct report *report)
{
    char *copy = strdup(path);
    struct stat status;

    if (!copy)
        return report_no_memory(report);
    for (char *slash = copy;
         *slash && (slash = strchr(slash + 1, '/')) && slash[strspn(slash, "/")];) {
        *slash = '\0';
        mkdir(copy, 0777);
        *slash = '/';
    }
    free(copy);
    if (!mkdir(path, 0700)) {
        access_grant_path(path, access);
        return 0;
    }
    int errnum = errno;
    if (!stat(path, &status) && S_ISDIR(status.st_mode))
        return 0;
    return report_failure(report, errnum, "%s: cannot create the folder: %s", path,
                          strerror(errnum));
}
