/* Turns what a command's processes left behind into one finished file. */
#include "config.h"

#include <unistd.h>

#include "archive/archive.h"
#include "format/side.h"
#include "launch/launch.h"

static void remove_side_files(const struct input *input)
{
    for (size_t i = 0; i < input->processes.count; i++) {
        const struct process *process = input->processes.items[i];
        char path[PATH_MAX];

        if (process->info.ending == LITL_ENDING_RUNNING) {
            report_note(&process->input->report,
                        "process %lld outlives the command; the trace has its events so far",
                        (long long)process->info.pid);
            continue;
        }
        if (process->side_path && !(process->header.flags & HEADER_CLOSED))
            unlink(process->side_path);
        if (side_path(path, sizeof path, NULL, process->source->path, process->header.id))
            unlink(path);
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
    input->report.function = function;
    if (!result && (input->processes.count != 1 || !input->processes.items[0]->is_intact) &&
        !(result = archive_write(input, launch->output)))
        remove_side_files(input);
    if (result)
        report_note(&input->report, "the traces stay ungathered; %s is read together with %s",
                    launch->output, launch->claim);
    else if (!launch_release(launch))
        report_note(&input->report, "running processes go on recording in %s", launch->folder);
    return result;
}
