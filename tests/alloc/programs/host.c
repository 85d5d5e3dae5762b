/* A C program that loads a plugin privately and calls its run(). Usage: host PLUGIN [CASE] */
#include <dlfcn.h>

#include "say.h"

int main(int argc, char **argv)
{
    void *plugin = argc > 1 ? dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL) : NULL;

    if (!plugin) {
        puts(dlerror());
        return 3;
    }
    return ((int (*)(const char *))dlsym(plugin, "run"))(argv[2]);
}
