/* Refuses a command that cannot be traced, before it costs a run. */
#include "config.h"

#include <errno.h>
#include <unistd.h>

#include "base/executable.h"
#include "utils/litl_record/launch.h"

int launch_find_program(struct launch *launch, const char *name)
{
    return executable_find(launch->program, sizeof launch->program, name);
}

int launch_check_program(const struct launch *launch, struct report *report)
{
    char path[PATH_MAX];

    memcpy(path, launch->program, sizeof path);
    enum obstacle obstacle = executable_inspect(path);
    if (access(path, X_OK))
        return report_failure(report, errno, "cannot run %s: its interpreter %s: %s",
                              launch->program, path, strerror(errno));
    if (!obstacle)
        return 0;
    return report_failure(report, ENOEXEC, "cannot trace %s: it %s; %s", path,
                          obstacle_text(obstacle),
                          obstacle == OBSTACLE_STATIC       ? "link it dynamically"
                          : obstacle == OBSTACLE_PRIVILEGED ? "trace a copy that is not"
                                                            : "use one built for it");
}
