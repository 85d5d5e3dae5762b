/* Recognises a stack under Python that the thread has had before, with no weaving and few stores.
 *
 * The native frames are predicted as usual, which gives a hash of those that matter. The Python
 * frames are hashed in place. A table has the ids by the two together, in 64 bits. */
#ifndef PRELOAD_UNWIND_PYTHON_RECALL_H
#define PRELOAD_UNWIND_PYTHON_RECALL_H

#include "preload/unwind/python_stack.h"

#pragma GCC visibility push(hidden)

/* As unwind_list_by_rules and then python_stack. False if the first fails. */
bool python_recall(struct unwinder *unwinder, const struct caller *caller,
                   enum python_extent extent, uint32_t *id);

/* Call whenever the unwinder is renewed. */
void python_recall_forget(struct unwinder *unwinder);

#pragma GCC visibility pop

#endif
