/* Turns a trace into what timeline viewers show: tracks with spans that nest, single events, and
 * counters. A format supplies the calls that write them. Time never goes back on a track,
 * but a process's threads may come one after another. */
#ifndef OUTPUT_EXPORT_TIMELINE_H
#define OUTPUT_EXPORT_TIMELINE_H

#include "output/export/timeline_format.h"

void timeline_export(struct export *export, const struct timeline_format *format, void *writer);

#endif
