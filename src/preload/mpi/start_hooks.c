/* Hooks the ways to start MPI that pass by what liblitl-mpi exports: a tool that comes before it,
 * dlsym on MPI's own library, and sessions. */
#include "config.h"

#include <stdlib.h>

#include "base/rank.h"
#include "preload/mpi/start.h"
#include "preload/runtime/hooks.h"

#pragma weak litl_private_add_hooks_

/* A rank that is not recorded has no hooks, so then it cannot keep a promise to measure. */
static bool can_measure(void)
{
    return !getenv(EVERY_RANK_VARIABLE) || !getenv(RANKS_VARIABLE);
}

static void note_session(void)
{
    static atomic_bool given;

    if (!mpi_tracing_module)
        mpi_note_unseen(&given, "starts an MPI session, whose calls are seen only after MPI_Init");
}

static struct hook hooks[6];

/* A handle is passed in the same place, whether it is an int or a pointer. */
#define WRAPPERS(prefix, first)                                                                   \
    static int prefix##_init(int *argc, char ***argv)                                             \
    {                                                                                             \
        const struct start start = start_begin(&CALLER(), false, can_measure());                  \
                                                                                                  \
        return start_end(start, HOOK_NEXT(hooks[first], prefix##_init)(argc, argv));              \
    }                                                                                             \
    static int prefix##_init_thread(int *argc, char ***argv, int required, int *provided)         \
    {                                                                                             \
        const struct start start = start_begin(&CALLER(), true, can_measure());                   \
                                                                                                  \
        return start_end(start, HOOK_NEXT(hooks[(first) + 1],                                     \
                                          prefix##_init_thread)(argc, argv, required, provided)); \
    }                                                                                             \
    static int prefix##_session(uintptr_t info, uintptr_t handler, void *session)                 \
    {                                                                                             \
        note_session();                                                                           \
        return HOOK_NEXT(hooks[(first) + 2], prefix##_session)(info, handler, session);           \
    }
WRAPPERS(wrap, 0)
WRAPPERS(wrap_pmpi, 3)

static struct hook hooks[6] = {{"MPI_Init", .wrapper = wrap_init},
                               {"MPI_Init_thread", .wrapper = wrap_init_thread},
                               {"MPI_Session_init", .wrapper = wrap_session},
                               {"PMPI_Init", .wrapper = wrap_pmpi_init},
                               {"PMPI_Init_thread", .wrapper = wrap_pmpi_init_thread},
                               {"PMPI_Session_init", .wrapper = wrap_pmpi_session}};

void start_add_hooks(void)
{
    static struct hook_set set = {hooks, .count = COUNT_OF(hooks)};

    litl_private_add_hooks_(&set);
}
