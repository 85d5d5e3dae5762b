/* Fills a block and frees it, with no other call between. With an argument, it then fills a static
 * array, and asks for a GiB. */
#include <stdlib.h>
#include <string.h>

static char table[24 << 20];

int main(int argc, char **argv)
{
    (void)argv;
    free(memset(malloc(16 << 20), 1, 16 << 20));
    if (argc == 1)
        return 0;
    memset(table, 1, sizeof table);
    free(malloc(1 << 30));
    return 0;
}
