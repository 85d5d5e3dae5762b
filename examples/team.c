/* An OpenMP loop whose work is not shared evenly: the first thread gets none. */
#include <stdio.h>

static double sum_series(long terms)
{
    double sum = 0;

    for (long i = 1; i <= terms; i++)
        sum += 1.0 / (double)i;
    return sum;
}

int main(void)
{
    double total = 0;

#pragma omp parallel for num_threads(2) reduction(+ : total)
    for (long part = 0; part < 2; part++)
        total += sum_series(part * 100000000);
    printf("%.3f\n", total);
    return 0;
}
