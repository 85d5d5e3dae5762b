/* Reads all events, whatever the chosen times: a row within them may have an older stack. */
#include "config.h"

#include "output/arrow/used_stacks.h"

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(((const struct used_stack *)a)->id, ((const struct used_stack *)b)->id);
}

static void end_process(struct used_stacks *used)
{
    if (used->list.count == used->first)
        return;
    qsort(used->list.items + used->first, used->list.count - used->first, sizeof *used->list.items,
          compare_ids);
    used->first = used->list.count;
    table_free(&used->seen, NULL);
    memset(used->recent, 0, sizeof used->recent);
}

static bool next_thread(struct used_stacks *used, struct table_reading *reading)
{
    const struct process *before = reading->process;
    bool has_more = reading_next_thread(reading);

    if (reading->process != before)
        end_process(used);
    reading->cursor.wants_earlier = true;
    if (has_more && (reading->process->stack_chunks.count || !reading->process->is_intact) &&
        !reading->process->legacy)
        reading_open_thread(reading, INT64_MIN);
    return has_more;
}

bool used_stacks_find(struct used_stacks *used, struct table_reading *reading)
{
    for (size_t i = 0; i < STEP_EVENTS; i++) {
        const litl_event_t *event = cursor_next_mixed(&reading->cursor);

        if (!event)
            return next_thread(used, reading);
        uint32_t id = event->stack, *recent = &used->recent[id % RECENT_STACKS];
        if (likely(!id || *recent == id))
            continue;
        *recent = id;
        if (!table_get(&used->seen, id))
            reading_check(reading, table_put(&used->seen, id, used) &&
                                       vec_push(&used->list,
                                                (struct used_stack){reading->process, id, NULL}));
    }
    return true;
}

void used_stacks_free(struct used_stacks *used)
{
    table_free(&used->seen, NULL);
    free(used->list.items);
}

void used_stacks_lock(struct table_reading *reading)
{
    pthread_mutex_lock(&reading->trace->lock);
}

void used_stacks_unlock(struct table_reading *reading)
{
    struct arrow_trace *trace = reading->trace;

    if (trace->set.report.trouble && !trace->skips_damage &&
        reading_check(reading, trace->first_damage))
        report_damage(&reading->report, "%s", trace->first_damage);
    reading_check(reading, !trace->set.report.lacked_memory);
    pthread_mutex_unlock(&trace->lock);
}
