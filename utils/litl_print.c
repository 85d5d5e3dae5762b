/* litl_print: shows the events of traces. */
#include "config.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/parse.h"
#include "format/outfile.h"
#include "output/print/print.h"
#include "read/output.h"
#include "utils/common/cli.h"
#include "utils/common/filter_options.h"
#include "utils/common/print_follow.h"
#include "utils/common/summary_limits.h"
#include "utils/common/symbol_options.h"

enum { FORMAT = 256, SUMMARY, MAPS, TOPOLOGY, NAMES, NAMES_TEMPLATE, STACKS, FLUSHES, FOLLOW };

static const struct command command = {
    "litl_print",
    "Usage: litl_print [OPTION]... FILE...\n"
    "Print the events of traces and archives, litl-ng's or LiTL's, in time order.\n"
    "A FILE may also be a folder of traces, or @LIST with a path on each line.\n\n"
    "      --format=FORMAT  text (the default), classic, csv or jsonl\n"
    "  -f FILE              read FILE, and default to classic, as LiTL 0.1 does\n"
    "      --follow         print a running job's events as they come, until it ends\n"
    "      --summary        show totals, processes, threads and counts instead\n"
    "      --maps           show each process's programs and libraries instead\n"
    "      --topology[=xml] show where ranks and threads ran, or the machine for lstopo -i\n"
    "      --names=FILE     a table that gives numeric codes names, kinds and fields\n"
    "      --names-template write such a table to start from instead\n"
    "      --stacks         also show call stacks, with names where they can be found\n"
    "      --flushes        also show the recorder's flush pauses and losses\n"
    "  -o, --output=FILE    write to FILE instead of stdout\n" FILTER_HELP NAME_HELP SYMBOL_HELP
        CLI_JOBS_HELP,
    ":f:o:",
    (const struct option[]){{"format", required_argument, NULL, FORMAT},
                            {"summary", no_argument, NULL, SUMMARY},
                            {"maps", no_argument, NULL, MAPS},
                            {"topology", optional_argument, NULL, TOPOLOGY},
                            {"names", required_argument, NULL, NAMES},
                            {"names-template", no_argument, NULL, NAMES_TEMPLATE},
                            {"stacks", no_argument, NULL, STACKS},
                            {"flushes", no_argument, NULL, FLUSHES},
                            {"follow", no_argument, NULL, FOLLOW},
                            {"output", required_argument, NULL, 'o'},
                            FILTER_OPTIONS,
                            CLI_JOBS_OPTION,
                            NAME_OPTION,
                            SYMBOL_OPTIONS,
                            CLI_COMMON_OPTIONS}};

static struct {
    VEC(char *) paths;
    const char *output;
    char *names;
    bool follows;
    print_fn *format;
    print_fn *page; /* shown instead of the events */
    const char *page_option;
    struct symbols symbols;
    struct filter filter;
} job;
static struct trace_set input;

static print_fn *find_format(const char *name)
{
    static const struct {
        const char *name;
        print_fn *function;
    } formats[] = {{"text", print_text},
                   {"classic", print_classic},
                   {"csv", print_csv},
                   {"jsonl", print_jsonl}};

    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (parse_is_word(name, formats[i].name))
            return formats[i].function;
    cli_usage_error(&command, "\"%s\" is not a format; use text, classic, csv or jsonl", name);
}

static void add_path(char *path)
{
    if (!vec_push(&job.paths, path))
        exit(cli_finish(&command, &input, report_no_memory(&input.report)));
}

static void choose_page(print_fn *page, const char *option)
{
    if (job.page && strcmp(job.page_option, option) != 0)
        cli_usage_error(&command,
                        "choose one of --summary, --maps, --topology and --names-template");
    job.page = page;
    job.page_option = option;
}

static print_fn *find_topology_format(const char *name)
{
    if (name && !parse_is_word(name, "text") && !parse_is_word(name, "xml"))
        cli_usage_error(&command, "\"%s\" is not a form of --topology; use text or xml", name);
    return name && parse_is_word(name, "xml") ? print_topology_xml : print_topology;
}

