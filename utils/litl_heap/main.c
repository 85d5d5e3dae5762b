/* litl_heap: says where a traced program's memory went. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <unistd.h>

#include "format/outfile.h"
#include "read/output.h"
#include "read/roles.h"
#include "utils/common/cluster.h"
#include "utils/common/view_kept.h"
#include "utils/litl_heap/options.h"
#include "utils/litl_heap/shell.h"
#include "utils/litl_heap/snapshot_commands.h"
#include "utils/litl_heap/watch.h"

static const struct outfile standard = {.fd = STDOUT_FILENO, .name = "stdout"};
static struct request request;
static struct trace_set input, older_input;
static struct heap_analysis analysis, older_analysis;
static struct symbols older_symbols;

static int write_out(const struct outfile *file, const struct out *text)
{
    int result = write_fully(file->fd, text->start, (size_t)(text->at - text->start));

    return result ? outfile_write_failed(file, -result, &input.report) : 0;
}

/* The output waits in memory, so that a failure leaves no half of it. */
static int command_to(const struct outfile *file)
{
    struct query *query = &request.query;
    struct out text, drawing;
    struct view view = {&text, request.is_json, .depth = request.depth,
                        .more = " (--limit shows more)"};

    must(out_init(&text, -1) && out_init(&drawing, -1));
    query->view = &view;
    query->file = &drawing;
    must(view_open(&view));
    view_kept_before(&view, &older_input, &request.filter);
    view_kept(&view, &input, &request.filter);
    int result = request.subcommand->visits ? query_visit(query) : 0;
    if (!result)
        result =
            (request.compares_snapshots ? command_snapshot_diff : request.subcommand->run)(query);
    result = cluster_end(&input, result);
    if (!result)
        advise_on_idle_skips(&view, query->calls);
    if (request.subcommand->ending) {
        view_string(&view, "output", request.output);
        if (!result && !view.is_json)
            notes_report(&view.notes, &input.report);
    }
    view_close(&view);
    must(!text.error && !drawing.error && !query->calls->has_failed &&
         !query->suppressions.has_failed);
    query->view = NULL;
    query->file = NULL;
    if (!result && request.subcommand->ending)
        result = write_out(file, &drawing);
    if (!result && (!request.subcommand->ending || request.is_json))
        result = write_out(request.subcommand->ending ? &standard : file, &text);
    out_free(&text);
    out_free(&drawing);
    return result;
}

static void set_scope(struct heap_analysis *each, struct trace_set *its_input)
{
    command_fn *run = request.subcommand->run;

    each->scope = request.scope;
    each->scope.input = its_input;
    each->scope.heap = roles_find_heap(its_input, request.scope.heap);
    each->scope.wants_free_space =
        !request.is_in_shell && (run == command_overview || run == command_stats);
    each->scope.return_threads = its_input == &input ? symbols_return_thread : NULL;
    each->scope.borrower = &request.symbols;
    each->scope.wants_leaks = run == command_leaks;
    each->scope.skips_histograms = run && run != command_report; /* a shell may be asked for one */
}

static int open_older_run(char **paths, size_t count)
{
    cluster_join(&heap_command, &older_input);
    older_symbols = request.symbols;
    symbols_attach(&older_symbols, &older_input);
    request.query.older = &older_analysis;
    int result = trace_set_add_all(&older_input, paths, count, request.output);
    if (!result)
        result = request_check_summaries(&request, &older_input);
    set_scope(&older_analysis, &older_input);
    memcpy(input.report.message, older_input.report.message, sizeof input.report.message);
    return result;
}

