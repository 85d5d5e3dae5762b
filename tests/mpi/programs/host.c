/* Runs the main of a library that it loads for itself alone, as Python does an extension. Usage:
 * host LIBRARY [ARGUMENT]... */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*run)(int, char **) = library ? dlsym(library, "main") : NULL;

    if (!run) {
        fprintf(stderr, "host: %s\n", dlerror());
        return 1;
    }
    return run(argc - 1, argv + 1);
}
