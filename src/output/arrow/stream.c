/* Steps a table's reading until it has a batch for the consumer. */
#include "config.h"

#include <stdio.h>

#include "base/counter.h"
#include "output/arrow/reading.h"
#include "read/totals_reader.h"

#define POLL_NANOSECONDS 20000000

static const struct table_kind *const kinds[] = {&events_table,   &spans_table,    &messages_table,
                                                 &blocks_table,   &stacks_table,   &frames_table,
                                                 &counters_table, &processes_table};

struct table_stream {
    const struct table_kind *kind;
    struct table_reading *reading;
    struct arrow_request request; /* only its callbacks */
    char *heap;
    bool has_started, has_ended;
    int64_t next_poll;
    int error;
    text_bytes_t message;
};

const char *arrow_table_name(size_t index)
{
    return index < COUNT_OF(kinds) ? kinds[index]->name : NULL;
}

/* The first failure is the cause of any others. */
static void fail(struct table_stream *stream, int error, const char *message)
{
    if (stream->error)
        return;
    stream->error = error;
    if (!texts_add_valid(&stream->message, message, strlen(message) + 1))
        stream->message.count = 0;
}

static void hear(void *context, litl_severity_t severity, const char *message)
{
    struct table_stream *stream = context;
    struct table_reading *reading = stream->reading;

    if (severity == LITL_NOTE || reading->trace->skips_damage)
        arrow_trace_note(reading->trace, message);
    else
        fail(stream, EIO, message);
}

static bool is_interrupted(struct table_stream *stream)
{
    int64_t now = clock_now();

    if (!stream->request.is_interrupted || now < stream->next_poll)
        return false;
    stream->next_poll = now + POLL_NANOSECONDS;
    return stream->request.is_interrupted(stream->request.context);
}

static void step(struct table_stream *stream)
{
    struct table_reading *reading = stream->reading;

    if (!stream->has_started && stream->kind->start) {
        stream->has_started = true;
        stream->kind->start(reading);
    } else if (!stream->kind->step(reading)) {
        stream->has_ended = true;
        rows_finish(&reading->rows);
        if (reading->filter.codes) {
            pthread_mutex_lock(&reading->trace->lock);
            codes_note_misfits(reading->filter.codes, &reading->report);
            pthread_mutex_unlock(&reading->trace->lock);
        }
    }
    /* A cursor tells of that as damage first. */
    if (stream->error && reading->report.lacked_memory)
        stream->error = ENOMEM;
    if (reading->rows.has_failed || reading->report.lacked_memory)
        fail(stream, ENOMEM, "out of memory");
    if (!stream->error && is_interrupted(stream))
        fail(stream, EINTR, "interrupted");
}

static void tell_of_notes(const struct table_stream *stream)
{
    struct arrow_trace *trace = stream->reading->trace;

    pthread_mutex_lock(&trace->notes_lock);
    bool has_notes = trace->has_new_notes && trace->notes.count;
    trace->has_new_notes = false;
    pthread_mutex_unlock(&trace->notes_lock);
    if (has_notes && stream->request.on_notes)
        stream->request.on_notes(trace);
}

static int get_next(struct arrow_stream *public, struct arrow_array *array)
{
    struct table_stream *stream = public->owner;
    struct rows *rows = &stream->reading->rows;

    while (!stream->error && !rows->first_full && !stream->has_ended && batch_pool_wait(rows->pool))
        if (is_interrupted(stream))
            fail(stream, EINTR, "interrupted");
    while (!stream->error && !rows->first_full && !stream->has_ended)
        step(stream);
    if (stream->error || !rows_take(rows, array))
        *array = (struct arrow_array){0};
    if (!stream->error)
        tell_of_notes(stream);
    return stream->error;
}

static int get_schema(struct arrow_stream *public, struct arrow_schema *schema)
{
    struct table_stream *stream = public->owner;
    const struct column_list *columns = &stream->reading->columns;

    if (columns_describe(schema, columns->specs.items, columns->specs.count))
        return 0;
    fail(stream, ENOMEM, "out of memory");
    return ENOMEM;
}

