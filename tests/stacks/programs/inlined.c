/* Allocates 4321 bytes under inlined functions. The tests find the calls by their comments. */
#include "known.h"

static inline __attribute__((always_inline)) void innermost(void)
{
    void *block = malloc(4321); /* call 1 */

    USE(block);
    free(block);
}

static inline __attribute__((always_inline)) void middle(void)
{
    innermost(); /* call 2 */
}

static FRAME void outer(void)
{
    middle(); /* call 3 */
}

int main(void)
{
    outer(); /* call 4 */
    return 0;
}