static int open_runs(void)
{
    int result = 0;

    request.symbols.lasts_until_exit = true;
    symbols_attach(&request.symbols, &input);
    request.query.older = request.query.analysis = &analysis;
    if (request.subcommand->run == command_diff && !request.has_since && request.path_count == 2) {
        request.path_count--;
        result = open_older_run(request.paths++, 1);
    } else if (request.limits.baseline.count) {
        result = open_older_run(request.limits.baseline.items, request.limits.baseline.count);
    }
    if (!result)
        result = trace_set_add_all(&input, request.paths, request.path_count, request.output);
    if (!result)
        result = request_check_summaries(&request, &input);
    if (!result && request.subcommand->run == command_report)
        result = symbols_name_functions(&request.symbols, &input, false);
    set_scope(&analysis, &input);
    return result;
}

static void prepare_diff_of_one_run(void)
{
    uint64_t first = request.query.older_snapshot = analysis_first_snapshot(&analysis);

    if (analysis_snapshot_count(&analysis) <= first)
        cli_usage_error(&heap_command, "diff takes two runs, or one with --since=MOMENT or with "
                                       "two snapshots (see litl_record --snapshot)");
    if (request.query.snapshot == first)
        cli_usage_error(&heap_command,
                        "snapshot %" PRIu64 " would be compared with itself; give both, as in "
                        "--snapshot=%" PRIu64 " --snapshot=last",
                        first, first);
}

/* What replays goes to the snapshot's mark. Several processes have theirs at different moments, so
 * it goes to the job's peak. */
static int find_moment_of_peak_snapshot(void)
{
    uint64_t number;
    int result = analysis_find_peak_snapshot(&analysis, &number);

    if (number)
        request.query.at.occurrence = number;
    else if (!result && request.query.colouring == COLOUR_POINTERS)
        return report_failure(&input.report, EINVAL,
                              "each process has its own peak; choose one with --rank or --pid");
    else
        moment_parse(&request.query.at, "peak");
    snprintf(request.snapshot_mark, sizeof request.snapshot_mark, "%s#%" PRIu64,
             role_definitions[ROLE_SNAPSHOT].name, number);
    return result;
}

static int run_command(void)
{
    struct outfile file;
    int result =
        request.needs_snapshot ? analysis_check_snapshot(&analysis, request.query.snapshot) : 0;

    if (!result && request.query.snapshot == SNAPSHOT_NEAREST_PEAK && request.query.at.role &&
        !request.compares_snapshots && !strchr(request.subcommand->operands, 'S'))
        result = find_moment_of_peak_snapshot();
    if (request.compares_snapshots && !request.has_two_snapshots &&
        request.query.older == &analysis)
        prepare_diff_of_one_run();
    for (size_t i = 0; !result && i < request.suppression_files.count; i++)
        result = suppress_read(&request.query.suppressions, request.suppression_files.items[i],
                               &input.report);
    if (!result && request.output)
        result = outfile_check_inputs(request.output, request.suppression_files.items,
                                      request.suppression_files.count, &input.report);
    if (result || !request.output)
        return result ? result : command_to(&standard);
    if ((result = output_open(&file, request.output, OUTFILE_OTHER, &input)))
        return result;
    file.access = access_meet(file.access, output_access(&older_input));
    return outfile_close(&file, command_to(&file), &input.report);
}

static int finish(int result)
{
    bool has_failed = request.query.has_failed || older_input.report.trouble;

    must(result != -ENOMEM);
    if (request.is_in_shell) { /* freeing would copy every page that it shares with the shell */
        struct trace_set empty = {.report = input.report};

        return cli_finish(&heap_command, &empty, result) || has_failed ? STATUS_FAILURE : 0;
    }
    analysis_close(&analysis);
    analysis_drop_graph(&analysis);
    analysis_close(&older_analysis);
    symbols_close(&older_symbols);
    request_free(&request);
    trace_set_free(&older_input);
    return cli_finish(&heap_command, &input, result) || has_failed ? STATUS_FAILURE : 0;
}

