/* Threads share an array that one thread has filled, so all of it lies on that thread's NUMA node.
 * With the argument "parallel", each thread fills the part that it will use. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT (8L << 20)

static double *make_field(int is_parallel)
{
    double *field = malloc(COUNT * sizeof *field);

    if (!field)
        exit(1);
    if (is_parallel) {
#pragma omp parallel for schedule(static)
        for (long i = 0; i < COUNT; i++)
            field[i] = 1;
        return field;
    }
    for (long i = 0; i < COUNT; i++)
        field[i] = 1;
    return field;
}

int main(int argc, char **argv)
{
    double *field = make_field(argc > 1 && !strcmp(argv[1], "parallel"));
    long sweeps = 0;

    for (double start = omp_get_wtime(); omp_get_wtime() - start < 1; sweeps++) {
#pragma omp parallel for schedule(static)
        for (long i = 0; i < COUNT; i++)
            field[i] = 0.5 * field[i] + 1;
    }
    printf("%ld sweeps give %.3f\n", sweeps, field[0]);
    free(field);
    return 0;
}
