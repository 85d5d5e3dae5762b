/* Adds what only a reader knows to outfile's rules. */
#include "config.h"

#include "read/output.h"

#include <errno.h>

#include "format/occupant.h"
#include "read/paths.h"

struct access output_access(const struct trace_set *input)
{
    struct access access = ACCESS_OPEN;

    for (size_t i = 0; i < input->sources.count && access.mode & 066; i++)
        access = access_meet(access, access_of(input->sources.items[i]->path));
    return access;
}

int output_check(const char *path, enum outfile_kind kind, struct report *report)
{
    struct occupant found;

    if (kind != OUTFILE_OWN && occupant_look(&found, path) == OCCUPANT_FOREIGN &&
        paths_holds_trace(path) > 0)
        return report_failure(report, EEXIST,
                              "%s: is a damaged trace; remove it or choose another name", path);
    return outfile_check(path, kind, report);
}

int output_open(struct outfile *file, const char *path, enum outfile_kind kind,
                struct trace_set *input)
{
    int result = outfile_is_stdout(path) ? 0 : output_check(path, kind, &input->report);

    return result ? result : outfile_create(file, path, kind, output_access(input), &input->report);
}
