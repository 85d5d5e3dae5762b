/* Ends the spans of the calls that a longjmp or an exception leaves, before it lands. */
#ifndef PRELOAD_FUNCTIONS_JUMPS_H
#define PRELOAD_FUNCTIONS_JUMPS_H

#include <unwind.h>

#include "preload/runtime/lookup.h"

#pragma GCC visibility push(hidden)

/* For a jump from one stack pointer to another. */
void jumps_leave_frames_below(uintptr_t from, uintptr_t target);

/* The same and all else, for a target that setjmp or getcontext has saved. */
void jumps_leave_calls(uintptr_t from, uintptr_t target);

/* Finds the unwinder that a module with C++ code uses. Call it with the loader's lock. */
void exceptions_find_unwinder(const struct located *module);

/* For a frame in which the personality routine has chosen a landing pad. `pc` is what
 * exceptions_pc gave before that. */
uintptr_t exceptions_pc(struct _Unwind_Context *context);
void exceptions_before_landing(struct _Unwind_Context *context, uintptr_t pc);

#pragma GCC visibility pop

#endif
