/* What the analyses of this folder do alike: read all events in order, and say what is missing. */
#ifndef ANALYSIS_WAITS_PASS_H
#define ANALYSIS_WAITS_PASS_H

#include "analysis/common/notes.h"
#include "analysis/messages/messages.h"

/* Set the first two members of a zeroed one, and maybe the cursor's last time. It must stay where
 * it is. */
struct pass {
    struct trace_set *set;
    struct messages *messages; /* is told of damage */
    struct cursor cursor;
    struct report report;
    bool is_damaged, was_paused;
};

/* False when out of memory. */
bool pass_start(struct pass *pass);

void pass_meet_damage(struct pass *pass);

ALWAYS_INLINE const litl_event_t *pass_next(struct pass *pass)
{
    const litl_event_t *event = cursor_next_mixed(&pass->cursor);

    if (unlikely(pass->report.trouble) && !pass->is_damaged)
        pass_meet_damage(pass);
    if (event && !(event->flags & LITL_FROM_MODULE))
        pass->was_paused |= role_of(event->name) == ROLE_PAUSED;
    return event;
}

/* Frees it, and notes what the whole set lacks. Gives a bit for each enum gap. Running out of
 * memory counts as a failure of the notes. */
unsigned pass_finish(struct pass *pass, struct notes *notes);

#endif
