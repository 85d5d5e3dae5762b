/* The table of LiTL 0.1.9's litl_print, byte for byte: one process after another. */
#include "output/print/print.h"
#include "output/print/rows.h"

#define PUT_LITERAL(to, text) ((char *)memcpy(to, text, sizeof(text)) + sizeof(text) - 1)

static void put_header(const struct trace_set *input, struct out *out)
{
    const struct process *first = input->processes.items[0];

    out_format(out, " LiTL v.%s\n %.*s\n nb_processes \t %zu\n", first->version,
               first->legacy ? 128 : 127, first->system, input->processes.count);
    if (input->processes.count == 1)
        out_format(out, " nb_threads \t %zu\n",
                   first->legacy ? first->legacy->stated_threads : first->threads.count);
    out_format(out, " buffer_size \t %lu\n", (unsigned long)first->buffer_size);
    out_text(out, "[Timestamp]\t[ThreadID]\t[EventType]\t[EventCode]\t[NbParam]\t[Parameters]\n");
}

/* For each byte: a space, one or two digits, and in the top byte how many characters those are. */
static void spell_bytes(uint32_t spelled[256])
{
    for (unsigned byte = 0; byte < 256; byte++) {
        char text[1 + PUT_MAX] = " ";
        size_t size = (size_t)(put_hex(text + 1, byte) - text);

        spelled[byte] = (load32(text) & 0xffffff) | (uint32_t)size << 24;
    }
}

static void put_packed(struct out *out, const uint32_t spelled[256], const uint8_t *bytes,
                       size_t size)
{
    for (const uint8_t *end = bytes + size; bytes < end;) {
        const uint8_t *stop = bytes + MIN(end - bytes, 1024);
        char *to = out_room(out, 3 * (size_t)(stop - bytes) + 1);

#pragma GCC unroll 4
        for (; bytes < stop; bytes++) {
            uint32_t text = spelled[*bytes];

            store32(to, text);
            to += text >> 24;
        }
        out->at = to;
    }
}

static void put_named(struct out *out, const litl_event_t *event)
{
    out_text(out, " \t  Named   ");
    out_text(out, describe_kind(event->kind));
    out_text(out, " \t ");
    describe_name(out, event->name);
    out_char(out, '\t');
    describe_details(out, event, true);
}

/* As put_uint, for a number that is nearly always small. */
static char *put_count(char *to, size_t count)
{
    if (unlikely(count >= 100))
        return put_uint(to, count);
    if (count >= 10)
        *to++ = (char)('0' + count / 10);
    *to = (char)('0' + count % 10);
    return to + 1;
}

static void put_coded(struct out *out, char *to, const litl_event_t *event,
                      const uint32_t spelled[256])
{
    to = event->kind == LITL_KIND_PACKED ? PUT_LITERAL(to, " \t  Packed   ")
         : event->kind == LITL_KIND_RAW  ? PUT_LITERAL(to, " \t  Raw   ")
                                         : PUT_LITERAL(to, " \t  Reg   ");
    to = put_hex(to, event->code);
    to = put_count(PUT_LITERAL(to, " \t "), event->field_count + event->data_size);
    for (uint32_t i = 0; i < event->field_count; i++)
        to = put_hex(PUT_LITERAL(to, "\t "), event->values[i].u);
    out->at = to;
    if (event->kind == LITL_KIND_PACKED) {
        out_char(out, '\t');
        put_packed(out, spelled, event->data, event->data_size);
    } else if (event->data) {
        out_text(out, "\t ");
        out_bytes(out, event->data, strnlen(event->data, event->data_size));
    }
}

static void put_thread(struct out *out, const litl_thread_info_t *thread, const void *context)
{
    (void)context;
    out_uint(out, thread->handle);
}

static void put_row(struct out *out, const litl_event_t *event, const struct thread_text *thread,
                    const uint32_t spelled[256], struct time_digits *digits)
{
    char *to =
        row_put_time(out_room(out, 128 + LITL_MAX_FIELDS * PUT_MAX), (uint64_t)event->time, digits);

    to = event->kind == LITL_KIND_RAW ? PUT_LITERAL(to, "\t") : PUT_LITERAL(to, " \t");
    to = (char *)memcpy(to, thread->bytes, PUT_MAX) + thread->size;
    if (likely(event_has_code(event))) {
        put_coded(out, to, event, spelled);
    } else {
        out->at = to;
        put_named(out, event);
    }
    out_char(out, '\n');
}

static void put_block(const struct row_block *block, const void *context)
{
    struct time_digits digits = {0};

    for (size_t i = 0; i < block->count; i++) {
        litl_event_t event;

        event_copy_open(block->copies[i], &event);
        if (likely(!event.flags) || !event_is_unfilled(&event))
            put_row(block->out, &event, row_block_thread(block, i), context, &digits);
    }
}

bool print_more_classic(struct trace_set *input, struct filter *filter, struct out *out,
                        struct print_layout *layout)
{
    uint32_t spelled[256];

    if (!input->processes.count)
        return true;
    spell_bytes(spelled);
    if (!layout->has_header)
        put_header(input, out);
    layout->has_header = true;
    return print_rows(input, filter, out,
                      &(struct row_format){put_block, put_thread, spelled, true});
}

bool print_classic(struct trace_set *input, struct filter *filter, struct out *out)
{
    return print_more_classic(input, filter, out, &(struct print_layout){0});
}
