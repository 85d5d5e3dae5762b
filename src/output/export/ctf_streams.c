/* Writes each thread's packets, as a part of the export. */
#include "config.h"

#include "output/export/ctf_streams.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "output/export/parts.h"
#include "output/export/source_lines.h"

#define PACKET_MAGIC 0xc1fc1fc1u
#define PACKET_TARGET ((size_t)128 << 10)
#define PACKET_HEAD 76 /* before its texts */
#define EVENT_HEAD 13

/* A thread; or, after a process's threads, what it has lost besides. */
struct planned_stream {
    const struct process *process;
    struct thread *thread;
    uint64_t last, discarded;
};

struct streams {
    const char *folder;
    VEC(struct planned_stream) list;
};

/* The stream that is being written. */
struct ctf {
    struct export *export;
    struct source_lines lines;
    int fd;
    VEC(uint8_t) packet;
    size_t head_size;
    uint64_t first, last, discarded, packet_count, event_count;
};

int ctf_create_file(struct export *export, const char *folder, const char *name)
{
    char path[PATH_MAX + NAME_MAX];

    snprintf(path, sizeof path, "%s/%s", folder, name);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        export->out.error = errno;
    return fd;
}

static uint8_t *put_string(struct ctf *ctf, uint8_t *to, const char *text)
{
    to = export_put_utf8(ctf->export->omitted, to, text, strlen(text));
    *to = 0;
    return to + 1;
}

static bool reserve(struct ctf *ctf, size_t size)
{
    return out_check(&ctf->export->out, vec_reserve(&ctf->packet, MAX(size, PACKET_HEAD)));
}

/* False when out of memory. */
static bool open_stream(struct ctf *ctf, const struct streams *streams, uint64_t time)
{
    const struct planned_stream *plan = &streams->list.items[ctf->export->part];
    const struct process *process = plan->process;
    const struct thread *thread = plan->thread;
    const char *name = thread ? thread->info.name : "";
    char file[32];

    if (!reserve(ctf, PACKET_HEAD + 3 * (strlen(name) + strlen(process->info.host)) + 2))
        return false;
    uint8_t *head = ctf->packet.items;
    store32(head, PACKET_MAGIC);
    store64(head + 4, (uint64_t)ctf->export->part);
    store64(head + 52, (uint64_t)process->info.rank);
    store64(head + 60, (uint64_t)process->info.pid);
    store64(head + 68, thread ? thread->info.tid : 0);
    ctf->packet.count = ctf->head_size =
        (size_t)(put_string(ctf, put_string(ctf, head + PACKET_HEAD, name), process->info.host) -
                 head);
    snprintf(file, sizeof file, "stream_%" PRIu64, (uint64_t)ctf->export->part);
    ctf->fd = ctf_create_file(ctf->export, streams->folder, file);
    ctf->export->has_events = true;
    ctf->first = ctf->last = time;
    return true;
}

static void write_packet(struct ctf *ctf)
{
    uint8_t *head = ctf->packet.items;
    struct export *export = ctf->export;

    store64(head + 12, ctf->first);
    store64(head + 20, ctf->last);
    store64(head + 28, 8 * (uint64_t)ctf->packet.count);
    store64(head + 36, 8 * (uint64_t)ctf->packet.count);
    store64(head + 44, ctf->discarded);
    if (!export->out.error)
        export->out.error = -write_fully(ctf->fd, head, ctf->packet.count);
    ctf->packet.count = ctf->head_size;
    ctf->first = ctf->last;
    ctf->packet_count++;
    parts_progress(export, ctf->event_count);
    ctf->event_count = 0;
}

/* Readers take the loss from the difference between two packets, and place it between their ends.
 */
static void write_loss(struct ctf *ctf, uint64_t count, uint64_t time)
{
    if (ctf->packet.count > ctf->head_size || !ctf->packet_count)
        write_packet(ctf);
    ctf->discarded += count;
    ctf->last = time;
    write_packet(ctf);
}

static void close_stream(struct ctf *ctf)
{
    if (ctf->packet.count > ctf->head_size)
        write_packet(ctf);
    if (ctf->fd >= 0 && close(ctf->fd) && !ctf->export->out.error)
        ctf->export->out.error = errno;
}

/* Gives a class the id that it has in all streams. Readers want ids with no gaps, so only the part
 * whose turn it is may add one: they are then the same for any number of threads. */
static void share_class(struct export *part, struct item_class *class)
{
    struct items *shared = &part->whole->items;
    uint64_t hash = item_class_hash(class);
    const struct item_class *known;

    parts_lock(part);
    while (!(known = table_get(&shared->classes, hash)) && !parts_await_turn(part))
        continue;
    if (!known && !part->whole->is_cancelled) {
        known = items_copy_class(shared, class);
        parts_wake(part);
    }
    class->id = known ? known->id : 0;
    class->is_defined = true;
    parts_unlock(part);
}

