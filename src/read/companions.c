/* Adds traces with what lies beside them, as a killed job leaves it and a shell pattern finds it.
 */
#include "config.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"
#include "format/side.h"
#include "read/input.h"

static bool ends_in(const char *name, const char *ending)
{
    size_t size = strlen(name), ending_size = strlen(ending);

    return size >= ending_size && !strcmp(name + size - ending_size, ending);
}

static int is_trace(const struct dirent *entry)
{
    return !ends_in(entry->d_name, SIDE_ENDING);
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

static bool may_be_companion(const char *path)
{
    return ends_in(path, SIDE_ENDING) || ends_in(path, ".children");
}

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

int input_add_all(struct input *input, char *const *paths, size_t count)
{
    int result = 0;

    for (size_t i = 0; !result && i < count; i++)
        if (!may_be_companion(paths[i]))
            result = input_add(input, paths[i]);
    for (size_t i = 0; !result && i < count; i++)
        if (may_be_companion(paths[i]) && !is_companion(input, paths[i]))
            result = input_add(input, paths[i]);
    return result;
}
