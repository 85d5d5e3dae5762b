/* litl_merge: joins traces into one archive. */
#include "archive/archive.h"
#include "cli.h"

static const struct command command = {
    "litl_merge",
    "Usage: litl_merge -o OUT IN...\n"
    "Join traces and archives, litl-ng's or LiTL's, into one archive. A killed\n"
    "program's trace goes in whole, and no longer needs its side file.\n\n"
    "  -o, --output=OUT     the archive to write\n",
    ":o:", (const struct option[]){{"output", required_argument, NULL, 'o'}, CLI_COMMON_OPTIONS}};

int main(int argc, char **argv)
{
    static struct input input;
    const char *output = NULL;

    while (cli_next_option(&command, argc, argv) != -1)
        output = optarg;
    if (!output)
        cli_usage_error(&command, "name the archive with -o");
    if (optind == argc)
        cli_usage_error(&command, "name the traces to merge");
    cli_start(&command, &input);
    return cli_finish(&command, &input,
                      archive_merge(&input, output, argv + optind, (size_t)(argc - optind)));
}
