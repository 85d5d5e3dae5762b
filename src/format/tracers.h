/* The tracing modules, as traces number them and users name them. */
#ifndef FORMAT_TRACERS_H
#define FORMAT_TRACERS_H

/* A set of them has a bit for each. */
enum tracer_id {
    TRACER_NONE = 0, /* the program itself */
    TRACER_MALLOC = 1,
    TRACER_MPI = 2,
    TRACER_OMP = 3,
    TRACER_PTHREAD = 4,
    TRACER_IO = 5,
    TRACER_FUNCTIONS = 6,
    TRACER_CPU = 7,
    TRACER_PAGES = 8,
    TRACER_ID_COUNT
};

#define TRACER_NAMES "malloc, mpi, omp, pthread, io, functions, cpu and pages"

static inline const char *tracer_name(enum tracer_id id)
{
    static const char names[TRACER_ID_COUNT][16] = {"",   "malloc",    "mpi", "omp",  "pthread",
                                                    "io", "functions", "cpu", "pages"};

    return names[id];
}

#endif
