/* Prints the CPU time of a Fortran call and of the same macro, flushes included.
 * Usage: fortran TRACE SHAPE COUNT */
#include <litl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void fortran_loop(int shape, int count);

static void c_loop(int shape, int count)
{
    if (shape == 0)
        for (int i = 1; i <= count; i++)
            LITL_EVENT("solve_pressure");
    else if (shape == 1)
        for (int i = 1; i <= count; i++)
            LITL_COUNTER("residual", (double)i);
    else
        for (int i = 1; i <= count; i++)
            LITL_EVENT("step", LITL_INT("i", i), LITL_DOUBLE("x", i), LITL_INT("j", -i));
}

static void measure(const char *label, void (*loop)(int, int), int shape, int count)
{
    clock_t start = clock();

    loop(shape, count);
    printf("%s %f\n", label, (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / count);
}

int main(int argc, char **argv)
{
    if (argc != 4 || litl_start(argv[1]))
        return 1;
    int shape = (int)strtol(argv[2], NULL, 10), count = (int)strtol(argv[3], NULL, 10);

    measure("c_recording", c_loop, shape, count);
    measure("fortran_recording", fortran_loop, shape, count);
    litl_pause();
    measure("c_paused", c_loop, shape, count);
    measure("fortran_paused", fortran_loop, shape, count);
    return litl_stop() != 0;
}
