/* Between liblitl-mpi, which knows no MPI, and the module that is built for one ABI. */
#ifndef PRELOAD_MPI_MODULE_H
#define PRELOAD_MPI_MODULE_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

#include "record/preload.h"

/* Gives the address of a symbol of the process's MPI, or null. */
typedef void *mpi_lookup_fn(const char *name);

struct mpi_module {
    /* Comes first. If it gives false, the MPI lacks a call and the module must not be used. While
     * the flag is set, it records no measurement. */
    bool (*bind)(mpi_lookup_fn *lookup, const atomic_bool *is_stopped);

    /* Once `before_init` has been called, other ranks wait in `after_init` for this one. Either may
     * be called again, as when a Fortran binding calls the C one. */
    void (*before_init)(mpi_lookup_fn *lookup);
    /* In between, as MPI is about to call PMIx_Commit. Takes that library's PMIx_Put and PMIx_Get.
     */
    void (*before_commit)(void *put, void *get);
    void (*after_init)(void);

    /* Around all that, if calls are to be traced; only once where the calls nest. */
    void (*begin_init)(const struct caller *caller, bool has_threads);
    void (*end_init)(int result);
    void (*set_stopped)(bool is_stopped);

    /* In a process that is attached to, this comes at each attach, instead of all that is about
     * clocks. It calls no MPI. */
    void (*attach)(void);

    /* `comm` holds the handle, whether that is a pointer or an int. */
    int (*merge)(uintptr_t comm, const char *archive, const char *trace);
};

LITL_API extern const struct mpi_module litl_private_mpi_module_;

#define EVERY_RANK_VARIABLE "LITL_MPI_EVERY_RANK"
#define UNMEASURED "hosts will be aligned by the wall clock"

static inline void mpi_warn(const char *problem, const char *consequence)
{
    struct guard guard;

    if (!litl_private_services_.guard_enter(&guard))
        return;
    litl_private_services_.warn_once(NULL, "%s; %s", problem, consequence);
    litl_private_services_.guard_leave(&guard);
}

/* Once for each `given`, marks the trace as incomplete. The reason follows the program's name. */
static inline void mpi_note_unseen(atomic_bool *given, const char *reason)
{
    char subject[UNSEEN_SUBJECT_MAX];
    struct guard guard;

    if (atomic_exchange(given, true))
        return;
    bool is_guarded = litl_private_services_.guard_enter(&guard);
    snprintf(subject, sizeof subject, "%.340s %.160s", program_invocation_name, reason);
    litl_private_services_.note_unseen(UNSEEN_CALLS, subject);
    litl_private_services_.warn_once(NULL, "%s; the trace is incomplete", subject);
    if (is_guarded)
        litl_private_services_.guard_leave(&guard);
}

#endif
