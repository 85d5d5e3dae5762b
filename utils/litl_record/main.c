/* litl_record: runs a command and records it with the chosen modules. */
#include "config.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/name.h"
#include "base/parse.h"
#include "base/rank.h"
#include "format/tracers.h"
#include "preload/runtime/options.h"
#include "record/settings.h"
#include "record/summary.h"
#include "record/warn.h"
#include "utils/common/cli.h"
#include "utils/litl_record/attach.h"
#include "utils/litl_record/claim.h"
#include "utils/litl_record/task_name.h"

#define EXITED(code) ((code) << 8)

enum { MPI = 256, RING, SUMMARY, RANKS, ATTACH, FOR, SETTING /* plus an option_name */ };

static const struct command command = {
    "litl_record",
    "Usage: litl_record [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "  or:  litl_record [OPTION]... --attach=PID [--for=TIME]\n"
    "Run COMMAND and trace it and its children: by default every allocation, free and\n"
    "mapping, with call stacks and any litl.h events. The exit status is its own.\n\n"
    "  -o, --output=FILE    the trace to write (default: trace.%p.litl); %p, %h and %r\n"
    "                       stand for a process id, the host and the rank. Under an MPI\n"
    "                       launcher, run.litl becomes run.r0.litl, run.r1.litl and so on\n"
    "      --attach=PID     trace a process that is running, until Ctrl-C\n"
    "      --for=TIME       detach after TIME, such as 30s\n"
    "      --trace=LIST     the modules to trace with, among malloc (the default), mpi,\n"
    "                       omp, pthread, io, functions, cpu and pages; may be repeated\n"
    "      --mpi            add mpi, which also aligns the nodes' clocks\n"
    "      --call-sites     give each MPI, OpenMP, thread and I/O call its whole stack\n"
    "      --include=PATTERN  record only the functions that match, such as 'mesh::*'\n"
    "      --exclude=PATTERN  leave out those that match; both may be repeated\n"
    "      --min-duration=TIME  leave out calls of functions that take less, such as 10us\n"
    "      --cpu-rate=HZ    samples for each second of CPU time (default: one at each\n"
    "                       tick of the kernel, which is 100 to 1000)\n"
    "      --cpu-system     give system time its stacks too, at the rate of the kernel's tick;\n"
    "                       a call may then fail with EINTR, though seldom after Linux 5.15\n"
    "      --ring=SIZE      keep only the newest events, in at most SIZE of disk for each\n"
    "                       process, such as 64M; live blocks and open spans stay too\n"
    "      --summary        keep only totals by stack and region, and memory over time\n"
    "      --ranks=LIST     record only these ranks, such as 0,8-15\n"
    "      --depth=N        keep the innermost N frames (default: 512; 0 for no stacks)\n"
    "      --sample=BYTES   record about one block in each BYTES allocated, such as 512K\n"
    "      --no-python-frames  keep the interpreter's own frames, and not the script's\n"
    "      --python-objects  also record the small objects that Python's own allocator serves\n"
    "      --no-page-samples  do not note which pages are resident, unless --trace has pages\n"
    "      --free-stacks    take a stack at each free too\n"
    "      --event-stacks   take a stack at each litl.h event and named heap's event too\n"
    "      --snapshot=WHEN  record who points at which block: at exit, on signal, or only\n"
    "                       on a call of litl_snapshot(); may be repeated. With peak, or\n"
    "                       peak:5%, at each high that is a step (10%) above the last\n"
    "      --snapshot-signal=SIGNAL  which signal that is (default: USR1)\n"
    "      --no-children    record only the first process\n"
    "      --paused         start paused; the toggle signal starts and stops recording\n"
    "      --toggle-signal=SIGNAL  which signal that is (default with --paused: USR2)\n"
    "      --dump-signal=SIGNAL  on this signal, save a copy of the trace so far, as\n"
    "                       dump1.FILE, dump2.FILE and so on, and go on\n"
    "      --check-stacks   unwind each stack in two ways, and report the agreement\n",
    "+:o:",
    (const struct option[]){
        {"output", required_argument, NULL, 'o'},
        {"attach", required_argument, NULL, ATTACH},
        {"for", required_argument, NULL, FOR},
        {"trace", required_argument, NULL, SETTING + OPTION_TRACE},
        {"call-sites", no_argument, NULL, SETTING + OPTION_CALL_SITES},
        {"include", required_argument, NULL, SETTING + OPTION_INCLUDE},
        {"exclude", required_argument, NULL, SETTING + OPTION_EXCLUDE},
        {"min-duration", required_argument, NULL, SETTING + OPTION_MIN_DURATION},
        {"cpu-rate", required_argument, NULL, SETTING + OPTION_CPU_RATE},
        {"cpu-system", no_argument, NULL, SETTING + OPTION_CPU_SYSTEM},
        {"mpi", no_argument, NULL, MPI},
        {"ring", required_argument, NULL, RING},
        {"summary", no_argument, NULL, SUMMARY},
        {"ranks", required_argument, NULL, RANKS},
        {"depth", required_argument, NULL, SETTING + OPTION_DEPTH},
        {"sample", required_argument, NULL, SETTING + OPTION_SAMPLE},
        {"no-python-frames", no_argument, NULL, SETTING + OPTION_PYTHON_FRAMES},
        {"python-objects", no_argument, NULL, SETTING + OPTION_PYTHON_OBJECTS},
        {"no-page-samples", no_argument, NULL, SETTING + OPTION_PAGE_SAMPLES},
        {"free-stacks", no_argument, NULL, SETTING + OPTION_FREE_STACKS},
        {"event-stacks", no_argument, NULL, SETTING + OPTION_EVENT_STACKS},
        {"snapshot", required_argument, NULL, SETTING + OPTION_SNAPSHOT},
        {"snapshot-signal", required_argument, NULL, SETTING + OPTION_SNAPSHOT_SIGNAL},
        {"no-children", no_argument, NULL, SETTING + OPTION_CHILDREN},
        {"paused", no_argument, NULL, SETTING + OPTION_PAUSED},
        {"toggle-signal", required_argument, NULL, SETTING + OPTION_TOGGLE_SIGNAL},
        {"dump-signal", required_argument, NULL, SETTING + OPTION_DUMP_SIGNAL},
        {"check-stacks", no_argument, NULL, SETTING + OPTION_CHECK_STACKS},
        CLI_COMMON_OPTIONS}};

