/* Loads a plugin, calls its run(), and unloads it. Usage: loader lazy|now|deep|deep-now|apart
 * PLUGIN... */
#include <dlfcn.h>

#include "../../alloc/programs/say.h"

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        int flags = (strstr(argv[1], "now") ? RTLD_NOW : RTLD_LAZY) |
                    (strstr(argv[1], "deep") ? RTLD_DEEPBIND : 0);
        void *plugin = strstr(argv[1], "apart") ? dlmopen(LM_ID_NEWLM, argv[i], flags)
                                                : dlopen(argv[i], flags);

        REQUIRE(plugin && !dlerror());
        REQUIRE(!((int (*)(const char *))dlsym(plugin, "run"))(NULL) && !dlclose(plugin));
    }
    return 0;
}
