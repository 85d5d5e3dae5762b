/* Finds and loads the module that names sites. */
#include "config.h"

#include "read/namer.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "base/path.h"

/* It lies beside liblitl.so. For a program with liblitl.a, the loader searches. */
static const char *find_module(char path[PATH_MAX])
{
    static const char own_name[] = "liblitl.so";
    Dl_info own;

    if (!dladdr(own_name, &own) || !own.dli_fname ||
        strncmp(path_base(own.dli_fname), own_name, strlen(own_name)) != 0)
        return NAMER_MODULE;
    snprintf(path, PATH_MAX, "%.*s" NAMER_MODULE, (int)(path_base(own.dli_fname) - own.dli_fname),
             own.dli_fname);
    return path;
}

const struct namer_module *namer_load(struct trace_set *input, const char *path)
{
    char found[PATH_MAX];
    void *library = dlopen(path ? path : find_module(found), RTLD_NOW | RTLD_LOCAL);
    const struct namer_module *module =
        library ? dlsym(library, "litl_private_namer_module_") : NULL;
    const char *problem;

    if (!module)
        problem = dlerror();
    else if (strcmp(module->version, PACKAGE_VERSION) != 0)
        problem = NAMER_MODULE " is of another release";
    else if (!module->attach(input))
        problem = "out of memory";
    else
        return module;
    report_note(&input->report, "only the names that are stored in the trace are known: %s",
                problem);
    return NULL;
}
