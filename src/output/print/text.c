/* The format for people: aligned columns, with seconds since the start. */
#include "config.h"

#include "output/print/print.h"
#include "output/print/rows.h"
#include "output/print/stack.h"

#define TIME_WIDTH 14
#define KIND_WIDTH 8
#define NAME_WIDTH_MAX 24

#define TITLE_MAX 64
#define LABEL_MAX 32
#define PATTERN_BITS 5

/* The words that the rows of one kind of named event share. */
struct pattern {
    const char *name;
    const litl_field_t *fields;
    uint8_t kind, field_count;
    bool fits;
    uint8_t title_size, label_sizes[LITL_MAX_FIELDS];
    char title[TITLE_MAX], labels[LITL_MAX_FIELDS][LABEL_MAX];
};

/* What was written last, and is likely to come again. */
struct memo {
    uint64_t tenths; /* of a second, plus 1 */
    size_t time_size;
    char time[2 * PUT_MAX]; /* up to that digit */
    struct pattern patterns[1 << PATTERN_BITS];
};

static void pad(struct out *out, size_t used, size_t width)
{
    for (; used < width; used++)
        out_char(out, ' ');
}

static size_t count_digits(uint64_t number)
{
    size_t count = 1;

    for (; number >= 10000; number /= 10000)
        count += 4;
    return count + (number >= 10) + (number >= 100) + (number >= 1000);
}

/* `width` is at most PUT_MAX, and it may use twice that. */
static char *put_right(char *to, uint64_t number, size_t width)
{
    memset(to, ' ', PUT_MAX);
    return put_uint(to + width - MIN(count_digits(number), width), number);
}

static void put_thread(struct out *out, const litl_thread_info_t *thread, const void *context)
{
    const struct print_layout *columns = context;
    char *to = out_room(out, (size_t)4 * PUT_MAX);
    size_t width = 0;

    *to++ = ' ';
    if (thread->process->rank < 0)
        to = stpcpy(to, "    -");
    else
        to = put_right(to, (uint64_t)thread->process->rank, 5);
    to = put_right(to, thread->tid, columns->tid_width + 2);
    *to++ = ' ';
    out->at = to;

    size_t start = (size_t)(to - out->start);
    describe_text(out, thread->name, strlen(thread->name), false);
    for (size_t i = start; i < (size_t)(out->at - out->start); i++)
        width += (out->start[i] & 0xc0) != 0x80;
    pad(out, width, columns->name_width);
    out_text(out, "  ");
}

ALWAYS_INLINE void put_time(struct out *out, uint64_t elapsed, struct memo *memo)
{
    const uint64_t tenth = 100000000;

    if (unlikely(memo->tenths != elapsed / tenth + 1)) {
        char *to = put_right(memo->time, elapsed / tenth / 10, TIME_WIDTH - 10);

        *to++ = '.';
        *to++ = (char)('0' + elapsed / tenth % 10);
        memo->time_size = (size_t)(to - memo->time);
        memo->tenths = elapsed / tenth + 1;
    }
    char *to = memcpy(out_room(out, (size_t)2 * PUT_MAX), memo->time, 16);
    out->at = put_eight_digits(to + memo->time_size, (uint32_t)(elapsed % tenth));
}

static void put_title(struct out *out, const litl_event_t *event)
{
    const char *kind = describe_kind(event->kind);
    size_t kind_size = strlen(kind);

    out_bytes(out, kind, kind_size);
    memset(out_room(out, KIND_WIDTH), ' ', KIND_WIDTH);
    out->at += KIND_WIDTH - 1 - MIN(kind_size, KIND_WIDTH - 1);
    if (event_has_code(event)) {
        out_char(out, ' ');
        out_hex(out, event->code);
    } else if (event->name[0] ||
               (event->kind > LITL_KIND_UNKNOWN && event->kind < LITL_KIND_FLUSH)) {
        out_char(out, ' ');
        describe_name(out, event->name);
    }
}

/* Moves the scratch's text to `to`. False if it has more than `most` bytes. */
static bool keep_text(struct out *scratch, char *to, size_t most, uint8_t *size)
{
    size_t used = (size_t)(scratch->at - scratch->start);

    scratch->at = scratch->start;
    memcpy(to, scratch->start, *size = (uint8_t)MIN(used, most));
    return used <= most;
}

