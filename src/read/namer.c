/* Finds and loads the module that names sites. */
#include "config.h"

#include "read/namer.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "base/path.h"

#define MODULE "liblitl-symbols.so"

/* It lies beside liblitl.so. For a program with liblitl.a, the loader searches. */
static void *open_module(void)
{
    static const char own_name[] = "liblitl.so";
    char path[PATH_MAX] = MODULE;
    Dl_info own;

    if (dladdr(own_name, &own) && own.dli_fname &&
        !strncmp(path_base(own.dli_fname), own_name, strlen(own_name)))
        snprintf(path, sizeof path, "%.*s" MODULE, (int)(path_base(own.dli_fname) - own.dli_fname),
                 own.dli_fname);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

const struct namer_module *namer_load(struct trace_set *input)
{
    void *library = open_module();
    const struct namer_module *module =
        library ? dlsym(library, "litl_private_namer_module_") : NULL;
    const char *problem;

    if (!module)
        problem = dlerror();
    else if (strcmp(module->version, PACKAGE_VERSION) != 0)
        problem = MODULE " is of another release";
    else if (!module->attach(input))
        problem = "out of memory";
    else
        return module;
    report_note(&input->report, "only the names that are stored in the trace are known: %s",
                problem);
    return NULL;
}
