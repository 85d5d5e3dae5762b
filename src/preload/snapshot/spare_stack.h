/* A stack for a snapshot's deep calls: an allocator's hook may be near the end of a fibre's. */
#ifndef PRELOAD_SNAPSHOT_SPARE_STACK_H
#define PRELOAD_SNAPSHOT_SPARE_STACK_H

#pragma GCC visibility push(hidden)

/* Call with signals blocked: a handler, such as a collector's, must not find the thread there. It
 * stays on the thread's stack if there is no memory, or the C library cannot switch. */
void spare_stack_run(void (*function)(void *), void *argument);

#pragma GCC visibility pop

#endif
