/* Keeps a parallel merge from joining two jobs. */
#include "config.h"

#include <stdlib.h>

#include "preload/mpi/gather.h"
#include "read/align.h"
#include "read/jobs.h"

#define MARK_WORDS ((int)(sizeof(struct job_mark) / sizeof(uint64_t)))

int gather_check_jobs(MPI_Comm comm, struct trace_set *input, uint64_t first, uint64_t total)
{
    size_t count = input->processes.count;
    struct job_mark *own = calloc(count + 1, sizeof *own);
    char texts[2][JOB_TEXT_SIZE] = {""};
    uint64_t found[3] = {0}; /* two processes, and the verdict */
    void *marks;
    int rank;

    align_input(input);
    for (size_t i = 0; own && i < count; i++)
        own[i] = jobs_mark(input->processes.items[i], first + i);
    int result = gather_words(comm, own, count * MARK_WORDS, total * MARK_WORDS, &marks, NULL,
                              &input->report);
    mpi.Comm_rank(comm, &rank);
    if (!result && !rank)
        found[2] = jobs_find_two(marks, (size_t)total, found);
    free(marks);
    free(own);
    mpi.Bcast(found, 3, MPI_UINT64_T, 0, comm);
    if (result || !found[2])
        return result;
    for (int i = 0; i < 2; i++)
        if (found[i] - first < count)
            jobs_describe(input->processes.items[found[i] - first], texts[i]);
    mpi.Allreduce(MPI_IN_PLACE, texts, sizeof texts, MPI_BYTE, MPI_BOR, comm);
    if (!rank)
        result = jobs_report(&input->report, (enum job_verdict)found[2], texts[0], texts[1], false);
    return gather_agree(comm, result, &input->report);
}
