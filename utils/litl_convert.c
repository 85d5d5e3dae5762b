/* litl_convert: writes traces in the formats of other tools. */
#include "config.h"

#include "base/parse.h"
#include "format/outfile.h"
#include "output/export/exporters.h"
#include "utils/common/filter_options.h"
#include "utils/common/summary_limits.h"
#include "utils/common/symbol_options.h"

enum { TO = 256, NAMES, FLUSHES, AT, HEAP, WEIGHT, SKIP, NO_SKIP, THRESHOLD };

static const struct command command = {
    "litl_convert",
    "Usage: litl_convert [--to=FORMAT] -o OUT [OPTION]... FILE...\n"
    "Write traces for another tool. Without --to, the ending of OUT gives the format.\n"
    "A file whose name ends in .gz, such as run.json.gz, is compressed.\n\n"
    "  perfetto  .pftrace   ui.perfetto.dev: spans, events, counters and heap sizes\n"
    "  chrome    .json      the same for chrome://tracing and others\n"
    "  otf2      .otf2      the same for Vampir and Score-P's tools\n"
    "  paje      .paje      the same for ViTE and pj_dump\n"
    "  ctf       .ctf       a folder with every event, for babeltrace2 and Trace Compass\n"
    "  pprof     .pb.gz     a profile of a heap, of CPU time, or of the time in spans\n"
    "  folded    .folded    the same as stacks, for flame graphs\n"
    "  massif    .massif    a heap over time, for ms_print and massif-visualizer\n"
    "  litl-0.1  .trace     a file for LiTL's own tools\n\n"
    "      --to=FORMAT      one of those\n"
    "  -o, --output=OUT     what to write; - is stdout\n"
    "      --names=FILE     a table that names numeric codes; see litl_print --names-template\n"
    "      --flushes        ctf: also the recorder's flush pauses, which timelines always have\n"
    "      --at=MOMENT      pprof and folded: end (the default), peak, a time or a mark\n"
    "      --heap=NAME      those and massif: malloc (the default), mmap or a named heap\n"
    "      --skip=PATTERN   massif: charge what this function or library allocates to its caller\n"
    "      --no-skip        massif: do not do so for operator new, strdup and the C++ library\n"
    "      --threshold=PERCENT  massif: sum the branches that are smaller (default: 1)\n"
    "      --weight=WHAT    pprof and folded: cpu or time (of spans), in nanoseconds; the\n"
    "                       default with no heap.\n"
    "                       folded: live (bytes, the default), allocated (bytes) or "
    "calls\n" FILTER_HELP NAME_HELP SYMBOL_HELP CLI_JOBS_HELP,
    ":o:",
    (const struct option[]){{"to", required_argument, NULL, TO},
                            {"output", required_argument, NULL, 'o'},
                            {"names", required_argument, NULL, NAMES},
                            {"flushes", no_argument, NULL, FLUSHES},
                            {"at", required_argument, NULL, AT},
                            {"heap", required_argument, NULL, HEAP},
                            {"weight", required_argument, NULL, WEIGHT},
                            {"skip", required_argument, NULL, SKIP},
                            {"no-skip", no_argument, NULL, NO_SKIP},
                            {"threshold", required_argument, NULL, THRESHOLD},
                            FILTER_OPTIONS,
                            CLI_JOBS_OPTION,
                            NAME_OPTION,
                            SYMBOL_OPTIONS,
                            CLI_COMMON_OPTIONS}};

static struct trace_set input;
static struct filter filter;
static struct symbols symbols;
static struct export export = {.input = &input, .filter = &filter, .threshold = 1};
static char *names;
static bool has_massif_option;

static enum weight find_weight(const char *text)
{
    static const char *const words[] = {[WEIGHT_LIVE] = "live",
                                        [WEIGHT_ALLOCATED] = "allocated",
                                        [WEIGHT_CALLS] = "calls",
                                        [WEIGHT_CPU] = "cpu",
                                        [WEIGHT_TIME] = "time"};

    for (enum weight weight = WEIGHT_LIVE; weight < COUNT_OF(words); weight++)
        if (parse_is_word(text, words[weight]))
            return weight;
    cli_usage_error(&command, "--weight takes time, cpu, live, allocated or calls, not \"%s\"",
                    text);
}

static void add_skip(const char *pattern)
{
    if (!vec_push(&export.skips, pattern))
        cli_usage_error(&command, "out of memory");
}

static double read_threshold(const char *text)
{
    char *end;
    double percent = strtod(text, &end);

    if (end == text || !(percent >= 0 && percent <= 100) ||
        !(parse_is_word(end, "") || parse_is_word(end, "%")))
        cli_usage_error(&command, "--threshold takes a percentage from 0 to 100, not \"%s\"", text);
    return percent;
}

