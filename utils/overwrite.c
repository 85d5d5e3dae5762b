/* Looks at what an output would replace. */
#include "config.h"

#include "overwrite.h"

#include <string.h>
#include <sys/stat.h>

#include "base/outfile.h"
#include "base/path.h"
#include "read/input.h"
#include "read/paths.h"

/* An archive of more is taken for a whole job's, which would be slow to open. */
#define RANK_PROCESSES_MAX 1000

/* Reading a pipe would drain it, and outfile_open has its own refusal of a running trace. */
static bool is_finished_file(const char *path)
{
    struct stat status;

    return !stat(path, &status) && S_ISREG(status.st_mode) && !outfile_is_being_recorded(path);
}

struct glimpse {
    bool is_trace;
    struct header header; /* zero unless the file starts with a valid one of ours */
};

static struct glimpse glimpse_of(const char *path)
{
    struct glimpse glimpse = {0};
    struct source_pool pool = {0};
    struct report unheard = {0};
    struct source *source;
    uint8_t bytes[HEADER_SIZE];
    struct header header;

    if (!is_finished_file(path) || source_open(&source, &pool, path, &unheard))
        return glimpse;
    glimpse.is_trace = paths_holds_trace(source);
    if (source_read(source, 0, bytes, sizeof bytes) == sizeof bytes &&
        header_decode(bytes, &header) == HEADER_VALID)
        glimpse.header = header;
    source_free(source);
    return glimpse;
}

void overwrite_check(const char *output)
{
    (void)(glimpse_of(output).is_trace ? "a trace" : NULL);
}

void overwrite_check_own_format(const char *output)
{
    (void)(glimpse_of(output).header.kind ? "a trace" : NULL);
}

/* What litl_record has gathered is an archive too, but of one run, and it has the name of its first
 * process. */
static bool is_recording(const struct input *input)
{
    const struct process *first = *input->processes.items;

    if (!first->base && input->processes.count == 1)
        return true;
    if (!first->run || strcmp(first->info.name, path_base(first->source->path)) != 0)
        return false;
    for (size_t i = 1; i < input->processes.count; i++)
        if (input->processes.items[i]->run &&
            strcmp(input->processes.items[i]->run, first->run) != 0)
            return false;
    return true;
}

void overwrite_check_recording(const char *output)
{
    struct glimpse glimpse = glimpse_of(output);
    struct input old = {0};

    if (!glimpse.is_trace ||
        (glimpse.header.kind == HEADER_ARCHIVE && glimpse.header.index > RANK_PROCESSES_MAX))
        return;
    bool is_kept = !input_add_file(&old, output) && old.processes.count && is_recording(&old);
    input_free(&old);
    (void)(is_kept ? "a recording" : NULL);
}
