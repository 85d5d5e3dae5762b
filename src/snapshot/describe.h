/* The chunk that completes a snapshot, and says where its roots are. */
#ifndef SNAPSHOT_DESCRIBE_H
#define SNAPSHOT_DESCRIBE_H

#include "snapshot/scan.h"
#include "snapshot/world.h"

#pragma GCC visibility push(hidden)

/* Learns where threads keep their own storage. Call once, from the first thread. */
void describe_start(void);

/* Call in a guard. Returns 0 or a negative errno value. */
int describe_snapshot(struct scan *scan, const struct world *world, enum snapshot_cause cause,
                      unsigned flags, int64_t pause);

#pragma GCC visibility pop

#endif
