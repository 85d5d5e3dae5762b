/* CTF 1.8: a folder with a stream for each thread, and the metadata that describes their events. */
#include "config.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "output/export/folder.h"
#include "output/export/source_lines.h"
#include "read/event_text.h"

#define PACKET_MAGIC 0xc1fc1fc1u
#define PACKET_TARGET ((size_t)128 << 10)
#define PACKET_HEAD 76 /* before its texts */
#define EVENT_HEAD 13
#define FIELD_NAME_MAX 200
#define SIGNATURE "tracer_name = \"litl-ng\";"

struct ctf {
    struct export *export;
    struct selection selection;
    struct folder folder;
    struct source_lines lines;
    uint64_t stream_count, done, total;

    /* The stream that is being written. */
    int fd;
    VEC(uint8_t) packet;
    size_t head_size;
    uint64_t first, last, discarded, packet_count;
};

static int create_file(struct ctf *ctf, const char *name)
{
    char path[PATH_MAX + NAME_MAX];

    snprintf(path, sizeof path, "%s/%s", ctf->folder.path, name);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        ctf->export->out.error = errno;
    return fd;
}

static uint8_t *put_string(struct ctf *ctf, uint8_t *to, const char *text)
{
    to = export_put_utf8(ctf->export, to, text, strlen(text));
    *to = 0;
    return to + 1;
}

static bool reserve(struct ctf *ctf, size_t size)
{
    return out_check(&ctf->export->out, vec_reserve(&ctf->packet, size));
}

