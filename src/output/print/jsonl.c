/* One JSON object for each event. */
#include "output/json/json.h"
#include "output/print/print.h"
#include "output/print/rows.h"
#include "output/print/stack.h"

ALWAYS_INLINE void put_if_known(struct json *json, const char *key, int64_t number)
{
    if (number >= 0)
        json_uint(json, key, (uint64_t)number);
    else
        json_literal(json, key, "null");
}

ALWAYS_INLINE void put_fields(struct json *json, const litl_event_t *event)
{
    json_open(json, "fields", '{');
    for (uint32_t i = 0; i < event->field_count; i++) {
        json_user_key(json, event->fields[i].name);
        json_field(json, NULL, event->fields[i].type, event->values[i]);
    }
    json_close(json, '}');
}

ALWAYS_INLINE void put_stack(struct json *json, const litl_event_t *event)
{
    struct stack_cursor cursor;

    if (!stack_begin(&cursor, event))
        return;
    json_open(json, "stack", '[');
    while (stack_next(&cursor)) {
        const litl_frame_t *frame = &cursor.frame->public;

        json_open(json, NULL, '{');
        json_address(json, "address", frame->address);
        if (site_is_python(cursor.frame->site))
            json_literal(json, "python", "true");
        if (*frame->path) {
            json_string(json, "module", frame->path);
            json_address(json, "offset", frame->offset);
        }
        if (*cursor.item.function)
            json_string(json, "function", cursor.item.function);
        if (*cursor.item.file)
            json_string(json, "file", cursor.item.file);
        if (cursor.item.line)
            json_uint(json, "line", cursor.item.line);
        if (cursor.is_inlined)
            json_literal(json, "inlined", "true");
        json_close(json, '}');
    }
    json_close(json, ']');
    if (cursor.is_cut)
        json_literal(json, "stack_cut", "true");
}

ALWAYS_INLINE void put_heap(struct json *json, const litl_event_t *event)
{
    double weight = event_weight(event);

    if (event_has_address(event))
        json_address(json, "address", event->address);
    if (event_has_size(event))
        json_uint(json, "size", event->size);
    if (event->kind == LITL_KIND_REALLOC)
        json_address(json, "old_address", event->old_address);
    if (event->old_size)
        json_uint(json, "old_size", event->old_size);
    if (event->usable_size)
        json_uint(json, "usable_size", event->usable_size);
    if (weight != 1)
        json_double(json, "weight", weight);
    if (event->type_name)
        json_string(json, "type", event->type_name);
    if (event->flags & LITL_POINTER_FREE)
        json_literal(json, "pointer_free", "true");
}

static void put_thread(struct out *out, const litl_thread_info_t *thread, const void *context)
{
    struct json json = {.out = out, .needs_comma = true};

    (void)context;
    put_if_known(&json, "rank", thread->process->rank);
    put_if_known(&json, "pid", thread->process->pid);
    json_uint(&json, "tid", thread->tid);
}

static void put_row(struct out *out, const litl_event_t *event, const struct thread_text *thread)
{
    struct json json = {.out = out};
    bool is_raw = event->kind == LITL_KIND_RAW;

    json_open(&json, NULL, '{');
    json_int(&json, "time_ns", event->time);
    row_put_thread(out, thread);
    json_word(&json, "kind", describe_kind(event->kind));
    put_if_known(&json, "code", event_had_code(event) ? (int64_t)event->code : -1);
    json_string(&json, "name", event->name);
    if (event->fields)
        put_fields(&json, event);
    if (event_is_heap(event))
        put_heap(&json, event);
    if (is_raw)
        json_bytes(&json, "text", event->data, event_text_size(event));
    if (event->data)
        json_hex_bytes(&json, "data", event->data,
                       is_raw ? event_text_size(event) : event->data_size);
    if (event->flags & LITL_UNCONFIRMED)
        json_literal(&json, "unconfirmed", "true");
    if (event->flags & (LITL_CARRIED | LITL_EARLIER))
        json_literal(&json, event->flags & LITL_CARRIED ? "carried" : "earlier", "true");
    put_stack(&json, event);
    json_close(&json, '}');
    out_char(out, '\n');
}

static void put_block(const struct row_block *block, const void *context)
{
    (void)context;
    for (size_t i = 0; i < block->count; i++) {
        litl_event_t event;

        event_copy_open(block->copies[i], &event);
        put_row(block->out, &event, row_block_thread(block, i));
    }
}

bool print_jsonl(struct trace_set *input, struct filter *filter, struct out *out)
{
    return print_rows(input, filter, out, &(struct row_format){put_block, put_thread, NULL, false});
}
