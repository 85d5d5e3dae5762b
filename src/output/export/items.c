/* Keeps the labels and classes of a conversion. */
#include "config.h"

#include "output/export/items.h"

#include <inttypes.h>
#include <stdio.h>

#include "read/event_text.h"

static struct label *no_label(struct items *items)
{
    out_check(items->out, false);
    items->empty_label.text = "";
    return &items->empty_label;
}

static struct item_class *no_class(struct items *items)
{
    items->empty_class.name = items->empty_class.data_name = no_label(items);
    return &items->empty_class;
}

struct label *items_label(struct items *items, const char *text)
{
    size_t size = strlen(text);
    uint64_t key = hash_bytes(0, text, size);
    struct label *label;

    while ((label = table_get(&items->labels, key)) && strcmp(label->text, text) != 0)
        key++;
    if (!label && (label = table_add(&items->labels, key, sizeof *label + size + 1)))
        *label = (struct label){memcpy(label + 1, text, size), size,
                                .id = (uint32_t)items->labels.count};
    return label ? label : no_label(items);
}

static struct label *label_with(struct items *items, const char *text, const char *suffix)
{
    char *whole;

    if (asprintf(&whole, "%s%s", text, suffix) < 0)
        return no_label(items);
    struct label *label = items_label(items, whole);
    free(whole);
    return label;
}

bool items_list_program_names(struct table *names, const struct trace_set *input,
                              const struct codes *codes)
{
    bool has_memory = true;

    VEC_FOR_EACH (process, &input->processes)
        for (size_t n = 0; n < process->definitions.capacity; n++) {
            const struct definition *each = process->definitions.slots[n].value;

            if (each && each->kind < DEFINES_HEAP && !role_of(each->name))
                has_memory &= table_put(names, hash_string(0, each->name), names);
        }
    for (size_t i = 0; codes && i < codes->names.capacity; i++) {
        const struct code_name *each = codes->names.slots[i].value;

        if (each)
            has_memory &= table_put(names, hash_string(0, each->name), names);
    }
    if (!has_memory)
        table_free(names, NULL);
    return has_memory;
}

struct label *items_own_label(struct items *items, const char *text, const char *suffix)
{
    struct label *label = label_with(items, text, suffix);

    while (!items->out->error && table_get(items->program_names, hash_string(0, label->text)))
        label = label_with(items, label->text, ROLE_SUFFIX);
    return label;
}

static struct label *name_event(struct items *items, const litl_event_t *event)
{
    char code[16];

    snprintf(code, sizeof code, "0x%" PRIx32, event->code);
    if (event_has_code(event))
        return items_label(items, code);
    if (event->kind == LITL_KIND_FLUSH || event->kind == LITL_KIND_LOST)
        return items_own_label(items, "litl ",
                               event->kind == LITL_KIND_LOST ? "lost events" : "flush");
    if (event->kind == LITL_KIND_UNKNOWN)
        return items_own_label(items, "unknown", "");
    return role_of(event->name) && !event_is_heap(event) ? items_own_label(items, event->name, "")
                                                         : items_label(items, event->name);
}

static bool has_field(const struct item_class *class, const struct label *name)
{
    for (uint32_t i = 0; i < class->field_count; i++)
        if (class->fields[i].name == name)
            return true;
    return false;
}

struct item_class *items_find_class(struct items *items, const litl_event_t *event,
                                    struct cached_class key)
{
    uint8_t parts[24];

    store64(parts, (uintptr_t)key.name);
    store64(parts + 8, (uintptr_t)key.fields);
    store64(parts + 16, key.traits);
    uint64_t hash = hash_bytes(0, parts, sizeof parts);
    struct item_class *class = table_get(&items->classes, hash);
    uint32_t count = key.traits >> 16 & 0xff;

    if (class)
        return class;
    if (!(class = table_add(&items->classes, hash, sizeof *class + count * sizeof *class->fields)))
        return no_class(items);
    *class = (struct item_class){(uint32_t)items->list.count, event->kind,
                                 name_event(items, event),    event_definition(event),
                                 .has_data = key.traits & 1,  .field_count = count};
    for (uint32_t i = 0; i < count; i++) {
        class->fields[i] =
            (struct item_field){items_label(items, key.fields[i].name), key.fields[i].type};
        class->has_text |= key.fields[i].type == LITL_FIELD_STRING;
    }
    class->data_name = items_label(items, "data");
    while (!items->out->error && has_field(class, class->data_name))
        class->data_name = label_with(items, class->data_name->text, "_");
    out_check(items->out, vec_push(&items->list, class));
    return class;
}

static void make_raw(struct items *items, const litl_event_t *event, struct item *item)
{
    static const litl_field_t text = {"text", LITL_FIELD_STRING};
    size_t size = event_text_size(event);
    bool is_text = size < event->data_size && !memchr(event->data, 0, size);

    items->values->s = event->data;
    *item = (struct item){items_class(items, event, &text, is_text, !is_text), event->time,
                          items->values, event->data, is_text ? 0 : size};
}