/* Its options add to those that the shell was started with. */
static int run_shell_command(int argc, char **argv)
{
    request.is_in_shell = true;
    request_parse(&request, argc, argv);
    cli_start(&heap_command, &input);
    set_scope(&analysis, &input);
    if (request.changes_scope) {
        analysis_close(&analysis);
        analysis_drop_graph(&analysis);
        calls_forget(&request.calls);
    }
    int result = request_check_summaries(&request, &input);
    for (size_t i = 0; !result && request.output && i < input.sources.count; i++)
        result =
            outfile_check_inputs(request.output, &input.sources.items[i]->path, 1, &input.report);
    return finish(result ? result : run_command());
}

static int run_shell(void)
{
    struct out unseen;
    struct view view = {.out = &unseen};

    must(out_init(&unseen, -1));
    must(view_open(request.query.view = &view));
    struct graph_scan scan = query_scan(&request.query);
    scan.heap = NULL;
    while (scan_next(&scan, true))
        continue;
    int result = analysis_snapshot_count(&analysis)
                     ? query_check_scan(&request.query, &scan, scan_result(&scan))
                     : 0;
    view_close(&view);
    request.query.view = NULL;
    out_free(&unseen);
    if (!result)
        result = analysis_prepare(&analysis, &request.query.at, &request.calls);
    /* A trace with named heaps only has no malloc heap, and the commands can still choose one. */
    if (result == -ENOENT && !request.query.has_heap) {
        analysis_close(&analysis);
        result = 0;
    }
    if (!result)
        request.query.has_failed = !shell_run(run_shell_command);
    return result;
}

/* The others are about one process, need blocks, or read snapshots. */
static bool read_options(int argc, char **argv)
{
    request_parse(&request, argc, argv);
    command_fn *run = request.subcommand->run;
    return !request.needs_snapshot && !request.compares_snapshots &&
           (run == command_overview || run == command_stats || run == command_top ||
            run == command_leaks || run == command_churn || run == command_ranks ||
            run == command_diff || run == command_report);
}

/* Snapshots add to these two commands, which worker 0 then runs alone. */
static int leave_snapshots_to_first(void)
{
    command_fn *run = request.subcommand->run;

    if (!input.workers || (run != command_stats && run != command_leaks) ||
        !snapshots_are_in(&input))
        return 0;
    int result = cluster_end(&input, 0);
    input.workers = NULL;
    for (size_t i = 0; !result && i < input.processes.count; i++)
        result = trace_set_load(input.processes.items[i]);
    return result;
}

/* A worker that shows nothing takes part in the command's replays. */
static int replay_only(void)
{
    struct query *query = &request.query;
    int result = 0;

    if (request.subcommand->run == command_report)
        return command_to(&standard);
    if (request.subcommand->run == command_overview)
        return overview_replay(query);
    if (request.subcommand->run == command_leaks)
        return command_leaks(query);
    if (request.subcommand->run == command_diff)
        result = analysis_visit(query->older, &query->since, NULL, NULL);
    return result ? result : analysis_visit(&analysis, &query->at, NULL, NULL);
}

int main(int argc, char **argv)
{
#ifdef M_MMAP_THRESHOLD
    /* A fixed threshold keeps large arrays in mappings, where they grow without being copied. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    /* Another thread's arena would grow page by page, and each time hold up all page faults. */
    mallopt(M_TOP_PAD, 2 << 20);
#endif
    cluster_start(read_options, argc, argv);
    cluster_join(&heap_command, &input);
    if (request.watches)
        return finish(cluster_end(&input, heap_watch(&request, &input)));
    int result = open_runs();
    command_fn *run = request.subcommand->run;
    if (!result)
        result = leave_snapshots_to_first();
    /* The replay of an older run would not know that a thread is taken. */
    if (!result && request.query.older == &analysis &&
        (run == command_overview || run == command_top || run == command_leaks ||
         run == command_churn || run == command_diff || run == command_report))
        symbols_open_ahead(&request.symbols);
    if (!result)
        result = !cluster_shows(&input) ? replay_only() : run ? run_command() : run_shell();
    return finish(cluster_end(&input, result));
}
