/* The merging and splitting calls of LiTL 0.1. */
#include "archive/archive.h"
#include "compat/fatal.h"
#include "litl_merge.h"
#include "litl_split.h"

/* Damage has been reported already, and what could be saved is written. */
static void finish_or_exit(struct trace_set *input, int result)
{
    int trouble = input->report.trouble;

    trace_set_free(input);
    if (result)
        compat_fail(input->report.message);
    if (trouble)
        compat_fail("the output has only what could be read");
}

void litl_merge_traces(const char *archive, char **traces, int trace_count)
{
    struct trace_set input = {.report = REPORT_TO_STDERR};

    if (!archive)
        compat_fail("the archive has no name");
    int result =
        trace_set_add_all(&input, traces, trace_count > 0 ? (size_t)trace_count : 0, archive);
    finish_or_exit(&input, result ? result : archive_write(&input, archive));
}

void litl_split_archive(const char *archive, const char *folder)
{
    struct trace_set input = {.report = REPORT_TO_STDERR};

    if (!archive || !folder)
        compat_fail("splitting needs an archive and a folder");
    finish_or_exit(&input, archive_split(&input, archive, folder));
}
