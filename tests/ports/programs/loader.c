/* Moves the break, and allocates 9001 bytes in a library that it loads. With -DPLUGIN it is that
 * library. Usage: loader LIBRARY */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "stacks/programs/frame.h"

#ifdef PLUGIN
void in_plugin(void)
{
    void *block = malloc(9001);

    USE(block);
    free(block);
}
#else
int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    void (*in_plugin)(void) = library ? (void (*)(void))dlsym(library, "in_plugin") : NULL;

    if (!in_plugin)
        return 1;
    in_plugin();
    /* musl refuses both, but a refusal is an event too. */
    USE(sbrk(9002));
    USE(brk((char *)sbrk(0) + 9003));
    return 0;
}
#endif
