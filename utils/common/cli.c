/* Parses options and ends commands. */
#include "config.h"

#include "utils/common/cli.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/cores.h"
#include "base/counter.h"
#include "base/parallel.h"
#include "base/parse.h"
#include "base/table.h"
#include "format/outfile.h"

/* Ten thousand killed ranks must not bury the message that matters. */
#define NOTES_SHOWN 20

static uint64_t note_count;
static struct table shown_damage; /* by the hash of its message */
static bool is_on_terminal;
static unsigned jobs;

void cli_usage_error(const struct command *command, const char *format, ...)
{
    va_list arguments;

    fprintf(stderr, "%s: ", command->name);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\n%.*s\nTry '%s --help'.\n", (int)strcspn(command->help, "\n"), command->help,
            command->name);
    exit(STATUS_USAGE);
}

/* Explains why getopt_long gave '?'. Returns only if that was a short way to ask for help. */
static void refuse_option(const struct command *command, const char *word)
{
    bool is_long = !strncmp(word, "--", 2);
    int size = (int)strcspn(word, "=");
    char matches[256] = "";

    for (const struct option *option = command->options; is_long && option->name; option++) {
        size_t used = strlen(matches);

        if (strncmp(option->name, word + 2, (size_t)size - 2) != 0)
            continue;
        if (option->val == optopt && option->has_arg == no_argument && word[size])
            cli_usage_error(command, "--%s takes no value", option->name);
        snprintf(matches + used, sizeof matches - used, "%s--%s", used ? ", " : "", option->name);
    }
    if (!optopt && matches[0])
        cli_usage_error(command, "%.*s could be %s", size, word, matches);
    if (!optopt)
        cli_usage_error(command, "unknown option %s", word);
    if (optopt != 'h' && optopt != '?')
        cli_usage_error(command, "unknown option -%c",
                        optopt > ' ' && optopt < 0x7f ? optopt : '.');
}

static void read_jobs(const struct command *command, const char *text)
{
    uint64_t count;

    if (!parse_number(text, &count) || !count || count > PARALLEL_THREADS_MAX)
        cli_usage_error(command, "--jobs takes a number from 1 to %d, not \"%s\"",
                        PARALLEL_THREADS_MAX, text);
    jobs = (unsigned)count;
}

int cli_next_option(const struct command *command, int argc, char **argv)
{
    int option;

    while ((option = getopt_long(argc, argv, command->letters, command->options, NULL)) == CLI_JOBS)
        read_jobs(command, optarg);
    if (option == '?') {
        refuse_option(command, argv[optind - 1]);
        option = 'h';
    }
    if (option == 'h' || option == 'V') {
        if (option == 'h')
            printf("%s  -h, --help           show this help\n      --version        show the "
                   "version\n",
                   command->help);
        else
            printf("%s (%s) %s\n", command->name, PACKAGE_NAME, PACKAGE_VERSION);
        exit(fflush(stdout) ? STATUS_FAILURE : 0);
    }
    if (option == ':')
        cli_usage_error(command, "%s needs a value", argv[optind - 1]);
    return option;
}

static void on_signal(int number)
{
    outfile_abandon(); /* NOLINT(bugprone-signal-handler): it only calls unlink */
    signal(number, SIG_DFL);
    raise(number);
}

static void show_progress(void *context, const char *work, uint64_t done, uint64_t total)
{
    static const char *shown;
    static int64_t shown_at;
    int64_t now = clock_now();

    if (work == shown && (!work || now - shown_at < 100000000))
        return;
    if (work)
        fprintf(stderr, "\r%s: %s, %d%%\033[K", (const char *)context, work,
                done < total ? (int)(100 * (double)done / (double)total) : 100);
    else
        fputs("\r\033[K", stderr);
    shown = work;
    shown_at = now;
}

/* A command may read the events several times, and meets the same damage each time. */
static bool is_repeated(const char *message)
{
    uint64_t key = hash_string(0, message);
    bool was_shown = table_get(&shown_damage, key);

    table_put(&shown_damage, key, &shown_damage);
    return was_shown;
}

static void show_message(void *context, litl_severity_t severity, const char *message)
{
    show_progress(context, NULL, 0, 0);
    if (severity == LITL_NOTE ? ++note_count <= NOTES_SHOWN : !is_repeated(message))
        report_to_stderr(context, severity, message);
}

static void end_notes(const char *name)
{
    show_progress(NULL, NULL, 0, 0);
    if (note_count > NOTES_SHOWN)
        fprintf(stderr,
                "%s: left out %llu more notes; litl_print --summary describes each process\n", name,
                (unsigned long long)(note_count - NOTES_SHOWN));
    note_count = 0;
}

/* Each piece of work has its own count of notes. */
static void on_progress(void *context, const char *work, uint64_t done, uint64_t total)
{
    if (!work)
        end_notes(context);
    else if (is_on_terminal)
        show_progress(context, work, done, total);
}

static unsigned fit_limit(unsigned threads, int resource, rlim_t each)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY)
        return threads;
    return (unsigned)MAX(1, MIN(threads, limit.rlim_cur / each));
}

/* Threads must not use up what one alone would have got by with. Each holds a file or two open, and
 * its stack and malloc's arena reserve up to 136 MiB of addresses. */
unsigned cli_jobs(unsigned cores)
{
    unsigned threads = jobs ? jobs : MIN(cores, PARALLEL_THREADS_MAX);

    return fit_limit(fit_limit(threads, RLIMIT_NOFILE, 8), RLIMIT_AS, (rlim_t)1 << 30);
}

void cli_start(const struct command *command, struct trace_set *input)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    static const char *const hints[HINT_KINDS] = {
        [HINT_NO_MODULE] = "; try --sysroot, --map-path or --debug-dir",
        [HINT_NO_DEBUG_FILE] = "; try --debug-dir",
        [HINT_MISSING_RANKS] = "; give the files of all, or choose among them with --rank",
        [HINT_UNSEEN] = "; litl_print --summary lists them",
        [HINT_TIME_LIMIT] = "--until",
        [HINT_NO_PROCESS] = " --rank and --pid; litl_print --summary lists them",
        [HINT_UNTIL] = " before --until",
        [HINT_RECORD] = "; record some with: litl_record -o run.litl -- COMMAND",
        [HINT_TRACE_MALLOC] = "; add it to the modules, as in: litl_record --trace mpi,malloc",
        [HINT_HEAPS] = "--heap takes ",
        [HINT_MALLOC_HEAP] = ", and litl_record records malloc",
        [HINT_MOMENTS] = "--at takes end, peak, a time such as 1.5s, or ",
        [HINT_UNCLEARED] = "; record with --snapshot=call",
        [HINT_NO_CODES] = "; litl_print --names-template writes a table to start from",
        [HINT_CHOOSE_PROCESSES] = " with --rank or --pid",
        [HINT_NO_THREAD] =
            " --rank, --pid and --thread; litl_print --summary without them lists all"};

    input->jobs = cli_jobs(cores_available());
    input->report.hints = hints;
    input->report.function = show_message;
    input->report.progress = on_progress;
    is_on_terminal = isatty(STDERR_FILENO);
    input->report.context = (void *)command->name;
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (signal(fatal[i], on_signal) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and gets a message */
}

int cli_finish(const struct command *command, struct trace_set *input, int result)
{
    end_notes(command->name);
    if (result && input->report.message[0])
        fprintf(stderr, "%s: %s\n", command->name, input->report.message);
    int status = result || input->report.trouble ? STATUS_FAILURE : 0;
    trace_set_free(input);
    return status;
}
