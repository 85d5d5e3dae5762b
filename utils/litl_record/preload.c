/* Finds our libraries, and puts them in LD_PRELOAD. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/path.h"
#include "utils/litl_record/launch.h"

/* The loader splits LD_PRELOAD at the first two, and expands what follows the third. */
#define SPECIAL " :$"
#define LINK_NAME "/lib"

/* Relative to this program first, so that a build folder or a moved installation uses its own. */
bool launch_find_library(char found[PATH_MAX], const char *name)
{
    static const char *const places[] = {".libs", LIBDIR_FROM_BINDIR};
    char program[PATH_MAX], path[2 * PATH_MAX];

    for (size_t i = 0; i < COUNT_OF(places) && realpath("/proc/self/exe", program); i++) {
        snprintf(path, sizeof path, "%.*s%s/%s", (int)(path_base(program) - program), program,
                 places[i], name);
        if (realpath(path, found))
            return true;
    }
    snprintf(path, sizeof path, LIBDIR "/%s", name);
    return realpath(path, found);
}

int launch_need_library(char found[PATH_MAX], const char *name, const char *advice,
                        struct report *report)
{
    if (launch_find_library(found, name))
        return 0;
    return report_failure(report, ENOENT, "cannot find %s beside this command or in " LIBDIR "; %s",
                          name, advice);
}

/* The link lies in a folder of our own, so that no other user can replace it. */
static bool link_in(char link[LAUNCH_LINK_MAX], const char *temporary, const char *folder)
{
    const size_t room = LAUNCH_LINK_MAX - strlen(LINK_NAME);

    if (temporary && *temporary == '/' && !strpbrk(temporary, SPECIAL) &&
        snprintf(link, room, "%s/litl-XXXXXX", temporary) < (int)room && mkdtemp(link)) {
        char *end = link + strlen(link);

        stpcpy(end, LINK_NAME);
        if (!symlink(folder, link))
            return true;
        *end = '\0';
        rmdir(link);
    }
    *link = '\0';
    return false;
}

void launch_remove_link(struct launch *launch)
{
    if (*launch->link && !launch->is_outlived && !unlink(launch->link)) {
        *strrchr(launch->link, '/') = '\0';
        rmdir(launch->link);
    }
    *launch->link = '\0';
}

/* Another name for a folder whose own the loader cannot take. A link serves children that outlive
 * this process too; a descriptor, only for as long as it lives. */
static bool find_alias(struct launch *launch, char alias[LAUNCH_LINK_MAX], const char *folder)
{
    if (launch && (*launch->link || link_in(launch->link, getenv("TMPDIR"), folder) ||
                   link_in(launch->link, "/tmp", folder)))
        return stpcpy(alias, launch->link);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | (launch ? O_CLOEXEC : 0));
    snprintf(alias, LAUNCH_LINK_MAX, "/proc/%ld/fd/%d", (long)getpid(), fd);
    return fd >= 0;
}

int launch_preload(struct launch *launch, const char *name, const char *advice,
                   struct report *report)
{
    const char *others = getenv("LD_PRELOAD");
    char path[PATH_MAX], alias[LAUNCH_LINK_MAX], *value;

    if (launch_need_library(path, name, advice, report))
        return -ENOENT;
    char *base = strrchr(path, '/');
    *base++ = '\0';
    bool needs_alias = strpbrk(path, SPECIAL);
    if (needs_alias && !find_alias(launch, alias, path))
        return report_failure(report, errno, "%s: %s", path, strerror(errno));
    if (asprintf(&value, "%s/%s%s%s", needs_alias ? alias : path, base,
                 others && *others ? ":" : "", others ? others : "") < 0)
        return report_no_memory(report);
    int result = setenv("LD_PRELOAD", value, 1) ? report_no_memory(report) : 0;
    free(value);
    return result;
}
