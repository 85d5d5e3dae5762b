/* A trace's file: choosing it, moving it, and appending to it.
 * Call these inside a guard, with the trace's lock. Failures are negative errno values. */
#ifndef RECORD_SINK_H
#define RECORD_SINK_H

#include "format/replace.h"
#include "format/writer.h"
#include "record/checked_file.h"

enum sink_claim {
    CLAIM_REPLACE,   /* take the name by the rule of replace.h, now or once it is free */
    CLAIM_WHEN_FREE, /* the same for LiTL's clients, to whom a name in use is no news */
    CLAIM_IF_EMPTY,  /* take it only if nothing is there yet */
    CLAIM_DERIVED    /* always derive another from it */
};

struct sink {
    struct checked_file file;
    struct writer writer;
    struct ring_file *ring; /* may be null; with it, the writer only has the header and the end */
    enum sink_claim claim;
    bool is_per_process; /* the name has %p, so another's trace there is no earlier run */
    bool has_been_open;

    /* See handover.h. */
    bool may_pass_on;      /* the file has the very name that was wanted */
    struct timespec since; /* by the file system's clock: when it was wanted */
    struct occupant met;   /* what had the name then */
    uint64_t retries;

    char wanted[PATH_MAX];
    char folder[PATH_MAX];        /* for derived names; empty for beside the wanted one */
    struct checked_file previous; /* during a move */
    struct replacement replacement;
};

/* Starts a new member, with a fresh id. The file is not touched. */
void sink_reset(struct sink *sink);

/* Opens `wanted`, or a name derived from it and warns. If a file is open already, its contents move
 * there; on failure it stays in use. */
int sink_open(struct sink *sink);

/* Moves a file that waits for its name, if that is free now, and then gives true. Unless it is the
 * `last_try`, it looks only at the 1st, 2nd, 4th call and so on. */
bool sink_retry(struct sink *sink, bool last_try);

/* Closes the member, and then the second closes the file. */
int sink_close_member(struct sink *sink);
int sink_close(struct sink *sink);

#endif
