/* Allocates from many distinct call stacks, and keeps a changing part of the blocks alive.
 * Usage: callers STACKS ALLOCATIONS */
#include <stdint.h>
#include <stdlib.h>

#define SLOTS 50000
#define FUNCTIONS 10
#define DEPTH 12

typedef char *step_fn(unsigned depth, uint64_t path, size_t size);
static step_fn *const steps[FUNCTIONS];

/* The digits of `path` choose the functions. The write keeps the call from being a jump. */
#define STEP(number)                                                                           \
    static char *step##number(unsigned depth, uint64_t path, size_t size)                      \
    {                                                                                          \
        char *block =                                                                          \
            depth ? steps[path % FUNCTIONS](depth - 1, path / FUNCTIONS, size) : malloc(size); \
                                                                                               \
        if (!block)                                                                            \
            exit(1);                                                                           \
        block[0] = number;                                                                     \
        return block;                                                                          \
    }
STEP(0)
STEP(1)
STEP(2)
STEP(3)
STEP(4)
STEP(5)
STEP(6)
STEP(7)
STEP(8)
STEP(9)

static step_fn *const steps[FUNCTIONS] = {step0, step1, step2, step3, step4,
                                          step5, step6, step7, step8, step9};

int main(int argc, char **argv)
{
    static char *slots[SLOTS];
    uint64_t stacks = argc == 3 ? strtoul(argv[1], NULL, 10) : 0, state = 1;

    if (!stacks)
        return 2;
    for (size_t left = strtoul(argv[2], NULL, 10); left; left--) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        size_t slot = (size_t)(state >> 44) % SLOTS;

        free(slots[slot]);
        slots[slot] = step0(DEPTH, (state >> 20 & 0xffffff) % stacks, 16 + (state >> 16 & 15) * 24);
    }
    return 0;
}
