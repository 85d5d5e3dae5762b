/* The one place that tells which MPI a process has: by the library that defines PMPI_Init. */
#include "config.h"

#include "preload/mpi/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/path.h"

/* Each ABI's mpi.h has programs refer to a symbol of its own. */
static const struct {
    const char *name, *symbol;
} abis[] = {{"openmpi", "ompi_mpi_comm_world"}, {"mpich", "MPIR_Dup_fn"}};

static char own_path[PATH_MAX];
static Dl_info own;
static void *library; /* a handle of the process's MPI */

/* The path may be relative to a folder that the program then leaves. */
__attribute__((constructor)) static void note_own_path(void)
{
    if (own.dli_fname || !dladdr(own_path, &own))
        return;
    if (!realpath(own.dli_fname, own_path))
        snprintf(own_path, sizeof own_path, "%s", own.dli_fname);
}

/* A failure must not show in the program's next dlerror. */
static void *symbol_in(void *handle, const char *name)
{
    void *symbol = dlsym(handle, name);

    if (!symbol)
        dlerror();
    return symbol;
}

static void *open_library(const char *path, int flags)
{
    void *handle = *path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags) : NULL;

    if (!handle)
        dlerror();
    return handle;
}

/* Looks in a loaded library and in those that it needs, and never finds one of our wrappers. */
static void *find_under(const char *path, const char *name)
{
    void *handle = open_library(path, RTLD_NOLOAD);
    void *symbol = handle ? symbol_in(handle, name) : NULL;
    Dl_info holder;

    if (handle)
        dlclose(handle);
    return symbol && dladdr(symbol, &holder) && holder.dli_fbase != own.dli_fbase ? symbol : NULL;
}

struct nth_library {
    size_t left;
    char path[PATH_MAX];
};

static int copy_nth_path(struct dl_phdr_info *info, size_t size, void *context)
{
    struct nth_library *nth = context;

    (void)size;
    if (nth->left--)
        return 0;
    snprintf(nth->path, sizeof nth->path, "%s", info->dlpi_name ? info->dlpi_name : "");
    return 1;
}

/* A caller that jumped to us has left no address, so any library will do then. The loader's lock
 * forbids opening one while they are listed. */
static void *find_locally(const char *name, const void *caller)
{
    struct nth_library nth;
    Dl_info holder;
    void *symbol = dladdr(caller, &holder) ? find_under(holder.dli_fname, name) : NULL;

    for (size_t i = 0; !symbol && (nth.left = i, dl_iterate_phdr(copy_nth_path, &nth)); i++)
        symbol = find_under(nth.path, name);
    return symbol;
}

void *loader_find_next(const char *name, const void *caller)
{
    void *symbol = symbol_in(RTLD_NEXT, name);

    note_own_path(); /* another library's constructor may start MPI before ours has run */
    if (!symbol && !strncmp(name, "PMPI_", strlen("PMPI_")))
        symbol = symbol_in(RTLD_DEFAULT, name);
    return symbol ? symbol : find_locally(name, caller);
}

/* As the loader does for MPI itself: the program may hold the one true copy of a variable. */
void *loader_look_up(const char *name)
{
    void *symbol = symbol_in(RTLD_DEFAULT, name);

    return symbol ? symbol : symbol_in(library, name);
}

static void *open_module(const char *abi)
{
    char path[PATH_MAX + 32];

    snprintf(path, sizeof path, "%.*sliblitl-mpi-%s.so", (int)(path_base(own_path) - own_path),
             own_path, abi);
    return open_library(path, 0);
}

static void *choose_module(const void *init)
{
    void *module = NULL;

    for (size_t i = 0; !module && i < COUNT_OF(abis); i++)
        if (symbol_in(library, abis[i].symbol))
            module = open_module(abis[i].name);
    /* A module for any other ABI is linked to its MPI, and serves only that very library. */
    if (!module && (module = open_module("other")) && symbol_in(module, "PMPI_Init") != init) {
        dlclose(module);
        return NULL;
    }
    return module;
}

const struct mpi_module *loader_find_module(const void *caller)
{
    static const struct mpi_module *module;
    Dl_info holder;

    if (library)
        return module;
    void *init = loader_find_next("PMPI_Init", caller);
    if (!init || !dladdr(init, &holder))
        return NULL;
    /* The handle is kept, so that MPI stays loaded. The program itself has no name to open. */
    if (!(library = open_library(holder.dli_fname, RTLD_NOLOAD)))
        library = dlopen(NULL, RTLD_LAZY);
    void *handle = choose_module(init);
    module = handle ? symbol_in(handle, "litl_private_mpi_module_") : NULL;
    if (module && module->bind(loader_look_up, &mpi_is_stopped))
        return module;
    mpi_warn("liblitl-mpi has no module for the program's MPI (configure with its MPICC)",
             UNMEASURED);
    return module = NULL;
}
