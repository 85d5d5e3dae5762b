/* Whose calls are hooked, and which line of the program made each. */
#ifndef PRELOAD_MPI_CALLERS_H
#define PRELOAD_MPI_CALLERS_H

#include "preload/mpi/call_table.h"
#include "preload/mpi/state.h"
#include "preload/runtime/hooks.h"

#pragma GCC visibility push(hidden)

/* Of the names MPI_X and PMPI_X, by enum call. */
extern struct hook mpi_hooks[HOOKED_CALL_COUNT], pmpi_hooks[HOOKED_CALL_COUNT];

void callers_add_hooks(void);

/* Whether it is one of MPI's libraries for Fortran or C++. */
bool callers_is_binding(const struct dynamic *module);

/* In unseen_calls.c. Marks the trace as incomplete if a loaded library has calls with no hook. */
void callers_check_unseen(void);

/* Return addresses and their sites. Each is one word, so that threads need no lock: the address
 * but for the bits that chose the row, and then the site or one of the marks in callers.c. */
#define SITE_ROW_BITS 10
#define SITE_BITS 26
#define SITE_LIMIT ((1 << SITE_BITS) - (1 << 16))
extern _Atomic uint64_t known_sites[1 << SITE_ROW_BITS][4];

/* Less than 1 << SITE_BITS if this is the address's entry. */
ALWAYS_INLINE uint64_t known_site(uintptr_t address, unsigned way)
{
    return atomic_load_explicit(&known_sites[address % COUNT_OF(known_sites)][way],
                                memory_order_relaxed) ^
           (uint64_t)address >> SITE_ROW_BITS << SITE_BITS;
}

uint32_t caller_find_site(const struct caller *caller, enum call call);

ALWAYS_INLINE uint32_t caller_site(const struct caller *caller, enum call call)
{
    uint64_t site = known_site(caller->pc, 0);

    return likely(site < SITE_LIMIT) ? (uint32_t)site : caller_find_site(caller, call);
}

#pragma GCC visibility pop

#endif
