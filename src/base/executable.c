/* Reads as much of a program's file as tells whether it can be traced. */
#include "config.h"

#include "base/executable.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/elf_reader.h"
#include "base/path.h"

#define SCRIPT_DEPTH 5 /* the kernel's limit */

#ifdef __GLIBC__
#define IS_MUSL false
#else
#define IS_MUSL true
#endif

static int check_executable(const char *path)
{
    struct stat status;

    if (stat(path, &status) || access(path, X_OK))
        return errno;
    return S_ISREG(status.st_mode) ? 0 : EACCES;
}

static int check_in_folder(char *path, size_t room, const char *folder, size_t size,
                           const char *name)
{
    if (size + strlen(name) + 2 > room)
        return ENAMETOOLONG;
    stpcpy(stpcpy(mempcpy(path, folder, size), size ? "/" : ""), name);
    return check_executable(path);
}

int executable_find(char *path, size_t room, const char *name)
{
    const char *folders = getenv("PATH");
    int errnum = ENOENT;

    if (!*name)
        return ENOENT;
    if (strchr(name, '/'))
        return check_in_folder(path, room, "", 0, name);
    if (!folders)
        folders = "/bin:/usr/bin";
    do {
        size_t size = strcspn(folders, ":");
        int problem = check_in_folder(path, room, folders, size, name);

        if (!problem)
            return 0;
        if (problem == EACCES || problem == ENAMETOOLONG)
            errnum = problem;
        folders += size;
    } while (*folders++);
    return errnum;
}

/* musl's loader would stop the program over a glibc library's symbols, and the other way round. */
static bool has_other_libc(const struct elf_reader *file, const ElfW(Phdr) * interpreter)
{
    char name[SCRIPT_LINE] = "";

    return interpreter->p_filesz < sizeof name &&
           elf_read(file, name, interpreter->p_filesz, interpreter->p_offset) &&
           (strncmp(path_base(name), "ld-musl", strlen("ld-musl")) == 0) != IS_MUSL;
}

/* The loader has no interpreter either, but unlike a static program it has a soname. */
static bool has_soname(const struct elf_reader *file, const ElfW(Phdr) * dynamic)
{
    ElfW(Dyn) entry;

    for (size_t at = 0; at < dynamic->p_filesz; at += sizeof entry) {
        if (!elf_read(file, &entry, sizeof entry, dynamic->p_offset + at) || !entry.d_tag)
            break;
        if (entry.d_tag == DT_SONAME)
            return true;
    }
    return false;
}

static enum obstacle inspect_elf(const struct elf_reader *file)
{
    extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden"))); /* our own */
    ElfW(Phdr) header, dynamic = {0};

    if (file->header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
        file->header.e_machine != __ehdr_start.e_machine)
        return OBSTACLE_PROCESSOR;
    for (unsigned i = 0; i < file->header.e_phnum; i++) {
        if (!elf_read(file, &header, sizeof header, file->header.e_phoff + i * sizeof header))
            return OBSTACLE_NONE;
        if (header.p_type == PT_INTERP)
            return has_other_libc(file, &header) ? OBSTACLE_LIBC : OBSTACLE_NONE;
        if (header.p_type == PT_DYNAMIC)
            dynamic = header;
    }
    return has_soname(file, &dynamic) ? OBSTACLE_NONE : OBSTACLE_STATIC;
}

static bool changes_privileges(const char *path, const struct stat *status)
{
    struct statvfs system;
    uid_t user = getuid();

    return ((status->st_mode & S_ISUID && status->st_uid != user) ||
            (status->st_mode & S_ISGID && status->st_mode & S_IXGRP &&
             status->st_gid != getgid()) ||
            (user && getxattr(path, "security.capability", NULL, 0) > 0)) &&
           (statvfs(path, &system) || !(system.f_flag & ST_NOSUID));
}

/* A file that may be run but not read looks empty. */
static enum obstacle read_file(struct elf_reader *file, const char *path)
{
    enum obstacle obstacle = elf_open(file, path) ? inspect_elf(file) : OBSTACLE_NONE;

    if (file->fd >= 0)
        close(file->fd);
    return obstacle;
}

enum obstacle executable_inspect(char *path)
{
    struct elf_reader file;
    struct stat status;

    for (unsigned depth = 0; depth <= SCRIPT_DEPTH; depth++) {
        if (stat(path, &status))
            return errno == ENOENT || errno == ENOTDIR ? OBSTACLE_MISSING : OBSTACLE_NONE;
        if (!S_ISREG(status.st_mode))
            break;
        enum obstacle obstacle = read_file(&file, path);
        if (obstacle)
            return obstacle;
        if (file.size < 2 || memcmp(file.text, "#!", 2) != 0)
            return changes_privileges(path, &status) ? OBSTACLE_PRIVILEGED : OBSTACLE_NONE;
        file.text[MIN(file.size, SCRIPT_LINE)] = '\0';
        char *interpreter = file.text + 2 + strspn(file.text + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        if (!*interpreter)
            break;
        stpcpy(path, interpreter);
    }
    return OBSTACLE_NONE;
}

const char *obstacle_text(uint64_t obstacle)
{
    static const char *const texts[] = {
        [OBSTACLE_STATIC] = "is statically linked",
        [OBSTACLE_PRIVILEGED] = "is setuid, setgid or has capabilities",
        [OBSTACLE_PROCESSOR] = "is for another kind of processor than this litl-ng",
        [OBSTACLE_LIBC] = "is for another C library than this litl-ng",
        [OBSTACLE_LIBRARY] = "was started by a process that cannot read liblitl-alloc.so",
        [OBSTACLE_ENVIRONMENT] = "has no room in its environment for the recorder's variables",
        [OBSTACLE_SANITIZER] = "runs under a sanitizer",
        [OBSTACLE_OTHER_RUN] = "is recorded by another litl_record"};

    return obstacle < COUNT_OF(texts) && texts[obstacle] ? texts[obstacle]
                                                         : "did not load liblitl-alloc.so";
}
