/* A solver that needs twice its memory while it writes a checkpoint. See doc/heap.md. */
#include <litl.h>
#include <stdlib.h>
#include <string.h>

static double *grid, *copy;
static size_t cells = 1 << 18;

static double *new_grid(void)
{
    double *values = calloc(cells, sizeof *values);

    if (!values)
        exit(1);
    return values;
}

static void refine(void)
{
    LITL_SCOPE("refine");
    free(grid);
    cells *= 2;
    grid = new_grid();
}

static void checkpoint(void)
{
    LITL_SCOPE("checkpoint");
    copy = new_grid();
    memcpy(copy, grid, cells * sizeof *grid);
    free(copy);
}

int main(void)
{
    for (int level = 1; level <= 4; level++) {
        refine();
        checkpoint();
    }
    free(grid);
    return 0;
}
