/* The format for people: aligned columns, with seconds since the start. */
#include "config.h"

#include "output/print/print.h"
#include "output/print/stack.h"

#define TIME_WIDTH 14
#define KIND_WIDTH 8
#define NAME_WIDTH_MAX 24

struct columns {
    int64_t origin;
    size_t tid_width, name_width;

    /* The last thread's columns. Ranks take turns, and mostly share their threads' names. */
    const litl_thread_info_t *thread;
    char numbers[4 * PUT_MAX];
    size_t numbers_size;
    const char *name;
    struct out padded_name;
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

static void set_name(struct columns *columns, const char *name)
{
    struct out *out = &columns->padded_name;
    size_t width = 0;

    columns->name = name;
    out->at = out->start;
    describe_text(out, name, strlen(name), false);
    for (const char *at = out->start; at < out->at; at++)
        width += (*at & 0xc0) != 0x80;
    pad(out, width, columns->name_width);
    out_text(out, "  ");
}

static void set_thread(struct columns *columns, const litl_thread_info_t *thread)
{
    char *to = columns->numbers;

    *to++ = ' ';
    if (thread->process->rank < 0)
        to = stpcpy(to, "    -");
    else
        to = put_right(to, (uint64_t)thread->process->rank, 5);
    to = put_right(to, thread->tid, columns->tid_width + 2);
    *to++ = ' ';
    columns->numbers_size = (size_t)(to - columns->numbers);
    columns->thread = thread;
    if (thread->name != columns->name)
        set_name(columns, thread->name);
}

static void put_row(struct out *out, const litl_event_t *event, void *context)
{
    const uint64_t second = 1000000000;
    struct columns *columns = context;
    uint64_t elapsed =
        event->time > columns->origin ? (uint64_t)event->time - (uint64_t)columns->origin : 0;
    const char *kind = describe_kind(event->kind);
    size_t kind_size = strlen(kind);

    if (event->thread != columns->thread)
        set_thread(columns, event->thread);
    char *fraction = put_right(out_room(out, (size_t)3 * PUT_MAX + sizeof columns->numbers),
                               elapsed / second, TIME_WIDTH - 10);
    char *to = put_uint(fraction, second + elapsed % second);
    *fraction = '.';
    memcpy(to, columns->numbers, sizeof columns->numbers);
    out->at = to + columns->numbers_size;
    out_bytes(out, columns->padded_name.start,
              (size_t)(columns->padded_name.at - columns->padded_name.start));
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
    describe_details(out, event, true);
    out_char(out, '\n');
    stack_describe(out, event, "        ", "\n");
}

bool print_text(struct trace_set *input, struct filter *filter, struct out *out)
{
    struct columns columns = {.origin = trace_set_origin(input), .tid_width = strlen("thread")};

    for (size_t i = 0; i < input->threads.count; i++) {
        const litl_thread_info_t *thread = &input->threads.items[i]->info;

        columns.tid_width = MAX(columns.tid_width, count_digits(thread->tid));
        columns.name_width = MAX(columns.name_width, strnlen(thread->name, NAME_WIDTH_MAX));
    }
    out_format(out, "%*s  rank  %*s %*s  %-*sevent\n", TIME_WIDTH, "seconds",
               (int)columns.tid_width, "thread", (int)columns.name_width, "", KIND_WIDTH, "kind");
    bool done = out_init(&columns.padded_name, -1) &&
                print_rows(input, filter, out, put_row, &columns) && !columns.padded_name.error;
    out_free(&columns.padded_name);
    return done;
}
