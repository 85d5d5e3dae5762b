/* Holds many small blocks at once, and never frees them. Usage: hoard BLOCKS
 * It prints their bytes, and the address of the last. */
#include <stdio.h>
#include <stdlib.h>

static void **last;

int main(int argc, char **argv)
{
    size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0, bytes = 0;

    /* Without a buffer, these blocks are the only ones. */
    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t i = 0; i < count; i++) {
        size_t size = 16 + i % 5 * 8;
        void **block = malloc(size);

        if (!block)
            return 1;
        *block = last;
        last = block;
        bytes += size;
    }
    printf("%zu %p\n", bytes, (void *)last);
    return 0;
}
