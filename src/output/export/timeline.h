/* Turns a trace into what timeline viewers show: tracks with spans that nest, single events, and
 * counters. A format supplies the calls that write them. Time never goes back on a track,
 * but a process's threads may come one after another. */
#ifndef OUTPUT_EXPORT_TIMELINE_H
#define OUTPUT_EXPORT_TIMELINE_H

#include "output/export/timeline_format.h"

/* Returns 0 or reports a failure, but leaves one of the output in the export. */
int timeline_export(struct export *export, const struct timeline_format *format, void *shared);

/* Opens, writes and closes all groups and tracks of the part. */
void timeline_write(struct timeline *timeline, void *writer);

#endif
