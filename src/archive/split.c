/* Gives each process of an archive a file name that is safe and its own. */
#include "config.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/bytes.h"
#include "base/path.h"

/* The name comes from the file, so it may try to leave the folder. */
static void make_safe(char name[NAME_MAX + 1], const char *recorded)
{
    snprintf(name, NAME_MAX + 1, "%s", path_base(recorded));
    for (char *at = name; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            *at = '_';
    if (!name[strspn(name, ".")])
        snprintf(name, NAME_MAX + 1, "process.litl");
}

static bool is_the_archive(struct source *source, const char *path)
{
    struct report ignored = {0};

    return outfile_check_inputs(path, &source->path, 1, &ignored);
}

struct namer {
    const char *folder;
    struct access access;
    struct table uses; /* by a name's hash: the last number that was tried after it */
    char path[PATH_MAX];
};

static unsigned *uses_of(struct namer *namer, const char *name)
{
    unsigned *uses = table_get(&namer->uses, hash_string(0, name));

    return uses ? uses : table_add(&namer->uses, hash_string(0, name), sizeof *uses);
}

/* Equal names become run.litl, run.2.litl and so on. */
static int choose_path(struct namer *namer, struct process *process)
{
    struct trace_set *input = process->input;
    char name[NAME_MAX + 1], numbered[NAME_MAX + 1];
    struct stat status;

    make_safe(name, process->info.name);
    const char *ending = path_ending(name), *candidate = name;
    unsigned *counter = uses_of(namer, name), *uses = counter;
    while (uses) {
        if (snprintf(namer->path, PATH_MAX, "%s/%s", namer->folder, candidate) >= PATH_MAX)
            return report_failure(&input->report, ENAMETOOLONG, "%s: the folder's name is too long",
                                  namer->folder);
        /* A link, pipe or device that is there already would take the data somewhere else. */
        if (!(*uses)++ && !is_the_archive(process->source, namer->path) &&
            (lstat(namer->path, &status) || S_ISREG(status.st_mode)))
            return 0;
        *counter += uses != counter || *counter < 2;
        snprintf(numbered, sizeof numbered, "%.*s.%u%.20s", (int)MIN(ending - name, 200), name,
                 *counter, ending);
        uses = uses_of(namer, candidate = numbered);
    }
    return report_no_memory(&input->report);
}

static int write_process(struct namer *namer, struct process *process)
{
    struct report *report = &process->input->report;
    struct outfile file;
    int result = choose_path(namer, process);

    if (result ||
        (result = outfile_create(&file, namer->path, OUTFILE_TRACE, namer->access, report)))
        return result;
    process->stores_topology = true;
    return outfile_close(&file, archive_fill(&file, &process, 1, process->input, false), report);
}

int archive_split(struct trace_set *input, const char *path, const char *folder)
{
    struct namer namer = {.folder = folder};
    int result = trace_set_add(input, path);

    namer.access = output_access(input);
    if (!result)
        result = outfile_make_folder(folder, namer.access, &input->report);
    for (size_t i = 0; !result && i < input->processes.count; i++) {
        report_progress(&input->report, "splitting", i, input->processes.count);
        result = write_process(&namer, input->processes.items[i]);
    }
    table_free(&namer.uses, free);
    return result;
}
