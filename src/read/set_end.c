/* Finds the end of a trace set, and remembers it. */
#include "config.h"

#include "read/set_end.h"

#include "read/cursor.h"

int64_t set_end_last_known(const struct process *process)
{
    int64_t end = trace_set_end_time(process), alive = process->outcome.alive_time;

    return alive && process->has_start && !process->kept.has_until
               ? MAX(end, sync_time(&process->raw_line, alive))
               : end;
}

/* The reading that follows tells of any damage, and of steps of the clock. */
static int64_t read_to_end(struct process *process, int64_t end)
{
    struct report unheard = {0};
    struct cursor cursor = {.report = &unheard, .has_few_streams = true};
    bool has_memory = true;

    if (trace_set_load(process))
        return end;
    VEC_FOR_EACH (thread, &process->threads) {
        bool has_told = thread->streams && thread->streams->told_of_step;

        cursor_clear(&cursor);
        has_memory &= cursor_add(&cursor, thread, INT64_MIN, false);
        for (const litl_event_t *event; (event = cursor_next(&cursor));)
            end = MAX(end, event->time);
        if (thread->streams)
            thread->streams->told_of_step = has_told;
    }
    cursor_free(&cursor);
    if (!has_memory || unheard.lacked_memory)
        report_damage(&process->input->report, "%s: out of memory; its end is not known",
                      process->source->path);
    return end;
}

int64_t set_end_time(struct trace_set *set)
{
    if (set->knows_end)
        return set->end;
    int64_t end = trace_set_origin(set);
    VEC_FOR_EACH (process, &set->processes) {
        int64_t own = set_end_last_known(process);

        end = own == INT64_MIN && process->event_count ? read_to_end(process, end) : MAX(end, own);
    }
    set->end = end;
    set->knows_end = true;
    return end;
}
