/* One thread's sites for lines of Python. What is new goes to the trace.
 *
 * No file can name such a site later, so the trace gets its text, in *pieces* of 8 bytes: the
 * file's, then the function's, then the line. Each piece is a site that follows on from another, so
 * equal beginnings are stored once, and all of it is buffered and survives a kill as frames do. */
#ifndef PRELOAD_UNWIND_PYTHON_SITES_H
#define PRELOAD_UNWIND_PYTHON_SITES_H

#include "preload/unwind/python_frames.h"
#include "preload/unwind/stack_table.h"

#pragma GCC visibility push(hidden)

struct python_piece {
    struct site site;
    uint64_t word;
    uint32_t before; /* a piece's number, from 1; or 0 */
    bool is_line;
};

/* Where an instruction of a code object led. */
struct python_known {
    uintptr_t code, instruction;
    uint32_t deaths;
    uint32_t piece : 31;      /* 0 for a frame that is not shown */
    uint32_t is_doubtful : 1; /* it was read from frames that may have been torn */
};

/* A zeroed one is empty. */
struct python_sites {
    struct python_piece *pieces;
    uint32_t *slots; /* twice as many, with their numbers */
    size_t count, room;
    struct python_known known[4096];
};

/* For a new trace, and for a new epoch of a ring. */
void python_sites_reset(struct python_sites *sites);
void python_sites_forget(struct python_sites *sites);

/* These give a site that the trace has, which is valid until the next call. They give null for a
 * frame that is not shown, and when out of memory. The second stands for the interpreter itself. */
struct site *python_site(struct python_sites *sites, struct intern *intern,
                         const struct python_reader *reader, const struct python_frame *frame);
struct site *python_own_site(struct python_sites *sites, struct intern *intern);

#pragma GCC visibility pop

#endif