static void read_option(int option, char *value)
{
    has_massif_option |= option >= SKIP && option <= THRESHOLD;
    export.has_flushes |= option == FLUSHES;
    if (option == TO && !(export.exporter = exporter_by_name(value)))
        cli_usage_error(&command,
                        "\"%s\" is not a format; use perfetto, chrome, otf2, paje, ctf, pprof, "
                        "folded, massif or litl-0.1",
                        value);
    else if (option == AT && !moment_parse(&export.at, value))
        cli_usage_error(&command, "\"%s\" is not a moment; try peak, end, 1.5s or a mark", value);
    else if (option == 'o')
        export.path = value;
    else if (option == NAMES)
        names = value;
    else if (option == HEAP)
        export.heap = value;
    else if (option == WEIGHT)
        export.weight = find_weight(value);
    else if (option == SKIP)
        add_skip(value);
    else if (option == NO_SKIP)
        export.keeps_usual_wrappers = true;
    else if (option == THRESHOLD)
        export.threshold = read_threshold(value);
    else if (!symbol_option(&command, &symbols, option, value))
        filter_option(&command, &filter, option, value);
}

static void check_options(void)
{
    if (!export.path || !*export.path)
        cli_usage_error(&command, "name the output with -o");
    if (!export.exporter && !(export.exporter = exporter_by_ending(export.path)))
        cli_usage_error(&command, "the name %s does not tell the format; give --to", export.path);
    const struct exporter *exporter = export.exporter;
    if (exporter != &massif_exporter && has_massif_option)
        cli_usage_error(&command, "--skip, --no-skip and --threshold belong to massif");
    if (exporter == &massif_exporter && export.at.text)
        cli_usage_error(&command, "massif has every moment; use --from and --until, not --at");
    if (exporter == &massif_exporter && (names || filter.names.patterns.count))
        cli_usage_error(&command, "massif takes neither --names nor --name; --heap chooses a heap");
    if (!exporter_analyses(exporter) && (export.at.text || export.heap))
        cli_usage_error(&command,
                        "--at and --heap belong to pprof and folded; use --until and --name");
    if (names && exporter->write_time_profile && !export.weight && !export.at.text && !export.heap)
        export.weight = WEIGHT_TIME;
    bool is_time = export.weight == WEIGHT_CPU || export.weight == WEIGHT_TIME;
    if (is_time ? !exporter->write_profile : export.weight && exporter != &folded_exporter)
        cli_usage_error(&command, "--weight belongs to folded, and as cpu or time to pprof");
    if (is_time && (export.at.text || export.heap))
        cli_usage_error(&command, "--at and --heap belong to a heap; use --from and --until");
    if (exporter->write_profile && export.weight != WEIGHT_TIME &&
        (names || filter.names.patterns.count))
        cli_usage_error(
            &command,
            "%s takes neither --names nor --name without --weight=time; --heap chooses a heap",
            exporter->name);
    if (names && exporter == &litl_exporter)
        cli_usage_error(&command, "litl-0.1 keeps codes as they are; leave out --names");
    if (export.has_flushes && (exporter_analyses(exporter) || exporter == &litl_exporter))
        cli_usage_error(&command, "%s has no place for --flushes", exporter->name);
    if (!strcmp(export.path, "-") && exporter->is_folder)
        cli_usage_error(&command, "%s is a folder, which cannot go to stdout", exporter->name);
    if (!strcmp(export.path, "-"))
        export.path = "/dev/stdout";
}

static void on_signal(int number)
{
    export.signal = number;
}

/* A half-written folder is too much for a handler to remove, so the signal waits for the export. */
static int write_folder(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    void (*handlers[COUNT_OF(fatal)])(int);

    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if ((handlers[i] = signal(fatal[i], on_signal)) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    int result = export_run(&export);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        signal(fatal[i], handlers[i]);
    if (export.signal)
        raise(export.signal);
    return result;
}

static int check_summaries(void)
{
    bool has_moment = export.at.kind == MOMENT_END || export.at.kind == MOMENT_PEAK;

    return summary_check_request(&input, &filter,
                                 !exporter_analyses(export.exporter)
                                     ? "any format but pprof, folded and massif"
                                 : !has_moment ? "any moment but the end and the peak"
                                               : NULL,
                                 export.weight != WEIGHT_TIME && export.weight != WEIGHT_CPU);
}

int main(int argc, char **argv)
{
    for (int option; (option = cli_next_option(&command, argc, argv)) != -1;)
        read_option(option, optarg);
    check_options();
    if (optind == argc)
        cli_usage_error(&command, "name a trace to convert");
    cli_start(&command, &input);
    symbols_attach(&symbols, &input);
    int result = names ? filter_read_names(&filter, names, export.path, &input) : 0;
    if (!result)
        result = trace_set_add_all(&input, argv + optind, (size_t)(argc - optind), export.path);
    if (!result)
        result = check_summaries();
    if (!result)
        result = symbols_name_functions(&symbols, &input, false);
    if (!result) {
        filter_note_no_match(&filter, &input);
        result = export.exporter->is_folder ? write_folder() : export_run(&export);
    }
    if (result == -ENOMEM)
        report_failure(&input.report, ENOMEM,
                       "out of memory; --rank, --pid or --until takes a part of the trace");
    free(export.skips.items);
    filter_free(&filter);
    symbols_free(&symbols);
    return cli_finish(&command, &input, result);
}
