/* Sets up the files and the environment of a recorded command. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/outfile.h"
#include "base/path.h"
#include "format/side.h"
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

static void remove_stale_side_file(const char *output, int fd)
{
    uint8_t bytes[HEADER_SIZE];
    struct header header;
    char path[PATH_MAX];

    if (pread(fd, bytes, sizeof bytes, 0) == sizeof bytes &&
        header_decode(bytes, &header) == HEADER_VALID &&
        side_path(path, sizeof path, NULL, output, header.id))
        unlink(path);
}

static int empty_output(const char *output, struct report *report)
{
    int fd = open(output, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666), result = 0;
    struct stat status;

    if (fd < 0)
        return report_failure(report, errno, "%s: cannot create: %s", output, strerror(errno));
    if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
        result = report_failure(report, EINVAL, "%s: the trace must be a regular file", output);
    } else if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
        result = report_failure(
            report, EBUSY,
            "%s: another process is recording to it; choose another name, or put %%p in it",
            output);
    } else {
        remove_stale_side_file(output, fd);
        if (ftruncate(fd, 0))
            result = report_failure(report, errno, "%s: cannot write: %s", output, strerror(errno));
    }
    close(fd);
    return result;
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

    if (result)
        return result;
    if (!name_resolve(launch->output, pattern))
        return report_failure(report, ENAMETOOLONG, "%s: the name is too long", pattern);
    if ((result = outfile_check_inputs(launch->output, (char *[]){launch->program}, 1, report)) ||
        (result = empty_output(launch->output, report)))
        return result;
    const char *base = path_base(launch->output);
    snprintf(launch->folder, PATH_MAX, "%.*s%.200s.children-XXXXXX", (int)(base - launch->output),
             launch->output, base);
    if (!mkdtemp(launch->folder))
        result =
            report_failure(report, errno, "%s: cannot create: %s", launch->folder, strerror(errno));
    else if (!set_preload(launch) || !set_output(launch))
        result = report_failure(report, errno, "cannot set the environment: %s", strerror(errno));
    if (result)
        launch_discard(launch);
    return result;
}

void launch_discard(const struct launch *launch)
{
    rmdir(launch->folder);
    unlink(launch->output);
}