ALWAYS_INLINE void add_event(struct ctf *ctf, const litl_event_t *event, bool is_call)
{
    struct item item;

    items_make(&ctf->export->items, event, &item);
    if (is_call && event->stack)
        item = source_lines_add(&ctf->lines, event, item);
    const struct item_class *class = item.class;
    if (unlikely(!class->is_defined))
        share_class(ctf->export, item.class);
    size_t bound = EVENT_HEAD + 8 * (size_t) class->field_count + 4 + item.data_size +
                   (unlikely(class->has_text) ? 3 * item_text_size(&item) : 0);
    if (!reserve(ctf, ctf->packet.count + bound))
        return;
    uint8_t *to = ctf->packet.items + ctf->packet.count;
    store32(to, class->id);
    store64(to + 4, ctf->last = export_time(ctf->export, event->time));
    to[12] = (uint8_t)event->kind;
    to += EVENT_HEAD;
    for (uint32_t i = 0; i < class->field_count; i++)
        if (unlikely(class->has_text) && class->fields[i].type == LITL_FIELD_STRING) {
            to = put_string(ctf, to, item.values[i].s);
        } else {
            store64(to, item.values[i].u);
            to += 8;
        }
    if (class->has_data) {
        store32(to, (uint32_t)item.data_size);
        to = mempcpy(to + 4, item.data, item.data_size);
    }
    ctf->packet.count = (size_t)(to - ctf->packet.items);
    ctf->export->omitted[OMITTED_STACKS] += !is_call && event->stack;
}

static __attribute__((noinline)) void add_flagged_event(struct ctf *ctf, const litl_event_t *event)
{
    if (export_admit(ctf->export, event))
        add_event(ctf, event, event->flags & LITL_FROM_MODULE);
}

static void write_events(struct ctf *ctf, struct selection *selection, const litl_event_t *event)
{
    for (; event; event = selection_next(selection), ctf->event_count++) {
        if (unlikely(event->kind == LITL_KIND_LOST))
            write_loss(ctf, event->values->u, export_time(ctf->export, event->time));
        else if (unlikely(event->flags & (EXPORT_MARKS | LITL_FROM_MODULE)))
            add_flagged_event(ctf, event);
        else if (likely(event->kind != LITL_KIND_FLUSH) || ctf->export->has_flushes)
            add_event(ctf, event, false);
        if (unlikely(ctf->packet.count >= PACKET_TARGET)) {
            write_packet(ctf);
            if (export_must_stop(ctf->export))
                break;
        }
    }
}

static int write_thread(void *context, struct export *part)
{
    struct streams *streams = context;
    struct planned_stream *plan = &streams->list.items[part->part];
    struct ctf ctf = {part, .lines.export = part};
    struct selection selection;

    if (!plan->thread)
        return 0;
    selection_init(&selection, part->filter, part->input, false);
    selection.cursor.report = part->report;
    bool has_started = out_check(&part->out, selection_start(&selection, &plan->thread, 1));
    const litl_event_t *event = has_started ? selection_next(&selection) : NULL;
    if (event && open_stream(&ctf, streams, export_time(part, event->time))) {
        write_events(&ctf, &selection, event);
        close_stream(&ctf);
        plan->last = ctf.last;
        plan->discarded = ctf.discarded;
    }
    cursor_free(&selection.cursor);
    source_lines_free(&ctf.lines);
    free(ctf.packet.items);
    return 0;
}

/* Events lost after a thread's last, or by no thread, get a stream of their own. */
static int write_further_loss(void *context, struct export *part)
{
    struct streams *streams = context;
    const struct planned_stream *plan = &streams->list.items[part->part];
    const struct process *process = plan->process;
    uint64_t told = 0, start = export_time(part, part->origin), end = start;
    struct ctf ctf = {.export = part};

    if (plan->thread)
        return 0;
    for (const struct planned_stream *each = plan - process->threads.count; each < plan; each++) {
        told += each->discarded;
        end = MAX(end, each->last);
    }
    if (process->info.lost > told && open_stream(&ctf, streams, start)) {
        write_loss(&ctf, process->info.lost - told, end);
        close_stream(&ctf);
    }
    free(ctf.packet.items);
    return 0;
}

static void plan_stream(struct export *export, struct streams *streams,
                        const struct process *process, struct thread *thread)
{
    out_check(&export->out,
              vec_push(&streams->list, (struct planned_stream){process, .thread = thread}));
}

int ctf_write_streams(struct export *export, const char *folder)
{
    struct streams streams = {.folder = folder};

    export->filter->wants_recorder_events = true;
    VEC_FOR_EACH (process, &export->input->processes) {
        if (!filter_wants_process(export->filter, process))
            continue;
        export->total += process->event_count;
        VEC_FOR_EACH (thread, &process->threads)
            if (filter_wants_thread(export->filter, thread))
                plan_stream(export, &streams, process, thread);
        if (process->info.lost && !filter_cuts_processes(export->filter))
            plan_stream(export, &streams, process, NULL);
    }
    struct parts parts = {streams.list.count, &streams, write_thread, write_further_loss};
    int result = export_must_stop(export) ? 0 : parts_run(export, &parts);
    free(streams.list.items);
    return result;
}
