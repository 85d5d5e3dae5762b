/* litl_merge: joins traces into one archive. */
#include "archive/archive.h"
#include "utils/common/symbol_options.h"

enum { SYMBOLIZE = 256 };

static const struct command command = {
    "litl_merge",
    "Usage: litl_merge -o OUT IN...\n"
    "Join traces and archives, litl-ng's or LiTL's, into one archive. Each IN is a\n"
    "file, a folder of traces, or @LIST with a path on each line. A killed\n"
    "program's trace goes in whole, and no longer needs its side file.\n\n"
    "  -o, --output=OUT     the archive to write\n"
    "      --symbolize      store the names of all frames, so that stacks read "
    "anywhere\n" SYMBOL_HELP,
    ":o:",
    (const struct option[]){{"output", required_argument, NULL, 'o'},
                            {"symbolize", no_argument, NULL, SYMBOLIZE},
                            SYMBOL_OPTIONS,
                            CLI_COMMON_OPTIONS}};

int main(int argc, char **argv)
{
    static struct trace_set input = {.expects_all_ranks = true};
    static struct symbols symbols;
    const char *output = NULL;

    for (int option; (option = cli_next_option(&command, argc, argv)) != -1;)
        if (option == SYMBOLIZE)
            symbols_attach(&symbols, &input);
        else if (!symbol_option(&command, &symbols, option, optarg))
            output = optarg;
    if (!output)
        cli_usage_error(&command, "name the archive with -o");
    if (optind == argc)
        cli_usage_error(&command, "name the traces to merge");
    cli_start(&command, &input);
    int result = trace_set_add_all(&input, argv + optind, (size_t)(argc - optind), output);
    if (!result)
        result = symbols_name_functions(&symbols, &input, true);
    if (!result && input.name_site)
        result = symbols_store(&input);
    if (!result)
        result = archive_write(&input, output);
    symbols_free(&symbols);
    return cli_finish(&command, &input, result);
}
