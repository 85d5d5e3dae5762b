/* The fields of a trace's events, as columns: one for each name, whichever events have it. */
#ifndef OUTPUT_ARROW_FIELDS_H
#define OUTPUT_ARROW_FIELDS_H

#include "analysis/filter/codes.h"
#include "output/arrow/columns.h"

enum field_use { FIELDS_OF_EVENTS, FIELDS_OF_SPANS, FIELD_USES };

struct trace_field {
    size_t index;
    uint8_t types[FIELD_USES]; /* a bit for each litl_field_type_t that it comes with */
    char name[];
};

/* A zeroed one is empty. */
struct trace_fields {
    VEC(struct trace_field *) list; /* by name */
    struct table by_name;
};

/* `codes` may be null. False when out of memory. */
bool fields_find(struct trace_fields *fields, const struct trace_set *set,
                 const struct codes *codes);

/* Gives the field of this name, which may be new; null when out of memory. */
struct trace_field *fields_add(struct trace_fields *fields, const char *name);
void fields_free(struct trace_fields *fields);

/* A table's columns: its own, and then maybe those of fields. A zeroed one is empty. */
struct column_list {
    VEC(struct column_spec) specs;
    size_t own_count;
    uint32_t (*of_fields)[2]; /* by field: its column for numbers and for texts, or 0 */
};

/* `fields` may be null. False when out of memory. Free it in either case. */
bool column_list_make(struct column_list *list, const struct column_spec *own, size_t count,
                      const struct trace_fields *fields, enum field_use use);
void column_list_free(struct column_list *list);

/* 0 if it has none. */
uint32_t column_list_find(const struct column_list *list, const struct trace_fields *fields,
                          const litl_field_t *field);

#endif
