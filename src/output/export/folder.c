/* Makes, checks and removes output folders. */
#include "config.h"

#include "output/export/folder.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "read/output.h"

#define RESERVE_SIZE ((size_t)96 << 10)

static int make_beside(char temporary[PATH_MAX], const char *path, struct report *report)
{
    int size = (int)strlen(path);

    while (size > 1 && path[size - 1] == '/')
        size--;
    while (size && path[size - 1] != '/')
        size--;
    errno = ENAMETOOLONG;
    if (snprintf(temporary, PATH_MAX, "%.*s.litl-XXXXXX", size, path) >= PATH_MAX - 2 * NAME_MAX ||
        !mkdtemp(temporary))
        return report_failure(report, errno, "%s: cannot create: %s", path, strerror(errno));
    return 0;
}

int folder_start(struct folder *folder, const char *path, struct report *report)
{
    if (!(folder->reserve = malloc(RESERVE_SIZE)))
        return report_no_memory(report);
    int result = make_beside(folder->path, path, report);
    if (result)
        free(folder->reserve);
    return result;
}

static const struct dirent *next_entry(DIR *folder)
{
    const struct dirent *entry;

    while ((entry = readdir(folder)) &&
           (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")))
        continue;
    return entry;
}

static bool is_signed(const char *path, const char *signature)
{
    char start[4096];
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(start, 1, sizeof start, file) : 0;

    if (file)
        fclose(file);
    return size && memmem(start, size, signature, strlen(signature));
}

int folder_check(const char *path, is_ours_fn *is_ours, const char *signed_path,
                 const char *signature, struct report *report)
{
    struct stat status;
    size_t count = 0;
    int result = 0;

    if (lstat(path, &status))
        return 0;
    DIR *folder = S_ISDIR(status.st_mode) ? opendir(path) : NULL;
    if (!folder)
        return report_failure(
            report, EEXIST, "%s: is in the way of the output's folder; choose another name", path);
    for (const struct dirent *entry; !result && (entry = next_entry(folder)); count++)
        if (!is_ours(entry->d_name) || fstatat(dirfd(folder), entry->d_name, &status, 0) ||
            !S_ISREG(status.st_mode))
            result = report_failure(
                report, ENOTEMPTY,
                "%s: has %s, which is no part of an earlier output; choose another name", path,
                entry->d_name);
    closedir(folder);
    if (!result && count && !is_signed(signed_path, signature))
        return report_failure(report, ENOTEMPTY,
                              "%s: has files that litl_convert did not write; choose another name",
                              path);
    return result;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void folder_end(struct folder *folder)
{
    free(folder->reserve);
    remove_tree(folder->path);
}

static _Thread_local struct access granted; /* nftw passes no context */

static int grant_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)type, (void)place;
    chmod(path, status->st_mode & (S_ISGID | 0700));
    access_grant_path(path, granted);
    return 0;
}

/* The folder itself comes last, and keeps others out until then. */
void folder_grant(const char *from, const char *path, const struct trace_set *input)
{
    granted = output_access(input);
    if (!access(path, F_OK))
        granted = access_meet(granted, access_of(path));
    nftw(from, grant_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

int folder_replace(const char *from, const char *path, struct report *report)
{
    char aside[PATH_MAX];

    if (!rename(from, path))
        return 0;
    int result =
        errno == ENOTEMPTY || errno == EEXIST
            ? make_beside(aside, path, report)
            : report_failure(report, errno, "%s: cannot create: %s", path, strerror(errno));
    if (result)
        return result;
    if (rename(path, aside) || rename(from, path)) {
        result = report_failure(report, errno, "%s: cannot replace: %s", path, strerror(errno));
        if (access(path, F_OK) && rename(aside, path))
            return result;
    }
    remove_tree(aside);
    return result;
}
