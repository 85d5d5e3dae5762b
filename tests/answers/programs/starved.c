/* Is refused a block, and crashes on it. SHIFT moves its lines and its code. */
#include <stdint.h>
#include <stdlib.h>

static char *volatile kept[3];

int main(int argc, char **argv)
{
    (void)argv;
#ifdef SHIFT
#line 40
    kept[2] = malloc(777);
#endif
    kept[0] = malloc(1000);
    kept[1] = malloc(2000);
    if (argc > 1) {
        kept[2] = malloc(SIZE_MAX / 4 + 1);
        *kept[2] = 1;
    }
    return 0;
}
