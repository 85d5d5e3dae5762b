/* The events that a ring has from before its start. Those that are not carried are kept apart. */
#ifndef READ_CUT_EARLIER_H
#define READ_CUT_EARLIER_H

#include "read/cut/state.h"

/* A zeroed one is empty. */
struct earlier_events {
    VEC(struct earlier_event) sorted;
    VEC(bool) is_carried; /* in the order of the streams */
};

void earlier_list(struct earlier_events *earlier, struct cut *cut);

/* Takes out the event that this one is the carried form of, if it is there. */
void earlier_remove(struct earlier_events *earlier, const struct cut *cut,
                    const struct cut_thread *thread, const struct carry_event *carried);

/* Keeps the rest, and frees the list. */
void earlier_keep(struct earlier_events *earlier, struct cut *cut);

#endif
