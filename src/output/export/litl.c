/* The files of LiTL 0.1.9, 64-bit and little-endian. Their headers and tables need every position,
 * so the events are gone through twice: to measure, and to write. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>

#include "litl_types.h"
#include "output/export/export.h"
#include "read/event_text.h"

enum { GENERAL_HEADER = 138, PROCESS_HEADER = 280, PAIR = 16, RECORD_BASE = 13, LINK = 22 };

/* LiTL's reader counts the bytes of its headers, and of each event, in 16 bits. */
#define PROCESSES_MAX 233
#define THREADS_MAX 4000
#define DATA_MAX (UINT16_MAX - RECORD_BASE - 4)

#define CHUNK_TARGET ((uint64_t)1 << 20)
#define PROGRESS_STEP 16384
#define BUFFER_MAX ((uint32_t)1 << 30)

struct planned_thread {
    struct thread *thread;
    uint64_t size;
};

struct planned_process {
    const struct process *process;
    size_t first_thread, thread_count;
    uint64_t size, largest_chunk;
};

struct writer {
    struct export *export;
    struct selection selection;
    struct out text;
    bool is_writing;
    uint64_t largest_chunk, done, total;
    VEC(struct planned_process) processes;
    VEC(struct planned_thread) threads;
};

static void put_head(struct out *out, uint64_t time, uint32_t code, unsigned type, size_t count)
{
    uint8_t *to = (uint8_t *)out_room(out, RECORD_BASE + 4);

    store64(to, time);
    store32(to + 8, code);
    to[12] = (uint8_t)type;
    store32(to + RECORD_BASE, (uint32_t)count);
    out->at += RECORD_BASE + (type == LITL_TYPE_REGULAR ? 1 : 4);
}

static void put_word(struct out *out, uint64_t word)
{
    store64(out_room(out, 8), word);
    out->at += 8;
}

static void put_link(struct writer *writer, uint64_t position)
{
    if (writer->is_writing) {
        put_head(&writer->export->out, 0, LITL_OFFSET_CODE, LITL_TYPE_REGULAR, 1);
        put_word(&writer->export->out, position);
    }
}

static void put_event(struct export *export, const litl_event_t *event)
{
    put_head(&export->out, export_time(export, event->time), event->code,
             event->kind - LITL_KIND_REGULAR, event->field_count + event->data_size);
    for (uint32_t i = 0; i < event->field_count; i++)
        put_word(&export->out, event->values[i].u);
    if (event->data_size)
        out_bytes(&export->out, event->data, event->data_size);
}

static litl_event_t as_coded(struct writer *writer, const litl_event_t *event)
{
    struct out *text = &writer->text;

    if (event_has_code(event))
        return *event;
    writer->export->omitted[OMITTED_KINDS] += writer->is_writing;
    writer->export->omitted[event->flags & LITL_FROM_MODULE ? OMITTED_SITES : OMITTED_STACKS] +=
        writer->is_writing && event->stack;
    text->at = text->start;
    uint32_t code = describe_as_raw(text, event);
    out_check(&writer->export->out, !text->error);
    if (text->at - text->start > DATA_MAX) {
        for (text->at = text->start + DATA_MAX - 1; (*text->at & 0xc0) == 0x80;)
            text->at--;
        *text->at++ = '\0';
        writer->export->omitted[OMITTED_LENGTH] += writer->is_writing;
    }
    return (litl_event_t){event->time,         event->thread,
                          LITL_KIND_RAW,       .code = code,
                          .data = text->start, .data_size = (size_t)(text->at - text->start)};
}

static int check_event(const struct writer *writer, const litl_event_t *event)
{
    struct report *report = &writer->export->input->report;

    if (event->code == LITL_OFFSET_CODE)
        return report_failure(
            report, ENOTSUP,
            "litl-0.1 cannot hold an event with code 13, which LiTL takes for a link; "
            "leave those out with --name=0-12,14-0xffffffff --name='*'");
    if (event->field_count > LITL_MAX_PARAMS)
        return report_failure(report, ENOTSUP,
                              "litl-0.1 cannot hold the event 0x%" PRIx32
                              ", which has over %d parameters; leave it out with --name",
                              event->code, LITL_MAX_PARAMS);
    if (event->data_size > DATA_MAX)
        return report_failure(report, ENOTSUP,
                              "litl-0.1 cannot hold the event 0x%" PRIx32
                              ", which has over %d bytes; leave it out with --name",
                              event->code, DATA_MAX);
    return 0;
}

/* A LiTL trace keeps its own, which the old tools show. */
static uint64_t buffer_size_of(const struct process *process)
{
    return process->legacy && process->buffer_size <= BUFFER_MAX ? process->buffer_size
                                                                 : CHUNK_TARGET;
}

/* Moves `*position` past the thread's chunks, of which there are none if it has no events. */
static int process_thread(struct writer *writer, struct thread *thread, uint64_t *position)
{
    uint64_t chunk = 0, target = MIN(buffer_size_of(thread->process), CHUNK_TARGET);
    int result = 0;

    out_check(&writer->export->out, selection_start(&writer->selection, &thread, 1));
    for (const litl_event_t *next; !result && !export_must_stop(writer->export) &&
                                   (next = selection_next(&writer->selection));) {
        if (writer->is_writing ? event_is_unfilled(next) : !export_admit(writer->export, next))
            continue;
        litl_event_t event = as_coded(writer, next);
        uint64_t size =
            RECORD_BASE + (event.kind == LITL_KIND_REGULAR ? 1 + 8 * (size_t)event.field_count
                                                           : 4 + event.data_size);
        if (chunk && chunk + size > target) {
            put_link(writer, *position += LINK);
            chunk = 0;
        }
        if (writer->is_writing)
            put_event(writer->export, &event);
        else
            result = check_event(writer, &event);
        *position += size;
        chunk += size;
        writer->largest_chunk = MAX(writer->largest_chunk, chunk);
        if (!(++writer->done % PROGRESS_STEP))
            report_progress(&writer->export->input->report, "converting", writer->done,
                            writer->total);
    }
    if (chunk) {
        put_link(writer, 0);
        *position += LINK;
    }
    return result;
}

