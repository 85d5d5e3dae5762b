/* Gives call stacks their ids. */
#ifndef PRELOAD_UNWIND_STACK_H
#define PRELOAD_UNWIND_STACK_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

void stack_start(void);

/* Safe in signal handlers, and leaves errno alone. */
stack_fn stack_of;

/* The same for what a signal has interrupted, given its handler's third argument. */
uint32_t stack_of_interrupted(const void *context);

/* The one frame of any return address. */
uint32_t stack_of_address(uintptr_t address);

/* For an address that this thread has stepped out of: the size of its frame, if that is always the
 * same and ends in the return address; else 0. */
LITL_API size_t litl_private_frame_size_(uintptr_t address);

/* Call before the program unmaps memory or makes it unreadable. Safe anywhere; makes no system
 * call.
 */
void stack_before_unmap(const void *start, size_t size);

/* In check mode, says on stderr how often the two unwinders agreed. */
void stack_report_check(void);

#pragma GCC visibility pop

#endif
