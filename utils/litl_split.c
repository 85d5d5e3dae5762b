/* litl_split: takes an archive apart. */
#include "archive/archive.h"
#include "utils/common/cli.h"

static const struct command command = {
    "litl_split",
    "Usage: litl_split -f FILE -d DIR\n"
    "Write each process of an archive to a trace of its own, under the name and in\n"
    "the format that it was recorded with. Equal names get a number.\n\n"
    "  -f, --file=FILE      the archive\n"
    "  -d, --directory=DIR  where the traces go; created if need be\n",
    ":f:d:",
    (const struct option[]){{"file", required_argument, NULL, 'f'},
                            {"directory", required_argument, NULL, 'd'},
                            CLI_COMMON_OPTIONS}};

int main(int argc, char **argv)
{
    static struct trace_set input;
    const char *path = NULL, *folder = NULL;

    for (int option; (option = cli_next_option(&command, argc, argv)) != -1;)
        *(option == 'f' ? &path : &folder) = optarg;
    if (!path && optind < argc)
        path = argv[optind++];
    if (optind < argc)
        cli_usage_error(&command, "\"%s\" is one archive too many", argv[optind]);
    if (!path)
        cli_usage_error(&command, "name the archive with -f");
    if (!folder || !*folder)
        cli_usage_error(&command, "name the folder with -d");
    cli_start(&command, &input);
    return cli_finish(&command, &input, archive_split(&input, path, folder));
}