static bool is_given[OPTION_COUNT];

/* An option is handed on as its variable. One with no value turns a switch from its default. */
static void set_variable(const struct option_rule *rule, const char *text)
{
    uint64_t value;

    if (text && !rule->parse(text, &value))
        cli_usage_error(&command, "\"%s\" is not %s", text, rule->expected);
    if (setenv(rule->variable, text ? text : rule->fallback ? "off" : "on", 1))
        cli_usage_error(&command, "cannot set %s: %s", rule->variable, strerror(errno));
}

static void append_to_variable(const struct option_rule *rule, const char *text)
{
    char *list;

    if (asprintf(&list, "%s%c%s", getenv(rule->variable), rule->separator, text) < 0)
        cli_usage_error(&command, "cannot set %s: %s", rule->variable, strerror(errno));
    set_variable(rule, list);
    free(list);
}

/* The first of several lists replaces the variable, and the others add to it. */
static void take_setting(enum option_name name, const char *text)
{
    if (is_given[name] && option_rules[name].separator)
        append_to_variable(&option_rules[name], text);
    else
        set_variable(&option_rules[name], text);
    is_given[name] = true;
}

/* A wrong list of modules is refused in the variable too: the run would be wasted. */
static void choose_tracers(bool adds_mpi)
{
    const char *list = getenv(option_rules[OPTION_TRACE].variable);

    if (list && !parse_is_word(list, ""))
        set_variable(&option_rules[OPTION_TRACE], list);
    else if (adds_mpi)
        set_variable(&option_rules[OPTION_TRACE], tracer_name(TRACER_MALLOC));
    if (adds_mpi)
        append_to_variable(&option_rules[OPTION_TRACE], tracer_name(TRACER_MPI));
}

static bool is_switched_on(const char *variable)
{
    const char *value = settings_get(variable);
    bool is_on = true;

    return value && (!parse_switch(value, &is_on) || is_on);
}

static void check_summary(const struct options *options)
{
    if (!is_switched_on(SUMMARY_VARIABLE))
        return;
    if (is_switched_on(RING_VARIABLE))
        cli_usage_error(&command, "a summary has no events for a ring to keep; choose --summary "
                                  "or --ring");
    if (options->snapshots)
        cli_usage_error(&command, "a snapshot needs a full trace; leave out --summary");
}

