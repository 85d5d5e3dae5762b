/* Draws random events, records them through the public calls, and compares them. */
#include "stream.h"

#include "litl.h"
#include "values.h"

#define DATA_MAX 600

struct drawn {
    litl_kind_t kind;
    uint32_t code;
    unsigned count, flags;
    size_t size;
    char name[24], type[24], texts[LITL_MAX_FIELDS][40];
    litl_field_t fields[LITL_MAX_FIELDS];
    litl_value_t values[LITL_MAX_FIELDS];
    uint8_t data[DATA_MAX + 1];
};

static void draw_text(char *text, size_t room, uint64_t *seed)
{
    size_t size = random_below(seed, room);

    for (size_t i = 0; i < size; i++)
        text[i] = (char)(1 + random_below(seed, 255));
    text[size] = '\0';
}

static void draw_coded(struct drawn *event, uint64_t traits, uint64_t *seed)
{
    static const size_t packed_sizes[] = {0, 1, 7, 8, 15, 16, 24, 80, 128, 129};

    event->kind = (litl_kind_t)(LITL_KIND_REGULAR + random_below(&traits, 3));
    event->code =
        (uint32_t)shaped_value(random_below(&traits, 2) ? ANY_WIDTH : EXTREMES, 0, &traits);
    if (event->kind == LITL_KIND_REGULAR) {
        event->count = (unsigned)random_below(&traits, LITL_MAX_PARAMS + 1);
        return;
    }
    event->size = event->kind == LITL_KIND_PACKED
                      ? packed_sizes[random_below(&traits, COUNT_OF(packed_sizes))]
                      : random_below(seed, random_below(seed, 20) ? 30 : DATA_MAX);
    for (size_t at = 0; at < event->size; at += 8)
        memcpy(event->data + at, &event->values[at / 8 % LITL_MAX_FIELDS], 8);
    event->data[event->size] = 0;
}

static void draw_named(struct drawn *event, uint64_t traits, uint64_t *seed)
{
    static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g", "h",
                                        "i", "j", "k", "l", "m", "n", "o", "p"};
    uint64_t types = random_below(&traits, 3) ? LITL_FIELD_POINTER : LITL_FIELD_STRING;

    event->kind = (litl_kind_t)(LITL_KIND_EVENT + random_below(&traits, 4));
    event->count = (unsigned)random_below(&traits, LITL_MAX_FIELDS + 1);
    if (event->kind == LITL_KIND_COUNTER) {
        event->count = 1;
        types = LITL_FIELD_DOUBLE;
    }
    for (unsigned i = 0; i < event->count; i++) {
        event->fields[i] =
            (litl_field_t){names[i], (litl_field_type_t)(1 + random_below(&traits, types))};
        if (event->fields[i].type == LITL_FIELD_STRING) {
            draw_text(event->texts[i], sizeof event->texts[i], seed);
            event->values[i].s = event->texts[i];
        }
    }
}

/* The values are the address, the size and the old address. */
static void draw_heap(struct drawn *event, uint64_t *seed)
{
    event->kind = (litl_kind_t)(LITL_KIND_ALLOC + random_below(seed, 6));
    if (event->kind <= LITL_KIND_REALLOC) {
        event->flags = random_below(seed, 2) ? LITL_POINTER_FREE : 0;
        if (random_below(seed, 2))
            snprintf(event->type, sizeof event->type, "type %u", (unsigned)random_below(seed, 9));
    }
    if (event->kind == LITL_KIND_FREE_ALL)
        event->values[0].u = 0;
    if (event->kind == LITL_KIND_FREE_ALL || event->kind == LITL_KIND_FREE)
        event->values[1].u = 0;
    if (event->kind != LITL_KIND_REALLOC)
        event->values[2].u = 0;
}

/* Events of one sort have the same kind, code or name, fields and shapes of values. */
static void draw(struct event_stream *stream, struct drawn *event)
{
    unsigned sort = stream->first_sort + (unsigned)random_below(&stream->seed, stream->variety);
    uint64_t traits = sort;

    memset(event, 0, sizeof *event);
    for (size_t i = 0; i < LITL_MAX_FIELDS; i++)
        event->values[i].u =
            shaped_value((enum shape)random_below(&traits, SHAPES), stream->index, &stream->seed);
    stream->index++;
    if (!stream->is_named) {
        draw_coded(event, traits, &stream->seed);
        return;
    }
    snprintf(event->name, sizeof event->name, "sort %u", sort);
    if (sort % 4)
        draw_named(event, traits, &stream->seed);
    else
        draw_heap(event, &stream->seed);
}

#define WORD(index, unused) , v[index].u
#define REGULAR(count, ...)                                                             \
    case count:                                                                         \
        litl_write_probe_reg_##count(trace, event->code LITL_EACH_(WORD, __VA_ARGS__)); \
        break

