/* The chunk that completes a snapshot, and says where its roots are. */
#ifndef PRELOAD_SNAPSHOT_ROOTS_CHUNK_H
#define PRELOAD_SNAPSHOT_ROOTS_CHUNK_H

#include "preload/snapshot/scan.h"
#include "preload/snapshot/stop_threads.h"

#pragma GCC visibility push(hidden)

/* Learns where threads keep their own storage. Call once, from the first thread. */
void roots_chunk_start(void);

/* Call in a guard. Returns 0 or a negative errno value. */
int roots_chunk_write(struct scan *scan, const struct stopped_threads *stopped,
                      enum snapshot_cause cause, unsigned flags, int64_t pause);

#pragma GCC visibility pop

#endif
