/* Records the objects that Python's own allocator serves, as blocks of the heap "malloc". */
#ifndef PRELOAD_MALLOC_PYTHON_OBJECTS_H
#define PRELOAD_MALLOC_PYTHON_OBJECTS_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* While this is set, every allocation must come to python_objects_offer. */
extern atomic_bool python_objects_are_due;

/* For each new module. */
void python_objects_after_load(void);

void python_objects_offer(uintptr_t caller);

#pragma GCC visibility pop

#endif
