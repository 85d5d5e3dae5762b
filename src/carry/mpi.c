/* Carries nothing of MPI beyond the calls that are open. */
#include "carry/mpi.h"

bool carry_mpi_wants(const struct carry_definition *definition)
{
    (void)definition;
    return false;
}

void carry_mpi_take(struct carry_mpi **mpi, struct store *store, const struct carry_event *event,
                    const struct carry_event *begin)
{
    (void)mpi, (void)store, (void)event, (void)begin;
}

void carry_mpi_pause(struct carry_mpi *mpi)
{
    (void)mpi;
}

const struct carry_definition *carry_mpi_definition(uint32_t code)
{
    (void)code;
    return NULL;
}

void carry_mpi_prepare(struct carry_mpi *mpi, struct store *store)
{
    (void)mpi, (void)store;
}
