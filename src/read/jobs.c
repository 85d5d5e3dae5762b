/* Tells jobs apart by what their launchers and MPI said, or else by when their ranks ran. */
#include "config.h"

#include "read/jobs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/bytes.h"
#include "base/parse.h"

#define MIX_VARIABLE "LITL_MIX_JOBS"
#define SECOND INT64_C(1000000000)

/* How long no rank must have run, for two jobs to be suspected. Hosts' wall clocks may differ. */
#define GAP_ON_ONE_HOST SECOND
#define GAP_BETWEEN_HOSTS (60 * SECOND)

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash;
}

static uint64_t run_of(const struct process *process)
{
    return hash_text(hash_text(hash_text(1, process->run), process->info.host), process->job);
}

/* A program that MPI starts alone may be one task of a larger job. */
static bool has_mpi_rank(const struct process *process)
{
    return process->sync.world_size > 1;
}

void jobs_settle_ranks(struct trace_set *input)
{
    static const struct process several;
    struct table runs = {0};

    VEC_FOR_EACH (process, &input->processes) {
        if (!process->run || !has_mpi_rank(process))
            continue;
        const struct process *known = table_get(&runs, run_of(process));
        bool agrees = !known || (known != &several && known->sync.rank == process->sync.rank);
        table_put(&runs, run_of(process), agrees ? process : (void *)&several);
    }
    VEC_FOR_EACH (process, &input->processes) {
        const struct process *known = runs.count ? table_get(&runs, run_of(process)) : NULL;

        if (known && known != &several && !process->sync.world_size) {
            process->info.rank = known->sync.rank;
            process->world_size = known->sync.world_size;
        }
    }
    table_free(&runs, NULL);
}

int64_t jobs_corrected_rank(struct trace_set *input)
{
    int64_t rank = -1;

    VEC_FOR_EACH (process, &input->processes) {
        /* Another launcher's ranks are those of a job that the command started. */
        if (!has_mpi_rank(process) || run_of(process) != run_of(input->processes.items[0]))
            continue;
        if (rank >= 0 && rank != process->sync.rank)
            return -1;
        rank = process->sync.rank;
    }
    return rank;
}

static uint64_t hash_word(const char *text, const char *start)
{
    const char *word = text ? strstr(text, start) : NULL;

    return word ? hash_bytes(1, word + 1, strcspn(word + 1, " ")) | 1 : 0;
}

static int64_t end_by_wall(const struct process *process)
{
    int64_t start = sync_time(&process->raw_line, process->start), end = start;

    if (process->outcome.end_time)
        end = MAX(end, sync_time(&process->raw_line, process->outcome.end_time));
    if (process->earliest <= process->latest)
        end = MAX(end, sync_time(&process->line, process->latest));
    return (int64_t)((uint64_t)process->start_wall + (uint64_t)time_between(start, end));
}

struct job_mark jobs_mark(const struct process *process, uint64_t index)
{
    struct job_mark mark = {.rank = process->info.rank, .index = index};

    if (mark.rank < 0)
        return mark;
    mark.facts[JOB_LAUNCHER] = hash_word(process->job, "launcher=");
    mark.facts[JOB_ID] = hash_word(process->job, " id=");
    mark.facts[JOB_BATCH] = hash_word(process->job, " batch=");
    mark.facts[JOB_SIZE] =
        process->sync.world_size == 1 && mark.facts[JOB_LAUNCHER] ? 0 : process->world_size;
    mark.facts[JOB_MEASUREMENT] = process->sync.count ? process->sync.job : 0;
    if (process->has_start) {
        mark.host = hash_text(1, process->info.host) | 1;
        mark.start = process->start_wall;
        mark.end = end_by_wall(process);
    }
    return mark;
}

static int compare_starts(const void *a, const void *b)
{
    const struct job_mark *first = a, *second = b;

    if (!first->host != !second->host)
        return first->host ? -1 : 1;
    return COMPARE(first->start, second->start);
}

/* A launcher may be slow, but it starts ranks in order. A low rank that starts well after a higher
 * one has ended, with none running in between, is from another run. */
static enum job_verdict find_gap(struct job_mark *marks, size_t count, uint64_t pair[2])
{
    const struct job_mark *last = marks, *highest = marks, *before_gap = NULL;
    enum job_verdict verdict = JOBS_ONE;

