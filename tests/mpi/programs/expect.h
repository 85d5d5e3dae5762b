/* For programs that say beside each call what its trace must be, in the form of spans.py. */
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(test) \
    ((test) ? (void)0 : (fprintf(stderr, "line %d: " #test "\n", __LINE__), exit(1)))

static int rank, next, previous; /* in a world of 3 */
static FILE *expected;

__attribute__((format(printf, 1, 2))) static void expect(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    vfprintf(expected, format, values);
    va_end(values);
    fputc('\n', expected);
}

static void start(void)
{
    char name[32];

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % 3;
    previous = (rank + 2) % 3;
    snprintf(name, sizeof name, "expected.%d", rank);
    expected = fopen(name, "w");
    expect("MPI_Init\n  mpi_comm comm=world size=3 members=0-2");
}

static int finish(void)
{
    expect("MPI_Finalize");
    fclose(expected);
    return MPI_Finalize();
}

/* It is c1. World rank r has the rank FLIP(r) there, so a rank that is not translated shows. */
#define FLIP(r) (2 - (r))
static MPI_Comm make_reversed(void)
{
    MPI_Comm comm;

    MPI_Comm_split(WORLD, 0, -rank, &comm);
    expect("MPI_Comm_split comm=world -> new_comm=c1\n  mpi_comm comm=c1 size=3 members=2-0");
    return comm;
}
