/* Gives a name to a trace that asked for it while another had it. The ranks of LiTL's clients all
 * start under one name, which is often the one that one of them ends with; so do ranks
 * whose %r only MPI_Init settles.
 * Call these inside a guard, with the trace's lock. */
#ifndef RECORD_HANDOVER_H
#define RECORD_HANDOVER_H

#include "record/sink.h"

/* Starts `sink->replacement` for this name. Returns what replace_begin does. */
int handover_begin(struct sink *sink, const char *name);

/* Whether the name that a trace waits for is free, going by `sink->replacement.found`. */
bool handover_is_free(const struct sink *sink);

/* After the trace has left this name: gives it to one that has ended waiting for it, or else back
 * to the one that had it before. A trace that is still being written takes it by itself. */
void handover_pass_on(struct sink *sink, const char *name);

/* For a trace that has been closed waiting: the name's holder may have left just before that, and
 * taken it for a live one. False if the name is still taken. */
bool handover_take_late(struct sink *sink);

#endif
