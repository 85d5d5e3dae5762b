/* Takes a snapshot of many small blocks, all reachable. Usage: web list|random BLOCKS
 * In a random web, one pointer of each block strings them all together in a shuffled order, and the
 * other leads anywhere. It prints their bytes, the last one's address, and the pause in seconds. */
#include <litl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct knot {
    struct knot *next, *other;
    long data[2];
};

struct knot *first;

static size_t random_below(size_t end)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005u + 1442695040888963407u;
    return (size_t)((state >> 24) % end);
}

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static __attribute__((noinline)) void spin(size_t count, int is_random)
{
    struct knot **knots = calloc(count, sizeof(void *));

    if (!knots)
        abort();
    for (size_t i = 0; i < count; i++) {
        size_t place = is_random ? random_below(i + 1) : i;

        knots[i] = knots[place];
        if (!(knots[place] = calloc(1, sizeof(struct knot))))
            abort();
    }
    for (size_t i = 0; i < count; i++) {
        knots[i]->next = i + 1 < count ? knots[i + 1] : NULL;
        knots[i]->other = is_random ? knots[random_below(count)] : NULL;
    }
    first = knots[0];
    printf("%zu %p ", count * sizeof(struct knot), (void *)knots[count - 1]);
    free(knots);
}

int main(int argc, char **argv)
{
    size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;

    if (!count)
        return 2;
    /* Without a buffer, these blocks are the only ones. */
    setvbuf(stdout, NULL, _IONBF, 0);
    spin(count, !strcmp(argv[1], "random"));
    double start = seconds();
    int number = litl_snapshot();
    printf("%f\n", seconds() - start);
    return number != 1;
}
