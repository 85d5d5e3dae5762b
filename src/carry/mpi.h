/* What MPI's analyses need from before the start of a trace. */
#ifndef CARRY_MPI_H
#define CARRY_MPI_H

#include "carry/store.h"
#include "format/mpi_counts.h"

/* All its memory is from the store's pool, and goes with that. */
struct carry_mpi;

/* Whether the events of one of the tracer's definitions are to come to carry_mpi_take. The begins
 * of open calls are carried in any case. Any thread may call it. */
bool carry_mpi_wants(const struct carry_definition *definition);

/* Takes them in the order of time. `*mpi` is null at first, and `begin` is that of an end's call,
 * or null. */
void carry_mpi_take(struct carry_mpi **mpi, struct store *store, const struct carry_event *event,
                    const struct carry_event *begin);

void carry_mpi_pause(struct carry_mpi *mpi);

/* The definition of the events that it adds itself; null for any other code. They are listed before
 * a recorded event of the same time and number. */
const struct carry_definition *carry_mpi_definition(uint32_t code);

/* Brings the store up to date, just before it is listed. More events may come afterwards. */
void carry_mpi_prepare(struct carry_mpi *mpi, struct store *store);

#endif
