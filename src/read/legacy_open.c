/* Reads the headers and thread tables of LiTL's files. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "format/crc32c.h"
#include "read/legacy.h"

enum { VERSION_SIZE = 8, SYSTEM_SIZE = 128, PROCESS_COUNT_AT = 136 };
enum { NAME_SIZE = 256, THREAD_COUNT_AT = 256, BUFFER_SIZE_AT = 260, BODY_SIZE_AT = 264 };

struct layout {
    unsigned word, general, process; /* sizes */
    bool is_big_endian;
};

static uint64_t get(const struct layout *layout, const uint8_t *bytes, unsigned size)
{
    return legacy_number(bytes, size, layout->is_big_endian);
}

static void set(const struct layout *layout, uint8_t *bytes, unsigned size, uint64_t number)
{
    for (unsigned i = 0; i < size; i++)
        bytes[layout->is_big_endian ? size - 1 - i : i] = (uint8_t)(number >> 8 * i);
}

/* Nothing names the layout. The right one puts the first body just after the last header. */
static bool find_layout(const uint8_t *bytes, size_t size, struct layout *layout)
{
    for (unsigned i = 0; i < 8; i++) {
        unsigned word = i & 2 ? 4 : 8;

        *layout = (struct layout){word, i & 1 ? 144 : 138, BODY_SIZE_AT + 2 * word, i & 4};
        if (size < layout->general + layout->process || bytes[0] == (uint8_t)FORMAT_MAGIC[0])
            continue;
        uint64_t count = get(layout, bytes + PROCESS_COUNT_AT, 2);
        if (count && get(layout, bytes + layout->general + layout->process - word, word) ==
                         layout->general + count * layout->process)
            return true;
    }
    return false;
}

bool legacy_recognize(const uint8_t *bytes, size_t size)
{
    struct layout layout;

    return find_layout(bytes, size, &layout);
}

const char *legacy_refusal(const uint8_t *bytes, size_t size)
{
    if (size < VERSION_SIZE || bytes[0] != '0' || bytes[1] != '.' || bytes[VERSION_SIZE - 1])
        return NULL;
    if (size < LEGACY_HEADERS_MAX)
        return "is a LiTL trace that is cut short inside its header";
    if (load16(bytes + PROCESS_COUNT_AT) >= 234)
        return "is a LiTL archive with a damaged header, as LiTL writes for 234 traces or more; "
               "merge the traces again with this litl_merge";
    return "is a LiTL trace with a damaged header";
}

size_t legacy_read(struct source *source, const struct legacy_view *view, uint64_t offset,
                   void *data, size_t size)
{
    size_t done = 0;

    size = offset < view->size ? (size_t)MIN(size, view->size - offset) : 0;
    if (!view->is_checked)
        return source_read(source, view->start + offset, data, size);
    while (done < size) {
        uint8_t block[LEGACY_BLOCK_SIZE], sum[4];
        uint64_t number = (offset + done) / sizeof block, start = number * sizeof block;
        size_t length = (size_t)MIN(sizeof block, view->size - start);
        size_t skip = (size_t)(offset + done - start), piece = MIN(length - skip, size - done);

        if (source_read(source, view->start + start, block, length) < length ||
            source_read(source, view->start + view->size + 4 * number, sum, 4) < 4 ||
            load32(sum) != crc32c(0, block, length))
            break;
        memcpy((uint8_t *)data + done, block + skip, piece);
        done += piece;
    }
    return done;
}

void legacy_report_blocks(struct report *report, const struct process *process, uint64_t position,
                          size_t size)
{
    const struct legacy_process *legacy = process->legacy;
    const struct legacy_view *view = &legacy->view;

    if (!view->is_checked || position >= legacy->body_size)
        return;
    uint64_t from = legacy->body + position, end = MIN(from + size, view->size);
    for (uint64_t at = from - from % LEGACY_BLOCK_SIZE; at < end; at += LEGACY_BLOCK_SIZE) {
        uint8_t byte;

        if (!legacy_read(process->source, view, at, &byte, 1))
            report_damage(report,
                          "%s: the block at bytes %" PRIu64 " to %" PRIu64 " fails its checksum",
                          process->source->path, view->start + at,
                          view->start + MIN(at + LEGACY_BLOCK_SIZE, view->size) - 1);
    }
}

static void report_table(struct process *process, uint64_t position)
{
    const struct legacy_process *legacy = process->legacy;

    legacy_report_blocks(&process->input->report, process, position, (size_t)2 * legacy->word_size);
    report_damage(&process->input->report,
                  "%s: the thread table at byte %" PRIu64
                  " is cut short or damaged; skipped the threads after it",
                  process->source->path, legacy->view.start + legacy->body + position);
}

static size_t read_body(struct process *process, uint64_t position, uint8_t *bytes, size_t size)
{
    const struct legacy_process *legacy = process->legacy;

    if (position > legacy->body_size || size > legacy->body_size - position)
        return 0;
    return legacy_read(process->source, &legacy->view, legacy->body + position, bytes, size);
}

static bool add_thread(struct process *process, const struct layout *layout, uint64_t id,
                       uint64_t first)
{
    struct thread *thread = trace_set_thread(process, (uint32_t)process->threads.count);
    uint8_t time[8];

    if (!thread)
        return false;
    thread->info.tid = thread->info.handle = id;
    if (!first) {
        report_note(&process->input->report,
                    "%s: LiTL never wrote out the events of thread %" PRIu64, process->source->path,
                    id);
        process->info.ending = LITL_ENDING_UNFINISHED;
        return true;
    }
    struct stream *stream = trace_set_new_stream(thread);
    if (!stream)
        return false;
    stream->first = first;
    /* A link's time is 0 too, and then the first event is only known to be somewhere later. */
    if (read_body(process, first, time, layout->word) == layout->word &&
        get(layout, time, layout->word))
        stream->earliest = (int64_t)get(layout, time, layout->word);
    process->earliest = MIN(process->earliest, stream->earliest);
    return vec_push(&process->legacy->starts, first);
}