static void read_options(int argc, char **argv)
{
    for (int option; (option = cli_next_option(&command, argc, argv)) != -1;)
        if (option == 'f')
            add_path(optarg);
        else if (option == 'o')
            job.output = optarg;
        else if (option == FORMAT)
            job.format = find_format(optarg);
        else if (option == SUMMARY)
            choose_page(print_summary, "summary");
        else if (option == FLUSHES)
            job.filter.wants_recorder_events = true;
        else if (option == FOLLOW)
            job.follows = true;
        else if (option == MAPS)
            choose_page(print_maps, "maps");
        else if (option == TOPOLOGY)
            choose_page(find_topology_format(optarg), "topology");
        else if (option == NAMES)
            job.names = optarg;
        else if (option == NAMES_TEMPLATE)
            choose_page(print_names_template, "names-template");
        else if (option == STACKS)
            symbols_attach(&job.symbols, &input);
        else if (!symbol_option(&command, &job.symbols, option, optarg))
            filter_option(&command, &job.filter, option, optarg);

    if (job.page && job.format && job.format != print_text)
        cli_usage_error(&command, "--%s is text only; leave out --format", job.page_option);
    if (job.follows && job.page)
        cli_usage_error(&command, "--follow prints events; leave out --%s", job.page_option);
    if (job.follows && job.output)
        cli_usage_error(&command,
                        "--follow writes as it goes; redirect stdout instead of giving -o");
    if (job.page)
        job.format = job.page;
    if (!job.format)
        job.format = job.paths.count ? print_classic : print_text;
    if (job.format == print_classic && input.name_site)
        cli_usage_error(&command, "the classic format has no stacks; add --format=text");
    while (optind < argc)
        add_path(argv[optind++]);
    if (!job.paths.count)
        cli_usage_error(&command, "name a trace to print");
}

/* A pipe that takes whole blocks of text spares both ends most of their waiting. */
static void widen_pipe(int fd)
{
#ifdef F_SETPIPE_SZ
    const int size = 1 << 20;
    int old_size = fcntl(fd, F_GETPIPE_SZ);

    if (old_size > 0 && old_size < size)
        fcntl(fd, F_SETPIPE_SZ, size);
#else
    (void)fd;
#endif
}

static int print_to(const struct outfile *file)
{
    struct out out;

    widen_pipe(file->fd);
    filter_note_no_match(&job.filter, &input);
    int result = out_init(&out, file->fd) && job.format(&input, &job.filter, &out)
                     ? 0
                     : report_no_memory(&input.report);
    if (!result && out_flush(&out))
        result = outfile_write_failed(file, out.error, &input.report);
    out_free(&out);
    return result;
}

/* Traces that are finished already are left to be read as usual. */
static int follow(bool *is_printed)
{
    struct following following = {&input, &job.filter, .symbols = &job.symbols};
    int result = following_open(&following, job.paths.items, job.paths.count);

    if ((*is_printed = !result && !following.follower.is_over))
        result = print_follow(&following, job.format);
    follower_free(&following.follower);
    return result;
}

static int run(void)
{
    struct outfile file = {.fd = STDOUT_FILENO, .name = "stdout"};
    int result = job.names ? filter_read_names(&job.filter, job.names, job.output, &input) : 0;
    bool is_printed = false;

    if (!result && job.follows)
        result = follow(&is_printed);
    if (is_printed)
        return result;
    if (!result)
        result = trace_set_add_all(&input, job.paths.items, job.paths.count, job.output);
    if (!result && (!job.page || job.page == print_summary || job.page == print_names_template))
        result = summary_check_request(
            &input, &job.filter,
            job.page == print_summary ? NULL : "all but --summary, --maps and --topology", false);
    if (!result)
        result = symbols_name_functions(&job.symbols, &input, false);
    if (result || !job.output)
        return result ? result : print_to(&file);
    if ((result = output_open(&file, job.output, OUTFILE_OTHER, &input)))
        return result;
    return outfile_close(&file, print_to(&file), &input.report);
}

int main(int argc, char **argv)
{
    job.filter.wants_earlier = true;
    read_options(argc, argv);
    cli_start(&command, &input);
    int result = run();
    filter_free(&job.filter);
    symbols_free(&job.symbols);
    free(job.paths.items);
    return cli_finish(&command, &input, result);
}
