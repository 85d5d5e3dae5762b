/* Prints look after look, and then says what ordinary reading says of the finished traces. */
#include "config.h"

#include "utils/common/print_follow.h"

#include <unistd.h>

#include "format/outfile.h"
#include "utils/common/summary_limits.h"

static bool print_look(struct following *following, print_fn *format, struct out *out,
                       struct print_layout *layout)
{
    print_more_fn *more = format == print_text      ? print_more_text
                          : format == print_csv     ? print_more_csv
                          : format == print_classic ? print_more_classic
                                                    : NULL;

    layout->origin = following->origin;
    return more ? more(following->input, following->filter, out, layout)
                : format(following->input, following->filter, out);
}

/* A trace that has been removed since it was printed has nothing more to say. */
static int tell_of_ending(struct following *following)
{
    struct report *report = &following->input->report;
    struct trace_set whole = {.report = *report};
    int result = following_reopen(following, NULL, 0, &whole);

    if (!result)
        filter_note_no_match(following->filter, &whole);
    *report = whole.report;
    trace_set_free(&whole);
    return result == -ENOENT && following->follower.all.count ? 0 : result;
}

int print_follow(struct following *following, print_fn *format)
{
    const struct outfile standard = {.fd = STDOUT_FILENO, .name = "stdout"};
    struct trace_set *input = following->input;
    struct print_layout layout = {0};
    struct out out;
    int result = out_init(&out, standard.fd) ? 0 : report_no_memory(&input->report);

    for (bool is_over = false; !result && !is_over;) {
        if ((result = following_step(following)) ||
            (following->follower.has_summary &&
             (result = summary_check_request(input, following->filter, "--follow", false))))
            break;
        is_over = following_is_over(following);
        if ((input->threads.count || (is_over && following->has_origin)) &&
            !print_look(following, format, &out, &layout))
            result = report_no_memory(&input->report);
        else if (out_flush(&out))
            result = outfile_write_failed(&standard, out.error, &input->report);
        else if (!is_over)
            result = following_wait(following, INT64_MAX, -1);
        report_progress(&input->report, NULL, 0, 0); /* notes are limited for each look */
    }
    out_free(&out);
    return result || !following->follower.is_over ? result : tell_of_ending(following);
}
