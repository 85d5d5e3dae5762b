/* The sizes of data. A negative one is not known. */
#ifndef PRELOAD_MPI_DATATYPES_H
#define PRELOAD_MPI_DATATYPES_H

#include "preload/mpi/state.h"

#pragma GCC visibility push(hidden)

/* Left empty if threads share the tables: asking MPI is quicker than the lock. */
extern struct known_datatype {
    uintptr_t handle;
    int64_t size_plus_1;
} known_datatypes[256];

ALWAYS_INLINE struct known_datatype *datatype_slot(MPI_Datatype type)
{
    return &known_datatypes[handle_hash((uintptr_t)type) % COUNT_OF(known_datatypes)];
}

__attribute__((cold)) int64_t datatype_ask_size(MPI_Datatype type);

/* Before it is freed, since its handle may come again. */
void datatype_forget(const MPI_Datatype *type);
void datatypes_forget_all(void);

ALWAYS_INLINE int64_t product(int64_t a, int64_t b)
{
    return (a | b) < 0 ? -1 : (int64_t)((uint64_t)a * (uint64_t)b);
}

ALWAYS_INLINE int64_t bytes_of(int64_t count, MPI_Datatype type)
{
    const struct known_datatype *known = datatype_slot(type);

    if (unlikely(count <= 0)) /* the type may then be anything */
        return count;
    return product(count, likely(known->handle == (uintptr_t)type) ? known->size_plus_1 - 1
                                                                   : datatype_ask_size(type));
}

/* The layout of a status is part of each ABI. */
ALWAYS_INLINE int64_t status_bytes(const MPI_Status *status)
{
#if defined(OPEN_MPI)
    return (int64_t)status->_ucount;
#elif defined(MPICH_NUMVERSION)
    return (int64_t)((uint32_t)status->count_hi_and_cancelled >> 1) << 32 |
           (uint32_t)status->count_lo;
#else
    MPI_Count bytes = -1;

    mpi.Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes;
#endif
}

#pragma GCC visibility pop

#endif
