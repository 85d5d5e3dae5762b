/* The ranges that the trace has as mapped. A call that replaces or detaches memory does not say
 * what it frees, so that is looked up here. Threads and signal handlers may call; errno is kept. */
#ifndef PRELOAD_MALLOC_MAPPED_H
#define PRELOAD_MALLOC_MAPPED_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

struct mapped {
    uintptr_t start, end;
    uintptr_t segment; /* where shmat attached what this is a part of, or 0 */
};

void mapped_add(struct mapped range);

/* Takes out the lowest piece that lies within `range`, and belongs to its segment if it has one.
 * False if there is none. */
bool mapped_take(struct mapped range, struct mapped *piece);

/* For a new trace. */
void mapped_forget(void);

/* Call in a forked child. */
void mapped_after_fork(void);

#pragma GCC visibility pop

#endif
