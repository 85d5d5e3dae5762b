/* Made v3/heap.litl under litl_record with buffers of 1 MiB, and with a path as its argument
 * v3/staged.tar.gz.
 *
 * Built with -O0. Block n has 1000 + n % 7 bytes, and its stack spells n in binary, the highest
 * digit innermost. */
#include <litl.h>
#include <signal.h>
#include <stdlib.h>

#define DIGITS 12

static void *volatile blocks[5];

static void zero(unsigned number, unsigned digit), one(unsigned number, unsigned digit);

static inline __attribute__((always_inline)) void descend(unsigned number, unsigned digit)
{
    if (digit == DIGITS)
        blocks[number % 5] = malloc(1000 + number % 7);
    else
        (number >> digit & 1 ? one : zero)(number, digit + 1);
}

static void zero(unsigned number, unsigned digit)
{
    descend(number, digit);
}

static void one(unsigned number, unsigned digit)
{
    descend(number, digit);
}

int main(int argc, char **argv)
{
    if (argc == 2 && !litl_start(argv[1])) {
        for (int i = 0; i < 30000; i++)
            LITL_EVENT("step", LITL_INT("number", i), LITL_INT("a", 1), LITL_INT("b", 2),
                       LITL_INT("c", 3), LITL_INT("d", 4), LITL_INT("e", 5), LITL_INT("f", 6),
                       LITL_INT("g", 7), LITL_INT("h", 8), LITL_INT("i", 9), LITL_INT("j", 10));
        raise(SIGKILL);
    }
    for (unsigned number = 0; number < 1 << DIGITS; number++) {
        free(blocks[number % 5]);
        descend(number, 0);
        if (number % 100 == 99)
            blocks[number % 5] = realloc(blocks[number % 5], 5000);
    }
    return 0;
}