static const char *get_last_error(struct arrow_stream *public)
{
    const struct table_stream *stream = public->owner;

    return stream->message.count ? stream->message.items : stream->error ? "out of memory" : NULL;
}

static void release(struct arrow_stream *public)
{
    struct table_stream *stream = public->owner;
    struct table_reading *reading = stream->reading;

    if (reading) {
        if (stream->kind->close)
            stream->kind->close(reading);
        cursor_free(&reading->cursor);
        rows_close(&reading->rows);
        column_list_free(&reading->columns);
        filter_give_back(&reading->filter, NULL);
        free(reading->processes.items);
        arrow_trace_release(reading->trace);
    }
    free(reading);
    free(stream->heap);
    free(stream->message.items);
    free(stream);
    public->release = NULL;
}

static int64_t on_recording_clock(const struct arrow_trace *trace, int64_t time)
{
    int64_t sum;

    if (time == INT64_MIN || time == INT64_MAX || __builtin_add_overflow(trace->origin, time, &sum))
        return time < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

static bool choose_processes(struct table_reading *reading, const struct arrow_request *request)
{
    const struct trace_set *set = &reading->trace->set;
    size_t count = request->processes ? request->process_count : set->processes.count;

    for (size_t i = 0; i < count; i++) {
        struct process *process =
            set->processes.items[request->processes ? request->processes[i] : i];

        if (reading_facts(reading, process)->is_listed && !vec_push(&reading->processes, process))
            return false;
    }
    return true;
}

static bool prepare(struct table_stream *stream, struct arrow_trace *trace,
                    const struct arrow_request *request)
{
    const struct table_kind *kind = stream->kind;
    struct table_reading *reading = stream->reading = calloc(1, kind->size);
    int64_t until = on_recording_clock(trace, request->until);

    if (!reading)
        return false;
    arrow_trace_hold(reading->trace = trace);
    reading->origin = trace->origin;
    reading->from = on_recording_clock(trace, request->from);
    reading->last = until - (until != INT64_MAX && until != INT64_MIN);
    reading->report = (struct report){hear, stream, .hints = trace->set.report.hints};
    reading->cursor.report = &reading->report;
    return (!request->heap || (reading->heap = stream->heap = strdup(request->heap))) &&
           filter_borrow(&reading->filter, &trace->filter) &&
           (reading->from > reading->last || choose_processes(reading, request)) &&
           column_list_make(&reading->columns, kind->columns, kind->column_count,
                            kind->has_fields ? &trace->fields : NULL, kind->field_use) &&
           rows_open(&reading->rows, reading->columns.specs.items, reading->columns.specs.count);
}

static int check_request(struct arrow_trace *trace, const struct table_kind *kind,
                         const struct arrow_request *request, struct report *report)
{
    char what[64];

    snprintf(what, sizeof what, "the table of %s", kind->name);
    if (!kind->takes_summaries && totals_find(&trace->set, 0)) {
        pthread_mutex_lock(&trace->lock);
        int result = totals_refuse(&trace->set, 0, what);
        report_failure(report, -result, "%s", trace->set.report.message);
        pthread_mutex_unlock(&trace->lock);
        return result;
    }
    if (request->heap && kind != &blocks_table)
        return report_failure(report, EINVAL, "%s is not of one heap; only that of blocks is",
                              what);
    return request->heap ? blocks_check_heap(trace, request->heap, report) : 0;
}

int arrow_table_open(struct arrow_stream *public, struct arrow_trace *trace,
                     const struct arrow_request *request, struct report *report)
{
    size_t index = 0;

    while (index < COUNT_OF(kinds) && strcmp(kinds[index]->name, request->table) != 0)
        index++;
    if (index == COUNT_OF(kinds))
        return report_failure(report, EINVAL, "there is no table \"%s\"", request->table);
    int result = check_request(trace, kinds[index], request, report);
    if (result)
        return result;
    struct table_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return report_no_memory(report);
    *stream = (struct table_stream){kinds[index], .request = *request,
                                    .next_poll = clock_now() + POLL_NANOSECONDS};
    *public = (struct arrow_stream){get_schema, get_next, get_last_error, release, stream};
    if (prepare(stream, trace, request))
        return 0;
    release(public);
    return report_no_memory(report);
}
