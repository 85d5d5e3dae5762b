/* litl_record: runs a command and records its allocations. */
#include "config.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cli.h"
#include "launch/launch.h"

static const struct command command = {
    "litl_record",
    "Usage: litl_record [-o FILE] [--] COMMAND [ARGUMENT]...\n"
    "Run COMMAND and record every allocation and free of it and its children, with\n"
    "any litl.h events. The exit status is the command's.\n\n"
    "  -o, --output=FILE    the trace to write (default: trace.%p.litl); %p, %h and %r\n"
    "                       stand for a process id, the host and the rank\n",
    "+:o:", (const struct option[]){{"output", required_argument, NULL, 'o'}, CLI_COMMON_OPTIONS}};

/* Ends as the command did, so that a shell sees the same signal. */
static int pass_on(int status)
{
    sigset_t signals;

    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    sigemptyset(&signals);
    sigaddset(&signals, WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}

static int cannot_run(const char *program, int errnum)
{
    fprintf(stderr, "%s: cannot run %s: %s\n", command.name, program, strerror(errnum));
    return errnum == ENOENT ? 127 : 126;
}

static int finish(struct launch *launch, struct input *input, const char *program)
{
    struct stat status;

    if (!stat(launch->output, &status) && status.st_size)
        return launch_gather(launch, input);
    launch_discard(launch);
    return report_failure(
        &input->report, ENOEXEC,
        "%s recorded nothing: a static or setuid program does not load liblitl-alloc", program);
}

int main(int argc, char **argv)
{
    static struct input input;
    static struct launch launch;
    const char *output = NULL;
    int errnum;

    while (cli_next_option(&command, argc, argv) != -1)
        output = optarg;
    if (optind == argc)
        cli_usage_error(&command, "name a command to run");
    if (output && !*output)
        cli_usage_error(&command, "the trace's name is empty");
    if ((errnum = launch_find_program(&launch, argv[optind])))
        return cannot_run(argv[optind], errnum);
    int result = launch_prepare(&launch, output ? output : "trace.%p.litl", &input.report);
    if (result)
        return cli_finish(&command, &input, result);

    int status = launch_run(argv + optind, &errnum);
    if (errnum) {
        launch_discard(&launch);
        return cannot_run(argv[optind], errnum);
    }
    cli_start(&command, &input);
    result = finish(&launch, &input, argv[optind]);
    if (!result && !output)
        report_note(&input.report, "wrote %s", launch.output);
    int own_status = cli_finish(&command, &input, result);
    return status ? pass_on(status) : own_status;
}
