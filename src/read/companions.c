/* Adds traces with what lies beside them, as a killed job leaves it and a shell pattern finds it.
 */
#include "config.h"

#include "read/companions.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/path.h"
#include "format/outfile.h"
#include "format/replace.h"
#include "format/side.h"
#include "read/align.h"
#include "read/gaps.h"
#include "read/jobs.h"
#include "read/journal.h"
#include "read/parts.h"
#include "read/paths.h"

bool companions_is_trace(const char *name)
{
    return strcmp(path_ending(name), SIDE_ENDING) != 0 && strcmp(path_ending(name), ".lock") != 0 &&
           strcmp(name, JOURNAL_NAME) != 0;
}

static int is_trace(const struct dirent *entry)
{
    return companions_is_trace(entry->d_name);
}

/* A process killed as it started leaves an empty file, which holds no event. */
static void add_child(struct trace_set *input, const char *folder, const char *name)
{
    char path[PATH_MAX], message[sizeof input->report.message];
    struct stat status;

    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX || stat(path, &status) ||
        !S_ISREG(status.st_mode) || !status.st_size || !trace_set_add_file(input, path))
        return;
    memcpy(message, input->report.message, sizeof message);
    report_damage(&input->report, "%s", message);
}

/* A trace that an output has replaced has its children where they were. Returns false if the path
 * does not fit in PATH_MAX. */
static bool name_children(char *into, const char *trace, const char *run)
{
    const char *base = path_base(trace);
    char name[NAME_MAX + 1];

    snprintf(name, sizeof name, "%.*s", (int)(strlen(base) - replace_kept_ending(base)), base);
    return snprintf(into, PATH_MAX, CHILDREN_FORMAT "/%s", (int)(base - trace), trace, name, run) <
           PATH_MAX;
}

bool companions_folder(char folder[PATH_MAX], const struct process *process, const char *path)
{
    return !process->base && process->run && *process->run && !strpbrk(process->run, "/.") &&
           name_children(folder, path, process->run);
}

static bool note_missing_folder(struct process *process, char *folder)
{
    char subject[UNSEEN_SUBJECT_MAX];

    *strrchr(folder, '/') = '\0';
    snprintf(subject, sizeof subject, "any children's are in %.400s, which is not beside it",
             path_base(folder));
    process->header.flags |= HEADER_UNSEEN;
    return outcome_add_unseen(process, UNSEEN_TRACE, subject);
}

/* `first` is the run's first process, and `path` its trace. */
static int add_children(struct trace_set *input, size_t first, const char *path)
{
    struct process *process = input->processes.items[first];
    char folder[PATH_MAX];
    struct dirent **entries;

    if (!companions_folder(folder, process, path))
        return 0;
    int count = scandir(folder, &entries, is_trace, versionsort);
    for (int i = 0; i < count; i++) {
        add_child(input, folder, entries[i]->d_name);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    else if (process->header.flags & HEADER_UNGATHERED && !note_missing_folder(process, folder))
        return report_no_memory(&input->report);
    /* What is made from them now has them all, or says that it does not. */
    for (size_t i = first; i < input->processes.count; i++)
        input->processes.items[i]->header.flags &= ~HEADER_UNGATHERED;
    return journal_apply(input, first, folder);
}

int trace_set_add_family(struct trace_set *input, const char *path, uint64_t from, uint64_t to)
{
    size_t first = input->processes.count;
    int result = trace_set_add_range(input, path, from, to);

    return !result && first < input->processes.count ? add_children(input, first, path) : result;
}

int trace_set_describe(struct trace_set *input, size_t first)
{
    int result = 0;

    for (size_t i = first; i < input->processes.count; i++)
        if (!gaps_describe(input->processes.items[i]))
            result = report_no_memory(&input->report);
    return result;
}

int trace_set_add(struct trace_set *input, const char *path)
{
    size_t first = input->processes.count;
    int result = trace_set_add_family(input, path, 0, 0),
        described = trace_set_describe(input, first);

    return described ? described : result;
}

static uint64_t key_of(const char *path)
{
    return hash_string(0, path_base(path));
}

static bool list_companions(struct table *names, struct process *process)
{
    const char *trace = path_base(process->source->path);
    char name[PATH_MAX];

    snprintf(name, sizeof name, CHILDREN_FORMAT, 0, "", trace);
    return table_put(names, key_of(name), process) &&
           (!process->side_path || table_put(names, key_of(process->side_path), process)) &&
           (!side_path(name, sizeof name, NULL, trace, process->header.id) ||
            table_put(names, key_of(name), process));
}

/* For those that paths_expand cannot tell by name, because their trace was renamed. */
static int add_unless_companions(struct trace_set *input, char *const *paths, size_t count)
{
    struct table companions = {0};
    size_t listed = 0;
    int result = 0;

    for (size_t i = 0; !result && i < count; i++) {
        if (!paths_may_be_companion(paths[i]))
            continue;
        while (!result && listed < input->processes.count)
            if (!list_companions(&companions, input->processes.items[listed++]))
                result = report_no_memory(&input->report);
        if (!result && !table_get(&companions, key_of(paths[i])))
            result = trace_set_add(input, paths[i]);
    }
    table_free(&companions, NULL);
    return result;
}

/* The files that are read without being named as traces: lists, children and side files. */
static int check_unnamed(struct trace_set *input, char *const *arguments, size_t count,
                         const char *output)
{
    struct report *report = &input->report;
    int result = 0;

    for (size_t i = 0; !result && i < count; i++)
        if (arguments[i][0] == '@')
            result = outfile_check_inputs(output, (char *[]){arguments[i] + 1}, 1, report);
    for (size_t i = 0; !result && i < input->sources.count; i++)
        result = outfile_check_inputs(output, &input->sources.items[i]->path, 1, report);
    for (size_t i = 0; !result && i < input->processes.count; i++) {
        char *side = (char *)input->processes.items[i]->side_path;

        result = side ? outfile_check_inputs(output, &side, 1, report) : 0;
    }
    return result;
}

static int load_share(struct trace_set *input)
{
    const struct workers *workers = input->workers;
    size_t count = input->processes.count, end = workers_first(workers, workers->index + 1, count);
    int result = 0;

    for (size_t i = workers_first(workers, workers->index, count); !result && i < end; i++)
        result = trace_set_load(input->processes.items[i]);
    return result;
}

int trace_set_add_all(struct trace_set *input, char *const *arguments, size_t count,
                      const char *output)
{
    bool is_first = !input->workers || !input->workers->index;
    struct paths paths = {0};
    int result = is_first ? paths_expand(&paths, arguments, count, &input->report) : 0;

    if (!result && output && is_first)
        result = outfile_check_inputs(output, paths.names.items, paths.names.count, &input->report);
    result = parts_add(input, &paths, result);
    if (!result)
        result = add_unless_companions(input, paths.names.items, paths.names.count);
    if (!result && output && is_first)
        result = check_unnamed(input, arguments, count, output);
    report_progress(&input->report, NULL, 0, 0);
    align_input(input);
    /* Whoever made one file of two jobs meant to. */
    if (!result && is_first)
        result = jobs_check(input, paths.names.count == 1);
    paths_free(&paths);
    if (!input->workers)
        return result;
    return workers_exchange(input->workers, result ? result : load_share(input));
}
