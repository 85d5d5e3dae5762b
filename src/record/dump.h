/* A dump: a closed copy of a trace that is still being recorded.
 *
 * It is made in two steps. *Capturing* holds the recorder's locks, notes how far the file has come,
 * and packs the buffers' events into memory. *Saving* holds none: it copies the file that far, adds
 * those events, and gives the copy its name. */
#ifndef RECORD_DUMP_H
#define RECORD_DUMP_H

#include "format/ring.h"
#include "record/registry.h"
#include "record/trace.h"

/* Has the signal that DUMP_SIGNAL_VARIABLE names, if any, save a dump. Call inside a guard. */
void dump_listen(void);

/* The rest is for the files of dumps. Call it inside a guard. Failures are negative errno values.
 */

/* Wrapped chunks, end to end, in blocks from sys_alloc. */
struct dump_block {
    struct dump_block *next;
    size_t used, capacity;
    uint8_t chunks[];
};

/* It is too large for a signal handler's stack. */
struct dump {
    /* Set by capturing. */
    struct checked_file source; /* opened anew, so it shares no lock with the recorder */
    struct writer writer;       /* as the trace's was */
    struct ring_state ring;
    struct dump_block *first, *last;
    int64_t start_wall_time;
    struct scale scale;

    uint64_t shift;           /* a position less this is its offset in the copy */
    struct checked_file file; /* the copy, under a temporary name */
    struct replacement replacement;
    char wanted[PATH_MAX], name[PATH_MAX];
    uint8_t buffer[256 << 10];
};

/* Needs the registry's lock. With `holds_file`, success leaves the trace's lock taken. */
int dump_capture(struct dump *dump, struct registry *registry, struct trace *trace,
                 bool holds_file);

/* Frees what capturing has set, also after a failure. */
void dump_forget(struct dump *dump);

/* Fills `file`. Gives -EAGAIN if a ring has overwritten all that was captured. */
int dump_copy(struct dump *dump);

/* Creates `file` in the folder of `wanted`, unless that name is sure to be refused. */
int dump_create(struct dump *dump, bool is_numbered);

/* Closes `file`, and removes it unless `result` is 0 and it gets its name. */
int dump_finish(struct dump *dump, bool is_numbered, int result);

static inline bool dump_is_ring(const struct dump *dump)
{
    return dump->writer.header.kind == HEADER_RING;
}

/* Reads a ring's state as it is now. */
int dump_read_ring_state(struct dump *dump, struct ring_state *state);

#endif