/* False when out of memory. */
static bool open_stream(struct ctf *ctf, const struct process *process, const struct thread *thread,
                        uint64_t time)
{
    const char *name = thread ? thread->info.name : "";
    char file[32];

    if (!reserve(ctf, PACKET_HEAD + 3 * (strlen(name) + strlen(process->info.host)) + 2))
        return false;
    uint8_t *head = ctf->packet.items;
    store32(head, PACKET_MAGIC);
    store64(head + 4, ctf->stream_count);
    store64(head + 52, (uint64_t)process->info.rank);
    store64(head + 60, (uint64_t)process->info.pid);
    store64(head + 68, thread ? thread->info.tid : 0);
    ctf->packet.count = ctf->head_size =
        (size_t)(put_string(ctf, put_string(ctf, head + PACKET_HEAD, name), process->info.host) -
                 head);
    snprintf(file, sizeof file, "stream_%" PRIu64, ctf->stream_count++);
    ctf->fd = create_file(ctf, file);
    ctf->export->has_events = true;
    ctf->first = ctf->last = time;
    ctf->discarded = ctf->packet_count = 0;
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
    report_progress(&export->input->report, "converting", ctf->done, ctf->total);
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

ALWAYS_INLINE void add_event(struct ctf *ctf, const litl_event_t *event, bool is_call)
{
    struct item item;

    items_make(&ctf->export->items, event, &item);
    if (is_call && event->stack)
        item = source_lines_add(&ctf->lines, event, item);
    const struct item_class *class = item.class;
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

/* Returns how many lost events it has told of. */
static uint64_t write_thread(struct ctf *ctf, struct thread *thread)
{
    bool has_started = out_check(&ctf->export->out, selection_start(&ctf->selection, &thread, 1));
    const litl_event_t *event = has_started ? selection_next(&ctf->selection) : NULL;

    if (!event || !open_stream(ctf, thread->process, thread, export_time(ctf->export, event->time)))
        return 0;
    for (; event; event = selection_next(&ctf->selection), ctf->done++) {
        if (unlikely(event->kind == LITL_KIND_LOST))
            write_loss(ctf, event->values->u, export_time(ctf->export, event->time));
        else if (unlikely(event->flags & (LITL_UNCONFIRMED | LITL_FROM_MODULE)))
            add_flagged_event(ctf, event);
        else if (likely(event->kind != LITL_KIND_FLUSH) || ctf->export->has_flushes)
            add_event(ctf, event, false);
        if (unlikely(ctf->packet.count >= PACKET_TARGET)) {
            write_packet(ctf);
            if (export_must_stop(ctf->export))
                break;
        }
    }
    close_stream(ctf);
    return ctf->discarded;
}

/* Events lost after a thread's last, or by no thread, get a stream of their own. */
static void write_process(struct ctf *ctf, const struct process *process)
{
    uint64_t told = 0, start = export_time(ctf->export, ctf->export->origin), end = start;

    for (size_t i = 0; i < process->threads.count && !export_must_stop(ctf->export); i++) {
        uint64_t streams = ctf->stream_count;

        told += write_thread(ctf, process->threads.items[i]);
        end = streams < ctf->stream_count ? MAX(end, ctf->last) : end;
    }
    if (process->info.lost <= told || filter_cuts_processes(ctf->export->filter) ||
        !open_stream(ctf, process, NULL, start))
        return;
    write_loss(ctf, process->info.lost - told, end);
    close_stream(ctf);
}

static void put_literal(struct ctf *ctf, struct out *out, const struct label *label)
{
    if (!reserve(ctf, 3 * label->size + 1))
        return;
    put_string(ctf, ctf->packet.items, label->text);
    out_char(out, '"');
    for (const uint8_t *at = ctf->packet.items; *at; at++)
        if (*at == '"' || *at == '\\' || *at < ' ' || *at == 0x7f)
            out_format(out, "\\%03o", *at);
        else
            out_char(out, (char)*at);
    out_char(out, '"');
}

static bool is_taken(char names[][FIELD_NAME_MAX + 32], size_t number)
{
    static const char *const keywords[] = {"", "Bool", "Complex", "Imaginary"}; /* after a _ */

    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (!strcmp(names[number], keywords[i]))
            return true;
    for (size_t i = 0; i < number; i++)
        if (!strcmp(names[number], names[i]))
            return true;
    return false;
}

/* An identifier that no earlier field has. The reader takes off the _, which keeps keywords out. */
static void name_field(struct ctf *ctf, char names[][FIELD_NAME_MAX + 32], size_t number,
                       const char *wanted)
{
    char *name = names[number];
    size_t size = strnlen(wanted, FIELD_NAME_MAX);

    for (size_t i = 0; i < size; i++) {
        char letter = (char)(wanted[i] | 0x20);
        bool is_plain = (letter >= 'a' && letter <= 'z') || (wanted[i] >= '0' && wanted[i] <= '9');

        name[i] = (char)(is_plain ? wanted[i] : '_');
    }
    name[size] = '\0';
    for (size_t tries = 2; is_taken(names, number); tries++)
        sprintf(name + size, "_%zu", tries);
    ctf->export->omitted[OMITTED_LETTERS] += strcmp(name, wanted) != 0;
}

static void put_class(struct ctf *ctf, struct out *out, const struct item_class *class)
{
    static const char *const types[] = {[LITL_FIELD_INT] = "int64_t",
                                        [LITL_FIELD_UINT] = "uint64_t",
                                        [LITL_FIELD_DOUBLE] = "real",
                                        [LITL_FIELD_POINTER] = "address",
                                        [LITL_FIELD_STRING] = "string"};
    char names[LITL_MAX_FIELDS + 2][FIELD_NAME_MAX + 32];
    uint32_t count = class->field_count;

    out_format(out, "\nevent {\n    id = %" PRIu32 ";\n    name = ", class->id);
    put_literal(ctf, out, class->name);
    out_text(out, ";\n    fields := struct {");
    for (uint32_t i = 0; i < count; i++) {
        name_field(ctf, names, i, class->fields[i].name->text);
        out_format(out, " %s _%s;", types[class->fields[i].type], names[i]);
    }
    if (class->has_data) {
        name_field(ctf, names, count, "data_size");
        name_field(ctf, names, count + 1, "data");
        out_format(out, " uint32_t _%s; byte _%s[_%s];", names[count], names[count + 1],
                   names[count]);
    }
    out_text(out, " };\n};\n");
}

static const char prelude[] =
    "/* CTF 1.8 */\n\n"
    "typealias integer { size = 8; align = 8; signed = false; base = 16; } := byte;\n"
    "typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
    "typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"
    "typealias integer { size = 64; align = 8; signed = true; } := int64_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; base = 16; } := address;\n"
    "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := real;\n\n"
    "trace {\n    major = 1;\n    minor = 8;\n    byte_order = le;\n"
    "    packet.header := struct { uint32_t magic; uint64_t stream_instance_id; };\n};\n\n"
    "env {\n    " SIGNATURE "\n};\n\n";

static const char after_clock[] =
    "typealias integer { size = 64; align = 8; signed = false; map = clock.litl.value; } := "
    "moment;\n\n"
    "stream {\n"
    "    packet.context := struct {\n"
    "        moment timestamp_begin; moment timestamp_end;\n"
    "        uint64_t content_size; uint64_t packet_size; uint64_t events_discarded;\n"
    "        int64_t _rank; int64_t _pid; uint64_t _tid; string _thread; string _host;\n"
    "    };\n"
    "    event.header := struct { uint32_t id; moment timestamp; };\n"
    "    event.context := struct { enum : uint8_t {";

/* The offset leads from the events' times to dates. Its second part cannot be negative. */
static void put_clock(const struct export *export, struct out *out)
{
    const int64_t second = 1000000000;
    int64_t offset = time_between((int64_t)export_time(export, export->origin), export->date);
    int64_t rest = (offset % second + second) % second;

    out_text(out, "clock {\n    name = litl;\n    freq = 1000000000;\n");
    if (export->date)
        out_format(out,
                   "    offset_s = %" PRId64 ";\n    offset = %" PRId64 ";\n    absolute = true;\n",
                   offset / second - (offset % second < 0), rest);
    out_text(out, "};\n\n");
}

static void write_metadata(struct ctf *ctf)
{
    struct out out;

    if (!out_check(&ctf->export->out, out_init(&out, 0)))
        return;
    out.fd = create_file(ctf, "metadata");
    out_text(&out, prelude);
    put_clock(ctf->export, &out);
    out_text(&out, after_clock);
    for (litl_kind_t kind = 0; kind < LITL_KIND_LOST; kind++)
        out_format(&out, "%s \"%s\" = %d", kind ? "," : "", describe_kind(kind), kind);
    out_text(&out, " } _kind; };\n};\n");
    for (size_t i = 0; i < ctf->export->items.list.count; i++)
        put_class(ctf, &out, ctf->export->items.list.items[i]);
    if (out.fd >= 0 && (out_flush(&out) | close(out.fd)))
        ctf->export->out.error = out.error ? out.error : errno;
    out_free(&out);
}

static bool is_ours(const char *name)
{
    const char *number = strncmp(name, "stream_", 7) != 0 ? "" : name + 7;

    return !strcmp(name, "metadata") || (*number && !number[strspn(number, "0123456789")]);
}

static int check_folder(const char *path, struct report *report)
{
    char metadata[PATH_MAX];

    snprintf(metadata, sizeof metadata, "%s/metadata", path);
    return folder_check(path, is_ours, metadata, SIGNATURE, report);
}

static int write_trace(struct export *export)
{
    struct trace_set *input = export->input;
    struct ctf ctf = {.export = export, .lines.export = export};
    int result = check_folder(export->path, &input->report);

    if (result || (result = folder_start(&ctf.folder, export->path, &input->report)))
        return result;
    export->filter->wants_recorder_events = true;
    selection_init(&ctf.selection, export->filter, input, false);
    VEC_FOR_EACH (process, &input->processes)
        ctf.total += filter_wants_process(export->filter, process) ? process->event_count : 0;
    VEC_FOR_EACH (process, &input->processes)
        if (!export_must_stop(export) && filter_wants_process(export->filter, process))
            write_process(&ctf, process);
    if (!export_must_stop(export))
        write_metadata(&ctf);
    if (export_must_stop(export))
        result = report_failure(&input->report, export->out.error, "%s: cannot write: %s",
                                export->path, strerror(export->out.error));
    folder_grant(ctf.folder.path, export->path, input);
    if (!result && !(result = check_folder(export->path, &input->report)) &&
        !(result = folder_replace(ctf.folder.path, export->path, &input->report)))
        export_note_sampling(export);
    folder_end(&ctf.folder);
    cursor_free(&ctf.selection.cursor);
    source_lines_free(&ctf.lines);
    free(ctf.packet.items);
    return result;
}

const struct exporter ctf_exporter = {"ctf", " .ctf", write_trace, .is_folder = true};
