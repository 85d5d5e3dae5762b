/* Turns what a command's processes left behind into one finished file. */
#include "config.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/bytes.h"
#include "format/side.h"
#include "launch/launch.h"

static int is_trace(const struct dirent *entry)
{
    size_t size = strlen(entry->d_name), ending = strlen(SIDE_ENDING);

    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
           (size < ending || strcmp(entry->d_name + size - ending, SIDE_ENDING) != 0);
}

/* A process killed as it started leaves an empty file, which holds no event and is passed over. */
static int add_children(const struct launch *launch, struct input *input)
{
    struct dirent **entries;
    int count = scandir(launch->folder, &entries, is_trace, versionsort), result = 0;

    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 2];
        struct stat status;

        snprintf(path, sizeof path, "%s/%s", launch->folder, entries[i]->d_name);
        if (!stat(path, &status) && !status.st_size)
            unlink(path);
        else if (!result)
            result = input_add(input, path);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    return result;
}

static void remove_parts(const struct launch *launch, const struct input *input)
{
    for (size_t i = 0; i < input->processes.count; i++) {
        const struct process *process = input->processes.items[i];
        char path[PATH_MAX];

        if (process->info.ending == LITL_ENDING_RUNNING) {
            report_note(&process->input->report,
                        "process %lld outlives the command; the trace has its events so far",
                        (long long)process->info.pid);
            if (i)
                continue;
        }
        if (process->side_path && !(process->header.flags & HEADER_CLOSED))
            unlink(process->side_path);
        if (side_path(path, sizeof path, NULL, process->source->path, process->header.id))
            unlink(path);
        if (strcmp(process->source->path, launch->output) != 0)
            unlink(process->source->path);
    }
}

/* That a child was killed or called exec is no news to whoever ran the command. */
static void pass_on_damage(void *context, litl_severity_t severity, const char *message)
{
    if (severity == LITL_DAMAGE)
        report_to_stderr(context, severity, message);
}

int launch_gather(struct launch *launch, struct input *input)
{
    litl_message_fn *function = input->report.function;

    input->report.function = pass_on_damage;
    int result = input_add(input, launch->output);
    if (!result)
        result = add_children(launch, input);
    input->report.function = function;
    if (!result && (input->processes.count != 1 || !input->processes.items[0]->is_intact) &&
        !(result = archive_write(input, launch->output)))
        remove_parts(launch, input);
    if (rmdir(launch->folder) && errno != ENOENT)
        report_note(&input->report, "the traces of %s stay in %s",
                    result ? "its children" : "running processes", launch->folder);
    return result;
}
