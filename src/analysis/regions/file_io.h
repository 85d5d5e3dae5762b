/* The time, bytes and access sizes of each file, from the calls of the io and mpi tracers. A call
 * that is partly within the filter's range counts with all its bytes, and that part of its time. */
#ifndef ANALYSIS_REGIONS_FILE_IO_H
#define ANALYSIS_REGIONS_FILE_IO_H

#include "analysis/filter/filter.h"

enum io_direction { IO_READING, IO_WRITING, IO_DIRECTIONS };

/* Class n has the sizes under 16 << 4n, and the last has all the rest. */
#define IO_SIZE_CLASSES 8

struct io_totals {
    uint64_t time, calls, errors; /* of all calls, such as open and fsync */
    struct io_transfers {
        uint64_t time, calls, bytes;
        uint64_t sizes[IO_SIZE_CLASSES]; /* calls */
    } moved[IO_DIRECTIONS];
};

struct file_io {
    const char *path; /* empty if it is not known */
    bool is_mpi;      /* its calls are MPI's, and its path is as the program gave it */
    uint64_t process_count;
    struct io_totals totals;
};

/* A zeroed one is empty. */
struct io_profile {
    VEC(struct file_io *) files; /* the longest time first */
    struct io_totals totals;     /* without the calls that MPI's make in turn */
    uint64_t unended, unbegun;
    bool was_paused;
    struct table by_path;
};

/* All workers call it. False when out of memory. */
bool io_profile_read(struct io_profile *profile, struct trace_set *input, struct filter *filter);
void io_profile_free(struct io_profile *profile);

#endif
