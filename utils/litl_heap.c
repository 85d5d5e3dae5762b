/* litl_heap: answers questions about a trace's allocations. */
#include "config.h"

#include <unistd.h>

#include "base/outfile.h"
#include "heap_options.h"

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
    static const struct outfile standard = {.fd = STDOUT_FILENO, .name = "stdout"};
    struct question *question = &request.question;
    struct out text, drawing;
    struct sheet sheet = {&text, &request.calls, request.is_json, .depth = request.depth};

    must(out_init(&text, -1) && out_init(&drawing, -1));
    question->sheet = &sheet;
    question->file = &drawing;
    sheet_open(&sheet);
    int result = request.verb->answer(question);
    if (request.verb->ending) {
        sheet_string(&sheet, "output", request.output);
        for (size_t i = 0; !result && !sheet.is_json && i < sheet.notes.count; i++)
            report_note(&input.report, "%s", sheet.notes.items[i]);
    }
    sheet_close(&sheet);
    question->sheet = NULL;
    question->file = NULL;
    if (!result && request.verb->ending)
        result = write_out(file, &drawing);
    if (!result && (!request.verb->ending || request.is_json))
        result = write_out(file && !request.verb->ending ? file : &standard, &text);
    out_free(&text);
    out_free(&drawing);
    return result;
}

static int open_older_run(void)
{
    cli_start(&heap_command, &older_input);
    older_symbols = request.symbols;
    symbols_attach(&older_symbols, &older_input);
    older_study.subject = request.subject;
    older_study.subject.input = &older_input;
    request.question.older = &older_study;
    request.path_count--;
    int result = input_add_all(&older_input, request.paths++, 1, request.output);
    memcpy(input.report.message, older_input.report.message, sizeof input.report.message);
    return result;
}

static int run(void)
{
    struct outfile file;
    int result = 0;

    symbols_attach(&request.symbols, &input);
    study.subject = request.subject;
    study.subject.input = &input;
    request.question.older = request.question.study = &study;
    for (size_t i = 0; !result && i < request.suppression_files.count; i++)
        result = suppress_read(&request.question.suppressions, request.suppression_files.items[i],
                               &input.report);
    if (!result && request.output)
        result = outfile_check_inputs(request.output, request.suppression_files.items,
                                      request.suppression_files.count, &input.report);
    if (!result && request.verb->answer == answer_diff && !request.has_since)
        result = open_older_run();
    if (result ||
        (result = input_add_all(&input, request.paths, request.path_count, request.output)))
        return result;
    if (!request.output)
        return answer_to(NULL);
    if ((result = outfile_open(&file, request.output, &input.report)))
        return result;
    return outfile_close(&file, answer_to(&file), &input.report);
}

int main(int argc, char **argv)
{
    request_parse(&request, argc, argv);
    cli_start(&heap_command, &input);
    int result = run();
    bool has_failed = request.question.has_failed || older_input.report.trouble;

    study_close(&study);
    study_close(&older_study);
    symbols_close(&older_symbols);
    request_free(&request);
    input_free(&older_input);
    return cli_finish(&heap_command, &input, result) || has_failed ? STATUS_FAILURE : 0;
}