static void check_options(struct launch *launch)
{
    struct options options;

    options_read(&options, NULL);
    check_summary(&options);
    launch->has_mpi = options.tracers >> TRACER_MPI & 1;
    /* Only samples show the call that a hung rank is inside already. */
    if (launch->pid && launch->has_mpi)
        append_to_variable(&option_rules[OPTION_TRACE], tracer_name(TRACER_CPU));
    if ((is_given[OPTION_INCLUDE] || is_given[OPTION_EXCLUDE] || is_given[OPTION_MIN_DURATION]) &&
        !(options.tracers >> TRACER_FUNCTIONS & 1))
        cli_usage_error(&command, "--include, --exclude and --min-duration choose among "
                                  "functions; add functions to --trace");
    if ((is_given[OPTION_CPU_RATE] || is_given[OPTION_CPU_SYSTEM]) &&
        !(options.tracers >> TRACER_CPU & 1))
        cli_usage_error(&command,
                        "--cpu-rate and --cpu-system steer the samples; add cpu to --trace");
    if (options.snapshots && !(options.tracers >> TRACER_MALLOC & 1))
        cli_usage_error(&command, "a snapshot needs the blocks; add malloc to --trace");
    if (options.snapshots && options.sample)
        cli_usage_error(&command, "a snapshot needs every block; leave out --sample");
    if (options.snapshot_signal && options.snapshot_signal == options.toggle_signal)
        cli_usage_error(&command, "the snapshot signal and the toggle signal must differ");
    if (options.dump_signal && (options.dump_signal == options.toggle_signal ||
                                options.dump_signal == options.snapshot_signal))
        cli_usage_error(&command,
                        "the dump signal must differ from the toggle and snapshot signals");
}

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

static void choose_ranks(const char *list)
{
    bool has;

    if (!rank_look_up(list, &has))
        cli_usage_error(&command, "\"%s\" is not a list of ranks; try 0,8-15", list);
    if (setenv(RANKS_VARIABLE, list, 1))
        cli_usage_error(&command, "cannot set " RANKS_VARIABLE ": %s", strerror(errno));
}

static void choose_ring(const char *text)
{
    uint64_t size;

    if (!parse_size(text, &size) || size < settings_least_ring())
        cli_usage_error(&command, "\"%s\" is not a size of at least %uK; try 64M", text,
                        (unsigned)(settings_least_ring() >> 10));
    if (setenv(RING_VARIABLE, text, 1))
        cli_usage_error(&command, "cannot set " RING_VARIABLE ": %s", strerror(errno));
}

static void choose_summary(void)
{
    if (setenv(SUMMARY_VARIABLE, "on", 1))
        cli_usage_error(&command, "cannot set " SUMMARY_VARIABLE ": %s", strerror(errno));
}

static int run_unrecorded(const struct launch *launch, struct trace_set *input,
                          char *const *arguments)
{
    int result = launch_prepare_idle(launch, &input->report);
    struct options options;

    if (result)
        return cli_finish(&command, input, result);
    /* A launcher passes a signal on to every rank. */
    options_read(&options, NULL);
    const uint64_t signals[] = {options.toggle_signal, options.snapshot_signal,
                                options.dump_signal};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signals[i])
            signal((int)signals[i], SIG_IGN);
    execvp(arguments[0], arguments);
    return cannot_run(arguments[0], errno);
}

static int prepare(struct launch *launch, const char *output, struct report *report)
{
    char pattern[PATH_MAX];
    int result = launch_check_program(launch, report);

    if (result)
        return result;
    if (output)
        launch->given_name = output = task_name_choose(output);
    if (!rank_is_launched())
        return launch_prepare(launch, output ? output : DEFAULT_NAME, report);
    /* Process ids repeat from host to host. */
    if (!output)
        return launch_prepare(launch, "trace.%p.r%r.litl", report);
    if (!name_for_ranks(pattern, output))
        return report_failure(report, ENAMETOOLONG, "%s: the name is too long", output);
    return launch_prepare(launch, pattern, report);
}

/* Gives a status as waitpid does. The command's own failure comes before ours. */
static int record(struct launch *launch, struct trace_set *input, const char *output,
                  char *const *arguments)
{
    int errnum, result = prepare(launch, output, &input->report);

    if (result)
        return EXITED(cli_finish(&command, input, result));
    int status = launch_run(launch, arguments, &errnum);
    if (errnum) {
        launch_discard(launch);
        return EXITED(cannot_run(arguments[0], errnum));
    }
    cli_start(&command, input);
    input->was_killed = WIFSIGNALED(status);
    result = launch_gather(launch, input);
    launch_unclaim(launch);
    if (!result && !output)
        report_note(&input->report, "wrote %s", launch->output);
    cli_finish(&command, input, result);
    return result && !status ? EXITED(STATUS_FAILURE) : status;
}

