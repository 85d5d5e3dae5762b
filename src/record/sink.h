/* A trace's file: choosing it, moving it, and appending to it.
 * Call these inside a guard, with the trace's lock. Failures are negative errno values. */
#ifndef RECORD_SINK_H
#define RECORD_SINK_H

#include "format/writer.h"
#include "record/held.h"

enum sink_claim {
    CLAIM_REPLACE,  /* take the name, unless a live trace has it */
    CLAIM_IF_EMPTY, /* take it only if nothing is there yet */
    CLAIM_DERIVED   /* always derive another from it */
};

struct sink {
    struct held file;
    struct writer writer;
    enum sink_claim claim;
    char wanted[PATH_MAX];
    char folder[PATH_MAX];  /* for derived names; empty for beside the wanted one */
    struct header replaced; /* of the trace that the file held; else its kind is 0 */
    bool was_taken;         /* a live trace has the wanted name */
    struct held previous;   /* during a move */
};

/* Starts a new member, with a fresh id. The file is not touched. */
void sink_reset(struct sink *sink);

/* Opens `wanted` or a name derived from it. If a file is open already, its contents move there;
 * on failure it stays in use. */
int sink_open(struct sink *sink);

int sink_close(struct sink *sink);

#endif
