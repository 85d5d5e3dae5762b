/* Finds the command's file, and sees whether it can be traced. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "launch/launch.h"

static int check_program(const char *path)
{
    struct stat status;

    if (stat(path, &status) || access(path, X_OK))
        return errno;
    return S_ISREG(status.st_mode) ? 0 : EACCES;
}

int launch_find_program(struct launch *launch, const char *name)
{
    const char *folders = getenv("PATH");
    int errnum = ENOENT;

    if (!*name)
        return ENOENT;
    if (strchr(name, '/'))
        return snprintf(launch->program, PATH_MAX, "%s", name) < PATH_MAX ? check_program(name)
                                                                          : ENAMETOOLONG;
    if (!folders)
        folders = "/bin:/usr/bin";
    do {
        int size = (int)strcspn(folders, ":");
        int length =
            snprintf(launch->program, PATH_MAX, "%.*s%s%s", size, folders, size ? "/" : "", name);
        int problem = length < PATH_MAX ? check_program(launch->program) : ENAMETOOLONG;

        if (!problem)
            return 0;
        if (problem == EACCES)
            errnum = problem;
        folders += size;
    } while (*folders++);
    return errnum;
}

/* The loader has no interpreter either, but unlike a static program it has a soname. */
static bool is_static(int fd, const ElfW(Ehdr) * file)
{
    ElfW(Phdr) header;
    ElfW(Dyn) entry;

    for (unsigned i = 0; i < file->e_phnum; i++) {
        if (pread(fd, &header, sizeof header, (off_t)(file->e_phoff + i * sizeof header)) !=
                sizeof header ||
            header.p_type == PT_INTERP)
            return false;
        for (size_t at = 0; header.p_type == PT_DYNAMIC && at < header.p_filesz; at += sizeof entry)
            if (pread(fd, &entry, sizeof entry, (off_t)(header.p_offset + at)) != sizeof entry ||
                entry.d_tag == DT_SONAME)
                return false;
    }
    return true;
}

static bool changes_privileges(const char *path)
{
    struct statvfs system;
    struct stat status;

    if (stat(path, &status) || (!statvfs(path, &system) && system.f_flag & ST_NOSUID))
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid()) ||
           (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

static int check_file(const char *path, unsigned scripts, struct report *report)
{
    extern const ElfW(Ehdr) __ehdr_start; /* this command's own */
    union {
        ElfW(Ehdr) elf;
        char text[256];
    } start = {0};
    const char *problem = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_read = fd >= 0 && read(fd, start.text, sizeof start.text - 1) > 0;
    bool is_elf = is_read && !memcmp(start.text, ELFMAG, SELFMAG),
         is_script = is_read && !memcmp(start.text, "#!", 2);

    if (is_elf && (start.elf.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
                   start.elf.e_machine != __ehdr_start.e_machine))
        problem = "is for another kind of processor than this litl-ng; use one built for it";
    else if (is_elf && is_static(fd, &start.elf))
        problem = "is statically linked; link it dynamically";
    else if (!is_script && changes_privileges(path))
        problem = "is setuid, setgid or has capabilities; trace a copy that is not";
    if (fd >= 0)
        close(fd);
    if (problem)
        return report_failure(report, ENOEXEC, "cannot trace %s: it %s", path, problem);
    if (!is_script || scripts > 4)
        return 0;
    char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    if (*interpreter && access(interpreter, X_OK))
        return report_failure(report, errno, "cannot run %s: its interpreter %s: %s", path,
                              interpreter, strerror(errno));
    return check_file(interpreter, scripts + 1, report);
}

int launch_check_program(const struct launch *launch, struct report *report)
{
    return check_file(launch->program, 0, report);
}
