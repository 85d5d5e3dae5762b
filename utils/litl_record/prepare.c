/* Sets up the files and the environment of a recorded command. */
#include "config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/name.h"
#include "base/out.h"
#include "format/outfile.h"
#include "record/machine.h"
#include "record/preload.h"
#include "record/sys.h"
#include "utils/litl_record/launch.h"

static int cannot_set(struct report *report)
{
    return report_failure(report, errno, "cannot set the environment: %s", strerror(errno));
}

/* Our other libraries share private symbols with this one, so no search may find them another:
 * LD_LIBRARY_PATH or the program's own run path may lead to LiTL's, or to another release. */
static int preload_recorder(struct launch *launch, struct report *report)
{
    return launch_preload(launch, "liblitl.so.0", "install litl-ng again", report);
}

static int preload_mpi(struct launch *launch, struct report *report)
{
    return launch_preload(launch, "liblitl-mpi.so",
                          "install an MPI (libopenmpi-dev) and build litl-ng again", report);
}

int launch_prepare_idle(const struct launch *launch, struct report *report)
{
    if (!launch->has_mpi)
        return 0;
    int result = preload_recorder(NULL, report);
    return result ? result : preload_mpi(NULL, report);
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
    int result = preload_recorder(launch, report);
    char wanted[PATH_MAX];

    if (result || (launch->has_mpi && (result = preload_mpi(launch, report))) ||
        (result = launch_preload(launch, "liblitl-alloc.so", "install litl-ng again", report)))
        return result;
    if (!name_resolve(wanted, pattern))
        return report_failure(report, ENAMETOOLONG, "%s: the name is too long", pattern);
    launch->is_per_process = name_has(pattern, 'p');
    if ((result = outfile_check_inputs(wanted, (char *[]){launch->program}, 1, report)) ||
        (result = launch_claim(launch, wanted, report)))
        return result;
    pass_on_machine();
    if ((result = set_output(launch) ? launch_create_journal(launch, report) : cannot_set(report)))
        launch_discard(launch);
    return result;
}