static void make_pattern(struct pattern *pattern, const litl_event_t *event, struct out *scratch)
{
    pattern->name = event->name;
    pattern->fields = event->fields;
    pattern->kind = (uint8_t)event->kind;
    pattern->field_count = (uint8_t)event->field_count;
    put_title(scratch, event);
    pattern->fits = keep_text(scratch, pattern->title, TITLE_MAX, &pattern->title_size);
    for (uint32_t i = 0; i < event->field_count; i++) {
        describe_label(scratch, &event->fields[i]);
        pattern->fits &=
            keep_text(scratch, pattern->labels[i], LABEL_MAX, &pattern->label_sizes[i]);
    }
}

/* False unless the event has only a short name and fields with short names. */
ALWAYS_INLINE bool put_by_pattern(const struct row_block *block, const struct event_copy *copy,
                                  struct memo *memo)
{
    uint64_t hash = ((uintptr_t)copy->name + (uintptr_t)copy->fields) * 0x9e3779b97f4a7c15u;
    struct pattern *pattern = &memo->patterns[hash >> (64 - PATTERN_BITS)];
    struct out *out = block->out;

    if (copy->kind < LITL_KIND_EVENT || copy->kind > LITL_KIND_COUNTER || copy->has_data ||
        copy->stack || copy->flags & ~(LITL_FROM_MODULE | EVENT_WAS_CODED))
        return false;
    if (unlikely(pattern->name != copy->name || pattern->fields != copy->fields ||
                 pattern->kind != copy->kind || pattern->field_count != copy->field_count)) {
        litl_event_t event;

        event_copy_open(copy, &event);
        make_pattern(pattern, &event, block->scratch);
    }
    if (!pattern->fits)
        return false;
    out->at =
        (char *)memcpy(out_room(out, TITLE_MAX), pattern->title, TITLE_MAX) + pattern->title_size;
    for (size_t i = 0; i < copy->field_count; i++) {
        char *to = memcpy(out_room(out, LABEL_MAX + PUT_MAX), pattern->labels[i], LABEL_MAX);

        out->at = to += pattern->label_sizes[i];
        if (copy->fields[i].type == LITL_FIELD_UINT)
            out->at = put_uint(to, copy->words[i].u);
        else
            describe_value(out, copy->fields[i].type, copy->words[i]);
    }
    out_char(out, '\n');
    return true;
}

static void put_block(const struct row_block *block, const void *context)
{
    const int64_t origin = ((const struct print_layout *)context)->origin;
    struct out *out = block->out;
    struct memo memo = {0};

    for (size_t i = 0; i < block->count; i++) {
        const struct event_copy *copy = block->copies[i];
        litl_event_t event;

        put_time(out, copy->time > origin ? (uint64_t)copy->time - (uint64_t)origin : 0, &memo);
        row_put_thread(out, row_block_thread(block, i));
        if (put_by_pattern(block, copy, &memo))
            continue;
        event_copy_open(copy, &event);
        put_title(out, &event);
        describe_details(out, &event, true);
        out_char(out, '\n');
        stack_describe(out, &event, "        ", "\n");
    }
}

bool print_more_text(struct trace_set *input, struct filter *filter, struct out *out,
                     struct print_layout *layout)
{
    layout->tid_width = MAX(layout->tid_width, strlen("thread"));
    for (size_t i = 0; i < input->threads.count; i++) {
        const litl_thread_info_t *thread = &input->threads.items[i]->info;

        layout->tid_width = MAX(layout->tid_width, count_digits(thread->tid));
        layout->name_width = MAX(layout->name_width, strnlen(thread->name, NAME_WIDTH_MAX));
    }
    if (!layout->has_header)
        out_format(out, "%*s  rank  %*s %*s  %-*sevent\n", TIME_WIDTH, "seconds",
                   (int)layout->tid_width, "thread", (int)layout->name_width, "", KIND_WIDTH,
                   "kind");
    layout->has_header = true;
    return print_rows(input, filter, out,
                      &(struct row_format){put_block, put_thread, layout, false});
}

bool print_text(struct trace_set *input, struct filter *filter, struct out *out)
{
    return print_more_text(input, filter, out,
                           &(struct print_layout){.origin = trace_set_origin(input)});
}
