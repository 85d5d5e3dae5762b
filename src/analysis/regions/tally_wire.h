/* A tally on its way to worker 0. */
#ifndef ANALYSIS_REGIONS_TALLY_WIRE_H
#define ANALYSIS_REGIONS_TALLY_WIRE_H

#include "analysis/regions/tally.h"

/* Its stacks must have been named. */
void tally_pack(const struct tally *tally, struct wire *wire);

/* Fills a zeroed one with what combine.h needs. False when out of memory. */
bool tally_unpack(struct tally *tally, struct wire *wire, struct calls *calls);

#endif
