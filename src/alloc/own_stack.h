/* Tells a thread's own stack, which lasts as long as the thread, from those of fibres. */
#ifndef ALLOC_OWN_STACK_H
#define ALLOC_OWN_STACK_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Call on the first thread. */
void own_stack_start(void);

/* False also for a place that is over 64 MiB deep in it. Safe in handlers. */
bool own_stack_has(uintptr_t address);

#pragma GCC visibility pop

#endif
