/* Gives every trace of the process the clock measurements that liblitl-mpi takes, whenever it takes
 * them. Call these inside a guard, with the registry's lock. */
#ifndef RECORD_CLOCK_OFFSETS_H
#define RECORD_CLOCK_OFFSETS_H

#include "format/sync.h"
#include "record/sink.h"

#define MEASURED_CHUNK_SIZE (CHUNK_HEAD_SIZE + SYNC_SIZE)

/* Keeps it, and puts it in the traces that are closed. A zeroed one says that others follow. */
void clock_offsets_update(const struct sync *sync);

/* Wraps the latest. False if liblitl-mpi is not in the process. */
bool clock_offsets_wrap(uint8_t chunk[MEASURED_CHUNK_SIZE]);

/* Notes that the chunk just appended is that one, and that the file is about to be closed. */
void clock_offsets_remember(const struct sink *sink);

#endif