static pid_t parse_pid(const char *text)
{
    uint64_t pid;

    if (!parse_number(text, &pid) || !pid || pid > INT32_MAX)
        cli_usage_error(&command, "\"%s\" is not a process id", text);
    return (pid_t)pid;
}

static uint64_t parse_length(const char *text)
{
    uint64_t nanoseconds;

    if (!parse_duration(text, &nanoseconds) || !nanoseconds)
        cli_usage_error(&command, "\"%s\" is not a duration (try 30s)", text);
    return nanoseconds;
}

/* These need the program's start, a signal of the program's, or its allocator. */
static void check_attach_options(void)
{
    const char *backing = settings_get("LITL_BUFFER_BACKING");
    struct options options;

    options_read(&options, NULL);
    const struct {
        bool is_wanted;
        const char *name;
    } unfit[] = {{options.tracers >> TRACER_OMP & 1, "--trace=omp"},
                 {options.tracers >> TRACER_FUNCTIONS & 1, "--trace=functions"},
                 {options.snapshots, "--snapshot"},
                 {options.toggle_signal, options.paused ? "--paused" : "--toggle-signal"},
                 {options.event_stacks, "--event-stacks"},
                 {options.check_stacks, "--check-stacks"},
                 {options.python_objects, "--python-objects"},
                 {settings_get("LITL_DUMP_SIGNAL"), "--dump-signal"},
                 {settings_get(RANKS_VARIABLE), "--ranks"},
                 {backing && parse_is_word(backing, "malloc"), "LITL_BUFFER_BACKING=malloc"}};

    for (size_t i = 0; i < COUNT_OF(unfit); i++)
        if (unfit[i].is_wanted)
            cli_usage_error(&command, "%s works only from a program's start, not with --attach",
                            unfit[i].name);
}

static int record_running(struct launch *launch, struct trace_set *input, uint64_t duration)
{
    check_attach_options();
    warn_note_stderr();
    launch_make_writes_safe(launch);
    input->report.function = report_to_stderr;
    input->report.context = (void *)command.name;
    int result = attach_record(launch, duration, &input->report);
    if (!result) {
        cli_start(&command, input);
        result = launch_gather(launch, input);
    }
    launch_unclaim(launch);
    launch_remove_link(launch);
    if (!result && !launch->given_name)
        report_note(&input->report, "wrote %s", launch->output);
    return cli_finish(&command, input, MIN(result, 0));
}

int main(int argc, char **argv)
{
    static struct trace_set input;
    static struct launch launch;
    const char *output = NULL;
    uint64_t duration = 0;
    int errnum;

    for (int option; (option = cli_next_option(&command, argc, argv)) != -1;)
        if (option >= SETTING)
            take_setting(option - SETTING, optarg);
        else if (option == MPI)
            launch.has_mpi = true;
        else if (option == RING)
            choose_ring(optarg);
        else if (option == SUMMARY)
            choose_summary();
        else if (option == RANKS)
            choose_ranks(optarg);
        else if (option == ATTACH && launch.pid)
            cli_usage_error(&command, "--attach takes one process; run a litl_record for each");
        else if (option == ATTACH)
            launch.pid = parse_pid(optarg);
        else if (option == FOR)
            duration = parse_length(optarg);
        else
            output = optarg;
    choose_tracers(launch.has_mpi);
    check_options(&launch);
    if (launch.pid ? optind < argc : optind == argc)
        cli_usage_error(&command, launch.pid ? "name a command or --attach, not both"
                                             : "name a command to run");
    if (duration && !launch.pid)
        cli_usage_error(&command, "--for tells when to detach; add --attach");
    if (output && !*output)
        cli_usage_error(&command, "the trace's name is empty");
    launch.given_name = output;
    if (launch.pid)
        return record_running(&launch, &input, duration);
    task_name_start(output);
    errnum = launch_find_program(&launch, argv[optind]);
    if (errnum || !settings_want_rank())
        task_name_end();
    if (errnum)
        return cannot_run(argv[optind], errnum);
    warn_note_stderr();
    if (!settings_want_rank())
        return run_unrecorded(&launch, &input, argv + optind);
    launch_make_writes_safe(&launch);
    int status = record(&launch, &input, output, argv + optind);
    task_name_end();
    launch_remove_link(&launch);
    return pass_on(status);
}
