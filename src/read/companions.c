/* Adds traces with what lies beside them, as a killed job leaves it and a shell pattern finds it.
 */
#include "config.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/outfile.h"
#include "base/path.h"
#include "format/side.h"
#include "read/align.h"
#include "read/paths.h"

static int is_trace(const struct dirent *entry)
{
    return strcmp(path_ending(entry->d_name), SIDE_ENDING) != 0;
}

/* A process killed as it started leaves an empty file, which holds no event. */
static void add_child(struct input *input, const char *folder, const char *name)
{
    char path[PATH_MAX], message[sizeof input->report.message];
    struct stat status;

    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX || stat(path, &status) ||
        !S_ISREG(status.st_mode) || !status.st_size || !input_add_file(input, path))
        return;
    memcpy(message, input->report.message, sizeof message);
    report_damage(&input->report, "%s", message);
}

int input_add(struct input *input, const char *path)
{
    size_t first = input->processes.count;
    int result = input_add_file(input, path);
    const struct process *process =
        result || input->processes.count == first ? NULL : input->processes.items[first];
    const char *base = path_base(path);
    char folder[PATH_MAX];
    struct dirent **entries;

    if (!process || process->base || !process->run || !*process->run ||
        strpbrk(process->run, "/.") ||
        snprintf(folder, sizeof folder, CHILDREN_FORMAT "/%s", (int)(base - path), path, base,
                 process->run) >= PATH_MAX)
        return result;
    int count = scandir(folder, &entries, is_trace, versionsort);
    for (int i = 0; i < count; i++) {
        add_child(input, folder, entries[i]->d_name);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    return 0;
}

/* For those that paths_expand cannot tell by name, because their trace was renamed. */
static bool is_companion(const struct input *input, const char *path)
{
    const char *name = path_base(path);
    char expected[PATH_MAX];

    for (size_t i = 0; i < input->processes.count; i++) {
        const struct process *process = input->processes.items[i];
        const char *trace = path_base(process->source->path);

        snprintf(expected, sizeof expected, CHILDREN_FORMAT, 0, "", trace);
        if (!strcmp(name, expected) ||
            (process->side_path && !strcmp(name, path_base(process->side_path))) ||
            (side_path(expected, sizeof expected, NULL, trace, process->header.id) &&
             !strcmp(name, expected)))
            return true;
    }
    return false;
}

int input_add_all(struct input *input, char *const *arguments, size_t count, const char *output)
{
    struct paths paths = {0};
    int result = paths_expand(&paths, arguments, count, &input->report);
    char **names = paths.names.items;

    count = paths.names.count;
    if (!result && output)
        result = outfile_check_inputs(output, names, count, &input->report);
    for (size_t i = 0; !result && i < count; i++) {
        if (count > 1)
            report_progress(&input->report, "opening", i, count);
        if (!paths_may_be_companion(names[i]))
            result = input_add(input, names[i]);
    }
    for (size_t i = 0; !result && i < count; i++)
        if (paths_may_be_companion(names[i]) && !is_companion(input, names[i]))
            result = input_add(input, names[i]);
    report_progress(&input->report, NULL, 0, 0);
    paths_free(&paths);
    align_input(input);
    return result;
}
