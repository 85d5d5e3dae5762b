/* Uses what OpenMP's library keeps memory for. With an argument, it also leaks. */
#include <omp.h>
#include <stdlib.h>

static void *blocks[3], *aligned[2], *volatile block;

/* With -O2 the region jumps to posix_memalign, and so has no frame. */
static void align_in_a_team(void)
{
#pragma omp parallel num_threads(2)
    (void)!posix_memalign(&aligned[omp_get_thread_num()], 64, 777);
}

int main(int argc, char **argv)
{
    omp_lock_t lock;
    int sum = 0;

    (void)argv;
    omp_init_lock(&lock);
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
    {
        blocks[omp_get_thread_num()] = malloc(1000); /* region */
#pragma omp for schedule(dynamic) reduction(+ : sum)
        for (int i = 0; i < 100; i++)
            sum += i;
#pragma omp task depend(inout : sum)
        {
            omp_set_lock(&lock);
            sum++;
            omp_unset_lock(&lock);
        }
#pragma omp parallel num_threads(2)
#pragma omp critical
        sum++;
    }
    omp_destroy_lock(&lock);
    align_in_a_team();
    block = omp_alloc(5000, omp_default_mem_alloc); /* omp_alloc */
    if (argc > 1)
        return !block;
    omp_free(block, omp_default_mem_alloc);
    for (int i = 0; i < 3; i++)
        free(blocks[i]);
    free(aligned[0]);
    free(aligned[1]);
    return 0;
}
