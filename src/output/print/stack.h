/* Goes through an event's stack, one source-level frame at a time, from the innermost. */
#ifndef OUTPUT_PRINT_STACK_H
#define OUTPUT_PRINT_STACK_H

#include "base/out.h"
#include "read/stacks.h"

struct stack_cursor {
    const struct frame *frame; /* the current one; the same for functions inlined in it */
    struct place_item item;
    bool is_inlined;
    bool is_cut; /* once the walk has ended: frames are missing at the outer end */

    const struct frame *next;
    size_t next_item, depth;
};

/* Looks up the names, if the user has asked for stacks. It is for one thread at a time; the rest
 * then only read. */
void stack_name_sites(const litl_event_t *event);

/* False if the event has no stack, or the user has not asked for stacks. */
bool stack_begin(struct stack_cursor *cursor, const litl_event_t *event);
bool stack_next(struct stack_cursor *cursor);

/* Writes the frames between `before` and `after`, and "..." for those that were cut. */
void stack_describe(struct out *out, const litl_event_t *event, const char *before,
                    const char *after);

#endif
