/* Names the finished trace for the rank that MPI gave, where the launcher gave none or another. */
#include "config.h"

#include "utils/litl_record/rank_name.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/name.h"
#include "base/rank.h"
#include "format/outfile.h"
#include "format/replace.h"
#include "read/jobs.h"
#include "utils/litl_record/task_name.h"

/* Another rank may hold the name by the same mistake, until it has gathered its own trace. */
#define PAUSE_MICROSECONDS 20000
#define PAUSES_MAX 500

bool rank_name_step_aside(struct launch *launch, struct trace_set *input, char wanted[PATH_MAX])
{
    int64_t rank = jobs_corrected_rank(input);
    char pattern[PATH_MAX], anchored[PATH_MAX], aside[PATH_MAX];
    unsigned attempt = 0;

    if (rank < 0 || (rank_is_launched() && rank == rank_of_process()) ||
        !name_for_ranks(pattern, launch->given_name ? launch->given_name : "trace.%p.r%r.litl") ||
        !name_anchor(anchored, pattern) || !name_expand_as(wanted, anchored, rank) ||
        !strcmp(wanted, launch->output))
        return false;
    do
        if (!name_derive(aside, wanted, "", attempt++))
            return false;
    while (!access(aside, F_OK));
    if (rename(launch->output, aside))
        return false;
    memcpy(launch->output, aside, sizeof aside);
    return true;
}

void rank_name_take(struct launch *launch, const char *wanted, struct report *report)
{
    static struct replacement replacement = {.lock.fd = -1};
    int result;

    replacement.name = wanted;
    for (int i = 0; (result = replace_begin(&replacement)) == -EBUSY && i < PAUSES_MAX; i++)
        usleep(PAUSE_MICROSECONDS);
    if (!result)
        task_name_clear(&replacement);
    if (!result && !(result = replace_vacate(&replacement)) &&
        rename(launch->output, replacement.target))
        result = -errno;
    replace_end(&replacement, !result);
    if (result) {
        outfile_cannot_replace(&replacement, result, report);
        report_note(report, "%s; the trace is %s", report->message, launch->output);
    } else {
        snprintf(launch->output, PATH_MAX, "%s", wanted);
    }
}
