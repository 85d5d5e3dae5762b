/* Parses options and ends commands. */
#include "config.h"

#include "cli.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/outfile.h"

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

int cli_next_option(const struct command *command, int argc, char **argv)
{
    int option = getopt_long(argc, argv, command->letters, command->options, NULL);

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

void cli_start(const struct command *command, struct input *input)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};

    input->report.function = report_to_stderr;
    input->report.context = (void *)command->name;
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (signal(fatal[i], on_signal) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and gets a message */
}

int cli_finish(const struct command *command, struct input *input, int result)
{
    if (result)
        fprintf(stderr, "%s: %s\n", command->name, input->report.message);
    int status = result || input->report.trouble ? STATUS_FAILURE : 0;
    input_free(input);
    return status;
}
