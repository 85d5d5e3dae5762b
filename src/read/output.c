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

static bool is_damaged_trace(const char *path)
{
    struct source_pool pool = {0};
    struct report unheard = {0};
    struct occupant found;
    struct source *source;

    if (occupant_look(&found, path) != OCCUPANT_FOREIGN ||
        source_open(&source, &pool, path, &unheard))
        return false;
    bool is_trace = paths_holds_trace(source);
    source_free(source);
    return is_trace;
}

int output_check(const char *path, enum outfile_kind kind, struct report *report)
{
    if (kind != OUTFILE_OWN && is_damaged_trace(path))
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
