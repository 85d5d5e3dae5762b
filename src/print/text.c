/* The format for people: aligned columns, with seconds since the start. */
#include "print/print.h"
#include "print/stack.h"

#define TIME_WIDTH 14
#define KIND_WIDTH 8
#define NAME_WIDTH_MAX 24

struct page {
    int64_t origin;
    size_t tid_width, name_width;
    const litl_thread_info_t *thread; /* whose columns are in `prefix` */
    struct out prefix;
};

static void pad(struct out *out, size_t used, size_t width)
{
    for (; used < width; used++)
        out_char(out, ' ');
}

static void put_right(struct out *out, uint64_t number, size_t width)
{
    char digits[PUT_MAX];
    size_t size = (size_t)(put_uint(digits, number) - digits);

    pad(out, size, width);
    out_bytes(out, digits, size);
}

static void build_prefix(struct page *page, const litl_thread_info_t *thread)
{
    struct out *out = &page->prefix;

    page->thread = thread;
    out->at = out->start;
    out_char(out, ' ');
    if (thread->process->rank < 0)
        out_text(out, "    -");
    else
        put_right(out, (uint64_t)thread->process->rank, 5);
    put_right(out, thread->tid, page->tid_width + 2);
    out_char(out, ' ');
    size_t start = (size_t)(out->at - out->start), columns = 0;
    describe_text(out, thread->name, strlen(thread->name), false);
    for (const char *at = out->start + start; at < out->at; at++)
        columns += (*at & 0xc0) != 0x80;
    pad(out, columns, page->name_width);
    out_text(out, "  ");
}

static void put_row(struct out *out, const litl_event_t *event, void *context)
{
    const uint64_t second = 1000000000;
    struct page *page = context;
    uint64_t elapsed =
        event->time > page->origin ? (uint64_t)event->time - (uint64_t)page->origin : 0;
    const char *kind = describe_kind(event->kind);

    put_right(out, elapsed / second, TIME_WIDTH - 10);
    char *fraction = out_room(out, PUT_MAX);
    out->at = put_uint(fraction, second + elapsed % second);
    *fraction = '.';

    if (event->thread != page->thread)
        build_prefix(page, event->thread);
    out_bytes(out, page->prefix.start, (size_t)(page->prefix.at - page->prefix.start));
    out_text(out, kind);
    pad(out, strlen(kind), KIND_WIDTH - 1);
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

bool print_text(struct input *input, struct filter *filter, struct out *out)
{
    struct page page = {.origin = input_origin(input), .tid_width = strlen("thread")};
    char digits[PUT_MAX];

    for (size_t i = 0; i < input->threads.count; i++) {
        const litl_thread_info_t *thread = &input->threads.items[i]->info;
        size_t tid_width = (size_t)(put_uint(digits, thread->tid) - digits);

        page.tid_width = MAX(page.tid_width, tid_width);
        page.name_width = MAX(page.name_width, strnlen(thread->name, NAME_WIDTH_MAX));
    }
    out_format(out, "%*s  rank  %*s %*s  %-*sevent\n", TIME_WIDTH, "seconds", (int)page.tid_width,
               "thread", (int)page.name_width, "", KIND_WIDTH, "kind");
    bool done = out_init(&page.prefix, -1) && print_rows(input, filter, out, put_row, &page) &&
                !page.prefix.error;
    out_free(&page.prefix);
    return done;
}
