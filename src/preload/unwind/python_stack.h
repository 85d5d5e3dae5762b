/* Weaves a thread's Python frames with its native ones, and leaves out the interpreter's own. */
#ifndef PRELOAD_UNWIND_PYTHON_STACK_H
#define PRELOAD_UNWIND_PYTHON_STACK_H

#include "preload/unwind/python_frames.h"
#include "preload/unwind/unwind.h"

#pragma GCC visibility push(hidden)

enum python_extent {
    PYTHON_WHOLE_STACK,
    PYTHON_SITE /* only as far as the innermost Python frame */
};

/* Gives the id of the stack whose native frames the unwinder has just listed, or 0 when out of
 * memory. For a site with no frame of the interpreter's it gives UNWIND_UNUSUAL. */
uint32_t python_stack(struct unwinder *unwinder, enum python_extent extent);

/* Whether greenlet's code is running, and no Python inside it. It copies native stacks over each
 * other, and the thread's frames lead into the old one until it has done. */
bool python_may_be_switching(const struct listing *listing);

/* Call whenever the unwinder is renewed, before it takes the new epoch. */
void python_stack_renew(struct unwinder *unwinder, bool is_same_trace, bool is_same_epoch);

#pragma GCC visibility pop

#endif
