/* Events as the formats want them: a class, which is defined once, and values. When memory
 * runs out, the calls mark the output as failed, and give a label or a class that is empty. */
#ifndef OUTPUT_EXPORT_ITEMS_H
#define OUTPUT_EXPORT_ITEMS_H

#include "analysis/filter/codes.h"

/* Equal texts are one label. */
struct label {
    const char *text;
    size_t size;
    uint32_t id;      /* from 1 */
    uint32_t refs[8]; /* the format's own, for what it has defined of this label; 0 at first */
};

struct item_class {
    uint32_t id; /* from 0 */
    litl_kind_t kind;
    struct label *name;
    const struct definition *definition; /* null unless a module recorded it */
    struct label *data_name;             /* "data", unless a field has that name */
    bool has_data;
    bool has_text;   /* a field is a string */
    bool is_defined; /* the format's own */
    uint32_t field_count;
    struct item_field {
        struct label *name;
        litl_field_type_t type;
    } fields[];
};

/* A code is named 0x100. A raw event's text, and the parts of a heap event, are fields. */
struct item {
    struct item_class *class;
    int64_t time;
    const litl_value_t *values;
    const uint8_t *data;
    size_t data_size;
};

#define ITEMS_CACHE 256

/* Set the first two members of a zeroed one. */
struct items {
    struct out *out;
    const struct table *program_names; /* from items_list_program_names */
    struct table labels, classes;
    struct table end_classes; /* by the ids of a begin's class and its end's */
    VEC(struct item_class *) list;
    litl_value_t values[8];
    struct cached_class {
        const char *name;
        const litl_field_t *fields;
        uint64_t traits;
        struct item_class *class;
    } cache[ITEMS_CACHE];
    struct label empty_label;
    struct item_class empty_class;
};

/* Fills an empty table with the names of the program's events, and those of `codes` unless that is
 * null. When out of memory, it leaves it empty and gives false. */
bool items_list_program_names(struct table *names, const struct trace_set *input,
                              const struct codes *codes);

struct label *items_label(struct items *items, const char *text);

/* For a name that we make up: the text with a suffix. It gets a further suffix if the program uses
 * it. */
struct label *items_own_label(struct items *items, const char *text, const char *suffix);

/* Valid until the next one is made. */
void items_make_rare(struct items *items, const litl_event_t *event, struct item *item);
struct item_class *items_find_class(struct items *items, const litl_event_t *event,
                                    struct cached_class key);

ALWAYS_INLINE struct item_class *items_class(struct items *items, const litl_event_t *event,
                                             const litl_field_t *fields, uint32_t count,
                                             bool has_data)
{
    uint64_t traits = (uint64_t)event->code << 32 | count << 16 | event->kind << 8 | has_data;
    uint64_t hash = ((uintptr_t)event->name + (uintptr_t)fields + traits) * 0x9e3779b97f4a7c15u;
    struct cached_class *cached = &items->cache[hash >> 56];

    if (unlikely(cached->name != event->name || cached->fields != fields ||
                 cached->traits != traits)) {
        *cached = (struct cached_class){event->name, fields, traits, NULL};
        cached->class = items_find_class(items, event, *cached);
    }
    return cached->class;
}

ALWAYS_INLINE void items_make(struct items *items, const litl_event_t *event, struct item *item)
{
    if (unlikely(event->kind == LITL_KIND_RAW ||
                 (event->kind >= LITL_KIND_ALLOC && event->kind <= LITL_KIND_FREE_ALL))) {
        items_make_rare(items, event, item);
        return;
    }
    *item = (struct item){
        items_class(items, event, event->fields, event->field_count, event->data_size), event->time,
        event->values, event->data, event->data_size};
}

/* A copy of the item's class under another name, for a format that defines each class once. */
struct item_class *items_class_of_stray_end(struct items *items, const litl_event_t *event,
                                            const struct item *item);

/* A copy of an end's class in which no field has the name of one of its begin's. */
struct item_class *items_class_of_end(struct items *items, const struct item_class *begin,
                                      const struct item_class *end);

/* The bytes of its strings, without their zeros. */
size_t item_text_size(const struct item *item);

/* Equal for classes that a reader could not tell apart, whichever items they are of. */
uint64_t item_class_hash(const struct item_class *class);

/* Adds a class like one of other items to the `list`, and to `classes` under its hash. */
struct item_class *items_copy_class(struct items *items, const struct item_class *class);

/* Leaves it empty. */
void items_free(struct items *items);

#endif
