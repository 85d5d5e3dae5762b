/* Keeps the ranks of one job from being taken for those of another. */
#ifndef READ_JOBS_H
#define READ_JOBS_H

#include "read/trace_set.h"

/* Gives MPI's rank to the other processes that litl_record ran with it, such as a script. */
void jobs_settle_ranks(struct trace_set *input);

/* For what one litl_record has recorded: the rank that MPI gave it in a job of several, or -1. */
int64_t jobs_corrected_rank(struct trace_set *input);

/* Fails if the ranks are of two jobs, unless the user allows that. If `only_notes`, it says so and
 * succeeds. Processes with no rank belong to no job. */
int jobs_check(struct trace_set *input, bool only_notes);

/* The rest is for a check whose processes are spread over several readers. */

enum { JOB_LAUNCHER, JOB_ID, JOB_BATCH, JOB_SIZE, JOB_MEASUREMENT, JOB_FACTS };

struct job_mark {
    uint64_t facts[JOB_FACTS]; /* each is the same throughout a job, or 0 if it is not known */
    int64_t rank;
    uint64_t index;
    uint64_t host;      /* 0 if the times are not known */
    int64_t start, end; /* by the wall clock */
};

struct job_mark jobs_mark(const struct process *process, uint64_t index);

/* Gives the `index` of a process of each of two jobs. It may sort the marks. */
enum job_verdict { JOBS_ONE, JOBS_PERHAPS_TWO, JOBS_TWO };
enum job_verdict jobs_find_two(struct job_mark *marks, size_t count, uint64_t pair[2]);

#define JOB_TEXT_SIZE 1024
void jobs_describe(const struct process *process, char text[JOB_TEXT_SIZE]);

/* Fails, or notes, as jobs_check does. */
int jobs_report(struct report *report, enum job_verdict verdict, const char *first,
                const char *second, bool only_notes);

#endif
