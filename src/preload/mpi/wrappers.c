/* What liblitl-mpi exports. It includes no mpi.h and links no MPI, so it brings none into a
 * process. MPI_Init has the same form in every ABI. */
#include "config.h"

#include <errno.h>
#include <stdio.h>

#include "preload/mpi/loader.h"

#define RETURN_ADDRESS __builtin_return_address(0)
#define NO_MPI 16 /* any code but 0 is an error */

LITL_API int MPI_Init(int *argc, char ***argv);
LITL_API int MPI_Init_thread(int *argc, char ***argv, int required, int *provided);
LITL_API int litl_mpi_merge(uintptr_t comm, const char *archive, const char *trace);
LITL_API int PMIx_Commit(void);
LITL_API int OPAL_MCA_PMIX3X_PMIx_Commit(void);

static const struct mpi_module *_Atomic starting; /* during MPI_Init */

/* The next tool's wrapper, or MPI's own call. */
static void *find_next(const char *name, const void *caller)
{
    int saved = errno;
    void *next = loader_find_next(name, caller);

    errno = saved;
    return next;
}

static const struct mpi_module *before_init(const void *caller)
{
    int saved = errno;
    const struct mpi_module *module = loader_find_module(caller);

    if (module)
        module->before_init(loader_look_up);
    starting = module;
    errno = saved;
    return module;
}

static void after_init(const struct mpi_module *module)
{
    int saved = errno;

    starting = NULL;
    if (module)
        module->after_init();
    errno = saved;
}

static int init(const char *name, const void *caller, int *argc, char ***argv)
{
    __typeof__(MPI_Init) *next;

    if (!(*(void **)&next = find_next(name, caller)))
        *(void **)&next = find_next("PMPI_Init", caller);
    const struct mpi_module *module = before_init(caller);
    int result = next ? next(argc, argv) : NO_MPI;

    after_init(module);
    return result;
}

static int init_thread(const char *name, const void *caller, int *argc, char ***argv, int required,
                       int *provided)
{
    __typeof__(MPI_Init_thread) *next;

    if (!(*(void **)&next = find_next(name, caller)))
        *(void **)&next = find_next("PMPI_Init_thread", caller);
    const struct mpi_module *module = before_init(caller);
    int result = next ? next(argc, argv, required, provided) : NO_MPI;

    after_init(module);
    return result;
}

int MPI_Init(int *argc, char ***argv)
{
    return init("MPI_Init", RETURN_ADDRESS, argc, argv);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return init_thread("MPI_Init_thread", RETURN_ADDRESS, argc, argv, required, provided);
}

/* With mpi_f08 the status is optional. The binding is missing if the linker found no other use for
 * it; then the C call does its work. */
static void init_for_fortran(const char *name, const void *caller, int *status)
{
    void (*next)(int *);

    if ((*(void **)&next = find_next(name, caller))) {
        const struct mpi_module *module = before_init(caller);

        next(status);
        after_init(module);
    } else {
        int result = init("PMPI_Init", caller, NULL, NULL);

        if (status)
            *status = result;
    }
}

static void init_thread_for_fortran(const char *name, const void *caller, int *required,
                                    int *provided, int *status)
{
    void (*next)(int *, int *, int *);

    if ((*(void **)&next = find_next(name, caller))) {
        const struct mpi_module *module = before_init(caller);

        next(required, provided, status);
        after_init(module);
    } else {
        int result = init_thread("PMPI_Init_thread", caller, NULL, NULL, *required, provided);

        if (status)
            *status = result;
    }
}

#define FORTRAN_NAMES(plain, threaded)                                                  \
    LITL_API void plain(int *status);                                                   \
    LITL_API void threaded(int *required, int *provided, int *status);                  \
    void plain(int *status)                                                             \
    {                                                                                   \
        init_for_fortran(#plain, RETURN_ADDRESS, status);                               \
    }                                                                                   \
    void threaded(int *required, int *provided, int *status)                            \
    {                                                                                   \
        init_thread_for_fortran(#threaded, RETURN_ADDRESS, required, provided, status); \
    }
FORTRAN_NAMES(mpi_init_, mpi_init_thread_)
FORTRAN_NAMES(mpi_init__, mpi_init_thread__)
FORTRAN_NAMES(mpi_init, mpi_init_thread)
FORTRAN_NAMES(MPI_INIT, MPI_INIT_THREAD)
FORTRAN_NAMES(mpi_init_f08_, mpi_init_thread_f08_)

static int commit(const char *name, const char *put, const char *get, const void *caller)
{
    int (*next)(void);

    if (!(*(void **)&next = find_next(name, caller)))
        return -1;
    const struct mpi_module *module = starting;
    if (module)
        module->before_commit(find_next(put, caller), find_next(get, caller));
    return next();
}

#define PMIX_NAMES(prefix)                                                             \
    int prefix##Commit(void)                                                           \
    {                                                                                  \
        return commit(#prefix "Commit", #prefix "Put", #prefix "Get", RETURN_ADDRESS); \
    }
PMIX_NAMES(PMIx_)
PMIX_NAMES(OPAL_MCA_PMIX3X_PMIx_) /* as Open MPI may rename its own copy */

/* An int and a pointer are passed in the same place, on every processor that we support. */
int litl_mpi_merge(uintptr_t comm, const char *archive, const char *trace)
{
    int saved = errno, result = -ENOTSUP;
    const struct mpi_module *module = loader_find_module(RETURN_ADDRESS);

    if (module)
        result = module->merge(comm, archive, trace);
    else
        fputs("litl: litl_mpi_merge has no module for the program's MPI\n", stderr);
    errno = saved;
    return result;
}
