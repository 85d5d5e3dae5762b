/* litl_heap: answers questions about a trace's allocations. */
#include "config.h"

#include <errno.h>
#include <malloc.h>
#include <unistd.h>

#include "answer/holders.h"
#include "base/outfile.h"
#include "heap_options.h"
#include "heap_shell.h"
#include "read/output.h"
#include "read/roles.h"

static const struct outfile standard = {.fd = STDOUT_FILENO, .name = "stdout"};
static struct request request;
static struct input input, older_input;
static struct study study, older_study;
static struct symbols older_symbols;

static int write_out(const struct outfile *file, const struct out *text)
{
    int result = write_fully(file->fd, text->start, (size_t)(text->at - text->start));

    must(!text->error);
    return result ? outfile_write_failed(file, -result, &input.report) : 0;
}

/* The answer waits in memory, so that a failure leaves no half of it. */
static int answer_to(const struct outfile *file)
{
    struct question *question = &request.question;
    struct out text, drawing;
    struct sheet sheet = {&text, &request.calls, request.is_json, .depth = request.depth};

    must(out_init(&text, -1) && out_init(&drawing, -1));
    question->sheet = &sheet;
    question->file = &drawing;
    sheet_open(&sheet);
    int result =
        (request.compares_snapshots ? answer_snapshot_diff : request.verb->answer)(question);
    if (!result)
        answer_check_skips(&sheet);
    if (request.verb->ending) {
        sheet_string(&sheet, "output", request.output);
        if (!result && !sheet.is_json)
            notes_report(&sheet.notes, &input.report);
    }
    sheet_close(&sheet);
    question->sheet = NULL;
    question->file = NULL;
    if (!result && request.verb->ending)
        result = write_out(file, &drawing);
    if (!result && (!request.verb->ending || request.is_json))
        result = write_out(request.verb->ending ? &standard : file, &text);
    out_free(&text);
    out_free(&drawing);
    return result;
}

static void set_subject(struct study *each, struct input *its_input)
{
    each->subject = request.subject;
    each->subject.input = its_input;
    each->subject.heap = roles_find_heap(its_input, request.subject.heap);
}

static int open_older_run(void)
{
    cli_start(&heap_command, &older_input);
    older_symbols = request.symbols;
    symbols_attach(&older_symbols, &older_input);
    request.question.older = &older_study;
    request.path_count--;
    int result = input_add_all(&older_input, request.paths++, 1, request.output);
    set_subject(&older_study, &older_input);
    memcpy(input.report.message, older_input.report.message, sizeof input.report.message);
    return result;
}

static int open_runs(void)
{
    int result = 0;

    symbols_attach(&request.symbols, &input);
    request.question.older = request.question.study = &study;
    if (request.verb->answer == answer_diff && !request.has_since && request.path_count == 2)
        result = open_older_run();
    if (!result)
        result = input_add_all(&input, request.paths, request.path_count, request.output);
    set_subject(&study, &input);
    return result;
}

static void check_diff_of_one_run(void)
{
    if (study_snapshot_count(&study) < 2)
        cli_usage_error(&heap_command, "diff takes two runs, or one with --since=MOMENT or with "
                                       "two snapshots (see litl_record --snapshot)");
    if (request.question.snapshot == 1)
        cli_usage_error(&heap_command, "snapshot 1 would be compared with itself; give both, as in "
                                       "--snapshot=1 --snapshot=last");
}

static int answer(void)
{
    struct outfile file;
    int result =
        request.needs_snapshot ? study_check_snapshot(&study, request.question.snapshot) : 0;

    if (request.compares_snapshots && !request.has_two_snapshots &&
        request.question.older == &study)
        check_diff_of_one_run();
    for (size_t i = 0; !result && i < request.suppression_files.count; i++)
        result = suppress_read(&request.question.suppressions, request.suppression_files.items[i],
                               &input.report);
    if (!result && request.output)
        result = outfile_check_inputs(request.output, request.suppression_files.items,
                                      request.suppression_files.count, &input.report);
    if (result || !request.output)
        return result ? result : answer_to(&standard);
    if ((result = output_open(&file, request.output, OUTFILE_OTHER, &input)))
        return result;
    file.access = access_meet(file.access, output_access(&older_input));
    return outfile_close(&file, answer_to(&file), &input.report);
}

static int finish(int result)
{
    bool has_failed = request.question.has_failed || older_input.report.trouble;

    study_close(&study);
    study_drop_graph(&study);
    study_close(&older_study);
    symbols_close(&older_symbols);
    request_free(&request);
    input_free(&older_input);
    return cli_finish(&heap_command, &input, result) || has_failed ? STATUS_FAILURE : 0;
}

/* Its options add to those that the shell was started with. */
static int run_shell_command(int argc, char **argv)
{
    int result = 0;

    request.is_in_shell = true;
    request_parse(&request, argc, argv);
    cli_start(&heap_command, &input);
    set_subject(&study, &input);
    if (request.changes_subject || request.question.at.kind == MOMENT_MARK)
        study_close(&study);
    if (request.changes_subject) {
        study_drop_graph(&study);
        calls_forget(&request.calls);
    }
    for (size_t i = 0; !result && request.output && i < input.sources.count; i++)
        result =
            outfile_check_inputs(request.output, &input.sources.items[i]->path, 1, &input.report);
    return finish(result ? result : answer());
}

static int run_shell(void)
{
    struct out unseen;
    struct sheet sheet = {.out = &unseen, .calls = &request.calls};
    struct tour tour = tour_for(&request.question);

    must(out_init(&unseen, -1));
    sheet_open(request.question.sheet = &sheet);
    tour.heap = NULL;
    tour.needs_retained = true;
    int result = study_snapshot_count(&study) ? tour_run(&tour, NULL, NULL) : 0;
    sheet_close(&sheet);
    request.question.sheet = NULL;
    out_free(&unseen);
    if (!result)
        result = study_finish(&study, &request.question.at);
    /* A trace with named heaps only has no malloc heap, and the commands can still choose one. */
    if (result == -ENOENT && !request.question.has_heap) {
        study_close(&study);
        result = 0;
    }
    if (!result)
        request.question.has_failed = !shell_run(run_shell_command);
    return result;
}

int main(int argc, char **argv)
{
#ifdef M_MMAP_THRESHOLD
    /* A fixed threshold keeps large arrays in mappings, where they grow without being copied. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
    request_parse(&request, argc, argv);
    cli_start(&heap_command, &input);
    int result = open_runs();
    if (!result && request.verb->answer == answer_overview)
        symbols_open_ahead(&request.symbols);
    return finish(result ? result : request.verb->answer ? answer() : run_shell());
}
