/* Names for the numeric codes of LiTL 0.1, from a table that people edit. doc/convert.md has its
 * form. */
#ifndef ANALYSIS_FILTER_CODES_H
#define ANALYSIS_FILTER_CODES_H

#include "base/out.h"
#include "read/trace_set.h"

#define FIELD_IS_WORD 0 /* as wide as a pointer of the program that recorded it */

struct code_name {
    size_t line;
    litl_kind_t kind;
    const char *name;
    uint32_t field_count;
    litl_field_t fields[LITL_MAX_FIELDS]; /* those past the count name any further parameters */
    uint8_t sizes[LITL_MAX_FIELDS];
    bool has_misfit; /* the user has been told */
};

/* The first event that the fields of an entry did not fit. */
struct code_misfit {
    struct code_name *entry;
    uint32_t code;
    size_t size;
    bool is_regular, stays, lacks_fields;
};

/* A zeroed one is empty. Its texts belong to the input. */
struct codes {
    struct table names; /* by code */
    const char *path;
    litl_event_t event;
    litl_value_t values[LITL_MAX_FIELDS];
    VEC(char) strings;

    bool is_borrowed; /* by another thread, whose misfits wait for codes_note_misfits */
    VEC(struct code_misfit) misfits;
};

/* Returns 0, or reports a failure with its line. */
int codes_read(struct codes *codes, const char *path, struct trace_set *input);
void codes_free(struct codes *codes);

/* Gives the event as the table describes it, valid until the next call; or else the event itself.
 * Bytes that no field takes stay in its data. */
const litl_event_t *codes_apply(struct codes *codes, const litl_event_t *event);

void codes_note_misfits(const struct codes *borrowed, struct report *report);

#endif
