/* Gives each process a cursor and its turns. */
#include "config.h"

#include "analysis/waits/pass.h"

#include "analysis/common/arrays.h"
#include "analysis/waits/missing_calls.h"

/* The events of all processes' turns, and the fewest and most of one. */
#define ROUND_EVENTS (1 << 16)
#define TURN_LEAST 32
#define TURN_MOST 128

bool pass_start(struct pass *pass)
{
    const struct report *report = &pass->set->report;
    size_t count = pass->set->processes.count;

    pass->report = (struct report){report->function, report->context, .hints = report->hints};
    pass->context.report = &pass->report;
    pass->left = pass->turn_events = MIN(MAX(ROUND_EVENTS / MAX(count, 1), TURN_LEAST), TURN_MOST);
    if (!(pass->current = pass->cursors = array_alloc(count, sizeof *pass->cursors)))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct process *process = pass->set->processes.items[i];
        struct cursor *cursor = &pass->cursors[i];

        cursor->shared_context = &pass->context;
        cursor->has_last = pass->until < INT64_MAX;
        cursor->last = pass->until - (pass->until > INT64_MIN);
        VEC_FOR_EACH (thread, &process->threads)
            if (!cursor_add(cursor, thread, INT64_MIN, false))
                return false;
        if (!vec_push(&pass->heap,
                      (struct time_item){sync_time(&process->line, process->earliest), i, cursor}))
            return false;
    }
    time_heap_make(pass->heap.items, count);
    pass->current = count ? pass->heap.items->owner : pass->cursors;
    return true;
}

static void end_turn(struct pass *pass)
{
    time_heap_sift(pass->heap.items, pass->heap.count, 0);
    pass->current = pass->heap.items->owner;
    pass->left = pass->turn_events;
}

const litl_event_t *pass_step(struct pass *pass, const litl_event_t *event)
{
    while (!event && pass->heap.count) {
        cursor_free(pass->current);
        *pass->heap.items = pass->heap.items[--pass->heap.count];
        end_turn(pass);
        event = cursor_next(pass->current);
    }
    if (event && !pass->left) {
        pass->heap.items->time = event->time;
        end_turn(pass);
    }
    if (pass->report.trouble && !pass->is_damaged) {
        pass->is_damaged = true;
        messages_cut(pass->messages);
    }
    return event;
}

unsigned pass_finish(struct pass *pass, struct notes *notes)
{
    struct report *report = &pass->set->report;

    for (size_t i = 0; pass->cursors && i < pass->set->processes.count; i++)
        cursor_free(&pass->cursors[i]);
    read_context_free(&pass->context);
    free(pass->cursors);
    free(pass->heap.items);
    report->trouble = report->trouble ? report->trouble : pass->report.trouble;
    notes->has_failed |= pass->report.lacked_memory;
    return missing_calls_note(pass->set, &pass->messages->ranks, pass->was_paused, notes);
}
