/* Asks MPI for the sizes of datatypes, and keeps them. */
#include "config.h"

#include "preload/mpi/datatypes.h"

struct known_datatype known_datatypes[256];

int64_t datatype_ask_size(MPI_Datatype type)
{
    MPI_Count size;

    if (type == MPI_DATATYPE_NULL || !handle_is_plausible((uintptr_t)type, HANDLE_DATATYPE) ||
        mpi.Type_size_x(type, &size) != MPI_SUCCESS)
        return -1;
    if (!tables_are_shared)
        *datatype_slot(type) = (struct known_datatype){(uintptr_t)type, size + 1};
    return size;
}

void datatype_forget(const MPI_Datatype *type)
{
    if (type && !tables_are_shared)
        *datatype_slot(*type) = (struct known_datatype){0};
}

void datatypes_forget_all(void)
{
    memset(known_datatypes, 0, sizeof known_datatypes);
}
