/* Turns what a command's processes left behind into one finished file, or says why there is none.
 */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/out.h"
#include "format/side.h"
#include "read/journal.h"
#include "utils/litl_record/launch.h"
#include "utils/litl_record/rank_name.h"

/* While any process lives, a file in the folder may hold more than was gathered. */
static void remove_gathered(const struct launch *launch, const struct trace_set *input)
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
        if (launch->is_outlived && i && launch_is_alive(process->info.pid))
            continue;
        if (launch->is_outlived && strcmp(process->source->path, launch->output) != 0)
            unlink(process->source->path);
        if (process->side_path &&
            (!(process->header.flags & HEADER_CLOSED) || process->source->copy_pool))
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

static int read_traces(const struct launch *launch, struct trace_set *input)
{
    litl_message_fn *function = input->report.function;

    input->report.function = pass_on_damage;
    int result = trace_set_add(input, launch->output);
    input->report.function = function;
    /* A program that ran without our hooks may have written its own events there. */
    if (!result && input->processes.count && !input->processes.items[0]->run)
        result = journal_apply(input, 0, launch->folder);
    return result;
}

static bool has_events(const struct trace_set *input)
{
    for (size_t i = 0; i < input->processes.count; i++)
        if (input->processes.items[i]->event_count || input->processes.items[i]->recovered.count)
            return true;
    return false;
}

/* The recorder has warned of what it noticed itself. */
static void tell_of_unseen(const struct process *first)
{
    for (size_t i = 0; i < first->outcome.unseen.count; i++) {
        const struct unseen *unseen = &first->outcome.unseen.items[i];

        if (unseen->cause == UNSEEN_PROGRAM || unseen->cause == UNSEEN_TRACE)
            report_note(&first->input->report, "the trace is incomplete; %s %s",
                        unseen->cause == UNSEEN_PROGRAM ? "could not trace"
                                                        : "could not record all of",
                        unseen->subject);
    }
}

/* A trace that is whole by itself needs no copy: only its header changes. Not so a ring,
 * which was read from a copy. */
static int mark_gathered(const struct launch *launch, const struct process *process)
{
    uint8_t bytes[HEADER_SIZE];
    int fd = open(launch->output, O_WRONLY | O_CLOEXEC);

    header_encode(bytes, &process->header);
    int errnum = fd < 0 ? errno : -write_fully(fd, bytes, sizeof bytes);
    if (fd >= 0 && close(fd) && !errnum)
        errnum = errno;
    return errnum ? report_failure(&process->input->report, errnum, "%s: cannot write: %s",
                                   launch->output, strerror(errnum))
                  : 0;
}

static int write_archive(struct launch *launch, struct trace_set *input)
{
    const struct process *first = input->processes.count ? input->processes.items[0] : NULL;
    int result = 0;

    if (first)
        tell_of_unseen(first);
    if (first && input->processes.count == 1 && first->is_intact && !first->additions.count &&
        !first->source->copy_pool)
        return mark_gathered(launch, first);
    if (!(result = archive_write(input, launch->output)))
        remove_gathered(launch, input);
    return result;
}

static int fail_with_nothing(struct launch *launch, const struct journal *journal,
                             struct report *report)
{
    const struct journal_entry *failure =
        journal_find(journal, JOURNAL_UNWRITTEN, (uint32_t)launch->pid);
    bool is_removed = access(launch->output, F_OK);

    launch_discard(launch);
    if (failure)
        return report_failure(report, (int)failure->number,
                              "%s recorded nothing: cannot write %s: %s", launch->program,
                              launch->output, strerror((int)failure->number));
    if (is_removed)
        return report_failure(report, ENOENT, "%s was removed while %s ran; the trace is lost",
                              launch->output, launch->program);
    return report_failure(report, ENOEXEC, "%s recorded nothing: %s", launch->program,
                          journal_find(journal, JOURNAL_STARTED, (uint32_t)launch->pid)
                              ? "the recorder started, but wrote no trace"
                              : "it ended, or failed to load, before liblitl-alloc could start");
}

/* Processes that live on are found by the trace's present name, so then it stays. */
static void release(struct launch *launch, struct trace_set *input)
{
    char wanted[PATH_MAX];
    bool is_misnamed = !launch->is_outlived && rank_name_step_aside(launch, input, wanted);

    if (launch->is_outlived || !launch_release(launch))
        report_note(&input->report, "running processes go on recording in %s", launch->folder);
    if (is_misnamed)
        rank_name_take(launch, wanted, &input->report);
}

static int gather(struct launch *launch, const struct journal *journal, struct trace_set *input)
{
    uint32_t pid = (uint32_t)launch->pid;
    struct stat status;
    bool is_empty = stat(launch->output, &status) || !status.st_size;

    if (is_empty && !journal_find(journal, JOURNAL_SANITIZED, pid))
        return fail_with_nothing(launch, journal, &input->report);
    int result = is_empty ? launch_write_untraced(launch, &input->report) : 0;
    if (result) {
        launch_discard(launch);
        return result;
    }
    result = read_traces(launch, input);
    if (!has_events(input) && journal_find(journal, JOURNAL_UNWRITTEN, pid))
        return fail_with_nothing(launch, journal, &input->report);
    if (result || (result = launch_name_functions(input)) ||
        (result = write_archive(launch, input)))
        report_note(&input->report, "the traces stay ungathered; %s is read together with %s",
                    launch->output, launch->claim);
    else
        release(launch, input);
    return result;
}

int launch_gather(struct launch *launch, struct trace_set *input)
{
    struct journal journal = {0};

    launch_await_children(launch);
    int result = journal_read(&journal, launch->folder) ? gather(launch, &journal, input)
                                                        : report_no_memory(&input->report);
    journal_free(&journal);
    return result;
}
