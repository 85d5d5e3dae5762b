/* Fills a block and frees it, with no other call between. */
#include <stdlib.h>
#include <string.h>

int main(void)
{
    free(memset(malloc(16 << 20), 1, 16 << 20));
    return 0;
}
