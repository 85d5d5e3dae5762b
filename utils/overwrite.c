/* Looks at what an output would replace. */
#include "config.h"

#include "overwrite.h"

#include <sys/stat.h>

#include "base/bytes.h"
#include "base/outfile.h"
#include "base/path.h"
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
    outfile_keep_old(glimpse_of(output).is_trace ? "a trace" : NULL);
}

void overwrite_check_own_format(const char *output)
{
    outfile_keep_old(glimpse_of(output).header.kind ? "a trace" : NULL);
}

/* What litl_record has gathered is an archive too, but it has the name of its first process. */
static bool is_recording(const struct process *first)
{
    return (!first->base && first->input->processes.count == 1) ||
           !strcmp(first->info.name, path_base(first->source->path));
}

static bool differ_only_in_numbers(const char *a, const char *b)
{
    static const char digits[] = "0123456789";

    if (!strcmp(a, b))
        return false;
    while (*a && *b) {
        size_t in_a = strspn(a, digits), in_b = strspn(b, digits);

        if ((!in_a || !in_b) && *a != *b)
            return false;
        a += MAX(in_a, 1);
        b += MAX(in_b, 1);
    }
    return *a == *b;
}

/* No trace names its job. LiTL's traces and those named by pid have no rank either. */
static bool are_of_one_job(const struct process *a, const struct process *b)
{
    return (a->info.rank >= 0 && b->info.rank >= 0 && a->info.rank != b->info.rank &&
            a->world_size == b->world_size) ||
           differ_only_in_numbers(path_base(a->source->path), path_base(b->source->path));
}

void overwrite_check_job(const char *output, const struct input *input)
{
    struct glimpse glimpse = glimpse_of(output);
    struct input old = {0};

    if (!glimpse.is_trace || !input->processes.count ||
        (glimpse.header.kind == HEADER_ARCHIVE && glimpse.header.index > RANK_PROCESSES_MAX))
        return;
    bool is_input = !input_add_file(&old, output) && old.processes.count &&
                    is_recording(*old.processes.items) &&
                    are_of_one_job(*old.processes.items, *input->processes.items);
    input_free(&old);
    outfile_keep_old(is_input ? "what looks like one more input" : NULL);
}
