/* What file_io.c and file_io_calls.c share. */
#ifndef ANALYSIS_REGIONS_FILE_IO_CALLS_H
#define ANALYSIS_REGIONS_FILE_IO_CALLS_H

#include "analysis/common/process_ends.h"
#include "analysis/parts/per_process.h"
#include "analysis/regions/file_io.h"

struct io_job {
    struct io_profile *profile;
    struct process_end *ends;
};

/* Null when out of memory. */
struct file_io *io_profile_file(struct io_profile *profile, const char *path, bool is_mpi);

/* A file is listed from its first access. False when out of memory. */
bool io_profile_add(struct io_profile *profile, struct file_io *file,
                    const struct io_totals *access);

void io_totals_add(struct io_totals *sum, const struct io_totals *part);

/* The `read` of a per_process, whose context is an io_job and whose parts are io_profiles. */
bool io_calls_read(void *context, void *part, const struct process_task *task,
                   struct selection *range);

#endif
