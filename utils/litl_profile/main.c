/* litl_profile: says where a traced program's time went. */
#include "config.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "format/outfile.h"
#include "read/output.h"
#include "utils/common/cluster.h"
#include "utils/common/view_kept.h"
#include "utils/litl_profile/watch.h"

static const struct outfile standard = {.fd = STDOUT_FILENO, .name = "stdout"};
static struct trace_set input, older_input;
static struct filter filter, older_filter;
static struct symbols older_symbols;
static struct calls calls;
static struct profile_request request;

static int write_out(const struct outfile *file, const struct out *text)
{
    int result = write_fully(file->fd, text->start, (size_t)(text->at - text->start));

    return result ? outfile_write_failed(file, -result, &input.report) : 0;
}

/* The output waits in memory, so that a failure leaves no half of it. */
static int command_to(const struct outfile *file)
{
    const char *ending = request.subcommand->ending;
    struct profile_query *query = &request.query;
    struct out text, document;
    struct view view = {&text, request.is_json, .depth = request.depth,
                        .more = " (--limit shows more)"};

    must(out_init(&text, -1) && out_init(&document, -1) && view_open(&view));
    query->view = &view;
    query->file = &document;
    view_kept_before(&view, &older_input, &older_filter);
    view_kept(&view, &input, &filter);
    int result = request.subcommand->run(query);
    must(!calls.has_failed);
    result = cluster_end(&input, result);
    if (ending)
        view_string(&view, "output", request.output);
    if (ending && !result && !view.is_json)
        notes_report(&view.notes, &input.report);
    view_close(&view);
    must(!text.error && !document.error && !calls.has_failed);
    query->view = NULL;
    query->file = NULL;
    if (!result && ending)
        result = write_out(file, &document);
    if (!result && (!ending || request.is_json))
        result = write_out(ending ? &standard : file, &text);
    out_free(&text);
    out_free(&document);
    return result;
}

static int open_run(struct profile_run run, struct symbols *symbols, char **paths, size_t count)
{
    symbols_attach(symbols, run.input);
    int result =
        request.names ? filter_read_names(run.filter, request.names, request.output, run.input) : 0;
    if (!result)
        result = trace_set_add_all(run.input, paths, count, request.output);
    if (!result)
        result = profile_check_summaries(request.subcommand, run);
    if (!result)
        result = symbols_name_functions(symbols, run.input, false);
    /* The report is also about the heap, where --from would hide the older blocks. */
    if (!result && request.subcommand->run != profile_report)
        result = kept_window_impose(run.input, run.filter);
    if (!result)
        filter_note_no_match(run.filter, run.input);
    return result;
}

/* Its filter and its symbols borrow the lists of the newer run's. */
static int open_older_run(char **paths, size_t count)
{
    cluster_join(&profile_command, &older_input);
    older_filter = filter;
    older_symbols = request.symbols;
    int result = open_run(request.query.older, &older_symbols, paths, count);
    memcpy(input.report.message, older_input.report.message, sizeof input.report.message);
    return result;
}

static int run_command(void)
{
    struct outfile file;
    int result = 0;

    if (request.compares_runs) {
        request.path_count--;
        result = open_older_run(request.paths++, 1);
    } else if (request.limits.baseline.count) {
        result = open_older_run(request.limits.baseline.items, request.limits.baseline.count);
    }
    if (!result)
        result = open_run(request.query.run, &request.symbols, request.paths, request.path_count);
    if (result || !request.output || !cluster_shows(&input))
        return result ? result : command_to(&standard);
    if ((result = output_open(&file, request.output, OUTFILE_OTHER, &input)))
        return result;
    file.access = access_meet(file.access, output_access(&older_input));
    return outfile_close(&file, command_to(&file), &input.report);
}

static bool read_options(int argc, char **argv)
{
    profile_parse(&request, argc, argv);
    return request.subcommand->run;
}

int main(int argc, char **argv)
{
    request.query =
        (struct profile_query){{&input, &filter}, {&older_input, &older_filter}, .calls = &calls};
    cluster_start(read_options, argc, argv);
    cluster_join(&profile_command, &input);
    int result =
        cluster_end(&input, request.subcommand->run ? run_command() : profile_watch(&request));
    bool has_failed = request.query.has_failed || older_input.report.trouble;

    must(result != -ENOMEM);
    calls_free(&calls);
    filter_free(&(struct filter){.matches = older_filter.matches, .codes = older_filter.codes});
    filter_free(&filter);
    filter_free(&request.query.rows);
    free(request.query.scope_options.items);
    limits_free(&request.limits);
    symbols_close(&older_symbols);
    symbols_free(&request.symbols);
    trace_set_free(&older_input);
    return cli_finish(&profile_command, &input, result) || has_failed ? STATUS_FAILURE : 0;
}
