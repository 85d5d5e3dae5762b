/* Keeps the window of a process in LiTL's format, whose events carry nothing over. */
#include "config.h"

#include "read/cursor.h"
#include "read/cut/state.h"

static void keep_event(struct cut *cut, struct cut_output *output, const litl_event_t *event)
{
    uint64_t words[LITL_MAX_FIELDS];
    struct cut_event kept = {{.time = event->time,
                              .code = event->code,
                              .type = (uint8_t)(event->kind - LITL_KIND_REGULAR),
                              .word_count = (uint8_t)event->field_count,
                              .words = words,
                              .tail = event->data,
                              .tail_size = event->data_size},
                             .bytes = (uint8_t)(8 * event->field_count),
                             .has_tail = event->kind != LITL_KIND_REGULAR};

    for (size_t i = 0; i < event->field_count; i++)
        words[i] = event->values[i].u;
    if (cut_kind_of(cut, event->code, kept.stored.type)->is_wanted)
        cut_put(cut, output, &kept);
}

void cut_legacy(struct cut *cut)
{
    struct report *report = cut->report;
    struct cursor cursor = {.has_few_streams = true, .report = report};
    int trouble = report->trouble;

    report->trouble = 0;
    VEC_FOR_EACH (stream, &cut->streams) {
        struct cut_thread *thread = stream->thread;
        const litl_event_t *event;

        if (!thread->is_wanted)
            continue;
        cursor_clear(&cursor);
        cut->has_failed |= !cursor_add(&cursor, thread->thread, cut->from, false);
        while (!cut->has_failed && (event = cursor_next(&cursor)) &&
               !(thread->goes_on = event->time > cut->last))
            keep_event(cut, &stream->output, event);
        cut_finish_output(cut, &stream->output);
        thread->began_earlier = stream->stream->earliest < cut->from;
        cut->goes_on |= thread->goes_on;
    }
    cursor_free(&cursor);
    cut->has_failed |= report->lacked_memory;
    cut->is_damaged |= report->trouble != 0;
    report->trouble = trouble ? trouble : report->trouble;
}