static int compare_positions(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool read_threads(struct process *process, const struct layout *layout)
{
    struct legacy_process *legacy = process->legacy;
    size_t pair_size = (size_t)2 * layout->word;
    uint8_t pair[16];

    /* The count ends the table too: LiTL can fill a block and leave no room for its last pair. */
    for (uint64_t position = 0; process->threads.count < legacy->stated_threads;) {
        if (read_body(process, position, pair, pair_size) < pair_size) {
            report_table(process, position);
            break;
        }
        uint64_t id = get(layout, pair, layout->word),
                 target = get(layout, pair + layout->word, layout->word);
        if (!id && !target)
            break;
        if (target && target < position + pair_size && !id) {
            report_table(process, position);
            break;
        }
        if (id ? !add_thread(process, layout, id, target) : !vec_push(&legacy->starts, target))
            return false;
        position = id ? position + pair_size : target;
    }
    vec_sort(&legacy->starts, compare_positions);
    return true;
}

static const char *copy_field(struct trace_set *input, const uint8_t *field, size_t size)
{
    return trace_set_copy_text(input, field, strnlen((const char *)field, size));
}

static bool describe(struct process *process, const struct layout *layout)
{
    struct trace_set *input = process->input;
    const uint8_t *general = process->legacy->headers, *own = general + layout->general;
    const char *version = copy_field(input, general, VERSION_SIZE);
    const char *system = copy_field(input, general + VERSION_SIZE, SYSTEM_SIZE);
    const char *name = copy_field(input, own, NAME_SIZE);

    if (!version || !system || !name)
        return false;
    process->version = version;
    process->system = system;
    process->info.name = name;
    process->word_size = (uint8_t)layout->word;
    process->is_big_endian = layout->is_big_endian;
    process->event_count = process->legacy->body_size / (4 * (uint64_t)layout->word);
    process->buffer_size = (uint32_t)get(layout, own + BUFFER_SIZE_AT, 4);
    process->legacy->stated_threads = (unsigned)get(layout, own + THREAD_COUNT_AT, 2);

    const char *host = system + strcspn(system, " ");
    host += *host == ' ';
    host = trace_set_copy_text(input, host, strcspn(host, " "));
    if (host)
        process->info.host = host;
    return host;
}

/* `headers` has the general header, and this process's after it. `*end` is where the bodies
 * before it end. */
static bool add_process(struct trace_set *input, struct source *source,
                        const struct legacy_view *view, const struct layout *layout,
                        const uint8_t *headers, uint64_t *end)
{
    const uint8_t *sizes = headers + layout->general + BODY_SIZE_AT;
    uint64_t size = get(layout, sizes, layout->word),
             body = get(layout, sizes + layout->word, layout->word);
    bool is_archive = get(layout, headers + PROCESS_COUNT_AT, 2) > 1;

    if (body < *end || body > view->size || (is_archive && !size)) {
        report_damage(&input->report,
                      "%s: the header of a process puts it at byte %" PRIu64
                      ", where it cannot be; skipped it",
                      source->path, view->start + body);
        return true;
    }
    if (size > view->size - body)
        report_damage(&input->report,
                      "%s: is cut short at byte %" PRIu64
                      ", inside the process that starts at byte %" PRIu64,
                      source->path, view->start + view->size, view->start + body);
    struct process *process = trace_set_new_process(input, source);
    struct legacy_process *legacy = trace_set_alloc(input, sizeof *legacy);
    if (!process || !legacy)
        return false;
    process->legacy = legacy;
    legacy->view = *view;
    legacy->word_size = layout->word;
    legacy->is_big_endian = layout->is_big_endian;
    legacy->body = body;
    legacy->body_size = is_archive ? MIN(size, view->size - body) : view->size - body;
    legacy->headers_size = layout->general + layout->process;
    memcpy(legacy->headers, headers, legacy->headers_size);
    set(layout, legacy->headers + PROCESS_COUNT_AT, 2, 1);
    set(layout, legacy->headers + legacy->headers_size - layout->word, layout->word,
        legacy->headers_size);
    process->size = legacy->headers_size + legacy->body_size;
    *end = body + (size > view->size - body ? 0 : legacy->body_size);
    return describe(process, layout) && read_threads(process, layout);
}

int legacy_open(struct trace_set *input, struct source *source, const struct legacy_view *view)
{
    uint8_t headers[LEGACY_HEADERS_MAX];
    struct layout layout;

    if (!find_layout(headers, legacy_read(source, view, 0, headers, sizeof headers), &layout))
        return -EINVAL;
    uint64_t count = get(&layout, headers + PROCESS_COUNT_AT, 2), end = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t offset = layout.general + i * layout.process;

        if (legacy_read(source, view, offset, headers + layout.general, layout.process) <
            layout.process) {
            report_damage(&input->report,
                          "%s: is cut short at byte %" PRIu64 ", inside its headers", source->path,
                          view->start + offset);
            break;
        }
        if (!add_process(input, source, view, &layout, headers, &end))
            return report_no_memory(&input->report);
    }
    return 0;
}
