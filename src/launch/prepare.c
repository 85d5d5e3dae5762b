/* Sets up the files and the environment of a recorded command. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/outfile.h"
#include "base/path.h"
#include "launch/launch.h"
#include "record/name.h"
#include "record/preload.h"

#define LIBRARY "liblitl-alloc.so"

/* Relative to this program first, so that a build folder or a moved installation uses its own. */
static int find_library(struct launch *launch, struct report *report)
{
    static const char *const places[] = {".libs", LIBDIR_FROM_BINDIR};
    char program[PATH_MAX], path[2 * PATH_MAX];

    for (size_t i = 0; i < COUNT_OF(places) && realpath("/proc/self/exe", program); i++) {
        snprintf(path, sizeof path, "%.*s%s/" LIBRARY, (int)(path_base(program) - program), program,
                 places[i]);
        if (realpath(path, launch->library))
            return 0;
    }
    if (realpath(LIBDIR "/" LIBRARY, launch->library))
        return 0;
    return report_failure(report, ENOENT,
                          "cannot find " LIBRARY " beside this command or in " LIBDIR
                          "; install litl-ng again");
}

/* The loader splits LD_PRELOAD at spaces and colons, so such a folder is named by a descriptor. */
static bool set_preload(struct launch *launch)
{
    const char *others = getenv("LD_PRELOAD"), *base = path_base(launch->library);
    char name[PATH_MAX + 64], *value;

    snprintf(name, sizeof name, "%s", launch->library);
    if (strpbrk(name, " :")) {
        name[base - launch->library] = '\0';
        if ((launch->library_fd = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
            return false;
        snprintf(name, sizeof name, "/proc/%ld/fd/%d/%s", (long)getpid(), launch->library_fd, base);
    }
    if (asprintf(&value, "%s%s%s", name, others && *others ? ":" : "", others ? others : "") < 0)
        return false;
    bool is_set = !setenv("LD_PRELOAD", value, 1);
    free(value);
    return is_set;
}

static bool set_output(const struct launch *launch)
{
    char pattern[2 * PATH_MAX], *to = pattern;

    for (const char *from = launch->output; (*to++ = *from); from++)
        if (*from == '%')
            *to++ = '%';
    return !setenv("LITL_OUTPUT", pattern, 1) && !setenv(RECORD_FOLDER_VARIABLE, launch->folder, 1);
}

int launch_prepare(struct launch *launch, const char *pattern, struct report *report)
{
    int result = find_library(launch, report);
    char wanted[PATH_MAX];

    if (result)
        return result;
    if (!name_resolve(wanted, pattern))
        return report_failure(report, ENAMETOOLONG, "%s: the name is too long", pattern);
    if ((result = outfile_check_inputs(wanted, (char *[]){launch->program}, 1, report)) ||
        (result = launch_claim(launch, wanted, report)))
        return result;
    if (set_preload(launch) && set_output(launch))
        return 0;
    result = report_failure(report, errno, "cannot set the environment: %s", strerror(errno));
    launch_discard(launch);
    return result;
}