static void record_regular(const struct drawn *event, litl_write_trace_t *trace)
{
    const litl_value_t *v = event->values;

    switch (event->count) {
        REGULAR(0, ~);
        REGULAR(1, ~, 0);
        REGULAR(2, ~, 0, 1);
        REGULAR(3, ~, 0, 1, 2);
        REGULAR(4, ~, 0, 1, 2, 3);
        REGULAR(5, ~, 0, 1, 2, 3, 4);
        REGULAR(6, ~, 0, 1, 2, 3, 4, 5);
        REGULAR(7, ~, 0, 1, 2, 3, 4, 5, 6);
        REGULAR(8, ~, 0, 1, 2, 3, 4, 5, 6, 7);
        REGULAR(9, ~, 0, 1, 2, 3, 4, 5, 6, 7, 8);
        REGULAR(10, ~, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    }
}

/* Some sizes go through the macros, and the rest the way of binaries built against 0.1.9. */
static void record_packed(const struct drawn *event, litl_write_trace_t *trace)
{
    const uint8_t *data = event->data;
    litl_t *record;

    if (event->size == 0)
        litl_write_probe_pack_0(trace, event->code, record);
    else if (event->size == 1)
        litl_write_probe_pack_1(trace, event->code, data[0], record);
    else if (event->size == 16)
        litl_write_probe_pack_2(trace, event->code, load_host64(data), load_host64(data + 8),
                                record);
    else if (event->size == 15)
        litl_write_probe_pack_4(trace, event->code, data[0], load_host64(data + 1),
                                load_host16(data + 9), load_host32(data + 11), record);
    else if ((record =
                  __litl_write_get_event(trace, LITL_TYPE_PACKED, event->code, (int)event->size)))
        memcpy((char *)record + offsetof(litl_t, parameters.packed.param), data, event->size);
    if (!record)
        abort();
}

static void record_heap(const struct drawn *event)
{
    litl_id_t heap = litl_heap_define(event->name);
    const void *block = (void *)(uintptr_t)event->values[0].u;
    const char *type = event->type[0] ? event->type : NULL;
    size_t size = event->values[1].u;

    if (event->kind == LITL_KIND_ALLOC)
        litl_heap_alloc(heap, block, size, type, event->flags);
    else if (event->kind == LITL_KIND_REALLOC)
        litl_heap_realloc(heap, (void *)(uintptr_t)event->values[2].u, block, size, type,
                          event->flags);
    else if (event->kind == LITL_KIND_FREE)
        litl_heap_free(heap, block);
    else if (event->kind == LITL_KIND_REGION_ADD)
        litl_heap_add_region(heap, block, size);
    else if (event->kind == LITL_KIND_REGION_REMOVE)
        litl_heap_remove_region(heap, block, size);
    else
        litl_heap_free_all(heap);
}

void stream_record(struct event_stream *stream, litl_write_trace_t *trace)
{
    struct drawn event;

    draw(stream, &event);
    if (event.kind <= LITL_KIND_COUNTER)
        litl_emit(litl_define(event.kind, event.name, event.fields, event.count), event.values);
    else if (event.kind == LITL_KIND_REGULAR)
        record_regular(&event, trace);
    else if (event.kind == LITL_KIND_RAW)
        litl_write_probe_raw(trace, event.code, (litl_size_t)event.size, event.data);
    else if (event.kind == LITL_KIND_PACKED)
        record_packed(&event, trace);
    else
        record_heap(&event);
}

static void expect_fields(const struct drawn *drawn, const litl_event_t *event)
{
    assert_int_equal(event->field_count, drawn->count);
    for (unsigned i = 0; i < drawn->count; i++) {
        if (drawn->kind != LITL_KIND_REGULAR) {
            assert_string_equal(event->fields[i].name, drawn->fields[i].name);
            assert_int_equal(event->fields[i].type, drawn->fields[i].type);
        }
        if (drawn->fields[i].type == LITL_FIELD_STRING)
            assert_string_equal(event->values[i].s, drawn->values[i].s);
        else
            assert_int_equal(event->values[i].u, drawn->values[i].u);
    }
}

void stream_expect(struct event_stream *stream, const litl_event_t *event)
{
    struct drawn drawn;

    draw(stream, &drawn);
    bool is_heap = drawn.kind >= LITL_KIND_ALLOC;
    assert_int_equal(event->kind, drawn.kind);
    assert_int_equal(event->code, drawn.code);
    assert_int_equal(event->flags, drawn.flags);
    assert_string_equal(event->name, drawn.name);
    expect_fields(&drawn, event);
    assert_int_equal(event->data_size, drawn.size + (drawn.kind == LITL_KIND_RAW));
    if (event->data_size)
        assert_memory_equal(event->data, drawn.data, event->data_size);
    assert_int_equal(event->address, is_heap ? drawn.values[0].u : 0);
    assert_int_equal(event->size, is_heap ? drawn.values[1].u : 0);
    assert_int_equal(event->old_address, is_heap ? drawn.values[2].u : 0);
    if (drawn.type[0])
        assert_string_equal(event->type_name, drawn.type);
    else
        assert_null(event->type_name);
}
