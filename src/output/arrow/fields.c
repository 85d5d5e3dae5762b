/* Chooses the type and the name of each field's column. */
#include "config.h"

#include "output/arrow/fields.h"

#include <stdio.h>

#include "analysis/common/arrays.h"
#include "output/arrow/texts.h"

#define TEXT_BIT (1u << LITL_FIELD_STRING)

struct trace_field *fields_add(struct trace_fields *fields, const char *name)
{
    uint64_t key = hash_string(0, name);
    struct trace_field *field = table_get(&fields->by_name, key);

    if (!field && vec_reserve(&fields->list, fields->list.count + 1) &&
        (field = table_add(&fields->by_name, key, sizeof *field + strlen(name) + 1))) {
        memcpy(field->name, name, strlen(name));
        field->index = fields->list.count;
        fields->list.items[fields->list.count++] = field;
    }
    return field;
}

static bool add_all(struct trace_fields *fields, unsigned kind, const litl_field_t *items,
                    size_t count)
{
    for (size_t i = 0; kind >= LITL_KIND_EVENT && kind <= LITL_KIND_COUNTER && i < count; i++) {
        struct trace_field *field = fields_add(fields, items[i].name);

        if (!field)
            return false;
        field->types[FIELDS_OF_EVENTS] |= 1u << items[i].type;
        if (kind == LITL_KIND_BEGIN || kind == LITL_KIND_END)
            field->types[FIELDS_OF_SPANS] |= 1u << items[i].type;
    }
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct trace_field *const *)a)->name, (*(struct trace_field *const *)b)->name);
}

bool fields_find(struct trace_fields *fields, const struct trace_set *set,
                 const struct codes *codes)
{
    struct table seen = {0}; /* the ranks of a job share their definitions */
    bool has_memory = true;

    VEC_FOR_EACH (process, &set->processes)
        for (size_t i = 0; has_memory && i < process->definitions.capacity; i++) {
            struct definition *each = process->definitions.slots[i].value;

            if (each && each->field_count && !table_get(&seen, (uintptr_t)each))
                has_memory = table_put(&seen, (uintptr_t)each, each) &&
                             add_all(fields, each->kind, each->fields, each->field_count);
        }
    table_free(&seen, NULL);
    for (size_t i = 0; has_memory && codes && i < codes->names.capacity; i++) {
        const struct code_name *each = codes->names.slots[i].value;

        has_memory = !each || add_all(fields, each->kind, each->fields, each->field_count);
    }
    vec_sort(&fields->list, compare_names);
    for (size_t i = 0; i < fields->list.count; i++)
        fields->list.items[i]->index = i;
    return has_memory;
}

void fields_free(struct trace_fields *fields)
{
    table_free(&fields->by_name, free);
    free(fields->list.items);
}

/* SQL takes no notice of case. */
static uint64_t key_of_name(const char *name)
{
    uint64_t key = 0;

    for (; *name; name++) {
        uint8_t letter = (uint8_t)*name | (*name >= 'A' && *name <= 'Z' ? 0x20 : 0);

        key = hash_bytes(key, &letter, 1);
    }
    return key;
}

/* To be freed; null when out of memory. */
static char *choose_name(struct table *taken, const char *wanted, const char *ending)
{
    text_bytes_t valid = {0};
    char *name = texts_add_valid(&valid, wanted, strlen(wanted)) &&
                         texts_add_bytes(&valid, ending, strlen(ending) + 1)
                     ? strdup(valid.items)
                     : NULL;

    for (unsigned tries = 1; name && (!*name || table_get(taken, key_of_name(name))); tries++) {
        free(name);
        if ((tries == 1 ? asprintf(&name, "field_%s", valid.items)
                        : asprintf(&name, "field%u_%s", tries, valid.items)) < 0)
            name = NULL;
    }
    free(valid.items);
    if (name && table_put(taken, key_of_name(name), taken))
        return name;
    free(name);
    return NULL;
}

static enum column_type type_of_numbers(unsigned types)
{
    return types >> LITL_FIELD_DOUBLE & 1 ? COLUMN_DOUBLE
           : types >> LITL_FIELD_INT & 1  ? COLUMN_INT64
                                          : COLUMN_UINT64;
}

static bool add_column(struct column_list *list, struct table *taken,
                       const struct trace_field *field, unsigned types, bool is_text)
{
    if (!(types & (is_text ? TEXT_BIT : ~TEXT_BIT)))
        return true;
    char *name = choose_name(taken, field->name, is_text && types != TEXT_BIT ? "_text" : "");
    struct column_spec spec = {name, is_text ? COLUMN_TEXT : type_of_numbers(types), false};

    list->of_fields[field->index][is_text] = (uint32_t)list->specs.count;
    if (name && vec_push(&list->specs, spec))
        return true;
    free(name);
    return false;
}

bool column_list_make(struct column_list *list, const struct column_spec *own, size_t count,
                      const struct trace_fields *fields, enum field_use use)
{
    size_t field_count = fields ? fields->list.count : 0;
    struct table taken = {0};

    *list = (struct column_list){.own_count = count,
                                 .of_fields = array_alloc(field_count, sizeof *list->of_fields)};
    bool has_memory = list->of_fields;
    for (size_t i = 0; has_memory && i < count; i++)
        has_memory =
            vec_push(&list->specs, own[i]) && table_put(&taken, key_of_name(own[i].name), list);
    for (size_t i = 0; has_memory && i < field_count; i++) {
        const struct trace_field *field = fields->list.items[i];

        has_memory = add_column(list, &taken, field, field->types[use], false) &&
                     add_column(list, &taken, field, field->types[use], true);
    }
    table_free(&taken, NULL);
    return has_memory;
}

void column_list_free(struct column_list *list)
{
    for (size_t i = list->own_count; i < list->specs.count; i++)
        free((char *)list->specs.items[i].name);
    free(list->specs.items);
    free(list->of_fields);
}

uint32_t column_list_find(const struct column_list *list, const struct trace_fields *fields,
                          const litl_field_t *field)
{
    const struct trace_field *known = table_get(&fields->by_name, hash_string(0, field->name));

    return known ? list->of_fields[known->index][field->type == LITL_FIELD_STRING] : 0;
}
