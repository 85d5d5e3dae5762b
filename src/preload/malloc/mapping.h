/* The heap "mmap". */
#ifndef PRELOAD_MALLOC_MAPPING_H
#define PRELOAD_MALLOC_MAPPING_H

#include "preload/runtime/functions.h"

#pragma GCC visibility push(hidden)

/* Makes the call, and records it if it is the program's. It never starts the trace: an allocator
 * maps memory while it starts. */
uintptr_t mapping_call(enum function_kind kind, const struct call *call,
                       const struct caller *caller);

/* Records the calls that were made before the trace started. */
void mapping_catch_up(void);

#pragma GCC visibility pop

#endif
