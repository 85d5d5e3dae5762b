/* The files of LiTL 0.1.9, 64-bit and little-endian. Their headers and tables need every position,
 * so the events are gone through twice: to measure, and to write. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>

#include "litl_types.h"
#include "output/export/parts.h"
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
    uint64_t size, largest_chunk;
};

struct planned_process {
    const struct process *process;
    size_t first_thread, thread_count;
    uint64_t size, largest_chunk;
};

/* Each thread is a part of the first pass, and each process one of the second. */
struct plan {
    struct export *export;
    VEC(struct planned_thread) wanted, threads; /* the second has those with events */
    VEC(struct planned_process) processes;
};

/* Goes through one thread. */
struct writer {
    struct export *export;
    bool is_writing;
    struct selection selection;
    struct out text;
    uint64_t largest_chunk, done;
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
    struct report *report = writer->export->report;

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
    struct report quiet = {0}; /* the first pass has told of all trouble */
    int result = 0;

    selection_init(&writer->selection, writer->export->filter, writer->export->input, false);
    writer->selection.cursor.report = writer->is_writing ? &quiet : writer->export->report;
    out_check(&writer->export->out,
              out_init(&writer->text, -1) && selection_start(&writer->selection, &thread, 1));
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
            parts_progress(writer->export, PROGRESS_STEP);
    }
    if (chunk) {
        put_link(writer, 0);
        *position += LINK;
    }
    out_check(&writer->export->out, !quiet.lacked_memory);
    cursor_free(&writer->selection.cursor);
    out_free(&writer->text);
    return result;
}

static int measure_thread(void *context, struct export *part)
{
    struct planned_thread *thread = &((struct plan *)context)->wanted.items[part->part];
    struct writer writer = {.export = part};
    int result = process_thread(&writer, thread->thread, &thread->size);

    thread->largest_chunk = writer.largest_chunk;
    return result;
}

static int place_thread(void *context, struct export *part)
{
    struct plan *plan = context;
    struct planned_thread thread = plan->wanted.items[part->part];
    const struct process *owner = thread.thread->process;
    size_t count = plan->processes.count;

    if (!thread.size)
        return 0;
    if ((!count || plan->processes.items[count - 1].process != owner) &&
        !vec_push(&plan->processes,
                  (struct planned_process){owner, plan->threads.count, .size = PAIR}))
        return report_no_memory(part->report);
    struct planned_process *process = &plan->processes.items[plan->processes.count - 1];
    process->size += PAIR + thread.size;
    process->largest_chunk = MAX(process->largest_chunk, thread.largest_chunk);
    if (++process->thread_count > THREADS_MAX)
        return report_failure(
            part->report, ENOTSUP,
            "litl-0.1 holds at most %d threads in a process; choose some with --thread",
            THREADS_MAX);
    if (plan->processes.count > PROCESSES_MAX)
        return report_failure(
            part->report, ENOTSUP,
            "litl-0.1 holds at most %d processes; choose some with --rank or --pid", PROCESSES_MAX);
    return vec_push(&plan->threads, thread) ? 0 : report_no_memory(part->report);
}

static void put_headers(const struct plan *plan)
{
    struct out *out = &plan->export->out;
    uint8_t general[GENERAL_HEADER] = "0.1.9";
    uint64_t position = GENERAL_HEADER + plan->processes.count * PROCESS_HEADER;

    snprintf((char *)general + 8, 128, "%s", plan->processes.items->process->system);
    store16(general + 136, (uint16_t)plan->processes.count);
    out_bytes(out, general, sizeof general);
    for (size_t i = 0; i < plan->processes.count; i++) {
        const struct planned_process *own = &plan->processes.items[i];
        uint8_t header[PROCESS_HEADER] = "";

        snprintf((char *)header, 256, "%s",
                 *own->process->info.name ? own->process->info.name : "process");
        store16(header + 256, (uint16_t)own->thread_count);
        store16(header + 258, (uint16_t)own->thread_count);
        store32(header + 260, (uint32_t)MAX(own->largest_chunk, buffer_size_of(own->process)));
        store64(header + 264, own->size);
        store64(header + 272, position);
        out_bytes(out, header, sizeof header);
        position += own->size;
    }
}

static int write_process(void *context, struct export *part)
{
    const struct plan *plan = context;
    const struct planned_process *process = &plan->processes.items[part->part];
    const struct planned_thread *threads = plan->threads.items + process->first_thread;
    uint64_t start = PAIR * ((uint64_t)process->thread_count + 1), position = start;

    for (size_t i = 0; i < process->thread_count; position += threads[i++].size) {
        put_word(&part->out,
                 threads[i].thread->info.handle ? threads[i].thread->info.handle : i + 1);
        put_word(&part->out, position);
    }
    put_word(&part->out, 0);
    put_word(&part->out, 0);
    for (size_t i = 0; i < process->thread_count; i++)
        process_thread(&(struct writer){part, .is_writing = true}, threads[i].thread, &start);
    return 0;
}

static void note_omissions(const struct plan *plan)
{
    struct report *report = &plan->export->input->report;
    uint64_t lost = 0, described = 0;

    for (size_t i = 0; i < plan->processes.count; i++) {
        lost += plan->processes.items[i].process->info.lost;
        described += !plan->processes.items[i].process->legacy;
    }
    if (described)
        report_note(report,
                    "litl-0.1: processes lose their ranks, pids and threads' names (%" PRIu64 ")",
                    described);
    if (lost)
        report_note(report, "litl-0.1: nothing shows that the recorder lost events (%" PRIu64 ")",
                    lost);
    export_note_sampling(plan->export);
}

static int write_plan(struct plan *plan)
{
    struct export *export = plan->export;

    if (!plan->processes.count)
        return report_failure(
            export->report, ENODATA,
            "litl-0.1 cannot hold a trace with no events: LiTL writes no file for one");
    export->has_events = true;
    put_headers(plan);
    int result =
        parts_run(export, &(struct parts){plan->processes.count, plan, .work = write_process});
    if (!result && !out_flush(&export->out))
        note_omissions(plan);
    return result;
}

static int write_trace(struct export *export)
{
    struct plan plan = {.export = export};

    VEC_FOR_EACH (process, &export->input->processes) {
        export->total += 2 * process->event_count;
        VEC_FOR_EACH (thread, &process->threads)
            if (filter_wants_thread(export->filter, thread))
                out_check(&export->out,
                          vec_push(&plan.wanted, (struct planned_thread){.thread = thread}));
    }
    int result =
        parts_run(export, &(struct parts){plan.wanted.count, &plan, measure_thread, place_thread});
    if (!result && !export_must_stop(export))
        result = write_plan(&plan);
    free(plan.wanted.items);
    free(plan.threads.items);
    free(plan.processes.items);
    return result;
}

const struct exporter litl_exporter = {.name = "litl-0.1",
                                       .endings = " .trace",
                                       .write = write_trace,
                                       .has_every_event = true,
                                       .is_trace = true};
