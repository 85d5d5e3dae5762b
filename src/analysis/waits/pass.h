/* What the analyses of this folder do alike: read all events, and say what is missing.
 *
 * Each process's events come in their order. The processes take turns, the one furthest behind
 * first. That keeps few messages in flight, as a merge by time would, without its cache misses. */
#ifndef ANALYSIS_WAITS_PASS_H
#define ANALYSIS_WAITS_PASS_H

#include "analysis/common/notes.h"
#include "analysis/messages/messages.h"

/* Set the first three members of a zeroed one. It must stay where it is. */
struct pass {
    struct trace_set *set;
    struct messages *messages; /* is told of damage */
    int64_t until;             /* events from this time on are left out */

    struct cursor *cursors, *current; /* by process */
    VEC(struct time_item) heap;
    size_t turn_events, left;
    struct read_context context;
    struct report report;
    bool is_damaged, was_paused;
};

/* False when out of memory. */
bool pass_start(struct pass *pass);

/* For pass_next: what follows the taking of an event, or of none, that is out of the ordinary. */
const litl_event_t *pass_step(struct pass *pass, const litl_event_t *event);

/* Null at the end. The event is valid until the next call. */
ALWAYS_INLINE const litl_event_t *pass_next(struct pass *pass)
{
    const litl_event_t *event = cursor_next_mixed(pass->current);

    if (unlikely(!event || !--pass->left || (pass->report.trouble && !pass->is_damaged)))
        event = pass_step(pass, event);
    if (event && !(event->flags & LITL_FROM_MODULE))
        pass->was_paused |= role_of(event->name) == ROLE_PAUSED;
    return event;
}

/* Frees it, and notes what the whole set lacks. Gives a bit for each enum gap. Running out of
 * memory counts as a failure of the notes. */
unsigned pass_finish(struct pass *pass, struct notes *notes);

#endif
