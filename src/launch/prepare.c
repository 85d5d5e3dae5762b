/* Sets up the files and the environment of a recorded command. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/name.h"
#include "base/out.h"
#include "base/outfile.h"
#include "base/path.h"
#include "launch/launch.h"
#include "record/machine.h"
#include "record/preload.h"
#include "record/sys.h"

/* Relative to this program first, so that a build folder or a moved installation uses its own. */
static bool find_library(char found[PATH_MAX], const char *name)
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

static int cannot_set(struct report *report)
{
    return report_failure(report, errno, "cannot set the environment: %s", strerror(errno));
}

/* Puts a library first in LD_PRELOAD. The loader splits that at spaces and colons, so such a folder
 * is named by a descriptor, which stays open as long as this process lives. */
static int preload(const char *name, const char *advice, int open_flags, struct report *report)
{
    const char *others = getenv("LD_PRELOAD");
    char path[PATH_MAX], entry[PATH_MAX + 64], *value;

    if (!find_library(path, name))
        return report_failure(report, ENOENT,
                              "cannot find %s beside this command or in " LIBDIR "; %s", name,
                              advice);
    const char *base = path_base(path);
    snprintf(entry, sizeof entry, "%s", path);
    if (strpbrk(entry, " :")) {
        entry[base - path] = '\0';
        int fd = open(entry, O_RDONLY | O_DIRECTORY | open_flags);
        if (fd < 0)
            return cannot_set(report);
        snprintf(entry, sizeof entry, "/proc/%ld/fd/%d/%s", (long)getpid(), fd, base);
    }
    if (asprintf(&value, "%s%s%s", entry, others && *others ? ":" : "", others ? others : "") < 0)
        return report_no_memory(report);
    int result = setenv("LD_PRELOAD", value, 1) ? cannot_set(report) : 0;
    free(value);
    return result;
}

/* Our other libraries share private symbols with this one, so no search may find them another:
 * LD_LIBRARY_PATH or the program's own run path may lead to LiTL's, or to another release. */
static int preload_recorder(int open_flags, struct report *report)
{
    return preload("liblitl.so.0", "install litl-ng again", open_flags, report);
}

static int preload_mpi(const struct launch *launch, int open_flags, struct report *report)
{
    static const char name[] = "liblitl-mpi.so";
    char path[PATH_MAX];

    if (!launch->measures_clocks)
        return 0;
    /* The library's MPI would come before one that the program needs only through its Fortran
     * binding, and each rank would then run as a job of its own. */
    if (find_library(path, name) && launch_has_other_mpi(launch, path)) {
        fputs("litl_record: liblitl-mpi was built for another MPI than the program's (configure "
              "with its MPICC); hosts will be aligned by the wall clock\n",
              stderr);
        return 0;
    }
    return preload(name, "install an MPI (libopenmpi-dev) and build litl-ng again", open_flags,
                   report);
}

int launch_prepare_idle(const struct launch *launch, struct report *report)
{
    int result = launch->measures_clocks ? preload_recorder(0, report) : 0;

    return result ? result : preload_mpi(launch, 0, report);
}

/* hwloc runs here, so that it does not disturb the command's heap. Without it, recording goes on.
 */
static void pass_on_machine(void)
{
    struct machine *machine = machine_discover();
    int fd = machine ? source_temporary() : -1;
    char path[64];

    snprintf(path, sizeof path, "/proc/%ld/fd/%d", (long)getpid(), fd);
    if (fd >= 0 && !write_fully(fd, machine, (size_t)machine->size))
        setenv(MACHINE_VARIABLE, path, 1);
    else
        unsetenv(MACHINE_VARIABLE);
    sys_free(machine);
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
    int result = preload_recorder(O_CLOEXEC, report);
    char wanted[PATH_MAX];

    if (result || (result = preload_mpi(launch, O_CLOEXEC, report)) ||
        (result = preload("liblitl-alloc.so", "install litl-ng again", O_CLOEXEC, report)))
        return result;
    if (!name_resolve(wanted, pattern))
        return report_failure(report, ENAMETOOLONG, "%s: the name is too long", pattern);
    if ((result = outfile_check_inputs(wanted, (char *[]){launch->program}, 1, report)) ||
        (result = launch_claim(launch, wanted, report)))
        return result;
    pass_on_machine();
    if (set_output(launch))
        return 0;
    result = cannot_set(report);
    launch_discard(launch);
    return result;
}