static int plan_process(struct writer *writer, const struct process *process)
{
    struct report *report = &writer->export->input->report;
    struct planned_process plan = {process, writer->threads.count, 0, PAIR, 0};

    writer->largest_chunk = 0;
    for (size_t i = 0; i < process->threads.count; i++) {
        struct planned_thread thread = {process->threads.items[i], 0};
        int result = process_thread(writer, thread.thread, &thread.size);

        if (result)
            return result;
        if (!thread.size)
            continue;
        if (++plan.thread_count > THREADS_MAX)
            return report_failure(
                report, ENOTSUP,
                "litl-0.1 holds at most %d threads in a process; choose some with --thread",
                THREADS_MAX);
        if (!vec_push(&writer->threads, thread))
            return report_no_memory(report);
        plan.size += PAIR + thread.size;
    }
    plan.largest_chunk = writer->largest_chunk;
    if (writer->export->out.error || (plan.thread_count && !vec_push(&writer->processes, plan)))
        return report_no_memory(report);
    if (writer->processes.count > PROCESSES_MAX)
        return report_failure(
            report, ENOTSUP,
            "litl-0.1 holds at most %d processes; choose some with --rank or --pid", PROCESSES_MAX);
    return 0;
}

static void put_headers(const struct writer *writer)
{
    struct out *out = &writer->export->out;
    uint8_t general[GENERAL_HEADER] = "0.1.9";
    uint64_t position = GENERAL_HEADER + writer->processes.count * PROCESS_HEADER;

    snprintf((char *)general + 8, 128, "%s", writer->processes.items->process->system);
    store16(general + 136, (uint16_t)writer->processes.count);
    out_bytes(out, general, sizeof general);
    for (size_t i = 0; i < writer->processes.count; i++) {
        const struct planned_process *plan = &writer->processes.items[i];
        uint8_t header[PROCESS_HEADER] = "";

        snprintf((char *)header, 256, "%s",
                 *plan->process->info.name ? plan->process->info.name : "process");
        store16(header + 256, (uint16_t)plan->thread_count);
        store16(header + 258, (uint16_t)plan->thread_count);
        store32(header + 260, (uint32_t)MAX(plan->largest_chunk, buffer_size_of(plan->process)));
        store64(header + 264, plan->size);
        store64(header + 272, position);
        out_bytes(out, header, sizeof header);
        position += plan->size;
    }
}

static void put_process(struct writer *writer, const struct planned_process *plan)
{
    const struct planned_thread *threads = writer->threads.items + plan->first_thread;
    struct out *out = &writer->export->out;
    uint64_t start = PAIR * ((uint64_t)plan->thread_count + 1), position = start;

    for (size_t i = 0; i < plan->thread_count; position += threads[i++].size) {
        put_word(out, threads[i].thread->info.handle ? threads[i].thread->info.handle : i + 1);
        put_word(out, position);
    }
    put_word(out, 0);
    put_word(out, 0);
    for (size_t i = 0; i < plan->thread_count; i++)
        process_thread(writer, threads[i].thread, &start);
}

static void note_omissions(const struct writer *writer)
{
    struct report *report = &writer->export->input->report;
    uint64_t lost = 0, described = 0;

    for (size_t i = 0; i < writer->processes.count; i++) {
        lost += writer->processes.items[i].process->info.lost;
        described += !writer->processes.items[i].process->legacy;
    }
    if (described)
        report_note(report,
                    "litl-0.1: processes lose their ranks, pids and threads' names (%" PRIu64 ")",
                    described);
    if (lost)
        report_note(report, "litl-0.1: nothing shows that the recorder lost events (%" PRIu64 ")",
                    lost);
    export_note_sampling(writer->export);
}

static int write_trace(struct export *export)
{
    struct trace_set *input = export->input;
    litl_message_fn *function = input->report.function;
    struct writer writer = {.export = export};
    int result = out_init(&writer.text, -1) ? 0 : report_no_memory(&input->report);

    selection_init(&writer.selection, export->filter, input, false);
    for (size_t i = 0; i < input->processes.count; i++)
        writer.total += 2 * input->processes.items[i]->event_count;
    for (size_t i = 0; !result && i < input->processes.count; i++)
        result = plan_process(&writer, input->processes.items[i]);
    if (!result && !writer.processes.count)
        result = report_failure(
            &input->report, ENODATA,
            "litl-0.1 cannot hold a trace with no events: LiTL writes no file for one");
    if (!result) {
        writer.is_writing = export->has_events = true;
        input->report.function = NULL; /* all trouble has been told of */
        put_headers(&writer);
        for (size_t i = 0; i < writer.processes.count; i++)
            put_process(&writer, &writer.processes.items[i]);
        input->report.function = function;
        if (!out_flush(&export->out))
            note_omissions(&writer);
    }
    cursor_free(&writer.selection.cursor);
    out_free(&writer.text);
    free(writer.processes.items);
    free(writer.threads.items);
    return result;
}

const struct exporter litl_exporter = {
    .name = "litl-0.1", .endings = " .trace", .write = write_trace, .is_trace = true};