    qsort(marks, count, sizeof *marks, compare_starts);
    for (const struct job_mark *at = marks + 1; at < marks + count && at->host; at++) {
        if (time_between(last->end, at->start) >=
            (at->host == last->host ? GAP_ON_ONE_HOST : GAP_BETWEEN_HOSTS))
            before_gap = highest;
        if (before_gap && at->rank != before_gap->rank && verdict != JOBS_TWO &&
            (!verdict || at->rank < before_gap->rank)) {
            verdict = at->rank < before_gap->rank ? JOBS_TWO : JOBS_PERHAPS_TWO;
            pair[0] = before_gap->index;
            pair[1] = at->index;
        }
        last = at->end > last->end ? at : last;
        highest = at->rank > highest->rank ? at : highest;
    }
    return verdict;
}

enum job_verdict jobs_find_two(struct job_mark *marks, size_t count, uint64_t pair[2])
{
    const struct job_mark *first[JOB_FACTS] = {0};
    bool has_unnamed_job = false;

    for (const struct job_mark *at = marks; at < marks + count; at++) {
        has_unnamed_job |= at->host && !at->facts[JOB_ID] && !at->facts[JOB_MEASUREMENT];
        for (int fact = 0; fact < JOB_FACTS; fact++) {
            if (!first[fact] && at->facts[fact])
                first[fact] = at;
            if (at->facts[fact] && at->facts[fact] != first[fact]->facts[fact]) {
                pair[0] = first[fact]->index;
                pair[1] = at->index;
                return JOBS_TWO;
            }
        }
    }
    return has_unnamed_job && count > 1 ? find_gap(marks, count, pair) : JOBS_ONE;
}

void jobs_describe(const struct process *process, char text[JOB_TEXT_SIZE])
{
    time_t seconds = (time_t)(process->start_wall / SECOND);
    char date[40] = "", size[24] = "", job[200];
    struct tm parts;

    if (localtime_r(&seconds, &parts))
        strftime(date, sizeof date, ", started %F %T", &parts);
    if (process->world_size)
        snprintf(size, sizeof size, " of %" PRIu32, process->world_size);
    snprintf(job, sizeof job, "%s%s", process->job ? ", " : "", process->job ? process->job : "");
    for (char *at = job; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    snprintf(text, JOB_TEXT_SIZE, "%.700s (rank %" PRId64 "%s%s%s)", process->source->path,
             process->info.rank, size, date, job);
}

int jobs_report(struct report *report, enum job_verdict verdict, const char *first,
                const char *second, bool only_notes)
{
    const char *setting = getenv(MIX_VARIABLE);
    bool is_allowed = false;

    if (verdict == JOBS_ONE || (setting && parse_switch(setting, &is_allowed) && is_allowed))
        return 0;
    if (verdict == JOBS_TWO && !only_notes)
        return report_failure(report, EINVAL,
                              "%s and %s are from different jobs; remove the older job's files or "
                              "name only one job's, or set " MIX_VARIABLE "=1 to take them as one",
                              first, second);
    report_note(report, "%s and %s %s from different jobs, and are taken as one", first, second,
                verdict == JOBS_TWO ? "are" : "ran at different times, may be");
    return 0;
}

int jobs_check(struct trace_set *input, bool only_notes)
{
    struct process **processes = input->processes.items;
    size_t count = 0;
    char texts[2][JOB_TEXT_SIZE];
    uint64_t pair[2];

    for (size_t i = 0; i < input->processes.count; i++)
        count += processes[i]->info.rank >= 0;
    if (count < 2)
        return 0;
    struct job_mark *marks = malloc(input->processes.count * sizeof *marks);
    if (!marks)
        return report_no_memory(&input->report);
    for (size_t i = 0; i < input->processes.count; i++)
        marks[i] = jobs_mark(processes[i], i);
    enum job_verdict verdict = jobs_find_two(marks, input->processes.count, pair);
    free(marks);
    for (int i = 0; verdict && i < 2; i++)
        jobs_describe(processes[pair[i]], texts[i]);
    return jobs_report(&input->report, verdict, texts[0], texts[1], only_notes);
}
