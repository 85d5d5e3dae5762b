/* Allocates 4321 bytes under frames of several shapes, and 4322 under many more functions, whose
 * unwind data is worth compressing. */
#include <alloca.h>
#include <stdlib.h>

#include "frame.h"

static FRAME void inner(size_t size)
{
    void *block = malloc(size);

    USE(block);
    free(block);
}

static FRAME void middle(size_t size)
{
    USE(alloca(size));
    inner(size);
    USE(size);
}

FRAME void outer(size_t size);
void outer(size_t size)
{
    char bytes[5000];

    middle(size);
    USE(bytes);
}

#define LINK(name, next)                  \
    static FRAME void name(size_t size)   \
    {                                     \
        char bytes[24 * __COUNTER__ + 1]; \
        next(size);                       \
        USE(bytes);                       \
    }
#define LINKS_4(name, next) \
    LINK(name##a, next) LINK(name##b, name##a) LINK(name##c, name##b) LINK(name, name##c)
#define LINKS_16(name, next) \
    LINKS_4(name##e, next)   \
    LINKS_4(name##f, name##e) LINKS_4(name##g, name##f) LINKS_4(name, name##g)
LINKS_16(near, inner)
LINKS_16(far, near)

int main(void)
{
    for (int i = 0; i < 3; i++) {
        outer(4321);
        far(4322);
    }
    return 0;
}