void items_make_rare(struct items *items, const litl_event_t *event, struct item *item)
{
    static const litl_field_t fields[] = {
        {"old_address", LITL_FIELD_POINTER}, {"old_size", LITL_FIELD_UINT},
        {"address", LITL_FIELD_POINTER},     {"size", LITL_FIELD_UINT},
        {"usable_size", LITL_FIELD_UINT},    {"type", LITL_FIELD_STRING},
        {"pointer_free", LITL_FIELD_UINT}};
    litl_value_t *values = items->values;

    if (event->kind == LITL_KIND_RAW) {
        make_raw(items, event, item);
        return;
    }
    uint32_t first = event->kind == LITL_KIND_REALLOC ? 0 : 2;
    uint32_t end = event->kind == LITL_KIND_FREE_ALL ? 2
                   : event->kind >= LITL_KIND_FREE   ? 3 + event_has_size(event)
                   : event->flags                    ? 7
                                                     : 5 + (event->type_name != NULL);
    values[0].u = event->old_address;
    values[1].u = event->old_size;
    values[2].u = event->address;
    values[3].u = event->size;
    values[4].u = event->usable_size;
    values[5].s = event->type_name ? event->type_name : "";
    values[6].u = event->flags & LITL_POINTER_FREE;
    *item = (struct item){.class = items_class(items, event, fields + first, end - first, false),
                          .time = event->time,
                          .values = values + first};
}

struct item_class *items_class_of_stray_end(struct items *items, const litl_event_t *event,
                                            const struct item *item)
{
    litl_event_t stray = *event;

    stray.name = items_own_label(items, item->class->name->text, " (end)")->text;
    stray.kind = LITL_KIND_EVENT;
    return items_class(items, &stray, event->fields, event->field_count, event->data_size);
}

static bool has_key(const struct item_class *class, const struct label *name)
{
    return has_field(class, name) || (class->has_data && class->data_name == name);
}

static struct label *name_apart(struct items *items, struct label *name,
                                const struct item_class *begin, const struct item_class *end)
{
    if (has_key(begin, name))
        do
            name = label_with(items, name->text, " (end)");
        while (!items->out->error && (has_key(begin, name) || has_key(end, name)));
    return name;
}

struct item_class *items_class_of_end(struct items *items, const struct item_class *begin,
                                      const struct item_class *end)
{
    uint64_t key = (uint64_t)begin->id << 32 | end->id;
    struct item_class *copy = table_get(&items->end_classes, key);
    size_t size = sizeof *end + end->field_count * sizeof *end->fields;

    if (likely(copy))
        return copy;
    if (!(copy = table_add(&items->end_classes, key, size)))
        return no_class(items);
    memcpy(copy, end, size);
    copy->is_defined = false;
    for (uint32_t i = 0; i < end->field_count; i++)
        copy->fields[i].name = name_apart(items, end->fields[i].name, begin, copy);
    copy->data_name = name_apart(items, end->data_name, begin, copy);
    return copy;
}

size_t item_text_size(const struct item *item)
{
    size_t size = 0;

    for (uint32_t i = 0; i < item->class->field_count; i++)
        size += item->class->fields[i].type == LITL_FIELD_STRING ? strlen(item->values[i].s) : 0;
    return size;
}

static uint64_t hash_label(uint64_t hash, const struct label *label, uint8_t detail)
{
    return hash_bytes(hash_bytes(hash, label->text, label->size + 1), &detail, 1);
}

uint64_t item_class_hash(const struct item_class *class)
{
    uint64_t hash = hash_label(1, class->name, (uint8_t)(2 * class->kind + class->has_data));

    for (uint32_t i = 0; i < class->field_count; i++)
        hash = hash_label(hash, class->fields[i].name, (uint8_t) class->fields[i].type);
    return hash;
}

struct item_class *items_copy_class(struct items *items, const struct item_class *class)
{
    size_t size = sizeof *class + class->field_count * sizeof *class->fields;
    struct item_class *copy = table_add(&items->classes, item_class_hash(class), size);

    if (!copy)
        return no_class(items);
    memcpy(copy, class, size);
    copy->id = (uint32_t)items->list.count;
    copy->name = items_label(items, class->name->text);
    copy->data_name = items_label(items, class->data_name->text);
    for (uint32_t i = 0; i < class->field_count; i++)
        copy->fields[i].name = items_label(items, class->fields[i].name->text);
    out_check(items->out, vec_push(&items->list, copy));
    return copy;
}

void items_free(struct items *items)
{
    table_free(&items->labels, free);
    table_free(&items->classes, free);
    table_free(&items->end_classes, free);
    free(items->list.items);
    memset(items, 0, sizeof *items);
}
